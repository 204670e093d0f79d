"""Digests that tell whether an input has changed. Progress files hold them, so their form must stay."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from segment.base.urls import is_remote, query_without_credentials, redact
from segment.base.waiting import map_for
from segment.errors import InputError
from segment.inputs.archives import container
from segment.raster import remote, vsi
from segment.raster.access import environment, open_dataset
from segment.raster.buckets import signing
from segment.raster.holders import companions, holders, is_inline_vrt, suffix_of

_ADDED_SUFFIXES = (".msk", ".aux.xml", ".hdr")
_REPLACING_SUFFIXES = (".hdr", ".wld", ".tfw", ".pgw", ".jgw", ".prj")
_DATABASE_SUFFIXES = (".gpkg", ".sqlite", ".db", ".mbtiles")
_HEADER_SUFFIXES = (".dim", ".ers", ".lbl", ".mrf", ".gti", ".gti.gpkg")  # These name the files that hold the data.
_PARTS_OF_FOLDERS = (".adf", ".zmetadata", ".zarray", ".zgroup", "zarr.json")
# A server cannot be asked for all the files of these.
_OF_MANY_FILES = ("/", ".zarr", ".gdb", ".safe", *_PARTS_OF_FOLDERS, *_HEADER_SUFFIXES)
_INDEX_DRIVERS = ("GTI", "STACIT", "STACTA", "WMS", "WMTS", "WCS")  # These do not say which files they read.


class _CannotTell(Exception):
    """Nothing shows whether a file has changed."""


def fingerprint(paths: Sequence[str]) -> str | None:
    """A digest that changes with any file that the datasets are read from, but not with a token.

    None if we cannot tell whether they have changed: a file is in memory, or its server does not say.
    """
    first_paths: dict[str, str] = {}
    for path in paths:
        first_paths.setdefault(container(path), path)
    each = map_for(paths[0])
    facts_of = partial(_facts, alone=len(paths) == 1)
    try:
        facts = dict(zip(first_paths, each(facts_of, first_paths.values()), strict=True))
        for path in paths:
            file = container(path)
            if path not in (file, first_paths[file]) and suffix_of(path) == ".vrt":  # It may name files outside.
                facts[file] += _new(_facts(path, alone=False), facts[file])
    except _CannotTell:
        return None
    listed = [found or file for file, found in facts.items()]
    return hashlib.sha256(repr(listed).encode()).hexdigest()


def array_fingerprint(array: object) -> str:
    """A digest of the values of an array, with its mask, or its coordinates and attributes."""
    values = np.ascontiguousarray(array)
    facts = (values.shape, values.dtype, getattr(array, "coords", 0), getattr(array, "attrs", 0))
    digest = hashlib.sha256(repr(facts).encode())
    digest.update(values.data)
    digest.update(np.ma.getmask(array).tobytes())  # type: ignore[call-overload]
    return digest.hexdigest()


def _facts(path: str, alone: bool) -> list[tuple]:
    """What is known of each file behind a dataset. Beside others, an XML file is a product's metadata."""
    suffix = suffix_of(path)
    if suffix == ".xml" and not alone and os.path.isfile(path):
        return _stamps(_with_sidecars(path))
    if suffix not in (".vrt", ".xml", "") and not is_remote(path) and os.path.isfile(path):
        return _local_facts(path)
    with environment():
        try:
            return _indirect_facts(path)
        except ValueError:  # a malformed URL
            raise _CannotTell from None


def _indirect_facts(path: str) -> list[tuple]:
    """The facts of a dataset that may be more than one file on disk."""
    facts: list[tuple] = []
    behind: list[tuple] = []
    vrt_time = 0
    seen: set[str] = set()
    for file in holders(path):
        if file is None:
            raise _CannotTell
        if file in seen:
            continue
        if not seen and not is_inline_vrt(path):
            facts = _holder_facts(file)
            if file == path and suffix_of(path) == ".vrt" and os.path.isfile(path):
                facts += _stamps(_listed_files(path))
                vrt_time = os.stat(path).st_mtime_ns
        else:
            behind += _source_facts(file, vrt_time)
        seen.add(file)

    facts += _new(behind, facts)
    if container(path) not in seen and vsi.gdal_path(path) not in seen:  # It names a part of the file, or a view.
        facts.append(_identity(path))
    return facts


