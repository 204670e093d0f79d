"""The cells of a text table or a workbook, as a spreadsheet or a GPS saves it in any locale."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from segment.errors import InputError, require_extra
from segment.raster.access import root_cause

Rows: TypeAlias = Iterator[tuple[int, list[str]]]  # each with the number of its line

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".ods")
POINT_COLUMNS = ("id", "x", "y", "lon", "lat", "class")  # of the points files that we write

# Among all encodings, a few accented class names are too little to choose by.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_OUR_HEADER = ",".join(POINT_COLUMNS)
_PACKED_HEADER = re.compile(rf'^"?{_OUR_HEADER}"?(?P<separator>[;\t])', re.MULTILINE)


def readings(path: str) -> Iterator[Rows]:
    """Each way to read a file as rows: by every separator, or sheet by sheet."""
    ways = _sheets(path) if path.lower().endswith(WORKBOOK_SUFFIXES) else _separated(path)
    return map(_unpacked, ways)


def _separated(path: str) -> Iterator[Rows]:
    import charset_normalizer

    try:
        decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf)
    except OSError as error:
        raise _unreadable(path, error) from None
    text = str(decoded.best() or "")
    separators = _SEPARATORS
    if packed := _PACKED_HEADER.search(text):
        separators = packed["separator"]
    for separator in separators:
        yield _split(text, separator, path)


def _split(text: str, separator: str, path: str) -> Rows:
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in lines:
            yield lines.line_num, _stripped(cells)
    except csv.Error as error:
        raise _unreadable(path, error) from None


def _sheets(path: str) -> Iterator[Rows]:
    require_extra("vector", f"Reading {path}", "pyogrio")
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        for name, _ in pyogrio.list_layers(path):
            sheet = pyogrio.raw.read(path, layer=name, return_fids=True, HEADERS="DISABLE", FIELD_TYPES="STRING")
            _, lines, _, columns = sheet
            if len(columns):
                yield zip(lines.tolist(), map(_stripped, zip(*columns, strict=True)), strict=True)
    except (DataSourceError, DataLayerError) as error:
        raise _unreadable(path, root_cause(error, path)) from None


def _stripped(cells: Iterable[str | None]) -> list[str]:
    return [(cell or "").strip() for cell in cells]


def _unpacked(rows: Rows) -> Rows:
    """Take apart the rows of our own file that a spreadsheet has kept in one cell each.

    One that expects semicolons does so. The class is then typed at the end of that cell, or into the next.
    """
    is_packed = False
    for line, cells in rows:
        if cells[:1] == [_OUR_HEADER]:
            is_packed = True
        if is_packed and cells:
            first, *others = cells
            cells = _stripped(first.split(",", len(POINT_COLUMNS) - 1))
            if not cells[-1]:
                cells[-1] = next(filter(None, others), "")
        yield line, cells


def _unreadable(path: str, cause: object) -> InputError:
    return InputError(f"{path} cannot be read as a table ({cause}). Save it as CSV or as a GeoPackage.")
