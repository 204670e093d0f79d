"""Scenes that are already in memory: numpy arrays, masked arrays and rioxarray DataArrays."""

import re
from typing import Any

import numpy as np
from rasterio.transform import Affine

from segment.base.bands import Band
from segment.errors import InputError, require_extra
from segment.inputs import sensors
from segment.inputs.describe import check_size, with_roles
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.scenes.assets import Layer, Scene


def is_array(scene: Any) -> bool:
    return isinstance(scene, np.ndarray) or hasattr(scene, "dims")


def array_name(data: Any) -> str:
    return re.sub(r"[^\w.-]+", "_", str(data.name or "array")) if hasattr(data, "dims") else "array"


def describe_array(data: Any, handles: Handles) -> Scene:
    if data.ndim not in (2, 3) or data.dtype.kind not in "biufc" or not data.size:
        raise InputError(f"The array is {data.dtype} of shape {data.shape}. Give numbers as (band, row, column).")
    if hasattr(data, "dims"):
        return _describe_data_array(data, handles)
    if data.ndim == 3 and data.shape[2] <= 16 < min(data.shape[:2]) and data.shape[0] > 4 * data.shape[2]:
        raise InputError(
            f"The array's shape {data.shape} looks like (row, column, band). "
            "Give (band, row, column): np.moveaxis(array, -1, 0)."
        )
    return _scene("array", data, Grid(*data.shape[-2:]), handles)


def _describe_data_array(data: Any, handles: Handles) -> Scene:
    require_extra("xarray", "A DataArray", "rioxarray")
    import rioxarray  # noqa: F401  (It adds the `rio` accessor.)

    rows, columns = _spatial_dims(data)
    data = data.transpose(..., rows, columns).rio.set_spatial_dims(columns, rows)
    transform = data.rio.transform()
    grid = Grid(data.shape[-2], data.shape[-1], None if transform == Affine.identity() else transform, data.rio.crs)
    count = data.shape[0] if data.ndim == 3 else 1
    labels = data.coords[data.dims[0]].values if data.ndim == 3 and data.dims[0] in data.coords else ()
    names = [str(name) for name in labels if isinstance(name, str)] or np.atleast_1d(data.attrs.get("long_name", ()))
    return _scene(
        array_name(data),
        data.values,
        grid,
        handles,
        [str(name or "") for name in names] if len(names) == count else None,
        fills=() if data.rio.nodata is None else (float(data.rio.nodata),),
        scale=float(data.attrs.get("scale_factor", 1)),
        offset=float(data.attrs.get("add_offset", 0)),
    )


def _spatial_dims(data: Any) -> tuple[str, str]:
    pairs = (("y", "x"), ("lat", "lon"), ("latitude", "longitude"))
    return next((pair for pair in pairs if set(pair) <= set(data.dims)), data.dims[-2:])


def _scene(name: str, array: Any, grid: Grid, handles: Handles, names: list[str] | None = None, **facts: Any) -> Scene:
    array = array if array.ndim == 3 else array[None]
    check_size("The array", grid.height, grid.width, len(array))
    dtype = np.dtype({"b1": "u1", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str[1:]))
    layers = []
    for at, title in enumerate(names or [""] * len(array)):
        band, unwanted = (
            Band(title, at + 1, sensors.role_in(title)),
            "QA or angle" if sensors.is_helper(title) else None,
        )
        layers.append(Layer(array, at + 1, grid, dtype, (1, 1), band, unwanted=unwanted, **facts))
    return with_roles(Scene(name, grid, tuple(layers), handles))


def like(data: Any, values: np.ndarray | None, kind: str) -> Any:
    """Put labels or confidence on the coordinates of a DataArray. For any other scene they stay as they are."""
    if values is None or not hasattr(data, "dims"):
        return values
    dims = _spatial_dims(data)
    coords = {name: coord for name, coord in data.coords.items() if set(coord.dims) <= set(dims)}
    placed = type(data)(values, coords=coords, dims=dims, name=kind).rio.write_nodata(0 if kind == "labels" else 255)
    return placed.rio.write_crs(data.rio.crs) if data.rio.crs else placed
