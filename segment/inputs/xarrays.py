"""Sources that are xarray objects, whose labels go back onto their coordinates."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine

from segment.base.raster_types import RASTER_TYPES
from segment.errors import InputError, require_extra
from segment.inputs.band_axis import check_bands_first
from segment.inputs.description import Description, describe_bands, named_band
from segment.inputs.fingerprints import array_fingerprint
from segment.inputs.memory import MemorySource, check_numbers, safe_name
from segment.inputs.xarray_store import variable_bands
from segment.raster import axes
from segment.raster.access import Handles
from segment.raster.axes import Axis
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand
from segment.raster.times import TIME_NAMES

if TYPE_CHECKING:
    import xarray

_ROW_DIMS = (*axes.ROW_NAMES, "row", "rows", "line", "height")
_COLUMN_DIMS = (*axes.COLUMN_NAMES, "column", "columns", "col", "cols", "sample", "width")
_BAND_DIMS = ("band", "bands", "wavelength", "wavelengths", "channel", "channels", "variable", "time")
_COORDINATE_VARIABLES = ("lat", "lon", "latitude", "longitude")


class _XarraySource(MemorySource):
    """Variables on one grid, which are read a window at a time, so that lazy ones are never loaded whole."""

    _variables: list[xarray.DataArray]

    def fingerprint(self) -> str | None:
        if any(data.chunks for data in self._variables):  # Telling would take computing all of it.
            return None
        return _fingerprint(self._variables)

    def like(self, values: np.ndarray, kind: str) -> np.ndarray | xarray.DataArray:
        data = self._variables[0]
        if values.shape != data.shape[-2:]:  # A mosaic has a grid of its own.
            return values
        return _on_coordinates(data, values, kind)


class DataArraySource(_XarraySource):
    """A DataArray of one band or several, on one date or several."""

    def __init__(self, data: xarray.DataArray) -> None:
        self.name = safe_name(str(data.name or "array"))
        if data.ndim > 3:
            data = squeezed(data)
        times = _dims_named(data, TIME_NAMES)
        check_numbers(
            data.dtype, data.isel({times[0]: 0}).shape if data.ndim == 4 and times and data.size else data.shape
        )
        if not _dims_named(data, _ROW_DIMS + _BAND_DIMS):
            check_bands_first(data.values)
        self._variables = [rows_and_columns_last(data.transpose(*times[:1], ...) if data.ndim == 4 else data)]

    def describe(self, handles: Handles) -> Description:
        (data,) = self._variables
        stored = variable_bands(data, grid_of_array(data))
        dates = _dates(data)
        per_date = len(stored) // len(dates)
        if data.ndim == 3 and dates[0]:
            names = _band_names(data, len(stored))
            variables = [str(data.name or "")]
        else:
            variables = _band_names(data[0] if data.ndim == 4 else data, per_date)
            names = variables * len(dates)
        bands = []
        for at, (band, name) in enumerate(zip(stored, names, strict=True)):
            date, variable = divmod(at, per_date)
            named = named_band(_with_attributes(band, data), name)
            bands.append(replace(named, date=dates[date], variable=variables[variable]))
        return describe_bands(self.name, bands)


class XarrayDatasetSource(_XarraySource):
    """A Dataset, whose variables on the common grid are the bands."""

    def __init__(self, dataset: xarray.Dataset) -> None:
        self.name = "dataset"
        self._variables = _band_variables(dataset)

    def describe(self, handles: Handles) -> Description:
        grid = grid_of_array(self._variables[0])
        bands = []
        for data in self._variables:
            for band, date in zip(variable_bands(data, grid), _dates(data), strict=True):
                named = named_band(_with_attributes(band, data), str(data.name))
                bands.append(replace(named, date=date, variable=str(data.name)))
        return describe_bands(self.name, bands)


def _dates(data: xarray.DataArray) -> Sequence[str | None]:
    """The label of each step of a time axis that comes first, or one None if there is no such axis."""
    axis = data.dims[0]
    if data.ndim == 2 or axis not in _dims_named(data, TIME_NAMES):
        return [None]
    times = data[axis].values
    if times.dtype.kind == "M":
        return list(times.astype("datetime64[s]").astype(str).tolist())
    return [f"time {time}" for time in times]


def spatial_dims(data: xarray.DataArray) -> tuple[Hashable, ...]:
    """The dimensions of rows and columns: by their usual names, or else the last two that are not named as bands."""
    rows = _dims_named(data, _ROW_DIMS)
    columns = _dims_named(data, _COLUMN_DIMS)
    if rows and columns:
        return rows[0], columns[0]
    others = tuple(dim for dim in data.dims if dim not in _dims_named(data, _BAND_DIMS))
    if len(others) < 2:
        return data.dims[-2:]
    return others[-2:]


def _dims_named(data: xarray.DataArray, names: tuple[str, ...]) -> list[Hashable]:
    return [dim for dim in data.dims if str(dim).lower() in names]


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
    crs = data.rio.crs
    if transform is None or transform == Affine.identity():
        return Grid(height, width, crs=crs)
    on_latitudes = str(data.dims[-2]).lower() in axes.LATITUDE_NAMES
    if not crs and on_latitudes and axes.could_be_degrees(transform, height, width):
        crs = axes.degrees_crs()
    return Grid(height=height, width=width, transform=transform, crs=crs)


def _transform(data: xarray.DataArray) -> Affine | None:
    """Where the coordinates put the pixels. The stored transform is more exact, but slicing does not update it."""
    declared = data.attrs.get("transform")
    if isinstance(declared, Affine) and "spec" in data.attrs:  # stackstac, whose coordinates are corners by default
        return _stackstac_transform(data, declared)
    stored: Affine = data.drop_vars(data.dims, errors="ignore").rio.transform()
    if stored.b or stored.d:
        return _rotated_transform(data, stored)
    rows = _axis(data, data.dims[-2], Axis(stored.f, stored.e))
    columns = _axis(data, data.dims[-1], Axis(stored.c, stored.a))
    if rows is None or columns is None:
        return None
    return axes.transform_of(columns, rows)


def _stackstac_transform(data: xarray.DataArray, declared: Affine) -> Affine:
    """The declared transform, moved to the first pixel that any slicing has left."""
    rows, columns = (data[dim].values for dim in data.dims[-2:])
    column, row = np.floor(np.add(~declared @ (columns[0], rows[0]), 0.25))
    across = (columns[1] - columns[0]) / declared.a if len(columns) > 1 else 1
    down = (rows[1] - rows[0]) / declared.e if len(rows) > 1 else 1
    placed: Affine = declared @ Affine.translation(column, row) @ Affine.scale(round(across, 6), round(down, 6))
    return placed


def _axis(data: xarray.DataArray, dim: Hashable, stored: Axis) -> Axis | None:
    """None if the coordinates are no evenly spaced numbers, which no transform can describe."""
    if dim not in data.coords:
        return stored
    centres = data.coords[dim].values
    if centres.dtype.kind not in "iuf":
        return None
    if stored.fits(centres):
        return stored
    return axes.axis_through(centres, stored.step)


def _rotated_transform(data: xarray.DataArray, stored: Affine) -> Affine:
    """The transform of a rotated grid, for which rioxarray keeps the coordinates of every pixel."""
    if not {"xc", "yc"} <= set(data.coords) or 1 in data.shape[-2:]:
        return stored
    x = data.coords["xc"].values
    y = data.coords["yc"].values
    x_across, x_down = x[0, 1] - x[0, 0], x[1, 0] - x[0, 0]
    y_across, y_down = y[0, 1] - y[0, 0], y[1, 0] - y[0, 0]
    of_centres = Affine(x_across, x_down, x[0, 0], y_across, y_down, y[0, 0])
    measured: Affine = of_centres @ Affine.translation(-0.5, -0.5)
    if (~stored @ measured).almost_equals(Affine.identity()):
        return stored
    return measured


def _band_names(data: xarray.DataArray, count: int) -> list[str]:
    """The names of the bands, from their coordinate or else their long names. They are empty if there are none."""
    labels = np.array([])
    if data.ndim == 3 and data.dims[0] in data.coords:
        labels = data.coords[data.dims[0]].values
    names = [label for label in labels if isinstance(label, str)]
    if not names:
        names = _long_names(data, labels)
    if len(names) != count:
        return [""] * count
    return [str(name or "") for name in names]


def _long_names(data: xarray.DataArray, labels: np.ndarray) -> list[str]:
    """rioxarray's names stay those of the whole file when bands are picked, but the bands keep their numbers."""
    names = list(np.atleast_1d(data.attrs.get("long_name", ())))
    if labels.dtype.kind in "iu" and labels.min() >= 1 and labels.max() <= len(names):
        return [names[number - 1] for number in labels]
    return names


