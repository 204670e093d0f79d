"""The variables of NetCDF files and Zarr stores, which their coordinates place.

Left to itself, GDAL reads a NetCDF file's coordinates only if they have CF attributes. Without those it turns the rows
over, or trusts a stored transform that slicing has made stale. In both formats it takes the last dimension for x.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS

from segment.base.urls import redact
from segment.errors import InputError
from segment.raster import axes
from segment.raster.access import GDAL_ERRORS, GDAL_VERSION, Dataset, open_dataset, root_cause
from segment.raster.axes import Axis, axis_through
from segment.raster.grid import Grid
from segment.raster.reading import Layout

_BY_COORDINATES = (("GDAL_NETCDF_IGNORE_XY_AXIS_NAME_CHECKS", "YES"),)
_AS_STORED = (*_BY_COORDINATES, ("GDAL_NETCDF_BOTTOMUP", "NO"))
_VARIABLE_PATH = re.compile(r"(netcdf|zarr):(\".+\"|[^\"]+):[^\"]+", re.IGNORECASE)
_BAND_DIMENSION = re.compile(r"(?:NETCDF_)?DIM_(\w+?)(?:_INDEX)?")
_NO_RASTER = re.compile("number of dimensions|data.type|dtype", re.IGNORECASE)
_CRS_ATTRIBUTES = ("crs", "crs_wkt", "spatial_ref")


class Placed(NamedTuple):
    """Where a dataset lies, and how to read it so that its pixels are on that grid."""

    grid: Grid
    layout: Layout


class _Coordinates(NamedTuple):
    values: np.ndarray
    in_degrees: bool


def subdataset_paths(dataset: Dataset) -> list[str]:
    """GDAL's paths of the rasters in a dataset. rasterio's own list drops the quotes that a colon in a path needs."""
    tags = dataset.tags(ns="SUBDATASETS")
    paths = [path for key, path in tags.items() if key.endswith("_NAME")]
    if dataset.driver != "Zarr":
        return paths
    # A store has no order of its own, and lists its coordinates too.
    return sorted(filter(_is_gridded, paths), key=_with_padded_numbers)


def _is_gridded(path: str) -> bool:
    try:
        with rasterio.open(path) as array:
            return bool(array.height > 1)
    except GDAL_ERRORS as error:
        if _NO_RASTER.search(str(error)):
            return False
        raise InputError(
            f"{redact(path)} cannot be read by GDAL {GDAL_VERSION} ({root_cause(error, path)}). "
            "Save the store with zarr_format=2, or open it with xarray and give the Dataset."
        ) from None


def _with_padded_numbers(path: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), path)


def placed(path: str, dataset: Dataset) -> Placed:
    """The grid of an open dataset: as GDAL gives it or, for a variable, as its coordinates do."""
    if dataset.driver not in ("netCDF", "Zarr") or not dataset.count:
        return Placed(Grid.of(dataset), Layout())
    _check_bands_first(path, dataset)
    with rasterio.Env(**dict(_BY_COORDINATES)), open_dataset(path) as variable:
        grid = Grid.of(variable)
    if not grid.transform or _counts_pixels(grid):
        if "NC_GLOBAL#GDAL" in dataset.tags():  # GDAL turned the rows over as it wrote them.
            return Placed(Grid.of(dataset), Layout())
        return Placed(replace(grid, transform=None), Layout(_AS_STORED))

    layout = Layout(_BY_COORDINATES)
    ys = _coordinates(path, dataset, axes.ROW_NAMES)
    if ys and (turned := _transposed_grid(path, dataset, grid, ys)):
        grid = turned
        layout = Layout(_AS_STORED, transposed=True)
    elif ys and (moved := _grid_despite_attribute(path, dataset, grid, ys)):
        grid = moved
    crs = grid.crs or _crs_in_attributes(dataset) or _implied_crs(grid, ys)
    return Placed(replace(grid, crs=crs), layout)


def _check_bands_first(path: str, dataset: Dataset) -> None:
    """Refuse a variable whose rows or columns GDAL has taken for bands."""
    for key in dataset.tags(1):
        match = _BAND_DIMENSION.fullmatch(key)
        if match and match[1].lower() in axes.ROW_NAMES + axes.COLUMN_NAMES:
            raise InputError(
                f"{redact(path)} has {match[1]} as its first dimension, where GDAL expects the bands. "
                "Save it as (band, y, x), or open it with xarray and give that."
            )


def _counts_pixels(grid: Grid) -> bool:
    """Whether the coordinates are only the numbers of rows and columns."""
    west, south, _, _ = grid.bounds
    return not grid.crs and grid.pixel_size == (1, 1) and max(abs(west), abs(south)) < 1


def _coordinates(path: str, dataset: Dataset, names: tuple[str, ...]) -> _Coordinates | None:
    """The first variable of one dimension, beside a dataset's, that has one of these names."""
    for name in (*names, *(name.capitalize() for name in names)):
        try:
            with open_dataset(_sibling_path(path, dataset, name)) as variable:
                if variable.shape not in ((1, dataset.height), (1, dataset.width)):
                    continue
                units = variable.tags(1).get("units") or variable.units[0] or ""
                in_degrees = name.lower() in axes.LATITUDE_NAMES or units.startswith("degrees_n")
                return _Coordinates(variable.read(1)[0], in_degrees)
        except InputError:
            continue
    return None


