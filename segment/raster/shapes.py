"""Polygons and points, from a vector file or from memory, brought onto a scene's grid."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rasterio.crs import CRS

from segment.base.urls import redact
from segment.base.window import Window
from segment.errors import InputError
from segment.raster.grid import Grid
from segment.raster.vector_files import Features, read_features

if TYPE_CHECKING:
    from segment.raster.reprojection import Parts

# dimensions
POINT = 0
LINE = 1
POLYGON = 2


class WindowPoints(NamedTuple):
    """The points in one window."""

    window: Window
    features: np.ndarray  # the number, from 0, of the feature that each point belongs to
    rows: np.ndarray  # within the window
    columns: np.ndarray


class Shapes:
    """Features on a grid, with their attributes. Of lines and polygons, only what lies near the grid is kept.

    Features without a CRS, or on a grid without one, are taken to be in the grid's coordinates. Lines are left out
    unless there is nothing else, and with `prefer_polygons` so are points.
    """

    def __init__(self, features: Features, grid: Grid, prefer_polygons: bool = False) -> None:
        import shapely

        from segment.raster.reprojection import Parts, on_grid

        parts = Parts.of(features.geometries, np.arange(len(features.geometries)))
        dimensions = shapely.get_dimensions(parts.geometries)
        wanted = dimensions == POLYGON if prefer_polygons else dimensions != LINE
        if wanted.any():
            parts = parts.take(wanted)
        self.dimensions = set(shapely.get_dimensions(parts.geometries).tolist())  # near the grid or not
        if grid.crs:
            parts = on_grid(parts, CRS.from_user_input(features.crs or grid.crs), grid)

        self.fields = features.fields
        self.grid = grid
        are_points = shapely.get_dimensions(parts.geometries) == POINT
        self._points = parts.take(are_points)
        self._outlines = parts.take(~are_points)
        bounds = shapely.bounds(self._outlines.geometries)
        self._lows = bounds[:, :2]
        self._highs = bounds[:, 2:]
        self.extent = _extent(bounds, grid)  # of the lines and polygons

    @classmethod
    def read(cls, path: str, grid: Grid, prefer_polygons: bool = False) -> Shapes:
        """Read a vector file in any CRS."""
        name = redact(path)
        features = read_features(path, grid, prefer_polygons)
        shapes = cls(features, grid, prefer_polygons)
        if not shapes.dimensions:
            raise InputError(f"{name} has no geometries. Give a file with polygons or points.")
        if grid.crs and not features.crs:
            raise InputError(f"{name} has no CRS, so it cannot be placed. Assign one (a shapefile needs its .prj).")
        return shapes

    def burn(self, window: Window) -> np.ndarray:
        """The number, from 1, of the feature whose polygon holds each pixel's centre; 0 outside all."""
        from rasterio.features import rasterize

        part = self.grid.part(window)
        west, south, east, north = part.bounds
        near = (self._lows <= (east, north)).all(axis=1)
        near &= (self._highs >= (west, south)).all(axis=1)
        if not near.any():
            return np.zeros(window.shape, np.uint32)
        chosen = self._outlines.take(near)
        numbered = list(zip(chosen.geometries, (chosen.features + 1).tolist(), strict=True))
        return np.asarray(rasterize(numbered, window.shape, transform=part.affine, dtype="uint32"))

    @property
    def point_features(self) -> np.ndarray:
        """The number of the feature of each point, whether or not it is on the grid."""
        return self._points.features

    def points(self, height: int, width: int) -> Iterator[WindowPoints]:
        """The points of each window of this size that holds any."""
        columns, rows = _pixels_of(self._points, self.grid)
        for window in self.grid.window.cut(height, width):
            held = (rows >= window.top) & (rows < window.bottom)
            held &= (columns >= window.left) & (columns < window.right)
            if held.any():
                yield WindowPoints(
                    window=window,
                    features=self._points.features[held],
                    rows=(rows[held] - window.top).astype(int),
                    columns=(columns[held] - window.left).astype(int),
                )


def _pixels_of(points: Parts, grid: Grid) -> np.ndarray:
    """(2, points): the column and the row of each point."""
    import shapely

    x = shapely.get_x(points.geometries)
    y = shapely.get_y(points.geometries)
    return np.floor(~grid.affine @ (x, y))


def _extent(bounds: np.ndarray, grid: Grid) -> Window:
    """The pixels that the box around all of some (boxes, 4) touches."""
    usable = bounds[np.isfinite(bounds).all(axis=1)]
    if not usable.size:
        return Window(0, 0, 0, 0)
    west, south, _, _ = usable.min(axis=0)
    _, _, east, north = usable.max(axis=0)
    return grid.covering((west, south, east, north))
