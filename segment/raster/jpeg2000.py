"""The threads that GDAL may decode a JPEG 2000 file on.

By default each open file has a thread for every core, and those threads lose their errors: a truncated file reads as if
it were whole. So they are used only on a file that we have seen to be whole, and only while ours are idle.
"""

import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from segment.base.cores import usable_cores

_SUFFIXES = (".jp2", ".j2k", ".jpx", ".jpf", ".j2c", ".jpc")
_CODESTREAM_START = b"\xff\x4f"
_CODESTREAM_END = b"\xff\xd9"
_BOX_HEADER = struct.Struct(">I4sQ")  # length, type, and the length again if the first is 1

_lock = threading.Lock()
_limits: list[int] = []  # of the runs under way
_decoders: list[None] = []  # an entry for each thread that is decoding


def has_its_suffix(path: str) -> bool:
    """Whether a file or URL is named as JPEG 2000."""
    address, _, _ = path.partition("?")
    return address.lower().endswith(_SUFFIXES)


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Decode on at most this many threads during a block."""
    _limits.append(threads)
    try:
        yield
    finally:
        _limits.remove(threads)


@contextmanager
def decoding(whole: bool) -> Iterator[int]:
    """Count as decoding a file during a block, and yield how many threads GDAL may use for it."""
    threads = 1
    with _lock:
        if whole and not _decoders:
            threads = min(_limits, default=0) or usable_cores()
        _decoders.append(None)
    try:
        yield threads
    finally:
        _decoders.pop()


def is_whole(path: str) -> bool:
    """Whether a file is on disk, and has the mark that ends its image where its header says."""
    try:
        with open(path, "rb") as file:
            file.seek(_codestream_end(file) - len(_CODESTREAM_END))
            return file.read(len(_CODESTREAM_END)) == _CODESTREAM_END
    except (OSError, ValueError, struct.error):
        return False


def _codestream_end(file: BinaryIO) -> int:
    size = os.fstat(file.fileno()).st_size
    if file.read(len(_CODESTREAM_START)) == _CODESTREAM_START:  # It has no boxes.
        return size
    start = 0
    while True:
        file.seek(start)
        length, kind, long_length = _BOX_HEADER.unpack(file.read(_BOX_HEADER.size))
        if length == 1:
            length = long_length
        if length == 0:  # The last box may leave its length open.
            return size
        start += length
        if kind == b"jp2c":
            return start
