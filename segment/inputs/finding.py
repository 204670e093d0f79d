"""From whatever the user gave to the sources of one scene or of a batch."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.options import ReadOptions
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs.gathering import gather_files
from segment.inputs.grouping import group_files
from segment.inputs.memory import ArraySource, MemorySource, OpenDatasetSource, is_instance
from segment.inputs.names import is_archive, stem
from segment.inputs.scene_names import named_apart
from segment.inputs.source import Source
from segment.inputs.stac_files import is_stac_object, sources_of_objects, split_items
from segment.inputs.xarrays import DataArraySource, XarrayDatasetSource
from segment.raster.access import Dataset

MOSAIC_STEM = "mosaic"

_SERIES_STEM = "series"
_log = logging.getLogger("segment")


def find_sources(scene: object, options: ReadOptions, output: str | None) -> list[Source] | list[MemorySource]:
    """Read what the user gave as one scene or as the tiles of a batch, and refuse what could be either.

    `scene` is a path or URL, several of them, pystac's items, an array, an xarray object or an open rasterio dataset.
    The `output` folder is never searched.
    """
    if in_memory := _memory_source(scene):
        return [in_memory]
    if isinstance(scene, Iterator):
        scene = list(scene)
    objects = scene if isinstance(scene, list | tuple) else [scene]
    if objects and all(map(is_stac_object, objects)):
        items = sources_of_objects(objects)
        arguments: list[str] = []
    else:
        items, arguments = split_items(_arguments(scene))
    sources = items + (_file_sources(arguments, options, output) if arguments else [])
    if options.mosaic:
        members = [member for source in sources for member in source.members or [source]]
        if len(members) > 1:
            _log.info(f"Reading {len(members):,} scenes as one mosaic.")
        return [Source.joining(MOSAIC_STEM, members)]
    if options.stack and items and len(sources) > 1:
        _log.info(f"Reading {len(sources):,} scenes as the dates of one.")
        return [Source.joining(_SERIES_STEM, sources)]
    if items:
        sources = named_apart(sources)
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
    files = gather_files(arguments, [options.mask, *(layer.source for layer in options.layer)], output)
    sources = group_files(files.paths, options.stack, files.named)
    if not sources:
        raise InputError(f"{redact(arguments[0])} holds no rasters. Give a raster, a product or a folder of them.")
    if len(sources) == 1 and len(arguments) == 1 and options.stack is not False:
        sources = [_named_as_given(sources[0], arguments[0])]
    return named_apart(sources)


def _named_as_given(source: Source, argument: str) -> Source:
    """The only scene in an archive, a SNAP product or a folder of several files, under the name of that."""
    whole = os.path.abspath(argument)
    if is_archive(whole) or whole.lower().endswith(".dim") or (os.path.isdir(whole) and len(source.assets) > 1):
        return replace(source, name=stem(whole))
    return source


def _reading_line(sources: Sequence[Source]) -> str:
    """Say what the files were taken for."""
    first = sources[0]
    if len(sources) > 1:
        return f"Reading {len(sources):,} {_kind_of_tiles(first)} as the tiles of a batch."
    if first.item:
        return f"Reading {first.name} as one scene from a STAC item."
    if first.product:
        return f"Reading {first.name} as one scene from a product."
    if len(first.assets) > 1:
        return f"Reading {first.name} as one scene from {len(first.assets)} band files."
    return f"Reading {first.location} as one scene."


def _kind_of_tiles(first: Source) -> str:
    if first.item:
        return "STAC items"
    if first.product:
        return "products"
    if len(first.assets) > 1:
        return "sets of band files"
    return "rasters"
