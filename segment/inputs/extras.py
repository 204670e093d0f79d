"""Telling previews, masks and QA layers from the scenes that they come with.

A name or a picture's format only raises the question: Lake_Mask.tif and Thumb_Peninsula.png may be tiles. The answer
lies in the scenes beside it.
"""

import logging
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from segment.base.bands import listing
from segment.inputs import names
from segment.inputs.band_words import is_helper
from segment.inputs.formats import snap_folder
from segment.raster.grid import Grid
from segment.raster.header import Outline, read_outline

_log = logging.getLogger("segment")
_FILES_TO_TRY = 8
_PICTURE_BANDS = 4  # red, green, blue and alpha
_SAME_GROUND = 0.8  # of the smaller footprint
_MUCH_GROUND = 0.5


def extras_among(paths: Sequence[str], product_files: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The files that only come with other files or with products. No `wanted` file is taken for a preview."""
    suspects = [path for path in paths if _is_helper(path) or (path not in wanted and names.may_be_preview(path))]
    if not suspects:
        return []
    suspected = set(suspects)
    scenes = [*product_files, *(path for path in paths if path not in suspected)]
    if not scenes:  # Where there is nothing else, they are what the user wants mapped.
        scenes = _likeliest_scenes(suspects)
        suspected.difference_update(scenes)
        suspects = [path for path in suspects if path in suspected]

    neighbours = _Neighbours(scenes)
    namesakes = set(filter(neighbours.has_namesake, suspects))
    if len(namesakes) < _FILES_TO_TRY:  # More are no coincidence, and opening 100,000 would be slow.
        namesakes.clear()
    return [path for path in suspects if path in namesakes or neighbours.explain(path)]


def name_left_out(paths: Sequence[str], reason: str) -> None:
    """Tell the user which files are not read."""
    if paths:
        _log.info(f"Left out {listing([names.base_name(path) for path in paths], 4)} ({reason}).")


def some_outlines(paths: Sequence[str]) -> dict[str, Outline | None]:
    """The outlines of a few files from all over a list."""
    step = max(len(paths) // _FILES_TO_TRY, 1)
    return {path: read_outline(path) for path in paths[::step]}


def meet(grid: Grid, other: Grid) -> bool:
    """Whether two grids share much ground. They are taken to where that cannot be told without warping."""
    if not grid.transform or not other.transform or not grid.crs_agrees(other):
        return True
    return bool(_shared_ground(grid, np.array([other.bounds]))[0] > _MUCH_GROUND)


def _shared_ground(grid: Grid, bounds: np.ndarray) -> np.ndarray:
    """How much of the smaller footprint a grid shares with each box of (boxes, 4)."""
    own = np.array(grid.bounds)
    sides = np.minimum(bounds[:, 2:], own[2:]) - np.maximum(bounds[:, :2], own[:2])
    areas = (bounds[:, 2:] - bounds[:, :2]).prod(axis=1)
    own_area = (own[2:] - own[:2]).prod()
    shared_areas = sides.clip(0).prod(axis=1)
    shares: np.ndarray = shared_areas / np.minimum(areas, own_area)
    return shares


def _is_helper(path: str) -> bool:
    if snap_folder(path):  # SNAP names each file for its layer alone.
        return is_helper(names.stem(path))
    return names.is_helper_file(path)


def _has_telling_name(path: str) -> bool:
    return _is_helper(path) or names.is_named_as_preview(path)


def _likeliest_scenes(suspects: list[str]) -> list[str]:
    """Of files that might all be extras, those that least look it."""
    plain_pictures = [path for path in suspects if not _has_telling_name(path)]
    candidates = [path for path in suspects if not names.is_quality_file(path)]
    rasters = [path for path in candidates if not names.is_picture(path)]
    multiband = [path for path in rasters if (outline := read_outline(path)) and outline.band_count != 1]
    return multiband or plain_pictures or rasters or candidates or suspects


def _words(path: str) -> tuple[str, ...]:
    return tuple(names.words_in(names.bare_name(path).lower()))


class _Neighbours:
    """The scenes that a file may come with. They are opened only as far as a question needs."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._names = set(map(_words, paths))

    def has_namesake(self, path: str) -> bool:
        """Whether a file's name holds the whole name of a scene, as a_thumb.jpg and a.png do that of a.tif."""
        words = _words(path)
        cuts = range(len(words))
        return any(words[cut:] in self._names or words[: cut + 1] in self._names for cut in cuts)

    def explain(self, path: str) -> bool:
        """Whether a file whose name or format raises the question is an extra of these scenes."""
        outline = read_outline(path)
        if not outline:  # A damaged tile must fail, and not vanish.
            return self.has_namesake(path) or names.is_picture(path) or names.is_quality_file(path)
        if self._is_plainly_a_scene(path, outline):
            return False
        if outline.band_count == 1 and _has_telling_name(path) and self._is_plainly_a_layer(path):
            return True
        if not outline.grid.transform:
            return self.has_namesake(path) or not self._could_be_unplaced_tile(path, outline)
        beneath = self._beneath(outline.grid)
        if self.has_namesake(path):
            return bool(beneath) or not any(scene.grid.crs_agrees(outline.grid) for scene in self._placed)
        return bool(beneath) and not _is_one_of(path, outline, beneath)

    def _is_plainly_a_scene(self, path: str, outline: Outline) -> bool:
        if names.is_quality_file(path) or self.has_namesake(path):
            return False
        if outline.band_count == 1 and names.band_word(path):
            return not self._named_for_bands
        return outline.band_count > _PICTURE_BANDS and outline.dtype != "uint8"

    def _is_plainly_a_layer(self, path: str) -> bool:
        return names.is_quality_file(path) or all(scene.band_count != 1 for scene in self._some)

    def _could_be_unplaced_tile(self, path: str, outline: Outline) -> bool:
        if _is_one_of(path, outline, self._some):
            return True
        if names.is_only_a_kind(path):
            return False
        alike = [scene for scene in self._some if scene.band_count == outline.band_count]
        return any(not scene.grid.transform for scene in alike) and not self._named_for_bands

    def _beneath(self, grid: Grid) -> list[Outline]:
        """The scenes on the same ground."""
        shares = _shared_ground(grid, self._bounds)
        scenes = [self._placed[at] for at in np.flatnonzero(shares > _SAME_GROUND)]
        return [scene for scene in scenes if scene.grid.crs_agrees(grid)]

    @cached_property
    def _named_for_bands(self) -> bool:
        return any(map(names.band_word, self._paths))

    @cached_property
    def _some(self) -> list[Outline]:
        return [outline for outline in some_outlines(self._paths).values() if outline]

    @cached_property
    def _placed(self) -> list[Outline]:
        outlines = map(read_outline, self._paths)
        return [outline for outline in outlines if outline and outline.grid.transform]

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.array([scene.grid.bounds for scene in self._placed]).reshape(-1, 4)


def _is_one_of(path: str, outline: Outline, scenes: list[Outline]) -> bool:
    """Whether a file has the very form of a scene. A mask has that of a single band, so there the name decides."""
    if names.is_only_a_kind(path) or (outline.band_count == 1 and _has_telling_name(path)):
        return False
    return any(_form(scene) == _form(outline) for scene in scenes)


def _form(outline: Outline) -> tuple[object, ...]:
    return outline.band_count, outline.dtype, outline.grid.window
