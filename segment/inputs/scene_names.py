"""The names of scenes, which begin the names of their outputs: fit for any file system, and no two alike.

Progress files find a scene by its name, so these rules must keep giving the names that they gave.
"""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from segment.base.urls import is_remote, query_without_credentials, redact
from segment.inputs.archives import container
from segment.inputs.names import file_of, fit_name
from segment.inputs.source import Source

_DIGEST_LENGTH = 8


def named_apart(sources: list[Source]) -> list[Source]:
    """Give each scene a name that is fit for a file, and that no other has in any letter case."""
    sources = [_renamed(source, source.name) for source in sources]
    for longer_name in (_name_with_folder, _name_with_digest, _name_with_whole_digest):
        sources = _rename_repeats(sources, longer_name)
    return sources


def _renamed(source: Source, name: str) -> Source:
    name = fit_name(name)
    if name == source.name:
        return source
    return replace(source, name=name)


def _rename_repeats(sources: list[Source], longer_name: Callable[[Source], str]) -> list[Source]:
    counts = Counter(map(_name_on_disk, sources))
    renamed = []
    for source in sources:
        if counts[_name_on_disk(source)] > 1:
            source = _renamed(source, longer_name(source))
        renamed.append(source)
    return renamed


def _name_on_disk(source: Source) -> str:
    """Windows and macOS ignore case, and macOS also how an accent is encoded."""
    return unicodedata.normalize("NFC", source.name).lower()


def _name_with_folder(source: Source) -> str:
    path = file_of(container(source.paths[0]))
    whole_path = redact(path) if is_remote(path) else os.path.abspath(path)
    folder = os.path.basename(os.path.dirname(whole_path))
    return f"{folder}_{source.name}"


def _name_with_digest(source: Source) -> str:
    """The digest is of the path, or of what stays the same in a URL when it is signed again."""
    path = source.paths[0]
    identity = os.path.abspath(path)
    if is_remote(container(path)):
        identity = _digest(repr([(redact(path), query_without_credentials(path))]))
    return f"{source.name}_{_digest(identity)[:_DIGEST_LENGTH]}"


def _name_with_whole_digest(source: Source) -> str:
    """For links that differ only in their tokens, and yet lead to different files."""
    return f"{source.name}_{_digest(repr(source.paths))[:_DIGEST_LENGTH]}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
