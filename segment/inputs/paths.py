"""From what the user typed to a list of files: folders, globs, text lists and headers."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from segment.base.urls import is_remote
from segment.errors import InputError
from segment.inputs.archives import read_text
from segment.inputs.names import base_name, is_metadata, usable_files

STATE_FOLDER = ".segment"  # marks a folder that holds our outputs

_OUR_OUTPUT = re.compile(r"_(labels\w*\.(tif|vrt)|confidence\.tif|(overlay|map|indices)\.png)$")
_DRIVER_PREFIX = re.compile(r'[A-Za-z]\w+:["\w/]')  # as in NETCDF:"cube.nc":red
_LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv")
_ENVI_DATA_SUFFIXES = ("", ".img", ".dat", ".bil", ".bsq", ".bip", ".raw", ".bin")
_QUOTES = "\"'\u201c\u201d"


class Expansion(NamedTuple):
    """The files that one argument stands for."""

    paths: list[str]
    searched: bool  # whether we found them, and were not told each one


def expand(argument: str, output: str | None) -> Expansion:
    """List the files that one argument stands for, leaving out the `output` folder."""
    if is_remote(argument) or argument.startswith("/vsi") or _DRIVER_PREFIX.match(argument):
        return Expansion([argument], searched=False)
    path = os.path.expanduser(argument)
    if os.path.isdir(path):
        return Expansion(_folder_files(argument, output), searched=True)
    if not os.path.exists(path):
        return Expansion(_matching_files(path, output), searched=True)
    if is_metadata(path):
        return Expansion(_product_files(path, output), searched=True)
    if _is_list(path):
        return Expansion(_listed_files(path, output), searched=False)
    if path.lower().endswith(".hdr"):
        return Expansion([_described_by(path)], searched=False)
    return Expansion([path], searched=False)


def _folder_files(folder: str, output: str | None) -> list[str]:
    found = usable_files(list(_walk(os.path.expanduser(folder), output)))
    if not found:
        raise InputError(f"{folder} holds no rasters. Give a folder of GeoTIFF, JP2 or similar files.")
    return found


def _walk(folder: str, output: str | None) -> Iterator[str]:
    """Every file under a folder, except in hidden folders and our own outputs."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or (parent != folder and _is_output(parent, output)):
            folders.clear()
            continue
        seen.add(real)
        if STATE_FOLDER in folders:
            names = [name for name in names if not _OUR_OUTPUT.search(name)]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in names:
            yield os.path.join(parent, name)


def _is_output(folder: str, output: str | None) -> bool:
    if not output:
        return False
    return os.path.realpath(folder) == os.path.realpath(output)


def _matching_files(pattern: str, output: str | None) -> list[str]:
    files: list[str] = []
    for match in glob.glob(pattern, recursive=True):
        if not os.path.isdir(match):
            if not _is_ours(match):
                files.append(match)
        elif not _is_output(match, output):
            files += _walk(match, output)
    found = usable_files(files)
    if not found:
        problem = "matches no raster" if "*" in pattern else "does not exist"
        raise InputError(f"{pattern} {problem}. Check the path.")
    return found


def _is_ours(path: str) -> bool:
    """Whether a file is an output of an earlier run."""
    state = os.path.join(os.path.dirname(path), STATE_FOLDER)
    return bool(_OUR_OUTPUT.search(path)) and os.path.isdir(state)


def _product_files(metadata: str, output: str | None) -> list[str]:
    """The files beside a metadata file that share its product ID, or all of them where its name has none."""
    product_id, _, _ = base_name(metadata).rpartition("_MTL")
    beside = expand(os.path.dirname(metadata) or ".", output)
    return [path for path in beside.paths if product_id in base_name(path)]


def _described_by(header: str) -> str:
    """The data file of an ENVI header."""
    bare = header[: -len(".hdr")]
    for suffix in _ENVI_DATA_SUFFIXES:
        for path in (bare + suffix, bare + suffix.upper()):
            if os.path.isfile(path):
                return path
    raise InputError(f"{header} is a header, and its data file is not beside it. Give the data file.")


def _is_list(path: str) -> bool:
    return path.lower().endswith(_LIST_SUFFIXES) and not is_metadata(path)


def _listed_files(path: str, output: str | None) -> list[str]:
    entries = _list_entries(path)
    if not any(is_remote(entry) or _matches_something(entry) for entry in entries):
        raise InputError(f"{path} names no scene that exists. Put one path or URL on each line.")
    files = []
    for entry in entries:
        files += _entry_files(entry, output)
    return files


def _list_entries(path: str) -> list[str]:
    """The entries of a text list, without comments and what a spreadsheet puts around them."""
    entries = []
    for line in read_text(path).splitlines():
        cell = line.strip().strip(",;")
        entry = cell.strip().strip(_QUOTES)
        if entry and not entry.startswith("#"):
            entries.append(_resolved(entry, os.path.dirname(path)))
    return entries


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
    return os.path.exists(pattern) or bool(glob.glob(pattern))


def _entry_files(entry: str, output: str | None) -> list[str]:
    """The files of one entry. A bad entry is kept to fail later as one tile, so that the rest go on."""
    if _is_list(entry):  # Lists do not nest, since one could name itself.
        return [entry]
    try:
        return expand(entry, output).paths
    except InputError:
        return [entry]
