"""The places that a user has named, as pixels of a scene to learn from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.limits import MAX_K
from segment.base.workers import Map, serial_map
from segment.compare.answer_files import AnswerFile, read_answer_file
from segment.compare.class_names import common_spellings, numbers_first
from segment.compare.crosstab import WINDOW_SHAPE
from segment.compare.lottery import draw_pixels, even_shares
from segment.errors import InputError
from segment.model.legend import class_key
from segment.model.lesson import HeldOut
from segment.raster.access import Handles, environment
from segment.raster.grid import Grid
from segment.raster.shapes import FeaturePixels

MOST_PIXELS = 1_000_000

_SQUARES_ACROSS = 12  # A raster's labels are cut into about this many squares each way,
_LEAST_SQUARE_SIDE = 8  # unless those would be smaller than this.
_NO_CLASS = -1


class _Part(NamedTuple):
    """Answered pixels of one file and one kind."""

    rows: np.ndarray
    columns: np.ndarray
    labels: np.ndarray
    groups: np.ndarray  # from 0
    owners: np.ndarray  # for each group, what `title` knows it by
    title: Callable[[int], str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    """Answered pixels. The first four arrays have an entry for each, and one pixel may have several answers."""

    rows: np.ndarray
    columns: np.ndarray
    labels: np.ndarray  # the place of each pixel's class in `classes`
    groups: np.ndarray  # from 0 and without gaps: a point, a polygon, or one class in a square of a raster
    classes: tuple[str, ...]  # numbers by size, and then names by the alphabet
    class_pixels: tuple[int, ...]  # how many pixels each class had before any were thinned out
    blank_rows: np.ndarray  # the pixels of the points that have no class
    blank_columns: np.ndarray
    last_id: int  # the largest id that is a whole number, with or without a class; 0 if there is none
    blank: int  # how many features have no class
    outside: int  # how many with a class miss the scene
    kind: HeldOut  # what the largest kind of group is
    notes: tuple[str, ...]
    _parts: tuple[_Part, ...] = field(repr=False)

    @property
    def total_pixels(self) -> int:
        """How many pixels were answered, before any were thinned out."""
        return sum(self.class_pixels)

    def thinned(self, most: int) -> np.ndarray:
        """The numbers of about `most` pixels, shared evenly among the classes. Only many points need this."""
        if len(self.labels) <= 2 * most:
            return np.arange(len(self.labels))
        shuffled = np.random.default_rng(0).permutation(len(self.labels))
        shares = even_shares(np.bincount(self.labels), most).tolist()
        kept = [shuffled[self.labels[shuffled] == label][:share] for label, share in enumerate(shares)]
        return np.sort(np.concatenate(kept))

    def title(self, group: int) -> str:
        """How the user knows a group: "id 17", "line 5" or "feature 3", with its file if there are several."""
        for part in self._parts:
            if group < len(part.owners):
                return part.title(int(part.owners[group]))
            group -= len(part.owners)
        raise IndexError("There is no such group.")


def read_answers(
    paths: Sequence[str],
    grid: Grid,
    field: str | None = None,
    *,
    most: int = MOST_PIXELS,
    seed: int = 0,
    map: Map = serial_map,
) -> Answers:
    """Read files of points or polygons, or rasters of classes, as pixels of a grid. `field` names the class column.

    Polygons and rasters are thinned to about `most` pixels in all, shared evenly among the classes and among the
    polygons of each. Every point is kept, and at least one pixel of every polygon.
    """
    with environment(), closing(Handles()) as handles:
        files = [read_answer_file(path, grid, field, handles, map) for path in dict.fromkeys(paths)]
        if field and not any(file.shapes for file in files):
            raise InputError(f"`field` names a column, and {files[0].file} is a raster. Leave it out.")
        classes, labels_of = _classes(files)
        points, repeats = _distinct_points(files, labels_of, grid)
        point_count = sum(len(own.features) for own in points)
        quotas = _quotas(files, labels_of, max(most - point_count, len(classes)))

        parts: list[_Part] = []
        class_pixels = np.zeros(len(classes), np.int64)
        for file, labels, own_points, quota in zip(files, labels_of, points, quotas, strict=True):
            drawn = _drawn_pixels(file, quota, seed, map)
            parts.extend(_parts(file, labels, own_points, drawn, with_file=len(files) > 1))
            has_class = labels != _NO_CLASS
            np.add.at(class_pixels, labels[has_class], file.areas.pixels[has_class])
            np.add.at(class_pixels, labels[own_points.features], 1)

    notes = [note for file in files for note in file.notes]
    if repeats:
        notes.append(f"{repeats:,} answers repeat another on the same pixel, and count once.")
    first_groups = np.cumsum([0, *(len(part.owners) for part in parts)])
    return Answers(
        rows=np.concatenate([part.rows for part in parts]),
        columns=np.concatenate([part.columns for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        groups=np.concatenate([part.groups + first for part, first in zip(parts, first_groups, strict=False)]),
        classes=tuple(classes),
        class_pixels=tuple(class_pixels.tolist()),
        blank_rows=np.concatenate([file.blank_points.rows for file in files]),
        blank_columns=np.concatenate([file.blank_points.columns for file in files]),
        last_id=max(_last_id(file) for file in files),
        blank=sum(file.names.count("") for file in files),
        outside=sum(file.outside for file in files),
        kind=_kind(files),
        notes=tuple(notes),
        _parts=tuple(parts),
    )


def _kind(files: Sequence[AnswerFile]) -> HeldOut:
    if not all(file.shapes for file in files):
        return "block"
    if any(file.areas.pixels.any() for file in files):
        return "polygon"
    return "point"


def _classes(files: Sequence[AnswerFile]) -> tuple[list[str], list[np.ndarray]]:
    """The classes that have a pixel on the scene, and for each file the number of each feature's class."""
    used: list[str] = []
    for file in files:
        features = np.union1d(file.points.features, np.flatnonzero(file.areas.pixels))
        used.extend(file.names[feature] for feature in features.tolist())
    spellings = common_spellings(used)
    classes = sorted(set(spellings.values()), key=lambda name: numbers_first(class_key(name)))
    _check_classes(classes, files)
    numbers = {name: classes.index(spelling) for name, spelling in spellings.items()}
    return classes, [_numbered(file.names, numbers) for file in files]


