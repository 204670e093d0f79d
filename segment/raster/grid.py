"""Where pixels lie on the ground."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.rpc import RPC

from segment.base.window import Window

Bounds: TypeAlias = tuple[float, float, float, float]  # west, south, east, north

_ODD_FRACTION = 0.3719  # Grids lie at round fractions of a pixel, where a rounding error would decide.
_LEAST_OVERLAP = 1e-7  # Neighbours that only touch share a rounding error.


@dataclass(frozen=True)
class Grid:
    """The size of a raster, and its place if it has one."""

    height: int
    width: int
    transform: Affine | None = None
    crs: CRS | None = None
    gcps: tuple[tuple[GroundControlPoint, ...], CRS | None] = field(default=((), None), compare=False)
    rpcs: RPC | None = field(default=None, compare=False)

    @classmethod
    def of(cls, dataset: DatasetReader) -> "Grid":
        """The grid of an open dataset."""
        transform = dataset.transform
        if transform == Affine.identity() or transform.is_degenerate:
            transform = None
        return cls(
            height=dataset.height,
            width=dataset.width,
            transform=transform,
            crs=dataset.crs or None,
            gcps=dataset.gcps,
            rpcs=dataset.rpcs,
        )

    @property
    def window(self) -> Window:
        """The window of all its pixels."""
        return Window(0, self.height, 0, self.width)

    @property
    def affine(self) -> Affine:
        """Pixel to map coordinates, which are pixels again on a grid without a transform."""
        return self.transform or Affine.identity()

    @property
    def corner(self) -> tuple[int, int]:
        """The row and the column of its first pixel, counted from the origin of its coordinates.

        Grids that are cut from one raster then agree on every pixel's number.
        """
        column, row = ~self.affine @ (0, 0)
        return math.floor(_ODD_FRACTION - row), math.floor(_ODD_FRACTION - column)

    @property
    def georeferenced(self) -> bool:
        """Whether a transform, control points or RPCs place it."""
        points, _ = self.gcps
        return bool(self.transform or points or self.rpcs)

    @property
    def pixel_size(self) -> tuple[float, float]:
        """Width and height, in the units of the CRS."""
        affine = self.affine
        width = math.hypot(affine.a, affine.d)
        height = math.hypot(affine.b, affine.e)
        return width, height

    @property
    def unit(self) -> str:
        """What its coordinates count."""
        if self.crs and self.crs.is_geographic:
            return "degrees"
        if self.crs and self.crs.is_projected:
            return self.crs.linear_units.replace("metre", "m")
        return "map units"

    @property
    def pixel_area(self) -> float:
        """Width times height, in the units of the CRS."""
        return math.prod(self.pixel_size)

    @property
    def bounds(self) -> Bounds:
        """The box around it, in map coordinates."""
        xs, ys = _corners(self.affine, (0, 0, self.width, self.height))
        return min(xs), min(ys), max(xs), max(ys)

    def coordinates(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(places, 2): the map coordinates of places given in pixels."""
        return np.column_stack(self.affine @ tuple(np.array([columns, rows])))

    def profile(self) -> dict[str, Any]:
        """The keywords that give a new dataset this grid."""
        profile = {"height": self.height, "width": self.width, "crs": self.crs, "rpcs": self.rpcs}
        points, points_crs = self.gcps
        if self.transform:  # A GeoTIFF holds a transform or control points, not both.
            profile["transform"] = self.transform
        elif points:
            profile["gcps"] = points
            profile["crs"] = points_crs or CRS()
        return profile

    def scaled(self, height: int, width: int, across: float, down: float) -> "Grid":
        """A grid from the same corner whose pixels are `across` by `down` of these."""
        transform = self.affine @ Affine.scale(across, down)
        return replace(self, height=height, width=width, transform=transform, rpcs=None)

    def part(self, window: Window) -> "Grid":
        """The grid of one window."""
        transform = self.affine @ Affine.translation(window.left, window.top)
        return Grid(height=window.height, width=window.width, transform=transform, crs=self.crs)

    def covering(self, bounds: Bounds) -> Window:
        """The pixels that a box in map coordinates touches."""
        columns, rows = _corners(~self.affine, bounds)
        box = Window(
            top=math.floor(min(rows)),
            bottom=math.floor(max(rows)) + 1,
            left=math.floor(min(columns)),
            right=int(max(columns)) + 1,
        )
        return box.clip(self.window)

    def crs_agrees(self, other: "Grid") -> bool:
        """Whether two grids have the same CRS, or one has none and may be taken to."""
        return not self.crs or not other.crs or self.crs == other.crs


def _corners(affine: Affine, box: Bounds) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The x and the y of a box's four corners after a transform."""
    west, south, east, north = box
    corners = ((west, south), (west, north), (east, south), (east, north))
    xs, ys = zip(*(affine @ corner for corner in corners), strict=True)
    return xs, ys


def overlaps(bounds: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each box of (boxes, 4), from west to east: its number, later boxes that it meets, shared over joint area."""
    order = np.argsort(bounds[:, 0], kind="stable")
    lows = bounds[order, :2]
    highs = bounds[order, 2:]
    areas = (highs - lows).prod(axis=1)
    ends = np.searchsorted(lows[:, 0], highs[:, 0])
    for at, end in enumerate(ends):
        later = slice(at + 1, end)
        shared_high = np.minimum(highs[later], highs[at])
        shared_low = np.maximum(lows[later], lows[at])
        shared = (shared_high - shared_low).clip(0).prod(axis=1)
        ratios = shared / (areas[at] + areas[later] - shared)
        met = ratios > _LEAST_OVERLAP
        yield int(order[at]), order[later][met], ratios[met]
