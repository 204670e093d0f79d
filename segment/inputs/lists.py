"""Text lists of scenes: a path or URL on each line, or a column of them in a table."""

import csv
import glob
import os
import re
from itertools import zip_longest

from segment.base.urls import is_remote
from segment.errors import InputError
from segment.inputs.archives import read_text
from segment.inputs.extras import name_left_out
from segment.inputs.names import base_name, file_of, has_raster_suffix, is_metadata

_LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv", ".tsv")
_QUOTES = "\"'\u201c\u201d"
_DELIMITERS = ",;\t"
_NO_ENTRY = re.compile(r"\s*($|#|```|sep=)")
_SIGN_OF_PATH = re.compile(r"[/\\*]|\.[A-Za-z]")
_CELL_BEFORE_URL = re.compile(r"[^:/]*[,;\t]")
_ROWS_TO_TRY = 50


def is_list(path: str) -> bool:
    """Whether a file is named like a text list of scenes."""
    return path.lower().endswith(_LIST_SUFFIXES) and not is_metadata(path)


def list_entries(path: str) -> list[str]:
    """The paths and URLs in a list, without comments, headings and what a spreadsheet puts around them."""
    folder = os.path.dirname(path)
    lines = [line for line in read_text(path).splitlines() if not _NO_ENTRY.match(line)]
    cells = filter(None, map(_unwrapped, _column_of_scenes(path, lines)))
    entries = [_resolved(cell, folder) for cell in cells]
    first = next((at for at, entry in enumerate(entries) if is_remote(entry) or _matches_something(entry)), None)
    if first is None:
        raise InputError(f"{path} names no scene that exists. Put one path or URL on each line.")
    above = entries[:first]
    name_left_out([entry for entry in above if not _SIGN_OF_PATH.search(entry)], "a heading, or no file")
    return [*filter(_SIGN_OF_PATH.search, above), *entries[first:]]


def _column_of_scenes(path: str, lines: list[str]) -> list[str]:
    """The column that names most scenes. Whole lines come first outside a CSV file, since a URL may hold commas."""
    tables = [_columns(lines, delimiter) for delimiter in _DELIMITERS]
    tables.insert(len(tables) if path.lower().endswith(".csv") else 0, [lines])
    best = lines
    most = 0
    for columns in tables:
        counts = [_scene_count(column, os.path.dirname(path)) for column in columns]
        count = max(counts, default=0)
        if count <= most:
            continue
        if counts.count(count) > 1:
            raise InputError(f"{path} names files in several columns. Keep only the column of the scenes.")
        best = columns[counts.index(count)]
        most = count
    return best


def _columns(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def _scene_count(cells: list[str], folder: str) -> int:
    entries = [_resolved(cell, folder) for cell in map(_unwrapped, cells[:_ROWS_TO_TRY]) if cell]
    return len(list(filter(_is_scene, entries)))


def _is_scene(entry: str) -> bool:
    if is_remote(entry):
        return has_raster_suffix(base_name(entry)) and not _CELL_BEFORE_URL.match(entry)
    return _matches_something(entry)


def _unwrapped(cell: str) -> str:
    return cell.strip().strip(",;").strip().strip(_QUOTES)


def _resolved(entry: str, folder: str) -> str:
    """An entry's path. A relative one counts from the list's folder, or else from the current one."""
    if is_remote(entry):
        return entry
    path = os.path.expanduser(entry.replace("\\", os.sep))
    beside = os.path.join(folder, path)
    if not is_remote(path) and _matches_something(beside):
        return beside
    return path


def _matches_something(pattern: str) -> bool:
    return os.path.exists(file_of(pattern)) or bool(glob.glob(pattern))
