"""GDAL's virtual file system: its spelling of paths, and the calls on it that rasterio does not offer.

Asking through GDAL, and not through an HTTP client, means asking with the credentials, proxy and headers that the
pixels are read with.
"""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import rasterio
from rasterio import _base, _path

_WEB = re.compile(r"(https?|ftp)://", re.IGNORECASE)
_ON_SERVER = re.compile(r"/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)(_streaming)?[/?]")
_STATUS = re.compile(r"(?:response[ _]code|error code) ?[:=] ?([45]\d\d)")
_ErrorHandler = ctypes.CFUNCTYPE(None, c_int, c_int, c_char_p)

# Each function's result, and then its arguments.
_SIGNATURES = {
    "CPLGetThreadLocalConfigOption": (c_char_p, [c_char_p, c_char_p]),
    "CPLGetThreadLocalConfigOptions": (POINTER(c_char_p), []),
    "CPLPopErrorHandler": (None, []),
    "CPLPushErrorHandler": (None, [_ErrorHandler]),
    "CPLSetThreadLocalConfigOption": (None, [c_char_p, c_char_p]),
    "CPLSetThreadLocalConfigOptions": (None, [POINTER(c_char_p)]),
    "CSLDestroy": (None, [POINTER(c_char_p)]),
    "VSICurlClearCache": (None, []),
    "VSICurlPartialClearCache": (None, [c_char_p]),
    "VSIFCloseL": (c_int, [c_void_p]),
    "VSIFOpenL": (c_void_p, [c_char_p, c_char_p]),
    "VSIFReadL": (c_size_t, [c_void_p, c_size_t, c_size_t, c_void_p]),
    "VSIFSeekL": (c_int, [c_void_p, c_uint64, c_int]),
    "VSIFTellL": (c_uint64, [c_void_p]),
    "VSIGetFileMetadata": (POINTER(c_char_p), [c_char_p, c_char_p, c_void_p]),
}


def gdal_path(path: str) -> str:
    """A URL as GDAL spells it, such as /vsis3/bucket/key. Any other path stays as it is."""
    if "://" not in path:
        return path
    if _WEB.match(path):
        address, _, _ = path.partition("#")
        return "/vsicurl/" + address.replace(" ", "%20")
    spelled = str(_path._parse_path(path).as_vsi())
    if path.startswith("file://") and not os.path.exists(spelled):
        return unquote(spelled.removeprefix("localhost"))
    return spelled


def is_on_server(path: str) -> bool:
    """Whether a path, in GDAL's spelling, is itself a file on a server, and not a part of one."""
    return bool(_ON_SERVER.match(path))


def headers(path: str) -> dict[str, str]:
    """Ask a server for a file's headers, and give them with their names in lower case. Empty if it refuses."""
    lines = _gdal().VSIGetFileMetadata(_encoded(path), b"HEADERS", None)
    found: dict[str, str] = {}
    if not lines:
        return found
    for line in lines:
        if line is None:
            break
        name, _, value = line.decode(errors="replace").partition("=")
        found[name.lower()] = value.strip()
    _gdal().CSLDestroy(lines)
    return found


def size(path: str) -> int | None:
    """The bytes in a file. None if it cannot be opened."""
    with _opened(path) as file:
        if not file:
            return None
        _gdal().VSIFSeekL(file, 0, os.SEEK_END)
        return int(_gdal().VSIFTellL(file))


def read(path: str, start: int, count: int) -> bytes:
    """Some bytes of a file: fewer than `count` if it ends or fails."""
    with _opened(path) as file:
        if not file:
            return b""
        buffer = ctypes.create_string_buffer(count)
        _gdal().VSIFSeekL(file, start, os.SEEK_SET)
        received = _gdal().VSIFReadL(buffer, 1, count, file)
        return buffer.raw[:received]


def forget(path: str) -> None:
    """Drop what GDAL has cached of the remote files whose paths start with this one."""
    _gdal().VSICurlPartialClearCache(_encoded(path))


def forget_all() -> None:
    """Drop what GDAL has cached of every remote file."""
    _gdal().VSICurlClearCache()


@contextmanager
def thread_option(name: str, value: str) -> Iterator[None]:
    """Set one of GDAL's options for this thread alone. On the main thread, `rasterio.Env` would set it for all."""
    before = _gdal().CPLGetThreadLocalConfigOption(name.encode(), None)
    _gdal().CPLSetThreadLocalConfigOption(name.encode(), value.encode())
    try:
        yield
    finally:
        _gdal().CPLSetThreadLocalConfigOption(name.encode(), before)


@contextmanager
def thread_options_restored() -> Iterator[None]:
    """Undo what a block does to this thread's options.

    A `rasterio.Env` leaves its thread with copies of the main thread's options, which would outlast those.
    """
    before = _gdal().CPLGetThreadLocalConfigOptions()
    try:
        yield
    finally:
        _gdal().CPLSetThreadLocalConfigOptions(before)
        _gdal().CSLDestroy(before)


@contextmanager
def failed_statuses() -> Iterator[list[int]]:
    """Gather the HTTP status of each request that fails during a block, and keep GDAL's messages out of any log.

    GDAL gives the status of a range that it could not read only in its debugging messages.
    """
    statuses: list[int] = []

    def note(level: int, number: int, message: bytes) -> None:
        statuses.extend(map(int, _STATUS.findall(message.decode(errors="replace"))))

    handler = _ErrorHandler(note)
    _gdal().CPLPushErrorHandler(handler)
    try:
        with thread_option("CPL_DEBUG", "ON"):
            yield statuses
    finally:
        _gdal().CPLPopErrorHandler()


@contextmanager
def _opened(path: str) -> Iterator[int | None]:
    file = _gdal().VSIFOpenL(_encoded(path), b"rb")
    try:
        yield file
    finally:
        if file:
            _gdal().VSIFCloseL(file)


def _encoded(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


@cache
def _gdal() -> ctypes.CDLL:
    """The GDAL that rasterio has loaded."""
    library = ctypes.CDLL(_library_path())
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library


def _library_path() -> str:
    if sys.platform != "win32":
        return str(_base.__file__)  # A look-up in a library goes on to those that it links to.
    in_wheel = Path(rasterio.__file__).parent.with_name("rasterio.libs").glob("gdal*.dll")
    return str(next(in_wheel, "gdal.dll"))
