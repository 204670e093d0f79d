"""The patches of a map as polygons in a GeoPackage."""

import errno
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from segment.model.legend import Legend
from segment.raster.grid import Grid
from segment.raster.polygons import Patch, trace

_POLYGONS_AT_ONCE = 50_000
_SQUARE_METRES_PER_HECTARE = 10_000
# GDAL's way to say that a layer has no CRS. pyogrio warns if it is given none at all.
_UNDEFINED_CRS = 'LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0]]'


def write_polygons(path: Path, labels: Path, legend: Legend, grid: Grid) -> None:
    """Write each patch of a label raster as a polygon, with its class and area."""
    names = np.array([entry.name for entry in legend], object)
    suggested = np.array([entry.suggested for entry in legend], bool)
    traced = trace(labels)
    while patches := list(islice(traced, _POLYGONS_AT_ONCE)):
        values = np.array([patch.value for patch in patches], np.int32)
        polygons = _polygons(patches)
        fields = {
            "class": values,
            "name": names[values - 1],
            "area_ha": _hectares(polygons, grid),
            "suggested": suggested[values - 1],
        }
        _append(path, polygons, fields, grid)


def _polygons(patches: Sequence[Patch]) -> np.ndarray:
    """The patches as shapely polygons, all made in one call."""
    rings = []
    for patch in patches:
        rings.extend(patch.rings)
    points_per_ring = [len(ring) for ring in rings]
    rings_per_patch = [len(patch.rings) for patch in patches]
    ring_starts = np.cumsum([0, *points_per_ring])
    patch_starts = np.cumsum([0, *rings_per_patch])
    points = np.concatenate(rings)
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (ring_starts, patch_starts))


def _hectares(polygons: np.ndarray, grid: Grid) -> np.ndarray:
    """The ground area of each polygon. It is NaN, which is stored as null, where the grid has no ground units."""
    if not grid.measurable:
        return np.full(len(polygons), np.nan)

    def in_equal_area(points: np.ndarray) -> np.ndarray:
        x, y = points.T
        return np.column_stack(grid.equal_area(x, y))

    projected = shapely.transform(polygons, in_equal_area)
    return shapely.area(projected) / _SQUARE_METRES_PER_HECTARE


def _append(path: Path, polygons: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
    """Add polygons to the GeoPackage, which the first call creates."""
    try:
        pyogrio.raw.write(
            str(path),
            geometry=shapely.to_wkb(polygons),
            field_data=list(fields.values()),
            fields=list(fields),
            layer="classes",
            driver="GPKG",
            geometry_type="Polygon",
            crs=grid.crs.wkt if grid.crs else _UNDEFINED_CRS,
            append=path.exists(),
        )
    except (DataSourceError, DataLayerError) as error:
        reason = str(error).splitlines()[0]
        raise OSError(errno.EIO, reason) from None
