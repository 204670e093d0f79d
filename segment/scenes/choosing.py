"""Choose which of a source's bands a run reads, and the grid that they are read on."""

import re
from collections import defaultdict
from collections.abc import Sequence

from segment.base.bands import BandSet, listing, name_key
from segment.errors import InputError
from segment.inputs.description import Description, MaskBand, OfferedBand
from segment.inputs.names import words_in
from segment.raster.grid import Grid
from segment.raster.header import check_size
from segment.raster.reading import StoredBand

_NUMBER_OR_RANGE = re.compile(r"(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
_FEWEST_PIXELS_A_SIDE = 2


def choose_bands(
    description: Description, asked: Sequence[str], wanted: BandSet | None
) -> tuple[list[OfferedBand], list[str]]:
    """The bands that a model has `wanted`, else those that the user `asked` for, else the usual ones; and notes."""
    offered = description.bands
    notes = []
    if wanted:
        places = wanted.locate([band.band for band in offered], description.name, description.sensor)
        chosen = [offered[at] for at in places]
    elif asked:
        chosen = []
        for word in asked:
            chosen += _bands_called(word, description)
        chosen = list(dict.fromkeys(chosen))
    elif all(band.left_out_as for band in offered):
        chosen = list(offered)
    else:
        chosen = [band for band in offered if not band.left_out_as]
        notes = _left_out_notes(offered)

    if missing := [band.name for band in chosen if not band.stored]:
        raise InputError(
            f"{description.name} lacks {listing(missing)}, which its metadata lists. "
            "Download the missing files, or choose other bands with `bands`."
        )
    return chosen, notes


def choose_masks(description: Description, chosen: Sequence[OfferedBand]) -> tuple[MaskBand, ...]:
    """The masks that bear on the chosen bands. Those of another date in the same stack do not."""
    spectral = [band for band in description.bands if not band.left_out_as]
    masks = []
    for mask in description.masks:
        if _has_band_of(mask.part, chosen) or not _has_band_of(mask.part, spectral):
            masks.append(mask)
    return tuple(masks)


def _has_band_of(part: str, bands: Sequence[OfferedBand]) -> bool:
    words = set(words_in(part)) - {""}
    return any(band.part == part or words <= set(words_in(band.name)) for band in bands)


def _left_out_notes(bands: Sequence[OfferedBand]) -> list[str]:
    by_reason = defaultdict(list)
    for band in bands:
        if band.left_out_as and band.stored:
            by_reason[band.left_out_as].append(band.name)
    return [f"Left out {listing(names)} ({reason})." for reason, names in by_reason.items()]


def _bands_called(word: str, description: Description) -> list[OfferedBand]:
    """The bands that one word stands for: a number, a range, a name or a role."""
    bands = description.bands
    count = len(bands)
    if numbers := _NUMBER_OR_RANGE.fullmatch(word):
        first = int(numbers["first"])
        last = int(numbers["last"] or first)
        found = [band for band in bands if first <= band.position <= last]
        if not found or first < 1 or last > bands[-1].position:
            raise InputError(f"{description.name} has {count} bands, so there is no band {word}. Pick from 1-{count}.")
        return found

    key = name_key(word)
    found = [band for band in bands if name_key(band.name) == key]
    found += [band for band in bands if band.role == key]
    if not found:
        names = listing([band.name for band in bands])
        raise InputError(f"{description.name} has no band called {word}. Pick from 1-{count}, or from {names}.")
    return found[:1]


def choose_grid(name: str, bands: dict[str, StoredBand], resolution: float | None) -> tuple[Grid, list[str]]:
    """The finest grid of some named bands, or that with another pixel size; and notes."""
    finest = min(bands, key=lambda band_name: bands[band_name].grid.pixel_area)
    grid = bands[finest].grid
    for band_name, band in bands.items():
        if band.grid is not grid and not _same_place(band.grid, grid):
            raise InputError(
                f"The files of {band_name} and {finest} do not overlap in one CRS and footprint, so they are not "
                "bands of one scene. Give bands of one place, or `stack=False` to treat them as tiles."
            )
    if resolution:
        if not grid.transform or not bands[finest].store.can_warp:
            raise InputError(f"`resolution` needs a file with a pixel size, which {name} is not. Leave it out.")
        grid = _at_resolution(name, grid, resolution)

    notes = []
    pixel_width, _ = grid.pixel_size
    if not grid.georeferenced:
        notes.append("The scene has no georeferencing, so the outputs have none.")
    if any(round(band.grid.pixel_size[0] / pixel_width, 3) != 1 for band in bands.values()):
        notes.append(f"Bands are aligned on a grid with a pixel size of {pixel_width:g} {grid.unit}.")
    return grid, notes


def _same_place(one: Grid, other: Grid) -> bool:
    """Whether two grids share over half of the smaller one or, without transforms, have one size."""
    if not one.transform or not other.transform:
        return one.window == other.window
    smaller_area = min(grid.window.size * grid.pixel_area for grid in (one, other))
    shared_area = other.covering(one.bounds).size * other.pixel_area
    return one.crs_agrees(other) and shared_area > smaller_area / 2


def _at_resolution(name: str, grid: Grid, resolution: float) -> Grid:
    pixel_width, pixel_height = grid.pixel_size
    across = resolution / pixel_width
    down = resolution / pixel_height
    height = round(grid.height / down)
    width = round(grid.width / across)
    if min(height, width) < _FEWEST_PIXELS_A_SIDE:
        raise InputError(
            f"`resolution={resolution:g}` leaves {name} under two pixels wide. "
            f"Give it in the units of the CRS, in which a pixel is {pixel_width:g}."
        )
    check_size(f"{name} at `resolution={resolution:g}`", height, width, band_count=1)
    return grid.scaled(height, width, across, down)
