"""Sources that are xarray objects, whose labels go back onto their coordinates."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine

from segment.errors import InputError, require_extra
from segment.inputs.description import Description, describe_bands, named_band
from segment.inputs.fingerprints import array_fingerprint
from segment.inputs.memory import MemorySource, check_numbers, safe_name, split_bands, stored_bands
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand

if TYPE_CHECKING:
    import xarray

_SPATIAL_DIMS = (("y", "x"), ("lat", "lon"), ("latitude", "longitude"))
_COORDINATE_VARIABLES = ("lat", "lon", "latitude", "longitude")
_OUTPUT_NODATA = {"labels": 0, "confidence": 255}
_STEP_TOLERANCE = 0.01  # Coordinates in single precision give a pixel size that is a little off.


class DataArraySource(MemorySource):
    """A DataArray of one band or several."""

    def __init__(self, data: xarray.DataArray) -> None:
        self.name = safe_name(str(data.name or "array"))
        self._given = data
        if data.ndim > 3:
            data = squeezed(data)
        check_numbers(data.dtype, data.shape)
        self._data = rows_and_columns_last(data)

    def describe(self, handles: Handles) -> Description:
        data = self._data
        stored = stored_bands(split_bands(data.values), grid_of_array(data))
        names = _band_names(data, len(stored))
        bands = [named_band(_with_attributes(band, data), name) for band, name in zip(stored, names, strict=True)]
        return describe_bands(self.name, bands)

    def fingerprint(self) -> str:
        return array_fingerprint(self._given)

    def like(self, values: np.ndarray, kind: str) -> xarray.DataArray:
        return _on_coordinates(self._data, values, kind)


class XarrayDatasetSource(MemorySource):
    """A Dataset, whose variables on the common grid are the bands."""

    def __init__(self, dataset: xarray.Dataset) -> None:
        self.name = "dataset"
        self._variables = _band_variables(dataset)

    def describe(self, handles: Handles) -> Description:
        variables = self._variables
        stored = stored_bands([data.values for data in variables], grid_of_array(variables[0]))
        bands = []
        for band, data in zip(stored, variables, strict=True):
            bands.append(named_band(_with_attributes(band, data), str(data.name)))
        return describe_bands(self.name, bands)

    def fingerprint(self) -> str:
        grid = grid_of_array(self._variables[0])
        facts = [tuple(grid.affine), str(grid.crs)]
        facts += [(data.name, array_fingerprint(data)) for data in self._variables]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def like(self, values: np.ndarray, kind: str) -> xarray.DataArray:
        return _on_coordinates(self._variables[0], values, kind)


def spatial_dims(data: xarray.DataArray) -> tuple[Hashable, ...]:
    """The dimensions of rows and columns: by their usual names, or else the last two."""
    for pair in _SPATIAL_DIMS:
        if set(pair) <= set(data.dims):
            return pair
    return data.dims[-2:]


def squeezed(data: xarray.DataArray) -> xarray.DataArray:
    """A DataArray without its axes of length 1, other than rows and columns."""
    spatial = spatial_dims(data)
    single = [dim for dim, size in data.sizes.items() if size == 1 and dim not in spatial]
    return data.squeeze(single)


def rows_and_columns_last(data: xarray.DataArray) -> xarray.DataArray:
    """A DataArray in the order of a raster, whose rows and columns rioxarray knows."""
    require_extra("xarray", "An xarray object", "rioxarray")
    import rioxarray  # noqa: F401  (It adds the `rio` accessor.)

    rows, columns = spatial_dims(data)
    ordered: xarray.DataArray = data.transpose(..., rows, columns).rio.set_spatial_dims(columns, rows)
    return ordered


def grid_of_array(data: xarray.DataArray) -> Grid:
    """The grid of a DataArray that `rows_and_columns_last` has made."""
    height, width = data.shape[-2:]
    transform = _transform(data)
    if transform == Affine.identity():
        return Grid(height, width, crs=data.rio.crs)
    return Grid(height=height, width=width, transform=transform, crs=data.rio.crs)


def _transform(data: xarray.DataArray) -> Affine:
    """The stored transform, which is exact, unless slicing has given the coordinates another step since."""
    stored: Affine = data.rio.transform()
    if stored.b or stored.d:  # Coordinates cannot describe a rotated grid.
        return stored
    measured: Affine = data.rio.transform(recalc=True)
    if np.allclose((measured.a, measured.e), (stored.a, stored.e), rtol=_STEP_TOLERANCE, atol=0):
        return stored
    return measured


def _band_names(data: xarray.DataArray, count: int) -> list[str]:
    """The names of the bands, from their coordinate or else their long names. They are empty if there are none."""
    names = []
    if data.ndim == 3 and data.dims[0] in data.coords:
        labels = data.coords[data.dims[0]].values
        names = [label for label in labels if isinstance(label, str)]
    if not names:
        names = list(np.atleast_1d(data.attrs.get("long_name", ())))
    if len(names) != count:
        return [""] * count
    return [str(name or "") for name in names]


def _with_attributes(band: StoredBand, data: xarray.DataArray) -> StoredBand:
    """A band with the nodata and scaling that a DataArray declares."""
    nodata = data.rio.nodata
    return replace(
        band,
        nodata=() if nodata is None else (float(nodata),),
        scale=float(data.attrs.get("scale_factor", 1)),
        offset=float(data.attrs.get("add_offset", 0)),
    )


def _band_variables(dataset: xarray.Dataset) -> list[xarray.DataArray]:
    """The variables that share the rows and columns of the largest one, each as (row, column)."""
    # A file's CRS may have been read as a variable. As a coordinate it stays with each band.
    scalars = [name for name, data in dataset.data_vars.items() if data.ndim == 0]
    dataset = dataset.set_coords(scalars)
    gridded = []
    for name, data in dataset.data_vars.items():
        if data.ndim >= 2 and name not in _COORDINATE_VARIABLES:
            gridded.append(data)
    if not gridded:
        raise InputError("The Dataset has no variable with rows and columns. Give one with a variable for each band.")
    dims = set(spatial_dims(max(gridded, key=_pixel_count)))
    variables = [_as_band(data) for data in gridded if dims <= set(data.dims)]

    first = variables[0]
    if first.rio.crs is None and "crs" in dataset.attrs:
        first = rows_and_columns_last(first.assign_attrs(crs=dataset.attrs["crs"]))
    return [first, *(rows_and_columns_last(data.transpose(*first.dims)) for data in variables[1:])]


def _pixel_count(data: xarray.DataArray) -> int:
    rows, columns = spatial_dims(data)
    return data.sizes[rows] * data.sizes[columns]


def _as_band(variable: xarray.DataArray) -> xarray.DataArray:
    data = squeezed(variable)
    if data.ndim > 2:
        extra = next(dim for dim in data.dims if dim not in spatial_dims(data))
        raise InputError(
            f"The Dataset's variable {data.name} has {data.sizes[extra]} steps along {extra}, and a band has one. "
            f"Select a step, as in dataset.isel({extra}=0), or give that variable alone."
        )
    if data.dtype.kind not in "biufc" or not data.size:
        raise InputError(f"The Dataset's variable {data.name} holds no numbers. Leave it out with drop_vars.")
    return rows_and_columns_last(data)


def _on_coordinates(data: xarray.DataArray, values: np.ndarray, kind: str) -> xarray.DataArray:
    """(row, column) values with the coordinates and CRS of a DataArray."""
    import xarray

    dims = spatial_dims(data)
    coords = {name: coord for name, coord in data.coords.items() if set(coord.dims) <= set(dims)}
    placed = xarray.DataArray(values, coords=coords, dims=dims, name=kind)
    placed = placed.rio.write_nodata(_OUTPUT_NODATA[kind])
    if data.rio.crs:
        placed = placed.rio.write_crs(data.rio.crs)
    return placed