def _numbered(names: Sequence[str], numbers: Mapping[str, int]) -> np.ndarray:
    return np.array([numbers.get(name, _NO_CLASS) for name in names], np.int64)


def _check_classes(classes: Sequence[str], files: Sequence[AnswerFile]) -> None:
    names = listing([file.file for file in files])
    if len(classes) > MAX_K:
        raise InputError(
            f"{names} has {len(classes):,} classes, past the limit of {MAX_K}. "
            "Choose the column of classes with `field`."
        )
    if classes:
        return
    if files[0].shapes and not any(file.outside for file in files):
        raise files[0].shapes.unfilled()
    raise InputError(f"No place with a class in {names} lies on the scene. Check that they overlap.")


def _distinct_points(
    files: Sequence[AnswerFile], labels_of: Sequence[np.ndarray], grid: Grid
) -> tuple[list[FeaturePixels], int]:
    """Each file's points without those that repeat an earlier one, and the count of those.

    A copy in the other part of a cross-validation would flatter it.
    """
    codes = []
    for file, labels in zip(files, labels_of, strict=True):
        pixels = file.points.rows * grid.width + file.points.columns
        codes.append(pixels * MAX_K + labels[file.points.features])
    _, firsts = np.unique(np.concatenate(codes), return_index=True)
    is_first = np.zeros(sum(len(own) for own in codes), bool)
    is_first[firsts] = True
    distinct = [file.points.take(kept) for file, kept in zip(files, _split_like(is_first, codes), strict=True)]
    return distinct, len(is_first) - len(firsts)


def _quotas(files: Sequence[AnswerFile], labels_of: Sequence[np.ndarray], most: int) -> list[np.ndarray]:
    """For each file, how many pixels to keep of each polygon or of each class of a raster."""
    pixels = np.concatenate([file.areas.pixels for file in files])
    labels = np.concatenate(labels_of)
    present = np.unique(labels[pixels > 0])
    members = [np.flatnonzero((labels == label) & (pixels > 0)) for label in present]
    class_sizes = np.array([pixels[own].sum() for own in members], np.int64)

    quotas = np.zeros_like(pixels)
    for own, share in zip(members, even_shares(class_sizes, most).tolist(), strict=True):
        quotas[own] = even_shares(pixels[own], max(share, len(own)))
    return _split_like(quotas, labels_of)


def _split_like(joined: np.ndarray, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
    ends = np.cumsum([len(piece) for piece in pieces])
    return np.split(joined, ends[:-1])


def _drawn_pixels(file: AnswerFile, quotas: np.ndarray, seed: int, map: Map) -> FeaturePixels:
    areas = file.areas
    windows = areas.extent.cut(*WINDOW_SHAPE)
    drawn = draw_pixels(areas.read, windows, np.insert(areas.pixels, 0, 0), np.insert(quotas, 0, 0), seed, map)
    return FeaturePixels(drawn.groups.astype(np.int64) - 1, drawn.rows, drawn.columns)


def _parts(
    file: AnswerFile, labels: np.ndarray, points: FeaturePixels, drawn: FeaturePixels, with_file: bool
) -> Iterator[_Part]:
    """Group the pixels of a file."""
    ending = f" of {file.file}" if with_file else ""
    if file.shapes:
        title = partial(_feature_title, file.shapes.title, ending)
        yield _part(points, labels, np.arange(len(points.features)), points.features, title)
        owners, groups = np.unique(drawn.features, return_inverse=True)
        yield _part(drawn, labels, groups, owners, title)
        return

    def square_title(pixel: int) -> str:
        name = file.names[drawn.features[pixel]]
        return f"{name} around column {drawn.columns[pixel]}, row {drawn.rows[pixel]}{ending}"

    codes = _squares(drawn) * len(labels) + drawn.features
    _, firsts, groups = np.unique(codes, return_index=True, return_inverse=True)
    yield _part(drawn, labels, groups, firsts, square_title)


def _part(
    pixels: FeaturePixels, labels: np.ndarray, groups: np.ndarray, owners: np.ndarray, title: Callable[[int], str]
) -> _Part:
    own_labels = labels[pixels.features]
    return _Part(rows=pixels.rows, columns=pixels.columns, labels=own_labels, groups=groups, owners=owners, title=title)


def _feature_title(title: Callable[[int], str], ending: str, feature: int) -> str:
    return title(feature) + ending


def _squares(pixels: FeaturePixels) -> np.ndarray:
    """A number for the square that each pixel lies in, so that neighbours are held out together."""
    height = np.ptp(pixels.rows) + 1
    width = np.ptp(pixels.columns) + 1
    side = max(math.ceil(math.sqrt(height * width) / _SQUARES_ACROSS), _LEAST_SQUARE_SIDE)
    across = pixels.columns // side
    return np.asarray(pixels.rows // side * (across.max() + 1) + across)


def _last_id(file: AnswerFile) -> int:
    if file.shapes is None:
        return 0
    # Longer ones are codes, after which no id would fit in a GeoPackage or a spreadsheet.
    numbers = [int(text) for text in file.shapes.ids if text.isdecimal() and len(text) < 15]
    return max(numbers, default=0)
