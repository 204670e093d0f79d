"""The user's mask: a file, shapes or an array, and the scene that it cuts out of another."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.errors import EmptySceneError, InputError
from segment.inputs.fingerprints import array_fingerprint, fingerprint
from segment.inputs.memory import is_instance
from segment.inputs.xarrays import grid_of_array, rows_and_columns_last, squeezed
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import POLYGON, Shapes
from segment.raster.vector_files import Features, is_vector
from segment.scenes.scene import LATTICE, Pixels, Scene

if TYPE_CHECKING:
    import xarray

_LONGITUDE_AND_LATITUDE = "OGC:CRS84"
_MOST_DEGREES = (360, 90, 360, 90)  # on each side of a box
_SPECK = 4  # pixels; what a mask in degrees touches if its coordinates are taken for rows and columns


@dataclass(frozen=True)
class Area:
    """The part of a grid that a mask keeps."""

    extent: Window  # Nothing outside it is kept.
    inside: Callable[[Window], np.ndarray]  # the (rows, columns) of a window that are
    is_boundary: bool = False  # whether it is of polygons, which may go on beyond the grid


class Masked:
    """A scene in which only the pixels of an area are valid. Windows outside the area are not read."""

    def __init__(self, scene: Scene, area: Area, counts_gaps: bool = False) -> None:
        self._scene = scene
        self._counts_gaps = counts_gaps
        self._area = area
        extent = area.extent.snap(*LATTICE).clip(scene.info.extent)
        self.info = replace(scene.info, extent=extent, masked=True)

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        """Read a window of the scene. Its counts of cloudy and partial pixels are those inside the area."""
        inside = self._area.inside(window)
        if within is not None:
            inside = inside & within
        if not inside.any():
            return Pixels.blank(self.info, window)
        pixels = self._scene.read(window, out, inside)
        if self._counts_gaps:
            return replace(pixels, unseen=int(np.count_nonzero(inside & ~pixels.valid)))
        return pixels


def open_area(mask: object, grid: Grid, scene_name: str, handles: Handles) -> Area:
    """Place a mask of any kind on a scene's grid, and refuse one that misses it."""
    known = _as_mask(mask)
    area = known.area(grid, handles)
    is_speck = not grid.transform and area.extent.size <= _SPECK
    if not grid.crs and (is_speck or not area.extent.size):
        raise EmptySceneError(
            f"The scene {scene_name} has no CRS, so the mask cannot be placed on it. "
            "Assign the scene its CRS, or give a mask that overlaps it in its own coordinates."
        )
    if not area.extent.size:
        raise EmptySceneError(f"{known.title} does not overlap {scene_name}. Check its place and its CRS.")
    return area


def mask_fingerprint(mask: object) -> str | None:
    """A digest that changes when a mask of any kind does, or None if there is no way to tell."""
    return _as_mask(mask).fingerprint()


class _Mask(Protocol):
    title: str  # what a message calls it

    def area(self, grid: Grid, handles: Handles) -> Area: ...

    def fingerprint(self) -> str | None: ...


def _as_mask(mask: Any) -> _Mask:
    if isinstance(mask, str | os.PathLike):
        return _FileMask(os.fsdecode(mask))
    if isinstance(mask, np.ndarray):
        return _ArrayMask(mask)
    if is_instance(mask, "xarray", "DataArray"):
        return _data_array_mask(mask)
    if is_instance(mask, "shapely", "Geometry"):
        return _ShapeMask([mask], crs=None)
    if hasattr(mask, "geometry") and hasattr(mask, "crs"):  # a GeoSeries or GeoDataFrame
        return _ShapeMask(list(mask.geometry), mask.crs)
    raise InputError(
        f"The mask is of type {type(mask).__name__}, which cannot be used. "
        "Give a path, a shapely geometry, a GeoDataFrame or an array."
    )


class _FileMask:
    """The polygons of a file, or the pixels where a raster is neither 0 nor nodata."""

    def __init__(self, path: str) -> None:
        self.title = f"The mask {redact(path)}"
        self._path = path

    def area(self, grid: Grid, handles: Handles) -> Area:
        if is_vector(self._path):
            return _polygon_area(Shapes.read(self._path, grid, prefer_polygons=True), redact(self._path))
        return _raster_area(Overlaid.open(self._path, grid, handles))

    def fingerprint(self) -> str | None:
        return fingerprint([self._path])


