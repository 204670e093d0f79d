"""The patches of a map as polygons in a GeoPackage."""

import errno
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from segment.model.legend import Legend
from segment.raster.grid import Grid
from segment.raster.polygons import trace

_POLYGONS_AT_ONCE = 50_000


def write_polygons(path: Path, labels: Path, legend: Legend, grid: Grid) -> None:
    names = np.array([None, *(entry.name for entry in legend)], object)
    patches = trace(labels)
    while batch := list(islice(patches, _POLYGONS_AT_ONCE)):
        values = np.array([value for value, _ in batch], np.int32)
        rings = [ring for _, own in batch for ring in own]
        offsets = np.cumsum([0, *map(len, rings)]), np.cumsum([0, *(len(own) for _, own in batch)])
        polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, np.concatenate(rings), offsets)
        hectares = np.full(len(batch), np.nan)
        if grid.measurable:
            hectares = (
                shapely.area(shapely.transform(polygons, lambda xy: np.column_stack(grid.equal_area(*xy.T)))) / 1e4
            )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "'crs' was not provided")
                pyogrio.raw.write(
                    str(path),
                    shapely.to_wkb(polygons),
                    [values, names[values], hectares],
                    ["class", "name", "area_ha"],
                    layer="classes",
                    driver="GPKG",
                    geometry_type="Polygon",
                    crs=grid.crs.wkt if grid.crs else None,
                    append=path.exists(),
                )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise OSError(errno.EIO, str(error).splitlines()[0]) from None
