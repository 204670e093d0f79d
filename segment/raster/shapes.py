"""Polygons and points, from a vector file or from memory, brought onto a scene's grid."""

from __future__ import annotations

from dataclasses import replace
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


class FeaturePixels(NamedTuple):
    """One place for each of some features. It may lie outside the grid, or be NaN."""

    features: np.ndarray  # their numbers, from 0
    rows: np.ndarray  # with their fractions
    columns: np.ndarray

    def take(self, chosen: np.ndarray) -> FeaturePixels:
        return FeaturePixels(self.features[chosen], self.rows[chosen], self.columns[chosen])

    def on(self, grid: Grid) -> FeaturePixels:
        """Those that lie on a grid, with the whole rows and columns of their pixels."""
        held = self.take(grid.window.holds(self.rows, self.columns))
        return FeaturePixels(held.features, held.rows.astype(np.int64), held.columns.astype(np.int64))


class Shapes:
    """Features on a grid, with their attributes. Of lines and polygons, only what lies near the grid is kept.

    Features without a CRS, or on a grid without one, are taken to be in the grid's coordinates. Lines are left out
    unless there is nothing else, and with `prefer_polygons` so are points.
    """

    def __init__(self, features: Features, grid: Grid, prefer_polygons: bool = False) -> None:
        import shapely

        from segment.raster.reprojection import Parts, on_grid
        from segment.raster.rings import Burner

        parts = Parts.of(features.geometries, np.arange(len(features.geometries)))
        dimensions = shapely.get_dimensions(parts.geometries)
        wanted = dimensions == POLYGON if prefer_polygons else dimensions != LINE
        self.ignored = np.empty(0, int)  # the features of which nothing is wanted
        if wanted.any():
            self.ignored = np.setdiff1d(parts.features[~wanted], parts.features[wanted])
            parts = parts.take(wanted)
        self.dimensions = set(shapely.get_dimensions(parts.geometries).tolist())  # near the grid or not
        if grid.crs:
            parts = on_grid(parts, CRS.from_user_input(features.crs or grid.crs), grid)

        self.grid = grid
        are_points = shapely.get_dimensions(parts.geometries) == POINT
        self._points = parts.take(are_points)
        self._outlines = parts.take(~are_points)
        self._burner = Burner(self._outlines.geometries, self._outlines.features + 1)
        self.extent = _extent(shapely.bounds(self._outlines.geometries), grid)  # of the lines and polygons

    @classmethod
    def read(cls, path: str, grid: Grid, prefer_polygons: bool = False) -> Shapes:
        """Read a vector file in any CRS."""
        return cls.of_file(read_features(path, grid, prefer_polygons), grid, redact(path), prefer_polygons)

    @classmethod
    def of_file(cls, features: Features, grid: Grid, name: str, prefer_polygons: bool = False) -> Shapes:
        """Place the features of the file `name`, which must have geometries and, like the grid, a CRS."""
        if not grid.transform:
            features = _in_pixels(features, grid, name)
            grid = replace(grid, crs=None)
        shapes = cls(features, grid, prefer_polygons)
        if not shapes.dimensions:
            raise InputError(f"{name} has no geometries. Give a file with polygons or points.")
        if grid.crs and not features.crs:
            raise InputError(f"{name} has no CRS, so it cannot be placed. Assign one (a shapefile needs its .prj).")
        return shapes

    def check_on_grid(self, features: Features, name: str) -> None:
        """Refuse the features that these shapes were made of, if they miss the grid or have x and y swapped."""
        import shapely

        from segment.raster.places import fitting_crs

        points = shapely.get_coordinates(features.geometries)
        points = points[np.isfinite(points).all(axis=1)]
        placed = self.points().on(self.grid)
        if self.extent.size or 2 * len(placed.features) >= len(points):
            return
        crs = None
        remedy = "."
        if features.crs:
            crs = CRS.from_user_input(features.crs)
            title = ":".join(crs.to_authority() or ["which is not a known one"])
            remedy = f" in the file's CRS, {title}. Check that they overlap, or assign the CRS that it is truly in."
        fitting_crs(points, [crs], self.grid, name, remedy)

    def burn(self, window: Window) -> np.ndarray:
        """The number, from 1, of the feature whose polygon holds each pixel's centre; 0 outside all."""
        return self._burner.burn(self.grid, window)

    def points(self) -> FeaturePixels:
        """Every point, whether or not it is on the grid."""
        return _pixels_of(self._points, self.grid)

    def inner_points(self) -> FeaturePixels:
        """A point within each line and polygon near the grid."""
        import shapely

        inner = shapely.point_on_surface(self._outlines.geometries)
        return _pixels_of(self._outlines._replace(geometries=inner), self.grid)


def _in_pixels(features: Features, grid: Grid, name: str) -> Features:
    """Features as columns and rows of a grid without a transform."""
    import shapely

    from segment.raster.places import control_crs, count_on_grid, to_pixels

    crs = None
    if features.crs and control_crs(grid):
        crs = CRS.from_user_input(features.crs)
        points = shapely.get_coordinates(features.geometries)
        either_way = np.concatenate([points, points[:, ::-1]])
        # GeoJSON claims to be in degrees even where it holds pixels.
        if name.lower().endswith("json") and not count_on_grid(either_way, crs, grid):
            crs = None

    def placed(points: np.ndarray) -> np.ndarray:
        return np.nan_to_num(to_pixels(points, crs, grid), nan=-1)

    return features._replace(geometries=shapely.transform(features.geometries, placed), crs=None)


def _pixels_of(points: Parts, grid: Grid) -> FeaturePixels:
    import shapely

    x = shapely.get_x(points.geometries)
    y = shapely.get_y(points.geometries)
    columns, rows = ~grid.affine @ (x, y)
    return FeaturePixels(points.features, rows, columns)


def _extent(bounds: np.ndarray, grid: Grid) -> Window:
    """The pixels that the box around all of some (boxes, 4) touches."""
    usable = bounds[np.isfinite(bounds).all(axis=1)]
    if not usable.size:
        return Window(0, 0, 0, 0)
    west, south, _, _ = usable.min(axis=0)
    _, _, east, north = usable.max(axis=0)
    return grid.covering((west, south, east, north))