class _ShapeMask:
    """Shapely polygons. Without a CRS they are in the scene's or, where they cannot be, in degrees."""

    title = "The mask"

    def __init__(self, geometries: list[object], crs: object) -> None:
        import shapely

        given = np.fromiter(geometries, object)
        if not shapely.is_valid_input(given).all() or not shapely.get_num_coordinates(given).any():
            raise InputError("The mask has no geometries. Give polygons.")
        self._geometries = given[shapely.get_num_coordinates(given) > 0]
        self._crs = crs

    def area(self, grid: Grid, handles: Handles) -> Area:
        shapes = self._shapes(self._crs, grid)
        if self._crs is None and not shapes.extent.size and self._could_be_degrees():
            shapes = self._shapes(_LONGITUDE_AND_LATITUDE, grid)
        return _polygon_area(shapes, self.title)

    def _shapes(self, crs: object, grid: Grid) -> Shapes:
        return Shapes(Features(self._geometries, {}, crs), grid, prefer_polygons=True)

    def _could_be_degrees(self) -> bool:
        import shapely

        bounds = shapely.total_bounds(self._geometries)
        return bool((np.abs(bounds) <= _MOST_DEGREES).all())

    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(self._crs).encode())
        for geometry in self._geometries:
            digest.update(geometry.wkb)
        return digest.hexdigest()


class _ArrayMask:
    """The pixels where an array is not 0, NaN or masked. Without a grid of its own it has the scene's shape."""

    title = "The mask"

    def __init__(self, array: np.ndarray, grid: Grid | None = None) -> None:
        if array.ndim == 3 and len(array) == 1:
            array = array[0]
        if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
            raise InputError(
                f"The mask is {array.dtype} of shape {array.shape}. Give booleans or numbers as (row, column)."
            )
        self._kept = _is_kept(np.ma.filled(array, 0))
        self._grid = grid

    def area(self, grid: Grid, handles: Handles) -> Area:
        if self._grid and self._grid.transform and grid.transform and self._grid != grid:
            path = handles.hold(self._kept.view(np.uint8), self._grid)
            return _raster_area(Overlaid.open(path, grid, handles))
        if self._kept.shape != grid.window.shape:
            raise InputError(
                f"The mask has the shape {self._kept.shape}, and the scene {grid.window.shape}. "
                "Give an array of the scene's rows and columns, or georeference both."
            )
        return Area(grid.window, lambda window: self._kept[window.within(grid.window)])

    def fingerprint(self) -> str:
        facts: list[object] = [array_fingerprint(self._kept)]
        if self._grid:
            facts += [tuple(self._grid.affine), str(self._grid.crs)]
        return hashlib.sha256(repr(facts).encode()).hexdigest()


def _data_array_mask(data: xarray.DataArray) -> _ArrayMask:
    data = squeezed(data)
    if data.ndim != 2:
        raise InputError(f"The mask has the dimensions {data.dims}. Give one of rows and columns only.")
    data = rows_and_columns_last(data)
    values = data.values
    # A mask that was computed from a band may have inherited a nodata that its own type cannot hold.
    nodata = data.attrs.get("_FillValue", data.attrs.get("nodata"))
    if nodata is not None and values.dtype.kind != "b":
        values = np.ma.masked_where(values == float(nodata), values, copy=False)
    return _ArrayMask(values, grid_of_array(data))


def _polygon_area(shapes: Shapes, name: str) -> Area:
    if POLYGON not in shapes.dimensions:
        raise InputError(f"{name} holds points or lines, which enclose nothing. Give polygons as the mask.")
    return Area(shapes.extent, lambda window: shapes.burn(window) > 0, is_boundary=True)


def _raster_area(raster: Overlaid) -> Area:
    return Area(raster.extent, lambda window: _is_kept(raster.read(window)))


def _is_kept(values: np.ndarray) -> np.ndarray:
    kept: np.ndarray = (values != 0) & ~np.isnan(values)
    return kept
