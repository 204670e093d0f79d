"""From what the user typed to a list of files: folders, globs, text lists and headers."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from segment.base.urls import is_remote
from segment.errors import InputError
from segment.inputs.formats import STORE_MARKERS, data_files, is_header, is_sidecar, usable_files
from segment.inputs.lists import is_list, list_entries
from segment.inputs.names import base_name, has_raster_suffix, is_metadata
from segment.raster.header import read_outline

STATE_FOLDER = ".segment"  # marks a folder that holds our outputs

_OUR_OUTPUT = re.compile(r"_(labels\w*\.(tif|vrt)|(confidence|objects)\.tif|(overlay|map|indices)\.png)$")
_DRIVER_PREFIX = re.compile(r'[A-Za-z]\w+:["\w/]')  # as in NETCDF:"cube.nc":red


class Expansion(NamedTuple):
    """The files that one argument stands for."""

    paths: list[str]
    searched: bool  # whether we found them, and were not told each one


def expand(argument: str, output: str | None) -> Expansion:
    """List the files that one argument stands for, leaving out the `output` folder."""
    if argument.startswith("file://"):
        argument = _local_path(argument)
    if is_remote(argument) or argument.startswith("/vsi") or _DRIVER_PREFIX.match(argument):
        return Expansion([argument], searched=False)
    path = os.path.expanduser(argument)
    if os.path.isdir(path):
        return Expansion(_folder_files(argument, output), searched=True)
    if not os.path.exists(path):
        return Expansion(_matching_files(path, output), searched=True)
    if is_metadata(path):
        return Expansion(_product_files(path, output), searched=True)
    if is_list(path):
        return Expansion(_listed_files(path, output), searched=False)
    if is_header(path):
        return Expansion([_described_by(path)], searched=False)
    if path.lower().endswith(".dim"):
        return Expansion(_snap_files(path, output), searched=True)
    return Expansion([path], searched=False)


def _local_path(url: str) -> str:
    from urllib.request import url2pathname  # It is slow to import.

    return url2pathname(url.removeprefix("file://").removeprefix("localhost"))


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
        if markers := STORE_MARKERS.intersection(names):  # It may hold millions of chunks.
            folders.clear()
            names = list(markers)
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
                files += _with_other_half(match, output)
        elif not _is_output(match, output):
            files += _walk(match, output)
    found = usable_files(files)
    if not found:
        problem = "matches no raster" if "*" in pattern else "does not exist"
        raise InputError(f"{pattern} {problem}. Check the path.")
    return found


def _with_other_half(path: str, output: str | None) -> list[str]:
    """A file that a pattern matches, with the header or the data that it needs and the pattern may miss."""
    bare, suffix = os.path.splitext(path)
    if suffix.lower() == ".dim":
        return list(_walk(f"{bare}.data", output))
    if is_header(path):
        return _namesakes(path)
    if has_raster_suffix(path) or is_sidecar(path):
        return [path]
    return [path, *filter(os.path.isfile, (f"{path}.hdr", f"{bare}.hdr"))]


def _namesakes(path: str) -> list[str]:
    """A file, and those beside it that differ only in their suffix."""
    bare, _ = os.path.splitext(path)
    return [path, *filter(os.path.isfile, [bare, *glob.glob(f"{glob.escape(bare)}.*")])]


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
    """The data file of a header."""
    described = data_files(_namesakes(header))
    if header not in described:
        raise InputError(f"{header} is a header, and its data file is not beside it. Give the data file.")
    return described[header]


def _snap_files(dim: str, output: str | None) -> list[str]:
    """The bands of a SNAP product. A .dim file without their folder may be SPOT's, which GDAL reads."""
    bare, _ = os.path.splitext(dim)
    folder = f"{bare}.data"
    if os.path.isdir(folder):
        return _folder_files(folder, output)
    if read_outline(dim):
        return [dim]
    raise InputError(f"{dim} has no {base_name(folder)} folder beside it, where SNAP keeps the bands. Copy that too.")


def _listed_files(path: str, output: str | None) -> list[str]:
    files = []
    for entry in list_entries(path):
        files += _entry_files(entry, output)
    return files


def _entry_files(entry: str, output: str | None) -> list[str]:
    """The files of one entry. A bad entry is kept to fail later as one tile, so that the rest go on."""
    if is_list(entry):  # Lists do not nest, since one could name itself.
        return [entry]
    try:
        return expand(entry, output).paths
    except InputError:
        return [entry]
