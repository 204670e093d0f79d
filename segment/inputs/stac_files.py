"""Finding and reading STAC items: in files, at addresses, and as pystac's objects."""

import glob
import json
import logging
import os
import re
from collections.abc import Sequence
from typing import Any

from segment.base.urls import is_remote, redact
from segment.errors import InputError, require_extra
from segment.inputs.fetching import fetch_text
from segment.inputs.lists import is_list, list_entries
from segment.inputs.memory import is_instance
from segment.inputs.names import has_raster_suffix, is_metadata
from segment.inputs.source import Source

_SUFFIXES = (".json", ".geojson")
_API_PATH = re.compile(r"/items(/[^/]+)?/?$|/search$")
_MOST_BYTES = 2**28
_TIMEOUT_SECONDS = 60


def is_stac_object(value: object) -> bool:
    return is_instance(value, "pystac", "Item") or is_instance(value, "pystac", "ItemCollection")


def sources_of_objects(objects: Sequence[Any]) -> list[Source]:
    """The scenes of pystac's items and item collections."""
    from segment.inputs.stac import source_of

    items = [item for own in objects for item in (own if is_instance(own, "pystac", "ItemCollection") else [own])]
    if not items:
        raise InputError("The item collection is empty. Widen the search.")
    return [source_of(item, item.id) for item in items]


def split_items(arguments: Sequence[str]) -> tuple[list[Source], list[str]]:
    """The scenes of those arguments that are STAC items or collections of them, and the other arguments."""
    with_rasters = {os.path.dirname(argument) for argument in arguments if has_raster_suffix(argument)}
    sources: list[Source] = []
    others = []
    for argument in arguments:
        entries = _entries(argument)
        is_beside_rasters = os.path.dirname(argument) in with_rasters  # A shell's * brings a product's own item along.
        if is_beside_rasters or not any(map(_may_be_stac, entries)):
            others.append(argument)
            continue
        for entry in entries:
            if _may_be_stac(entry):
                sources += _sources_in(entry)
            else:
                others.append(entry)
    return list({source.name: source for source in sources}.values()), others


def _entries(argument: str) -> list[str]:
    """What an argument stands for if it is a list, or a pattern for items."""
    path = os.path.expanduser(argument)
    if is_list(path) and os.path.isfile(path):
        try:
            return list_entries(path)
        except InputError:  # It is refused in its turn.
            return []
    if "*" in path and not is_remote(path) and path.lower().endswith(_SUFFIXES):
        return sorted(glob.glob(path, recursive=True))
    return [path]


def _may_be_stac(entry: str) -> bool:
    path, _ = _split_id(entry)
    if is_remote(path):
        path = redact(path)
        return path.lower().endswith(_SUFFIXES) or (bool(_API_PATH.search(path)) and not has_raster_suffix(path))
    return path.lower().endswith(_SUFFIXES) and os.path.isfile(path) and not is_metadata(path)


def _split_id(entry: str) -> tuple[str, str | None]:
    """A collection's file or address, and the ID that follows a # to pick one of its items."""
    path, mark, id = entry.rpartition("#")
    if not mark or os.path.exists(entry):
        return entry, None
    return path, id


def _sources_in(entry: str) -> list[Source]:
    path, id = _split_id(entry)
    shown = redact(path)
    document = _document(path)
    features = document.get("features", []) if document.get("type") == "FeatureCollection" else [document]
    if not features:
        raise InputError(f"{shown} holds no items. Widen the search.")
    if not all(isinstance(one, dict) and one.get("type") == "Feature" and "assets" in one for one in features):
        raise InputError(
            f"{shown} is no STAC item or item collection. Give a raster, or save a search with stac-client. "
            "A boundary goes in `mask`."
        )
    if any(isinstance(link, dict) and link.get("rel") == "next" for link in document.get("links", [])):
        problem = f"{shown} is only one page of a search"
        if is_remote(path):
            raise InputError(f"{problem}. Save all of it with stac-client search, and give that file.")
        logging.getLogger("segment").info(f"{problem}, so scenes may be missing.")

    require_extra("stac", "A STAC item", "pystac")
    from segment.inputs.stac import item_of, source_of

    is_collection = features != [document]
    items = [item_of(feature, path, is_collection) for feature in features if id in (None, feature.get("id"))]
    if not items:
        raise InputError(f"{shown} has no item {id}. Leave out the # and what follows it.")
    return [source_of(item, f"{shown}#{item.id}" if is_collection else shown) for item in items]


def _document(path: str) -> dict[str, Any]:
    try:
        document = json.loads(_content(path))
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{redact(path)} is not valid JSON ({error}). Save the item or the search again.") from None
    return document if isinstance(document, dict) else {}


def _content(path: str) -> bytes | str:
    """The bytes of a file. GDAL reads buckets, but not an API, which serves no ranges."""
    if is_remote(path) and not path.startswith(("http://", "https://")):
        return fetch_text(path)
    from urllib.request import urlopen  # It is slow to import.

    try:
        with urlopen(path, timeout=_TIMEOUT_SECONDS) if is_remote(path) else open(path, "rb") as file:
            content: bytes = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = f"HTTP {error.code}" if hasattr(error, "code") else type(error).__name__
        raise InputError(f"{redact(path)} cannot be read ({cause}). Check the address, or save it as a file.") from None
    if len(content) > _MOST_BYTES:
        raise InputError(f"{redact(path)} is past the limit of 256 MiB for STAC items. Search for fewer.")
    return content
