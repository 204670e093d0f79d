"""Polygons that are drawn a window at a time, each window from only the vertices that bear on it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from rasterio.features import rasterize

from segment.base.window import Window
from segment.raster.grid import Bounds, Grid

_CELL = 2048  # Vertices are first cut down for squares of this side, which several windows share.
_FEWEST_VERTICES = 4  # of a closed ring with any area


class Rings(NamedTuple):
    """The vertices of closed rings, one ring after another and one polygon after another."""

    vertices: np.ndarray  # (n, 2)
    rings: np.ndarray  # (n,), the number of each one's ring
    polygons: np.ndarray  # (n,), and that of its polygon

    @classmethod
    def of(cls, polygons: np.ndarray) -> "Rings":
        """The rings of shapely polygons."""
        rings, owners = shapely.get_rings(polygons, return_index=True)
        vertices, numbers = shapely.get_coordinates(rings, return_index=True)
        return cls(vertices, numbers, owners[numbers])

    def near(self, box: Bounds) -> "Rings":
        """Fewer vertices that enclose just the same within a box.

        A stretch that keeps beyond one side of the box can go straight, and a ring that does so is left out.
        """
        if not len(self.vertices):
            return self
        west, south, east, north = box
        x, y = self.vertices.T
        sides = np.zeros(len(x), np.uint8)
        for bit, is_beyond in enumerate((x < west, x > east, y < south, y > north)):
            sides |= is_beyond.view(np.uint8) << bit

        starts = _starts(self.rings)
        lengths = np.diff(starts, append=len(x))
        kept = np.repeat(np.bitwise_and.reduceat(sides, starts) == 0, lengths)
        stays_beyond = (sides[1:] == sides[:-1]) & (sides[1:] > 0)
        in_same_ring = self.rings[1:] == self.rings[:-1]
        goes_on = stays_beyond & in_same_ring
        kept[1:-1] &= ~(goes_on[1:] & goes_on[:-1])
        places = np.flatnonzero(kept)
        return Rings(self.vertices[places], self.rings[places], self.polygons[places])

    def by_polygon(self) -> dict[int, list[list]]:
        """The coordinates of each polygon, as GeoJSON has them."""
        found: dict[int, list[list]] = {}
        vertices = self.vertices.tolist()
        starts = _starts(self.rings).tolist()
        for start, end in zip(starts, [*starts[1:], len(vertices)], strict=False):
            if end - start >= _FEWEST_VERTICES:
                found.setdefault(int(self.polygons[start]), []).append(vertices[start:end])
        return found


class Burner:
    """Draws shapely polygons and lines, each with a number of its own. Later ones go over earlier ones."""

    def __init__(self, geometries: np.ndarray, numbers: np.ndarray) -> None:
        self._numbers = numbers.tolist()
        self._near_box = lru_cache(maxsize=64)(Rings.of(geometries).near)
        are_lines = shapely.get_dimensions(geometries) == 1
        self._lines = list(zip(geometries[are_lines], numbers[are_lines].tolist(), strict=True))
        self._line_tree = shapely.STRtree(geometries[are_lines])

    def burn(self, grid: Grid, window: Window) -> np.ndarray:
        """For a window of a grid in their CRS, the number of the shape that holds each pixel's centre, or 0."""
        part = grid.part(window)
        near = self._near_box(grid.part(window.snap(_CELL, _CELL)).bounds).near(part.bounds)
        shapes = [self._lines[at] for at in np.sort(self._line_tree.query(shapely.box(*part.bounds)))]
        for polygon, rings in near.by_polygon().items():
            shapes.append(({"type": "Polygon", "coordinates": rings}, self._numbers[polygon]))
        dtype = np.min_scalar_type(max((number for _, number in shapes), default=0))
        if not shapes:
            return np.zeros(window.shape, dtype)
        return np.asarray(rasterize(shapes, window.shape, transform=part.affine, dtype=dtype))


def _starts(numbers: np.ndarray) -> np.ndarray:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))