def _sibling_path(path: str, dataset: Dataset, name: str) -> str:
    if _VARIABLE_PATH.fullmatch(path):
        return re.sub(r"[^:/]+$", name, path)
    if dataset.driver == "Zarr":
        return f'ZARR:"{path}":/{name}'
    return f'NETCDF:"{dataset.files[0]}":{name}'


def _transposed_grid(path: str, dataset: Dataset, grid: Grid, ys: _Coordinates) -> Grid | None:
    """The grid of a variable that is stored as (x, y), once it is transposed. None if it is stored as (y, x)."""
    across = Axis(grid.affine.c, grid.affine.a)
    if len(ys.values) != grid.width or not across.fits(ys.values):
        return None
    xs = _coordinates(path, dataset, axes.COLUMN_NAMES)
    if not xs or len(xs.values) != grid.height or np.array_equal(xs.values, ys.values):
        return None
    columns = axis_through(xs.values, abs(grid.affine.e))
    if not columns:
        return None
    transform: Affine = axes.transform_of(columns, across)
    return Grid(height=grid.width, width=grid.height, transform=transform, crs=grid.crs)


def _grid_despite_attribute(path: str, dataset: Dataset, grid: Grid, ys: _Coordinates) -> Grid | None:
    """The grid of the coordinates, if GDAL has preferred a stored transform that they contradict, as 3.12 does."""
    stored = [text.split() for key, text in dataset.tags().items() if key.endswith("#GeoTransform")]
    is_stored = any(np.array_equal(np.array(terms, float), grid.affine.to_gdal()) for terms in stored)
    if dataset.driver != "netCDF" or not is_stored:
        return None
    xs = _coordinates(path, dataset, axes.COLUMN_NAMES)
    if not xs or (len(ys.values), len(xs.values)) != (grid.height, grid.width):
        return None
    down = Axis(grid.affine.f, grid.affine.e)
    as_read = np.sort(ys.values)[::-1]  # GDAL turns rows that run northwards over.
    if Axis(grid.affine.c, grid.affine.a).fits(xs.values) and down.fits(as_read):
        return None
    columns = axis_through(xs.values, grid.affine.a)
    rows = axis_through(as_read, grid.affine.e)
    if not columns or not rows:
        return None
    return replace(grid, transform=axes.transform_of(columns, rows))


def _crs_in_attributes(dataset: Dataset) -> CRS | None:
    """The CRS that a variable or its file names without a grid mapping, as stackstac and Open Data Cube do."""
    tags = dataset.tags() | dataset.tags(1)
    for name in _CRS_ATTRIBUTES:
        text = tags.get(name) or tags.get(f"NC_GLOBAL#{name}")
        if not text or "://" in text:  # GDAL would fetch a URL.
            continue
        try:
            return CRS.from_user_input(text)
        except ValueError:
            continue
    return None


def _implied_crs(grid: Grid, ys: _Coordinates | None) -> CRS | None:
    if ys and ys.in_degrees and axes.could_be_degrees(grid.affine, grid.height, grid.width):
        return axes.degrees_crs()
    return None
