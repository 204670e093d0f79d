"""Field points in a text table, as a spreadsheet or a GPS saves it in any locale."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import shapely
from rasterio.crs import CRS
from rasterio.errors import CRSError

from segment.errors import InputError
from segment.raster.coordinates import parse_coordinate
from segment.raster.grid import Grid
from segment.raster.reprojection import points_on_grid
from segment.raster.vector_files import Features

# Among all encodings, a few accented class names are too little to choose by.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_DEGREES = "OGC:CRS84"
_MOST_DEGREES = (360, 90)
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
    places = _best_places(table, grid)
    crs = _declared_crs(path)
    if len(places.numbers) == 1:
        geometries = _wkt_geometries(table, places.numbers[0])
    else:
        geometries = shapely.points(_coordinates(table, places.numbers))
    if crs is None or places.in_degrees:
        crs = _fitting_crs(geometries, places.in_degrees, grid, path)

    taken = {number for found in table.places for number in found.numbers}
    fields: dict[str, np.ndarray] = {}
    for number, heading in enumerate(table.header):
        if heading and number not in taken:
            fields.setdefault(heading, np.array(table.column(number), object))
    return Features(geometries, fields, crs)


def _read_table(path: str) -> _Table:
    """Read the rows below the header, which is the first line that some separator splits into headings of a place."""
    try:
        decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf)
        text = str(decoded.best() or "")
        for separator in _SEPARATORS:
            lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            for cells in lines:
                header = [cell.strip() for cell in cells]
                if places := _place_columns(header):
                    rows = dict(enumerate(lines, start=lines.line_num + 1))
                    return _Table(path, header, _filled_rows(rows, header, path), places)
    except (OSError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table ({error}). Save it as CSV or as a GeoPackage.") from None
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


def _filled_rows(rows: dict[int, list[str]], header: list[str], path: str) -> dict[int, list[str]]:
    """The rows that hold data, each as long as the header."""
    filled = {}
    for line, row in rows.items():
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more values than headings. Quote any value with a comma in it."
            )
        if any(cells) and cells != header:
            filled[line] = cells + [""] * (len(header) - len(cells))
    return filled


def _best_places(table: _Table, grid: Grid) -> _PlaceColumns:
    """The columns of places that the most rows fill in. Degrees are of no use on a grid without a CRS."""
    usable = [places for places in table.places if grid.crs or not places.in_degrees]
    if not usable:
        raise InputError(
            f"The scene has no CRS, so the degrees in {table.path} cannot be placed on it. "
            "Assign the scene its CRS, or give x and y in its own coordinates."
        )
    return min(usable, key=lambda places: table.column(places.numbers[0]).count(""))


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
    if not grid.crs:
        return None
    degrees = CRS.from_user_input(_DEGREES)
    points = shapely.get_coordinates(geometries)
    points = points[~np.isnan(points).any(axis=1)]
    if not points.size:
        raise InputError(f"{path} has no row with coordinates. Fill in a number in each of their columns.")
    if (shapely.get_dimensions(geometries) > 0).any():  # A polygon may cover the grid with no vertex on it.
        return degrees if (np.abs(points) <= _MOST_DEGREES).all() else grid.crs

    choices = [degrees, grid.crs] if in_degrees else [grid.crs, degrees]
    as_given = [_count_on_grid(points, crs, grid) for crs in choices]
    swapped = [_count_on_grid(points[:, ::-1], crs, grid) for crs in choices]
    if max(swapped) > 2 * max(as_given):
        raise InputError(
            f"{path} has longitude and latitude, or x and y, swapped: its points lie on the map only the other way "
            "round. Exchange the two headings."
        )
    if not max(as_given):
        x, y = points[0]
        raise InputError(
            f"No point of {path}, such as ({x:.10g}, {y:.10g}), lies on the map, either in degrees or in the map's "
            "CRS. Give one of those, or save the points with their own CRS as a GeoPackage."
        )
    return choices[int(np.argmax(as_given))]


def _count_on_grid(points: np.ndarray, crs: CRS, grid: Grid) -> int:
    if crs.is_geographic:
        points = points[(np.abs(points) <= _MOST_DEGREES).all(axis=1)]
    columns, rows = ~grid.affine @ tuple(points_on_grid(points, crs, grid).T)
    on_grid = (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)
    return int(np.count_nonzero(on_grid))
