"""Masks and references: a second raster or a set of shapes, brought onto a scene's grid."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.warp import transform, transform_bounds

from segment.base.bands import listing
from segment.base.urls import is_remote, redact
from segment.base.window import Window
from segment.errors import EmptySceneError, InputError, require_extra
from segment.inputs.describe import file_layers
from segment.raster.access import GDAL_ERRORS, Handles, root_cause
from segment.raster.grid import Grid
from segment.scenes.assets import Area, Layer, Scene
from segment.scenes.reader import read_layers
from segment.scenes.scene import LATTICE


def is_vector(path: str) -> bool:
    return bool(re.search(r"\.(gpkg|shp|geojsonl?|json|fgb|kml|kmz|gml|zip|gdb|csv|tab)/?$", redact(path), re.I))


def open_area(path: str, scene: Scene) -> Area:
    """The pixels inside the polygons of a file, or where a raster is neither 0 nor nodata."""
    if is_vector(path):
        shapes = Shapes.read(path, scene.grid)
        if not (shapes.dimensions == 2).all():
            raise InputError(f"{redact(path)} holds points or lines, which enclose nothing. Give polygons as the mask.")
        extent, inside = shapes.extent, lambda window: shapes.burn(window) > 0
    else:
        raster = Overlaid.open(path, scene.grid, scene.handles)
        extent, inside = raster.extent, lambda window: np.nan_to_num(raster.read(window)) != 0
    if not extent.size:
        raise EmptySceneError(f"The mask {redact(path)} does not overlap {scene.name}. Check its place and its CRS.")
    return Area(extent.snap(*LATTICE).clip(scene.grid.window), inside)


@dataclass(frozen=True)
class Overlaid:
    """The first band of a raster in any CRS, read by nearest neighbour."""

    layer: Layer
    grid: Grid
    handles: Handles
    extent: Window

    @classmethod
    def open(cls, path: str, grid: Grid, handles: Handles) -> "Overlaid":
        first = file_layers(path, handles)[0][0]
        with handles.borrow(path) as dataset:  # Classes are the stored numbers, not a palette's colours.
            fills = () if dataset.nodata is None else (dataset.nodata,)
        if first.grid.transform and grid.transform:
            own, bounds = first.grid, first.grid.bounds
            if own.crs and grid.crs and own.crs != grid.crs:
                shared = own.covering(_bounds_in(grid.bounds, grid.crs, own.crs) or own.bounds)
                bounds = _bounds_in(own.part(shared).bounds, own.crs, grid.crs) or grid.bounds
            extent = grid.covering(bounds)
        elif first.grid.window == grid.window:
            own, extent = grid, grid.window
        else:
            raise InputError(
                f"{redact(path)} and the scene differ in size, and one has no georeferencing to align them by. "
                "Give a raster on the scene's grid."
            )
        return cls(Layer(path, 1, own, first.dtype, first.block, fills=fills), grid, handles, extent)

    def read(self, window: Window) -> np.ndarray:
        """Values as floats, NaN where there are none."""
        values = np.empty((1, *window.shape), np.result_type(self.layer.dtype, np.float32))
        read_layers(self.handles, [self.layer], self.grid, window, values)
        for fill in self.layer.fills:
            values[values == np.array(fill).astype(values.dtype)] = np.nan
        return values[0]


def _bounds_in(bounds: tuple[float, ...], source: CRS, target: CRS) -> Any:
    """None where a box has no simple image in the other CRS, as across the antimeridian."""
    try:
        moved = transform_bounds(source, target, *bounds, densify_pts=64)
    except GDAL_ERRORS:
        return None
    return moved if np.isfinite(moved).all() and moved[0] <= moved[2] else None


class Shapes:
    """The geometries of a vector file in a grid's coordinates, with their attributes."""

    def __init__(self, geometries: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
        import shapely

        self.geometries, self.fields, self.grid = geometries, fields, grid
        self.dimensions = shapely.get_dimensions(geometries)
        self._bounds = shapely.bounds(geometries)
        usable = self._bounds[np.isfinite(self._bounds).all(axis=1)]
        total = (*usable[:, :2].min(axis=0), *usable[:, 2:].max(axis=0)) if len(usable) else None
        self.extent = grid.covering(total) if total else Window(0, 0, 0, 0)

    @classmethod
    def read(cls, path: str, grid: Grid) -> "Shapes":
        require_extra("vector", f"Reading {redact(path)}", "pyogrio", "shapely")
        import pyogrio
        import shapely

        name = redact(path)
        if not is_remote(path) and not os.path.exists(path):
            raise InputError(f"{name} does not exist. Check the path.")
        try:
            layers = [layer for layer, kind in pyogrio.list_layers(path) if kind]
            if len(layers) != 1:
                found = f"{len(layers)} layers ({listing(layers)})" if layers else "no geometries"
                raise InputError(f"{name} has {found}. Save one layer of shapes as a GeoPackage or GeoJSON.")
            meta, _, wkb, columns = pyogrio.raw.read(path, layer=layers[0], force_2d=True)
            geometries = shapely.from_wkb(wkb, on_invalid="fix")
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeDecodeError) as error:
            raise InputError(f"{name} cannot be read as shapes ({root_cause(error)}). Save it again.") from None
        present = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        if not present.any():
            raise InputError(f"{name} has no geometries. Give a file with polygons or points.")
        if grid.crs and not meta["crs"]:
            raise InputError(f"{name} has no CRS, so it cannot be placed. Assign one (a shapefile needs its .prj).")

        def reproject(points: np.ndarray) -> np.ndarray:
            try:
                return np.column_stack(transform(meta["crs"], grid.crs, *points.T))
            except GDAL_ERRORS:
                raise InputError(f"{name} lies outside the scene's CRS. Check its place and its CRS.") from None

        geometries = geometries[present]
        if grid.crs and CRS.from_user_input(meta["crs"]) != grid.crs:
            # A straight edge is curved in another CRS, so long ones get more vertices first.
            steps = np.maximum(shapely.length(geometries) / 64, 1e-9)
            geometries = shapely.transform(shapely.segmentize(geometries, steps), reproject)
        return cls(geometries, {key: x[present] for key, x in zip(meta["fields"], columns, strict=True)}, grid)

    def burn(self, window: Window) -> np.ndarray:
        """The number, from 1, of the polygon that holds each pixel's centre; 0 outside all."""
        from rasterio.features import rasterize

        part = self.grid.part(window)
        box = np.array(part.bounds)
        near = (self._bounds[:, :2] <= box[2:]).all(axis=1) & (self._bounds[:, 2:] >= box[:2]).all(axis=1)
        shapes = [(self.geometries[at], int(at) + 1) for at in np.flatnonzero(near & (self.dimensions > 0))]
        if not shapes:
            return np.zeros(window.shape, np.uint32)
        return np.asarray(rasterize(shapes, window.shape, transform=part.affine, dtype="uint32"))

    def points(self, height: int, width: int) -> Iterator[tuple[Window, np.ndarray, np.ndarray, np.ndarray]]:
        """For each window that holds points: their features, and their rows and columns in it."""
        import shapely

        chosen = np.flatnonzero(self.dimensions == 0)
        coordinates, owners = shapely.get_coordinates(self.geometries[chosen], return_index=True)
        columns, rows = np.floor(~self.grid.affine @ tuple(coordinates.T))
        for window in self.grid.window.cut(height, width):
            held = (rows >= window.top) & (rows < window.bottom) & (columns >= window.left) & (columns < window.right)
            if held.any():
                inside = (rows[held] - window.top).astype(int), (columns[held] - window.left).astype(int)
                yield window, chosen[owners[held]], *inside