def _holder_facts(file: str) -> list[tuple]:
    if vsi.is_on_server(file):
        return _remote_facts(file, with_sidecars=True)
    return _local_facts(file)


def _source_facts(file: str, vrt_time: int) -> list[tuple]:
    """The facts of a file behind a VRT.

    Released digests hold none of its sidecars. So that they stay valid, one counts only if it is newer than the VRT.
    """
    if vsi.is_on_server(file):
        is_single_file = suffix_of(file) in (".tif", ".tiff", ".jp2")  # A mosaic may have thousands.
        return _remote_facts(file, with_sidecars=not is_single_file)
    others = [(name, size, time) for name, size, time in _local_facts(file) if time > vrt_time]
    return _stamps([file]) + others


def _remote_facts(path: str, with_sidecars: bool) -> list[tuple]:
    """The address, size and version of a remote file, and of each that is read with it."""
    if redact(path).lower().endswith(_OF_MANY_FILES):
        raise _CannotTell
    with signing(path):
        found = remote.look_up(path)
        if found is None:
            raise _CannotTell
        files = [found]
        if with_sidecars:
            files += remote.find_sidecars(found)
    if not all(file.version for file in files):
        raise _CannotTell
    return [(*_identity(file.path), file.size, file.version) for file in files]


def _identity(path: str) -> tuple[str, ...]:
    """What a path asks for, without any credentials."""
    if is_inline_vrt(path):
        return (redact(path),)
    return (redact(path), query_without_credentials(path))


def _local_facts(path: str) -> list[tuple]:
    """The stamps of a file or folder, and of each that is read with it."""
    suffix = suffix_of(path)
    others = companions(path)
    if suffix in _DATABASE_SUFFIXES and _has_content(path + "-wal"):  # Merely opening one makes an empty log.
        others.append(path + "-wal")
    if path.lower().endswith(_PARTS_OF_FOLDERS):
        others.append(os.path.dirname(path) or os.curdir)
    if suffix == ".xml" or path.lower().endswith(_HEADER_SUFFIXES):
        others += _listed_files(path)
    stamps = _stamps(_with_sidecars(path))
    return stamps + _new(_stamps(others), stamps)


def _with_sidecars(path: str) -> list[str]:
    bare, _ = os.path.splitext(path)
    files = [path]
    files += [path + suffix for suffix in _ADDED_SUFFIXES]
    files += [bare + suffix for suffix in _REPLACING_SUFFIXES]
    return files


def _listed_files(path: str) -> list[str]:
    """The files that GDAL says a dataset is made of."""
    try:
        with environment(), open_dataset(path) as dataset:
            if dataset.driver in _INDEX_DRIVERS:
                raise _CannotTell
            return list(dataset.files)
    except InputError:
        return []


def _has_content(path: str) -> bool:
    return os.path.exists(path) and os.path.getsize(path) > 0


def _stamps(paths: Iterable[str]) -> list[tuple]:
    """The real path, size and time of each file that exists, and of those in each folder."""
    stamps: list[tuple] = []
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            continue
        if stat.S_ISDIR(status.st_mode):
            stamps += _stamps(_files_under(path))
        else:
            stamps.append((os.path.realpath(path), status.st_size, status.st_mtime_ns))
    return stamps


def _files_under(folder: str) -> Iterator[str]:
    """The files of a folder at any depth, but for the locks that a GIS leaves in a geodatabase that it has open."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for name in sorted(names):
            if not name.endswith(".lock"):
                yield os.path.join(parent, name)


def _new(facts: Iterable[tuple], known: Iterable[tuple]) -> list[tuple]:
    """Those of the facts that are not known, once each."""
    old = set(known)
    return [fact for fact in dict.fromkeys(facts) if fact not in old]
