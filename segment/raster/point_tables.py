"""Field points in a table: which columns hold their places, and in which CRS."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from rasterio.crs import CRS
from rasterio.errors import CRSError

from segment.errors import InputError
from segment.raster.coordinates import parse_coordinate
from segment.raster.grid import Grid
from segment.raster.places import DEGREES, MOST_DEGREES, control_crs, count_on_grid, fitting_crs, map_crs
from segment.raster.table_rows import POINT_COLUMNS, Rows, readings
from segment.raster.vector_files import Features

_UNIT = re.compile(r"[(\[].*|[ _](dd|deg|degrees|m|wgs ?84)$")


class _Headings(NamedTuple):
    """The headings under which a table may give places, as a pattern for each column."""

    patterns: tuple[str, ...]
    in_degrees: bool = False


_LONGITUDE = "(gps|decimal)?(lon|lng|long|longitude?)|längengrad"
_LATITUDE = "(gps|decimal)?(lat|latitude?)|breitengrad"
_PLACE_HEADINGS = (
    _Headings((_LONGITUDE, _LATITUDE), in_degrees=True),
    _Headings(("(point|utm|coord)?x(coord|coordinate)?", "(point|utm|coord)?y(coord|coordinate)?")),
    _Headings(("(utm)?(east|easting)|utme|rechtswert", "(utm)?(north|northing)|utmn|hochwert")),
    _Headings(("wkt|wktgeom|geometry|geom|thegeom",)),
)


class _PlaceColumns(NamedTuple):
    numbers: list[int]  # of x and y, or of one column of WKT
    in_degrees: bool


class _Table(NamedTuple):
    path: str
    header: list[str]
    rows: dict[int, list[str]]  # by line number
    places: list[_PlaceColumns]

    def column(self, number: int) -> list[str]:
        return [row[number] for row in self.rows.values()]

    def refusal(self, line: int, number: int, expected: str) -> InputError:
        cell = self.rows[line][number]
        return InputError(f"Line {line} of {self.path} has {cell[:40]!r} under {self.header[number]}. Give {expected}.")


def read_point_table(path: str, grid: Grid) -> Features:
    """Read a table with columns of coordinates or of WKT. Its other columns are the fields, as text.

    Without a .prj file beside it, the coordinates are degrees or in the CRS of `grid`, whichever puts them on it.
    A row without a place is a point at NaN, so that it is counted with those outside the grid.
    """
    table = _read_table(path)
    taken = {number for found in table.places for number in found.numbers}
    fields: dict[str, np.ndarray] = {}
    for number, heading in enumerate(table.header):
        if heading and number not in taken:
            fields.setdefault(heading, np.array(table.column(number), object))
    return _best_places(table, grid)._replace(fields=fields, lines=np.array(list(table.rows), int))


def _read_table(path: str) -> _Table:
    """Read the rows below the header, which is the first row that has the headings of a place."""
    for rows in readings(path):
        for _, header in rows:
            if places := _place_columns(header):
                return _Table(path, header, _filled_rows(rows, header, path), places)
    raise InputError(
        f"{path} has no columns of coordinates. Save it as CSV with the headings lon and lat, x and y, or WKT."
    )


def _place_columns(header: Sequence[str]) -> list[_PlaceColumns]:
    words = [re.sub(r"[\W_]", "", _UNIT.sub("", heading.casefold())) for heading in header]
    places = []
    for headings in _PLACE_HEADINGS:
        numbers = []
        for pattern in headings.patterns:
            matching = [number for number, word in enumerate(words) if re.fullmatch(pattern, word)]
            numbers.extend(matching[:1])
        if len(numbers) == len(headings.patterns):
            places.append(_PlaceColumns(numbers, headings.in_degrees))
    return places


def _filled_rows(rows: Rows, header: list[str], path: str) -> dict[int, list[str]]:
    """The rows that hold data, each as long as the header."""
    filled = {}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more values than headings. Quote any value with a comma in it."
            )
        if any(cells) and cells != header:
            filled[line] = cells + [""] * (len(header) - len(cells))
    return filled


def _best_places(table: _Table, grid: Grid) -> Features:
    """The places from the columns that put the most rows on the grid, since a spreadsheet may have spoilt others."""
    best = None
    best_count = -1
    refusals = []
    for places in _usable_places(table, grid):
        try:
            features = _places_from(table, places, grid)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        points = shapely.get_coordinates(features.geometries)
        count = count_on_grid(points, features.crs, grid)
        if count > best_count:
            best = features
            best_count = count
        if count == len(table.rows):
            break
    if best is None:
        raise refusals[0]
    return best


def _usable_places(table: _Table, grid: Grid) -> list[_PlaceColumns]:
    """The columns of places that could serve, the most trusted first."""
    takes_degrees = map_crs(grid) or control_crs(grid)
    usable = [places for places in table.places if takes_degrees or not places.in_degrees]
    if not usable:
        raise InputError(
            f"The scene has no CRS, so the degrees in {table.path} cannot be placed on it. "
            "Assign the scene its CRS, or give x and y in its own coordinates."
        )
    # A user's x and y may be on another datum. Ours are exact, and bear rounding far better than degrees.
    is_ours = set(POINT_COLUMNS) <= set(table.header)
    if is_ours or not map_crs(grid):
        usable.sort(key=lambda places: places.in_degrees)
    filled = [places for places in usable if any(table.column(places.numbers[0]))]
    return filled or usable


def _places_from(table: _Table, places: _PlaceColumns, grid: Grid) -> Features:
    if len(places.numbers) == 1:
        geometries = _wkt_geometries(table, places.numbers[0])
    else:
        geometries = shapely.points(_coordinates(table, places.numbers))
    crs = _declared_crs(table.path)
    if crs is None or places.in_degrees:
        crs = _fitting_crs(geometries, places.in_degrees, grid, table.path)
    return Features(geometries, {}, crs)


def _declared_crs(path: str) -> CRS | None:
    sidecar = Path(path).with_suffix(".prj")
    if not sidecar.exists():
        return None
    try:
        return CRS.from_wkt(sidecar.read_text("latin-1"))
    except CRSError:
        raise InputError(f"{sidecar} holds no CRS. Save it again, or remove it.") from None


def _coordinates(table: _Table, numbers: list[int]) -> np.ndarray:
    """(rows, 2), with NaN for a row that has neither coordinate, such as a remark below the table."""
    points = []
    for line, row in table.rows.items():
        point = [parse_coordinate(row[number]) for number in numbers]
        unread = [number for number, value in zip(numbers, point, strict=True) if math.isnan(value)]
        if len(unread) == 1 and row[unread[0]]:
            raise table.refusal(line, unread[0], "a number")
        points.append(point)
    return np.array(points).reshape(-1, 2)


def _wkt_geometries(table: _Table, number: int) -> np.ndarray:
    cells = table.column(number)
    geometries = shapely.from_wkt(np.array(cells, object), on_invalid="ignore")
    for line, cell, geometry in zip(table.rows, cells, geometries, strict=True):
        if cell and geometry is None:
            raise table.refusal(line, number, "WKT, such as POINT (15.1 45.2)")
    return np.asarray(shapely.force_2d(geometries))


def _fitting_crs(geometries: np.ndarray, in_degrees: bool, grid: Grid, path: str) -> CRS | None:
    """Degrees or the grid's CRS, whichever puts more points on the grid. The headings settle a tie."""
    points = shapely.get_coordinates(geometries)
    points = points[np.isfinite(points).all(axis=1)]
    if not points.size:
        raise InputError(f"{path} has no row with coordinates. Fill in a number in each of their columns.")
    own = map_crs(grid)
    degrees = CRS.from_user_input(DEGREES)
    if (shapely.get_dimensions(geometries) > 0).any():  # A polygon may cover the grid with no vertex on it.
        if own and (np.abs(points) <= MOST_DEGREES).all():
            return degrees
        return own

    choices: list[CRS | None]
    if not own:
        choices = [degrees] if in_degrees else [None]
    elif in_degrees:
        choices = [degrees, own]
    else:
        choices = [own, degrees]
    remedy = (
        ", either in degrees or in the map's CRS. "
        "Give one of those, or save the points with their own CRS as a GeoPackage."
    )
    return fitting_crs(points, choices, grid, path, remedy)
