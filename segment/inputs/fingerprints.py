"""Digests that tell whether an input has changed. Progress files hold them, so their form must stay."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np

from segment.base.urls import is_remote, query_without_credentials, redact
from segment.inputs.archives import container
from segment.raster.header import read_outline

_ADDED_SUFFIXES = (".msk", ".aux.xml", ".hdr")
_REPLACING_SUFFIXES = (".hdr", ".wld", ".tfw", ".pgw", ".jgw", ".prj")


def fingerprint(paths: Sequence[str]) -> str:
    """A digest that changes when one of the files, a sidecar or a file behind a VRT does, but not with a token."""
    facts: list[object] = []
    for path in dict.fromkeys(map(container, paths)):
        if is_remote(path):
            facts.append((redact(path), query_without_credentials(path)))
        else:
            facts.append(_stamps(path) or path)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def array_fingerprint(array: object) -> str:
    """A digest of the values of an array, with its mask, or its coordinates and attributes."""
    values = np.ascontiguousarray(array)
    facts = (values.shape, values.dtype, getattr(array, "coords", 0), getattr(array, "attrs", 0))
    digest = hashlib.sha256(repr(facts).encode())
    digest.update(values.data)
    digest.update(np.ma.getmask(array).tobytes())  # type: ignore[call-overload]
    return digest.hexdigest()


def _stamps(path: str) -> list[tuple[str, int, int]]:
    """The real path, size and time of a file and of each that is read with it."""
    stamps = []
    for name in _related_files(path):
        if os.path.exists(name):
            status = os.stat(name)
            stamps.append((os.path.realpath(name), status.st_size, status.st_mtime_ns))
    return stamps


def _related_files(path: str) -> list[str]:
    bare, _ = os.path.splitext(path)
    related = [path]
    related += [path + suffix for suffix in _ADDED_SUFFIXES]
    related += [bare + suffix for suffix in _REPLACING_SUFFIXES]
    if path.lower().endswith(".vrt") and (outline := read_outline(path)):
        related += outline.vrt_files
    return related
