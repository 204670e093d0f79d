"""Where the tiles of a batch lie: which of them one mosaic can hold, and whether any cover the same ground."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.warp import transform_bounds

from segment.raster.access import GDAL_ERRORS
from segment.raster.grid import Grid, overlaps
from segment.raster.projection import world_width
from segment.raster.surroundings import gathered

_HEADING_DECIMALS = 7  # of a radian; axes that agree this far point the same way
_SAME_GROUND = 0.7  # shared over joint area
_WORTH_MOVING = 0.75  # Tiles stay where they are unless moving some narrows the mosaic to this share.


class Footprint(NamedTuple):
    """As much of a tile's grid as a mosaic needs. Progress files store it as a list of these plain values."""

    height: int
    width: int
    transform: tuple[float, ...]
    crs: str  # as WKT, or empty

    @classmethod
    def of(cls, grid: Grid) -> "Footprint | None":
        """The footprint of a grid, or None if it has no transform."""
        if not grid.transform:
            return None
        return cls(
            height=grid.height,
            width=grid.width,
            transform=grid.transform[:6],
            crs=grid.crs.wkt if grid.crs else "",
        )

    @property
    def grid(self) -> Grid:
        """The tile's grid, without its CRS, which is slow to parse."""
        return Grid(self.height, self.width, Affine(*self.transform))


PlacedTile: TypeAlias = tuple[str, Footprint]  # the path of a tile's labels, and where they lie


def by_crs(tiles: Iterable[PlacedTile]) -> dict[str, list[PlacedTile]]:
    """Group tiles that one mosaic can hold: the same CRS, and axes that point the same way.

    Each group is named after its CRS, as in `EPSG32633`.
    """
    codes = {"": "no_crs"}
    groups = defaultdict(list)
    for path, footprint in tiles:
        if footprint.crs not in codes:
            codes[footprint.crs] = _authority_code(footprint.crs) or f"crs{len(codes)}"
        code = codes[footprint.crs]
        groups[code, _headings(footprint)].append((path, footprint))

    named: dict[str, list[PlacedTile]] = {}
    for number, ((code, _), group) in enumerate(groups.items(), start=1):
        if code in named:
            named[f"{code}_{number}"] = group
        else:
            named[code] = group
    return named


def _authority_code(wkt: str) -> str | None:
    authority = CRS.from_wkt(wkt).to_authority()
    if authority is None:
        return None
    return "".join(authority)


def _headings(footprint: Footprint) -> tuple[float, float]:
    """The directions in which a tile's rows and columns run."""
    a, b, _, d, e, _ = footprint.transform
    # Adding zero turns -0.0 into 0.0, which atan2 would tell apart.
    across = math.atan2(d + 0.0, a)
    down = math.atan2(e, b + 0.0)
    return round(across, _HEADING_DECIMALS), round(down, _HEADING_DECIMALS)


def pixel_boxes(tiles: Sequence[PlacedTile], frame: Footprint) -> np.ndarray:
    """(tiles, 4): the left, top, right and bottom of each tile, in the pixels of `frame`."""
    to_pixels = ~frame.grid.affine
    boxes = np.empty((len(tiles), 4))
    shifts = _shifts_across_180_degrees(tiles, frame.crs)
    for index, (_, footprint) in enumerate(tiles):
        transform = to_pixels @ Affine.translation(shifts[index], 0) @ footprint.grid.affine
        boxes[index] = Grid(footprint.height, footprint.width, transform).bounds
    return boxes


def _shifts_across_180_degrees(tiles: Sequence[PlacedTile], crs: str) -> list[float]:
    """How far east to move each tile, in whole turns of the globe, so that those at its two ends lie side by side."""
    unmoved = [0.0] * len(tiles)
    period = world_width(CRS.from_wkt(crs)) if crs else None
    if not period:
        return unmoved
    bounds = np.array([footprint.grid.bounds for _, footprint in tiles])
    sides = bounds[:, ::2]
    middles = sides.mean(axis=1)
    turns = np.round((gathered(middles, period) - middles) / period)
    shifts = (turns - turns.min()) * period
    if np.ptp(sides + shifts[:, None]) > np.ptp(sides) * _WORTH_MOVING:
        return unmoved
    return list(shifts.tolist())


def any_overlap(groups: Sequence[Sequence[PlacedTile]]) -> bool:
    """Whether two tiles, in the groups that `by_crs` made, cover the same ground."""
    if any(_overlap_within(group) for group in groups):
        return True
    return len(groups) > 1 and _overlap_between(groups)


def twins(footprints: Mapping[int, Footprint]) -> Iterator[tuple[int, int]]:
    """The keys of each two tiles that cover much the same ground, in one CRS."""
    for crs in dict.fromkeys(footprint.crs for footprint in footprints.values()):
        keys = [key for key, footprint in footprints.items() if footprint.crs == crs]
        for at, later, ratios in overlaps(np.array([footprints[key].grid.bounds for key in keys])):
            yield from ((keys[at], keys[other]) for other in later[ratios > _SAME_GROUND])


def _overlap_within(group: Sequence[PlacedTile]) -> bool:
    _, first = group[0]
    boxes = pixel_boxes(group, first)
    return any(len(met) > 0 for _, met, _ in overlaps(boxes))


def _overlap_between(groups: Sequence[Sequence[PlacedTile]]) -> bool:
    """Whether tiles of different groups overlap. It compares boxes in degrees, and errs towards yes."""
    footprints = []
    group_numbers = []
    for number, group in enumerate(groups):
        for _, footprint in group:
            if footprint.crs:
                footprints.append(footprint)
                group_numbers.append(number)
    if not footprints:
        return False

    try:
        boxes = np.array([_box_in_degrees(footprint) for footprint in footprints])
    except GDAL_ERRORS:
        return True
    group_of = np.array(group_numbers)
    for tile, met, _ in overlaps(boxes):
        in_other_group = group_of[met] != group_of[tile]
        if in_other_group.any():
            return True
    return False


def _box_in_degrees(footprint: Footprint) -> tuple[float, float, float, float]:
    west, south, east, north = transform_bounds(footprint.crs, "EPSG:4326", *footprint.grid.bounds)
    if west > east:  # It crosses the antimeridian.
        return -180, south, 180, north
    return west, south, east, north
