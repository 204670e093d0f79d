"""Polygons and points, from a vector file or from memory, brought onto a scene's grid."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS
from rasterio.warp import transform

from segment.base.bands import listing
from segment.base.urls import is_remote, redact
from segment.base.window import Window
from segment.errors import InputError, require_extra
from segment.raster.access import GDAL_ERRORS, root_cause
from segment.raster.grid import Grid

_VECTOR_SUFFIX = re.compile(r"\.(gpkg|shp|geojsonl?|json|fgb|kml|kmz|gml|zip|gdb|csv|tab)/?$", re.IGNORECASE)
_STEPS_PER_OUTLINE = 64
_SHORTEST_STEP = 1e-9


def is_vector(path: str) -> bool:
    """Whether a file is named like one of shapes."""
    return bool(_VECTOR_SUFFIX.search(redact(path)))


class WindowPoints(NamedTuple):
    """The points in one window."""

    window: Window
    features: np.ndarray  # the number, from 0, of the geometry that each point belongs to
    rows: np.ndarray  # within the window
    columns: np.ndarray


class Shapes:
    """Shapely geometries in a grid's coordinates, with their attributes."""

    def __init__(self, geometries: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
        import shapely

        self.geometries = geometries
        self.fields = fields
        self.grid = grid
        self.dimensions = shapely.get_dimensions(geometries)  # 0 for points, 1 for lines, 2 for polygons
        bounds = shapely.bounds(geometries)
        self._lows = bounds[:, :2]
        self._highs = bounds[:, 2:]
        self.extent = _extent(bounds, grid)

    @classmethod
    def read(cls, path: str, grid: Grid) -> "Shapes":
        """Read the one layer of a vector file, in any CRS."""
        name = redact(path)
        require_extra("vector", f"Reading {name}", "pyogrio", "shapely")
        if not is_remote(path) and not os.path.exists(path):
            raise InputError(f"{name} does not exist. Check the path.")
        layer = _read_layer(path)
        present = are_present(layer.geometries)
        if not present.any():
            raise InputError(f"{name} has no geometries. Give a file with polygons or points.")
        if grid.crs and not layer.crs:
            raise InputError(f"{name} has no CRS, so it cannot be placed. Assign one (a shapefile needs its .prj).")
        geometries = reprojected(layer.geometries[present], layer.crs, grid, name)
        fields = {field: column[present] for field, column in layer.fields.items()}
        return cls(geometries, fields, grid)

    def burn(self, window: Window) -> np.ndarray:
        """The number, from 1, of the polygon that holds each pixel's centre; 0 outside all."""
        from rasterio.features import rasterize

        part = self.grid.part(window)
        west, south, east, north = part.bounds
        near = (self._lows <= (east, north)).all(axis=1)
        near &= (self._highs >= (west, south)).all(axis=1)
        chosen = np.flatnonzero(near & (self.dimensions > 0))
        if not chosen.size:
            return np.zeros(window.shape, np.uint32)
        numbered = [(self.geometries[at], at + 1) for at in chosen.tolist()]
        return np.asarray(rasterize(numbered, window.shape, transform=part.affine, dtype="uint32"))

    def points(self, height: int, width: int) -> Iterator[WindowPoints]:
        """The points of each window of this size that holds any."""
        import shapely

        chosen = np.flatnonzero(self.dimensions == 0)
        coordinates, owners = shapely.get_coordinates(self.geometries[chosen], return_index=True)
        columns, rows = np.floor(~self.grid.affine @ tuple(coordinates.T))
        for window in self.grid.window.cut(height, width):
            held = (rows >= window.top) & (rows < window.bottom)
            held &= (columns >= window.left) & (columns < window.right)
            if held.any():
                yield WindowPoints(
                    window=window,
                    features=chosen[owners[held]],
                    rows=(rows[held] - window.top).astype(int),
                    columns=(columns[held] - window.left).astype(int),
                )


def are_present(geometries: np.ndarray) -> np.ndarray:
    """Which geometries are neither missing nor empty."""
    import shapely

    return ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)


def reprojected(geometries: np.ndarray, crs: object, grid: Grid, name: str) -> np.ndarray:
    """Geometries from any CRS that rasterio takes, in the CRS of a grid. `name` is what a message calls them."""
    import shapely

    if not grid.crs:
        return geometries
    own_crs = CRS.from_user_input(crs)
    if own_crs == grid.crs:
        return geometries

    def move(points: np.ndarray) -> np.ndarray:
        try:
            return np.column_stack(transform(own_crs, grid.crs, *points.T))
        except GDAL_ERRORS:
            raise InputError(f"{name} lies outside the scene's CRS. Check its place and its CRS.") from None

    # A straight edge is curved in another CRS, so long ones get more vertices first.
    steps = np.maximum(shapely.length(geometries) / _STEPS_PER_OUTLINE, _SHORTEST_STEP)
    return np.asarray(shapely.transform(shapely.segmentize(geometries, steps), move))


class _VectorLayer(NamedTuple):
    geometries: np.ndarray
    fields: dict[str, np.ndarray]
    crs: str | None


def _read_layer(path: str) -> _VectorLayer:
    import pyogrio
    import shapely

    try:
        names = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
        if len(names) != 1:
            found = f"{len(names)} layers ({listing(names)})" if names else "no geometries"
            raise InputError(f"{redact(path)} has {found}. Save one layer of shapes as a GeoPackage or GeoJSON.")
        meta, _, wkb, columns = pyogrio.raw.read(path, layer=names[0], force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeDecodeError) as error:
        raise InputError(f"{redact(path)} cannot be read as shapes ({root_cause(error)}). Save it again.") from None
    geometries = shapely.from_wkb(wkb, on_invalid="fix")
    fields = dict(zip(meta["fields"], columns, strict=True))
    return _VectorLayer(geometries, fields, meta["crs"])


def _extent(bounds: np.ndarray, grid: Grid) -> Window:
    """The pixels that the box around all of some (boxes, 4) touches."""
    usable = bounds[np.isfinite(bounds).all(axis=1)]
    if not usable.size:
        return Window(0, 0, 0, 0)
    west, south, _, _ = usable.min(axis=0)
    _, _, east, north = usable.max(axis=0)
    return grid.covering((west, south, east, north))
