"""Which files make one scene: products, bands of one footprint, or tiles of a batch."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from segment.base.bands import listing, name_key
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs import names
from segment.inputs.names import band_word, stem
from segment.inputs.products import split_products
from segment.inputs.sensors import is_helper
from segment.inputs.source import Source
from segment.raster.grid import Grid, overlaps
from segment.raster.header import read_outline

_log = logging.getLogger("segment")
_SAME_FOOTPRINT = 0.8  # shared over joint area
_FILES_TO_TRY = 8
_TRAILING_BAND_NUMBER = re.compile(r"(^|[\W_]+)(b|band)?[\W_]*\d{0,3}$", re.IGNORECASE)
_SHORTEST_NAME = 3


def group_files(paths: list[str], stack: bool | None) -> list[Source]:
    """Group files into scenes by product ID and then by footprint, unless `stack` says that they are bands or tiles."""
    if stack is False:
        rasters = [path for path in paths if not names.is_metadata(path) and not is_helper(stem(path))]
        return _tiles(rasters or paths)

    products, loose = split_products(paths)
    if stack and (len(products) > 1 or (products and loose)):
        products = []
        loose = [path for path in paths if not names.is_archive(path)]
    loose = [path for path in loose if not names.is_metadata(path)]

    helpers = [path for path in loose if names.is_helper_file(path)]
    if products or len(helpers) < len(loose):  # Where there is nothing else, they are what the user wants mapped.
        loose = _without_helpers(loose, helpers)
    quality_files = [path for path in helpers if names.is_quality_file(path)]
    if stack and loose:
        return [*products, _stacked(loose, quality_files)]
    return products + _bands_or_tiles(loose, quality_files)


def _without_helpers(paths: list[str], helpers: list[str]) -> list[str]:
    """Drop the helper layers, and name those that will not serve as a cloud mask either."""
    unused = [names.base_name(path) for path in helpers if not names.is_quality_file(path)]
    if unused:
        _log.info(f"Left out {listing(unused, 4)} (mask, QA or angle layers).")
    dropped = set(helpers)
    return [path for path in paths if path not in dropped]


def _bands_or_tiles(paths: list[str], quality_files: list[str]) -> list[Source]:
    """Decide on files of no product, by the rules of docs/inputs.md in their order."""
    if len(paths) < 2 or _are_multiband(paths):
        return _tiles(paths)

    outlines = {path: read_outline(path) for path in paths}
    grids = {path: outline.grid for path, outline in outlines.items() if outline and outline.band_count == 1}
    groups = []
    for footprint in _by_footprint(grids):
        groups += _by_date(footprint)

    if _name_one_band_each(grids) or _share_one_footprint(groups):
        unreadable = [path for path, outline in outlines.items() if not outline]
        groups = [[*grids, *unreadable]]  # Opening the scene will say what is wrong with those.
    elif _share_no_footprint(groups):
        return _tiles(paths)

    others = sorted(set(paths).difference(*groups))
    if _could_be_either(groups, others):
        misfits = [redact(path) for path in others or min(groups, key=len)]
        raise InputError(
            f"These files could be bands or tiles: some share a footprint, but {listing(misfits, 3)} does not fit "
            "with them. Name the files to use, or give `stack=True` or `stack=False`."
        )
    return [_stacked(group, quality_files) for group in groups] + _tiles(others)


def _are_multiband(paths: list[str]) -> bool:
    """Whether a few of the files all have several bands. Opening 100,000 would be slow."""
    step = max(len(paths) // _FILES_TO_TRY, 1)
    outlines = map(read_outline, paths[::step])
    return all(outline and outline.band_count != 1 for outline in outlines)


def _name_one_band_each(paths: Iterable[str]) -> bool:
    """Whether there are several files, and each is named for a band that no other is."""
    keys = [name_key(band_word(path) or "") for path in paths]
    return len(keys) > 1 and all(keys) and len(set(keys)) == len(keys)


def _share_one_footprint(groups: list[list[str]]) -> bool:
    return len(groups) == 1 and len(groups[0]) > 1


def _share_no_footprint(groups: list[list[str]]) -> bool:
    return all(len(group) == 1 for group in groups)


def _could_be_either(groups: list[list[str]], others: list[str]) -> bool:
    """Whether one set of bands has other files beside it, or sets differ in size and names do not explain it."""
    if len(groups) == 1:
        return bool(others)
    if len({len(group) for group in groups}) == 1:
        return False
    return not all(band_word(path) for group in groups for path in group)


def _by_footprint(grids: dict[str, Grid]) -> list[list[str]]:
    """Group files that cover nearly the same ground in one CRS."""
    by_crs = defaultdict(list)
    for path, grid in grids.items():
        by_crs[_crs_key(grid)].append(path)

    leaders: dict[str, str] = {}  # the westernmost file of each file's group
    for paths in by_crs.values():
        bounds = np.array([grids[path].bounds for path in paths])
        for at, later, ratios in overlaps(bounds):
            if paths[at] in leaders:
                continue
            for member in (at, *later[ratios > _SAME_FOOTPRINT]):
                leaders[paths[member]] = paths[at]

    groups = defaultdict(list)
    for path in grids:
        groups[leaders[path]].append(path)
    return list(groups.values())


def _crs_key(grid: Grid) -> object:
    if not grid.crs:
        return None
    return grid.crs.to_authority() or grid.crs.wkt


def _by_date(paths: list[str]) -> list[list[str]]:
    """Split the files of one footprint where bands repeat. Two dates each have a B04, but differ in the rest."""
    words = [band_word(path) for path in paths]
    if not all(words) or len(set(words)) in (1, len(words)):
        return [paths]
    groups = defaultdict(list)
    for path, word in zip(paths, words, strict=True):
        band_and_resolution = rf"{names.BAND_NUMBER.pattern}|{word}|\d\dm"
        rest = re.sub(band_and_resolution, "", stem(path), flags=re.IGNORECASE)
        folder = re.sub(r"R\d\dm$", "", os.path.dirname(redact(path)))
        groups[folder, rest.lower()].append(path)
    return list(groups.values())


def _tiles(paths: list[str]) -> list[Source]:
    return [Source.of_files(stem(path), [path]) for path in paths]


def _stacked(paths: list[str], quality_files: list[str]) -> Source:
    """One scene of band files, with the QA layer whose path is most like theirs."""
    files = list(paths)
    if quality_files:
        words = set(names.words_in(paths[0]))
        files.append(max(quality_files, key=lambda path: len(words.intersection(names.words_in(path)))))
    return Source.of_files(_stack_name(paths), files)


def _stack_name(paths: list[str]) -> str:
    """What the names of band files share, or else the name of their folder."""
    shared_start = os.path.commonprefix([stem(path) for path in paths])  # noqa: RUF071  (by letter)
    name = _TRAILING_BAND_NUMBER.sub("", shared_start)
    if len(name) >= _SHORTEST_NAME:
        return name
    folder = os.path.dirname(redact(paths[0]))
    return stem(os.path.abspath(folder))
