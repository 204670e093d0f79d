"""Write points for a person to fill in: as a table, and as a GeoPackage to edit in QGIS."""

import csv
import errno
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.spreadsheets import as_text
from segment.raster.grid import Grid
from segment.raster.places import DEGREES, control_crs, to_degrees
from segment.raster.table_rows import POINT_COLUMNS

# GDAL's way to say that a layer has no CRS. pyogrio warns if it is given none at all.
UNDEFINED_CRS = 'LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0]]'

_DEGREE_DECIMALS = 8  # about a millimetre
_PIXEL_DIGITS = 4  # Coordinates keep this many digits beyond the size of a pixel.


class Point(NamedTuple):
    """The centre of a pixel that someone is to name.

    Attributes
    ----------
    id : int
        Its number in the file.
    x, y : float
        Its place in the scene's CRS, or its column and row if the scene has no transform.
    lon, lat : float or None
        Its place in degrees on WGS 84, where that is known.
    row, column : int
        Its pixel.
    """

    id: int
    x: float
    y: float
    lon: float | None
    lat: float | None
    row: int
    column: int


def points_at(grid: Grid, rows: np.ndarray, columns: np.ndarray, first_id: int) -> tuple[Point, ...]:
    """The centres of some pixels, numbered in order."""
    centres = np.column_stack([columns, rows]) + 0.5
    decimals = _PIXEL_DIGITS - math.floor(math.log10(min(grid.pixel_size)))
    places = grid.coordinates(*centres.T).round(decimals).tolist()
    degrees = to_degrees(centres, grid).round(_DEGREE_DECIMALS).tolist()

    points = []
    for at, ((x, y), (lon, lat)) in enumerate(zip(places, degrees, strict=True)):
        point = Point(id=first_id + at, x=x, y=y, lon=lon, lat=lat, row=int(rows[at]), column=int(columns[at]))
        if math.isnan(lon):
            point = point._replace(lon=None, lat=None)
        points.append(point)
    return tuple(points)


def write_point_table(path: Path, points: tuple[Point, ...], classes: Sequence[str] = ()) -> None:
    """Write a CSV file, with the class of each point if they are known."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(POINT_COLUMNS)
        for point, name in zip(points, classes or [""] * len(points), strict=True):
            numbers = (point.x, point.y, point.lon, point.lat)
            writer.writerow([point.id, *map(_plain, numbers), as_text(name)])


def write_point_layer(path: Path, points: tuple[Point, ...], grid: Grid) -> None:
    """Write a GeoPackage with the table's columns, whose points lie where QGIS draws their pixels."""
    import pyogrio
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError

    ids = np.array([point.id for point in points], np.int64)
    numbers = np.array([(point.x, point.y, point.lon, point.lat) for point in points], float).reshape(-1, 4)
    x, y, lon, lat = np.ascontiguousarray(numbers.T)
    classes = np.full(len(points), None, object)

    crs = UNDEFINED_CRS
    if grid.transform:
        geometries = shapely.points(x, y)
        if grid.crs:
            crs = grid.crs.wkt
    elif control_crs(grid) and not np.isnan(lon).any():
        geometries = shapely.points(lon, lat)
        crs = DEGREES
    else:
        geometries = shapely.points(x, -y)

    try:
        pyogrio.raw.write(
            str(path),
            geometry=shapely.to_wkb(geometries),
            field_data=[ids, x, y, lon, lat, classes],
            fields=list(POINT_COLUMNS),
            layer="points",
            driver="GPKG",
            geometry_type="Point",
            crs=crs,
        )
    except (DataSourceError, DataLayerError) as error:
        raise OSError(errno.EIO, str(error).splitlines()[0]) from None


def _plain(number: float | None) -> str:
    """A number without an exponent or trailing zeros, which some locales would take for thousands."""
    if number is None:
        return ""
    return np.format_float_positional(number, trim="-")
