"""Which files make one scene: products, bands of one footprint, or tiles of a batch."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from segment.base.bands import listing, name_key
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs import names
from segment.inputs.assets import Asset
from segment.inputs.band_words import was_band_in_format_1
from segment.inputs.extras import extras_among, meet, name_left_out, some_outlines
from segment.inputs.formats import snap_folder
from segment.inputs.names import band_word, stem
from segment.inputs.pairing import quality_file_of_each, quality_files_of_stack
from segment.inputs.products import split_products
from segment.inputs.source import Source
from segment.raster.grid import Grid, overlaps
from segment.raster.header import Outline, ends_with_mask, read_outline

_SAME_FOOTPRINT = 0.8  # shared over joint area
_COLOUR_BANDS = (3, 4)
_POLARISATION = re.compile(r"(?<![a-z])[HV]{2}(?![a-z])", re.IGNORECASE)
_TRAILING_BAND_NUMBER = re.compile(r"(^|[\W_]+)(b|band)?[\W_]*\d{0,3}$", re.IGNORECASE)
_SHORTEST_NAME = 3


def group_files(paths: list[str], stack: bool | None, named: Collection[str]) -> list[Source]:
    """Group files into scenes by product ID and then by footprint, unless `stack` says that they are bands or tiles.

    A `named` file is one that the user gave, and that no search found.
    """
    products: list[Source] = []
    loose = paths
    if stack is not False:
        products, loose = split_products(paths)
    loose = [path for path in loose if not names.is_metadata(path)]
    product_files = [path for product in products for path in product.paths if not names.is_metadata(path)]
    extras = extras_among(loose, product_files, wanted=named if stack else ())
    loose = _without(loose, extras)
    quality_files = [path for path in extras if names.is_quality_file(path)]

    if stack and (loose or len(products) > 1):
        sources = [_stacked(products, loose, quality_files)]
    elif stack is False:
        sources = [_source([path]) for path in loose]
    else:
        scenes = _bands_or_tiles(loose)
        sources = products + list(map(_source, scenes, quality_file_of_each(scenes, quality_files)))

    if len(sources) == 1 and len(sources[0].paths) > 1:
        sources = [_with_former_bands(sources[0], extras)]

    if extras:
        used = [path for source in sources for path in source.paths]
        name_left_out(_without(extras, used), "previews, or mask, QA or angle layers")
    return sources


def _with_former_bands(source: Source, extras: list[str]) -> Source:
    """Add to a set of band files those helper layers that a model of format 1 may have been fitted on."""
    former = [path for path in extras if was_band_in_format_1(names.stem(path)) and path not in source.paths]
    if not former:
        return source
    return replace(source, assets=(*source.assets, *map(Asset, former)))


def _without(paths: list[str], others: list[str]) -> list[str]:
    dropped = set(others)
    return [path for path in paths if path not in dropped]


def _source(files: list[str], quality_files: Sequence[str] = ()) -> Source:
    name = stem(files[0]) if len(files) == 1 else _stack_name(files)
    return Source.of_files(name, [*files, *quality_files])


def _stacked(products: list[Source], loose: list[str], quality_files: list[str]) -> Source:
    """One scene of everything. Each product keeps its metadata and its QA layer."""
    of_products = [path for product in products for path in product.paths]
    layers = [path for path in of_products if not names.is_metadata(path) and not names.is_helper_file(path)]
    name = _stack_name([*layers, *loose])
    stacked = Source.of_files(name, [*of_products, *loose, *quality_files_of_stack(loose, quality_files)])
    if products and not loose:
        return replace(stacked, members=tuple(products))
    if not products and _have_the_same_bands(loose):
        scenes = _tiles(loose)
        return replace(stacked, members=tuple(map(_source, scenes, quality_file_of_each(scenes, quality_files))))
    return stacked


def _have_the_same_bands(paths: list[str]) -> bool:
    """Whether files all have the same several bands, and so are dates rather than the parts of one scene."""
    first = read_outline(paths[0])
    if len(paths) < 2 or not first or _is_band_file(paths[0], first):
        return False
    return all(outline and outline.band_names == first.band_names for outline in map(read_outline, paths[1:]))


def _bands_or_tiles(paths: list[str]) -> list[list[str]]:
    """The files of each scene, among files of no product, by the rules of docs/inputs.md in their order."""
    snap_products = defaultdict(list)
    for path in paths:
        snap_products[snap_folder(path)].append(path)
    others = snap_products.pop(None, [])
    if len(others) < 2 or _are_multiband(others):
        return [*snap_products.values(), *_tiles(others)]
    return [*snap_products.values(), *_by_outline(others)]


def _by_outline(paths: list[str]) -> list[list[str]]:
    outlines = {path: read_outline(path) for path in paths}
    grids = {path: outline.grid for path, outline in outlines.items() if outline and _is_band_file(path, outline)}
    groups = []
    for footprint in _by_footprint(grids):
        groups += _by_date(footprint)

    if _are_bands_by_name(grids) or _share_one_footprint(groups):
        unreadable = [path for path, outline in outlines.items() if not outline]
        groups = [[*grids, *unreadable]]  # Opening the scene will say what is wrong with those.
    elif _share_no_footprint(groups):
        return _tiles(paths)

    others = sorted(set(paths).difference(*groups))
    renderings = [path for path in others if _is_rendering(path, outlines[path], grids)]
    name_left_out(renderings, "pictures of the band files")
    others = _without(others, renderings)
    if _could_be_either(groups, others):
        misfits = [redact(path) for path in others or min(groups, key=len)]
        raise InputError(
            f"These files could be bands or tiles: some share a footprint, but {listing(misfits, 3)} does not fit "
            "with them. Name the files to use, or give `stack=True` or `stack=False`."
        )
    return groups + _tiles(others)


def _are_multiband(paths: list[str]) -> bool:
    """Whether a few of the files all have several bands. Opening 100,000 would be slow."""
    outlines = some_outlines(paths)
    return all(outline and not _is_band_file(path, outline) for path, outline in outlines.items())


def _is_band_file(path: str, outline: Outline) -> bool:
    """Whether a file holds one band, or is named for one and holds its data mask too."""
    if outline.band_count == 2 and (band_word(path) or _POLARISATION.search(stem(path))):
        return ends_with_mask(path)
    return outline.band_count == 1


def _is_rendering(path: str, outline: Outline | None, band_grids: dict[str, Grid]) -> bool:
    """Whether a file is a colour picture on the ground of named band files, and is 8-bit or named as they are."""
    if not outline or outline.band_count not in _COLOUR_BANDS:
        return False
    beneath = [band for band, grid in band_grids.items() if band_word(band) and meet(grid, outline.grid)]
    if len(beneath) < 2:
        return False
    shared_start = os.path.commonprefix([stem(path), stem(beneath[0])])  # noqa: RUF071  (by letter)
    return outline.dtype == "uint8" or len(shared_start) >= _SHORTEST_NAME


def _are_bands_by_name(grids: dict[str, Grid]) -> bool:
    """Whether each file is named for another band. Red_River and Green_Bay are not: they share no ground or name."""
    keys = [name_key(band_word(path) or "") for path in grids]
    if len(keys) < 2 or not all(keys) or len(set(keys)) < len(keys):
        return False
    first, *others = grids.values()
    return len(set(map(_name_without_band, grids))) == 1 or any(meet(first, other) for other in others)


def _name_without_band(path: str) -> str:
    band_and_resolution = rf"{names.BAND_NUMBER.pattern}|{band_word(path)}|\d\dm"
    return re.sub(band_and_resolution, "", stem(path), flags=re.IGNORECASE).lower()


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
    for path in paths:
        folder = re.sub(r"R\d\dm$", "", os.path.dirname(redact(names.file_of(path))))
        groups[folder, _name_without_band(path)].append(path)
    return list(groups.values())


def _tiles(paths: list[str]) -> list[list[str]]:
    return [[path] for path in paths]


def _stack_name(paths: list[str]) -> str:
    """What the names of band files share, or else the name of their folder."""
    if product_folder := snap_folder(paths[0]):
        return stem(product_folder)
    shared_start = os.path.commonprefix([stem(path) for path in paths])  # noqa: RUF071  (by letter)
    name = _TRAILING_BAND_NUMBER.sub("", shared_start)
    if len(name) >= _SHORTEST_NAME:
        return name
    folder = os.path.dirname(redact(names.file_of(paths[0])))
    return stem(os.path.abspath(folder))
