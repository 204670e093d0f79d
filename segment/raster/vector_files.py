"""Read the features of a vector file, which may be zipped or hold several layers."""

import os
import re
import zipfile
from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.urls import is_remote, redact
from segment.errors import InputError, require_extra
from segment.raster.access import root_cause
from segment.raster.grid import Grid
from segment.raster.header import read_outline
from segment.raster.table_rows import TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from segment.raster.vector_access import vector_environment

_VECTOR_SUFFIX = re.compile(
    r"\.(gpkg|shp|geojsonl?|json|fgb|kml|kmz|gml|gpx|zip|gdb|csv|tsv|txt|tab|xlsx|ods)/?$", re.IGNORECASE
)
_ZIPPED_DATASET = re.compile(r".*\.(gpkg|shp|geojsonl?|fgb|kml|gml|tab)$|.*\.gdb(?=/)", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\._|__MACOSX/)")


class Features(NamedTuple):
    """Shapely geometries in their own CRS, with their attributes."""

    geometries: np.ndarray
    fields: dict[str, np.ndarray]
    crs: object  # any that rasterio takes, or None
    lines: np.ndarray | None = None  # the line of each, in a table


class _Layer(NamedTuple):
    dataset: str
    name: str
    geometry_type: str


def is_vector(path: str) -> bool:
    """Whether a file is one of shapes. Its name tells, except that a GeoPackage or text may be a raster."""
    if _has_suffix(path, ".txt") and read_outline(path):
        return False
    if _has_suffix(path, ".gpkg") and read_outline(path):
        return _has_vector_layer(path)
    return bool(_VECTOR_SUFFIX.search(redact(path)))


def read_features(path: str, grid: Grid, prefer_polygons: bool = False) -> Features:
    """Read the one layer of a vector file, all folders of a KML file, or a table of places near `grid`.

    With `prefer_polygons`, layers of points or lines beside one of polygons do not count.
    """
    name = redact(path)
    is_table = _has_suffix(path, *TEXT_SUFFIXES, *WORKBOOK_SUFFIXES) and not is_remote(path)
    if not is_table:
        require_extra("vector", f"Reading {name}", "pyogrio")
    if not is_remote(path) and not os.path.exists(path):
        raise InputError(f"{name} does not exist. Check the path.")
    if is_table:
        from segment.raster.point_tables import read_point_table

        return read_point_table(path, grid)
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with vector_environment(path):
            layers = _layers(path)
            if _has_suffix(path, ".gpx"):
                layers = [layer for layer in layers if layer.name == "waypoints"]
            if prefer_polygons:
                layers = [layer for layer in layers if not re.search("Point|Line", layer.geometry_type)] or layers
            _check_layers(layers, name)
            return _joined([_read_layer(layer) for layer in layers])
    except (DataSourceError, DataLayerError, UnicodeDecodeError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} cannot be read as shapes ({root_cause(error, path)}). Save it again.") from None


def _has_suffix(path: str, *suffixes: str) -> bool:
    return redact(path).lower().endswith(suffixes)


def _has_vector_layer(path: str) -> bool:
    if not find_spec("pyogrio"):
        return False
    from pyogrio.errors import DataSourceError

    try:
        with vector_environment(path):
            return bool(_layers(path))
    except DataSourceError:
        return False


def _layers(path: str) -> list[_Layer]:
    """The layers that have geometries."""
    import pyogrio

    layers = []
    for dataset in _datasets(path):
        for name, geometry_type in pyogrio.list_layers(dataset):
            if geometry_type:
                layers.append(_Layer(dataset, name, geometry_type))
    return layers


def _datasets(path: str) -> list[str]:
    """GDAL's paths of the datasets in a file. By itself it looks only at the top of a zip."""
    if is_remote(path) or not _has_suffix(path, ".zip"):
        return [path]
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not _HIDDEN.search(name)]
    members = {match[0] for match in map(_ZIPPED_DATASET.match, names) if match}
    root = f"/vsizip/{{{os.path.abspath(path)}}}"
    return [f"{root}/{member}" for member in sorted(members)] or [path]


def _check_layers(layers: Sequence[_Layer], name: str) -> None:
    """Refuse a file that leaves open which layer is meant. A KML file's layers are only its folders."""
    remedy = "Save one layer of shapes as a GeoPackage or GeoJSON."
    if not layers:
        raise InputError(f"{name} has no geometries. {remedy}")
    are_folders = all(_has_suffix(layer.dataset, ".kml", ".kmz") for layer in layers)
    if len(layers) > 1 and not are_folders:
        names = [layer.name for layer in layers]
        raise InputError(f"{name} has {len(layers)} layers ({listing(names)}). {remedy}")


def _read_layer(layer: _Layer) -> Features:
    import pyogrio
    import shapely

    meta, _, wkb, columns = pyogrio.raw.read(layer.dataset, layer=layer.name, force_2d=True)
    geometries = shapely.from_wkb(wkb, on_invalid="fix")
    fields = dict(zip(meta["fields"], columns, strict=True))
    return Features(geometries, fields, meta["crs"])


def _joined(layers: Sequence[Features]) -> Features:
    """Layers of one CRS as one. A field is None in the layers that lack it."""
    if len(layers) == 1:
        return layers[0]
    geometries = np.concatenate([layer.geometries for layer in layers])
    fields: dict[str, np.ndarray] = {}
    start = 0
    for layer in layers:
        for name, column in layer.fields.items():
            joined = fields.setdefault(name, np.full(len(geometries), None))
            joined[start : start + len(column)] = column
        start += len(layer.geometries)
    return Features(geometries, fields, layers[0].crs)
