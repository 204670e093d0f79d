"""From whatever the user gave to the sources of one scene or of a batch."""

import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.options import ReadOptions
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.inputs.archives import container, members
from segment.inputs.fingerprints import fingerprint
from segment.inputs.grouping import group_files
from segment.inputs.memory import ArraySource, MemorySource, OpenDatasetSource, is_instance
from segment.inputs.names import is_archive, is_sidecar, stem
from segment.inputs.paths import expand
from segment.inputs.products import product_of
from segment.inputs.source import Source
from segment.inputs.xarrays import DataArraySource, XarrayDatasetSource
from segment.raster.access import Dataset

_log = logging.getLogger("segment")
_UNFIT_FOR_FILE_NAMES = re.compile(r"[/\\\x00-\x1f\x7f]")
_DIGEST_LENGTH = 8


def find_sources(scene: object, options: ReadOptions, output: str | None) -> list[Source] | list[MemorySource]:
    """Read what the user gave as one scene or as the tiles of a batch, and refuse what could be either.

    `scene` is a path or URL, several of them, an array, an xarray object or an open rasterio dataset. The `output`
    folder is never searched.
    """
    if in_memory := _memory_source(scene):
        return [in_memory]
    sources = _file_sources(_arguments(scene), options, output)
    _log.info(_reading_line(sources))
    return sources


def _memory_source(scene: Any) -> MemorySource | None:
    if isinstance(scene, np.ndarray):
        return ArraySource(scene)
    if isinstance(scene, Dataset):
        return OpenDatasetSource(scene)
    if is_instance(scene, "xarray", "DataArray"):
        return DataArraySource(scene)
    if is_instance(scene, "xarray", "Dataset"):
        return XarrayDatasetSource(scene)
    return None


def _arguments(scene: object) -> list[str]:
    """One path or several, as text."""
    if isinstance(scene, str | os.PathLike):
        return [os.fsdecode(scene)]
    if not isinstance(scene, Iterable) or isinstance(scene, bytes | Mapping):
        raise InputError(
            f"The scene is of type {type(scene).__name__}, which cannot be read. Give a path, a URL, a list of them, "
            "an array, an xarray DataArray or Dataset, or an open rasterio dataset."
        )
    arguments = []
    for item in scene:
        if not isinstance(item, str | os.PathLike):
            raise InputError(
                f"The list of files holds a value of type {type(item).__name__}. "
                "Give only paths and URLs in a list, or one array as (band, row, column)."
            )
        arguments.append(os.fsdecode(item))
    if not arguments:
        raise InputError("No scene was given. Give a raster, a product or a folder.")
    return arguments


def _file_sources(arguments: list[str], options: ReadOptions, output: str | None) -> list[Source]:
    paths = _gather(arguments, options.mask, output)
    sources = group_files(paths, options.stack)
    if not sources:
        raise InputError(f"{redact(arguments[0])} holds no rasters. Give a raster, a product or a folder of them.")
    if len(sources) == 1 and len(arguments) == 1 and options.stack is not False:
        sources = [_named_as_given(sources[0], arguments[0])]
    return _named_apart(sources)


def _gather(arguments: Sequence[str], mask: object, output: str | None) -> list[str]:
    """Each file that the arguments stand for, once. A search does not find the mask."""
    mask_path = os.path.abspath(mask) if isinstance(mask, str | os.PathLike) else None
    found: dict[str, str] = {}
    for argument in arguments:
        paths, searched = expand(argument, output)
        if searched and mask_path:
            paths = [path for path in paths if os.path.abspath(path) != mask_path]
        for path in paths:
            for file in _files_in(path):
                key = file if is_remote(file) else os.path.abspath(file)
                found.setdefault(key, file)
    files = list(found.values())
    return [file for file in files if not is_sidecar(file)] or files  # A shell's * brings sidecars along.


def _files_in(path: str) -> list[str]:
    """The members of an archive, or else the file itself."""
    # A product's archive is opened when its turn comes, because listing a tar.gz reads all of it.
    if not is_archive(path) or product_of(path):
        return [path]
    try:
        return members(path)
    except InputError:  # It fails later as one tile, and the rest go on.
        return [path]


def _named_as_given(source: Source, argument: str) -> Source:
    """The only scene in an archive, or in a folder of several files, under the name of that."""
    whole = os.path.abspath(argument)
    if is_archive(whole) or (os.path.isdir(whole) and len(source.assets) > 1):
        return replace(source, name=stem(whole))
    return source


def _named_apart(sources: list[Source]) -> list[Source]:
    """Give each scene a name that no other has in any letter case, without slashes or control characters."""
    sources = _rename_repeats(sources, _name_with_folder)
    sources = _rename_repeats(sources, _name_with_digest)
    return [_with_fit_name(source) for source in sources]


def _rename_repeats(sources: list[Source], longer_name: Callable[[Source], str]) -> list[Source]:
    counts = Counter(source.name.lower() for source in sources)
    renamed = []
    for source in sources:
        if counts[source.name.lower()] > 1:
            source = replace(source, name=longer_name(source))
        renamed.append(source)
    return renamed


def _name_with_folder(source: Source) -> str:
    path = container(source.paths[0])
    whole_path = redact(path) if is_remote(path) else os.path.abspath(path)
    folder = os.path.basename(os.path.dirname(whole_path))
    return f"{folder}_{source.name}"


def _name_with_digest(source: Source) -> str:
    path = source.paths[0]
    identity = fingerprint([path]) if is_remote(container(path)) else os.path.abspath(path)
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()
    return f"{source.name}_{digest[:_DIGEST_LENGTH]}"


def _with_fit_name(source: Source) -> Source:
    name = _UNFIT_FOR_FILE_NAMES.sub("_", source.name) or "scene"
    if name == source.name:
        return source
    return replace(source, name=name)


def _reading_line(sources: Sequence[Source]) -> str:
    """Say what the files were taken for."""
    first = sources[0]
    if len(sources) > 1:
        return f"Reading {len(sources):,} {_kind_of_tiles(first)} as the tiles of a batch."
    if first.product:
        return f"Reading {first.name} as one scene from a product."
    if len(first.assets) > 1:
        return f"Reading {first.name} as one scene from {len(first.assets)} band files."
    return f"Reading {first.location} as one scene."


def _kind_of_tiles(first: Source) -> str:
    if first.product:
        return "products"
    if len(first.assets) > 1:
        return "sets of band files"
    return "rasters"