def _fingerprint(arrays: list[xarray.DataArray]) -> str:
    """A digest of the values and of all that is read with them."""
    grid = grid_of_array(arrays[0])
    facts: list[object] = [tuple(grid.affine), str(grid.crs)]
    for data in arrays:
        names = _band_names(data, len(data))
        facts.append((data.name, names, data.rio.nodata, array_fingerprint(data)))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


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
    """The variables that share the rows and columns of the largest one, each as (row, column) on any dates."""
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
    return [first, *(rows_and_columns_last(data.transpose(..., *first.dims[-2:])) for data in variables[1:])]


def _pixel_count(data: xarray.DataArray) -> int:
    rows, columns = spatial_dims(data)
    return data.sizes[rows] * data.sizes[columns]


def _as_band(variable: xarray.DataArray) -> xarray.DataArray:
    data = squeezed(variable)
    if extras := [dim for dim in data.dims if dim not in (*spatial_dims(data), *_dims_named(data, TIME_NAMES)[:1])]:
        extra = extras[0]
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
    placed = placed.rio.write_nodata(RASTER_TYPES[kind].nodata)
    grid = grid_of_array(data)
    if grid.crs:
        placed = placed.rio.write_crs(grid.crs)
    if grid.transform:  # The one that came with the coordinates may be stale.
        placed = placed.rio.write_transform(grid.transform)
    return placed
