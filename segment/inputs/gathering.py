"""From all of the user's arguments to the rasters and metadata that they stand for, each once."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from segment.base.urls import is_remote, query_without_credentials, redact
from segment.errors import InputError
from segment.inputs import names
from segment.inputs.archives import usable_members
from segment.inputs.extras import name_left_out
from segment.inputs.fingerprints import fingerprint
from segment.inputs.formats import is_sidecar
from segment.inputs.lists import is_list
from segment.inputs.paths import Expansion, expand
from segment.inputs.products import product_of
from segment.raster.header import read_outline


class Files(NamedTuple):
    """The files that some arguments stand for."""

    paths: list[str]
    named: set[str]  # those that the user gave, and that no search found


def gather_files(arguments: Sequence[str], others: Sequence[object], output: str | None) -> Files:
    """List each file that the arguments stand for. A search does not find the `others`, such as the mask."""
    unwanted = {os.path.abspath(path) for path in others if isinstance(path, str | os.PathLike)}
    found = []
    named = set()
    for paths, searched in _expansions(arguments, output):
        if not searched:
            named.update(paths)
        for path in paths:
            if not searched or os.path.abspath(path) not in unwanted:
                found += _files_in(path)
    files = _each_once(found)
    files = [file for file in files if not is_sidecar(file)] or files  # A shell's * brings sidecars along.
    return Files(_without_views(_with_tables(files)), named)


def _expansions(arguments: Sequence[str], output: str | None) -> list[Expansion]:
    """Expand each argument. A shell's * also brings text files that are no lists of scenes."""
    expansions = []
    for argument in arguments:
        try:
            expansions.append(expand(argument, output))
        except InputError:
            if not _is_text_among_rasters(argument, arguments):
                raise
            name_left_out([argument], "no list of scenes")
    return expansions


def _is_text_among_rasters(path: str, arguments: Sequence[str]) -> bool:
    if not is_list(path) or not os.path.isfile(path):
        return False
    beside = [other for other in arguments if os.path.dirname(other) == os.path.dirname(path)]
    return any(map(names.has_raster_suffix, beside))


def _files_in(path: str) -> list[str]:
    """The members of an archive, or else the file itself."""
    # A product's archive is opened when its turn comes, because listing a tar.gz reads all of it.
    if not names.is_archive(path) or product_of(path):
        return [path]
    try:
        return usable_members(path)
    except InputError:  # It fails later as one tile, and the rest go on.
        return [path]


def _each_once(paths: list[str]) -> list[str]:
    """Drop what is given again: by another path, through a link of the same name, or with another token."""
    firsts: dict[tuple[str, str], str] = {}
    kept = []
    for path in dict.fromkeys(paths):
        first = firsts.setdefault(_identity(path), path)
        if first == path or (is_remote(path) and not _lead_to_one_file(first, path)):
            kept.append(path)
    return kept


def _identity(path: str) -> tuple[str, str]:
    if is_remote(path):
        url = path.removeprefix("/vsicurl/")
        return redact(url), query_without_credentials(url)
    return os.path.realpath(names.file_of(path)), names.base_name(path) + _group_of(path)


def _group_of(path: str) -> str:
    """Two variables of one name may lie in different groups of a file."""
    return path.rpartition(":")[2] if names.file_of(path) != path else ""


def _lead_to_one_file(url: str, other: str) -> bool:
    """A token may also choose the file, so only the server can say."""
    first, second = (address.removeprefix("/vsicurl/") for address in (url, other))
    if first == second:
        return True
    digest = fingerprint([first])
    return digest is not None and digest == fingerprint([second]) and read_outline(first) == read_outline(second)


def _with_tables(paths: list[str]) -> list[str]:
    """Replace each GeoPackage with its rasters, of which it may hold several or none."""
    rasters: list[str] = []
    without_rasters = []
    for path in paths:
        if not path.lower().endswith(".gpkg"):
            rasters.append(path)
        elif outline := read_outline(path):
            rasters += outline.subdatasets or [path]
        else:
            without_rasters.append(path)
    if not rasters:
        return paths
    name_left_out(without_rasters, "no raster in it can be read")
    return rasters


def _without_views(paths: list[str]) -> list[str]:
    """Drop each VRT that only shows other files of the list again, such as their mosaic or a north-up copy."""
    vrts = {path for path in paths if path.lower().endswith(".vrt")}
    if not vrts or len(vrts) == len(paths):
        return paths
    others = {os.path.abspath(path) for path in paths if path not in vrts}
    bare_paths = {os.path.splitext(path)[0] for path in others if names.has_raster_suffix(path)}
    views = [path for path in paths if path in vrts and _is_view(path, others, bare_paths)]
    name_left_out(views, "the same pixels as other files")
    dropped = set(views)
    return [path for path in paths if path not in dropped]


def _is_view(vrt: str, others: set[str], bare_paths: set[str]) -> bool:
    # A namesake is not opened, since it may name its file by the address that both were downloaded from.
    if os.path.splitext(os.path.abspath(vrt))[0] in bare_paths:
        return True
    outline = read_outline(vrt)
    if not outline:
        return False
    behind = set(map(os.path.abspath, outline.vrt_files[1:]))
    return bool(behind) and behind <= others
