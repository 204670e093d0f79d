"""Opening datasets: GDAL's configuration, its errors as plain lines, and handles that threads can share."""

import logging
import os
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from segment.base.urls import is_remote, redact
from segment.errors import InputError

GDAL_VERSION = rasterio.__gdal_version__
GDAL_ERRORS = (RasterioError, CPLE_BaseError)
_entered = threading.local()
_NO_DRIVER = {".hdf": "HDF4", ".h4": "HDF4", ".ecw": "ECW", ".sid": "MrSID"}

# A scene without georeferencing gets a note of our own.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


for _logger in ("rasterio._env", "rasterio._err", "rasterio._base", "rasterio._io"):
    logging.getLogger(_logger).addFilter(_redact_record)


@contextmanager
def environment(remote: bool = False) -> Iterator[None]:
    """GDAL's configuration, which each thread enters for itself. Entering costs enough not to do it twice."""
    outer, _entered.remote = getattr(_entered, "remote", None), remote
    try:
        with nullcontext() if outer == remote else _configuration(remote):
            yield
    finally:
        _entered.remote = outer


def _configuration(remote: bool) -> rasterio.Env:
    return rasterio.Env(
        GDAL_CACHEMAX=8 * 2**20,  # Windows follow the file's blocks, so little is read twice.
        GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR" if remote else "TRUE",  # A folder may hold 100,000 tiles.
        GDAL_HTTP_MAX_RETRY=os.environ.get("GDAL_HTTP_MAX_RETRY", "2"),
        GDAL_HTTP_RETRY_DELAY=os.environ.get("GDAL_HTTP_RETRY_DELAY", "1"),
        GDAL_HTTP_TIMEOUT=os.environ.get("GDAL_HTTP_TIMEOUT", "120"),
        GDAL_ERROR_ON_LIBJPEG_WARNING="TRUE",  # Otherwise a truncated JPEG reads as grey.
        GDAL_PNG_WHOLE_IMAGE_OPTIM="NO",  # That path does not notice a truncated file.
        CPL_VSIL_GZIP_WRITE_PROPERTIES="NO",  # Nothing is written beside the input.
    )


def root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return " ".join(redact(str(error)).split()).rstrip(".")


def open_dataset(path: str) -> Any:
    try:
        dataset = rasterio.open(path)
    except GDAL_ERRORS as error:
        raise InputError(f"{redact(path)} {_why_unopened(path, error)}") from None
    except UnicodeEncodeError:
        raise InputError(f"{path!r} is not a UTF-8 name, which GDAL needs. Rename it.") from None
    if dataset.driver == "ENVI" and os.path.isfile(path):  # GDAL reads the missing end of one as zeros.
        size = dataset.width * dataset.height * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        if os.path.getsize(path) < size and dataset.tags(ns="ENVI").get("file_compression", "0") == "0":
            dataset.close()
            raise InputError(f"{path} is shorter than its header says, so it is truncated. Copy or download it again.")
    return dataset


def _why_unopened(path: str, error: BaseException) -> str:
    if is_remote(path):
        return f"cannot be opened ({root_cause(error)}). Check the address and its credentials."
    if not path.startswith("/vsi") and not os.path.exists(path):
        return "does not exist. Check the path."
    if driver := _NO_DRIVER.get(os.path.splitext(path)[1].lower()):
        return f"needs the {driver} driver, which rasterio's wheels lack. Convert it to GeoTIFF with gdal_translate."
    if "not recognized as" in str(error):
        return "is not a raster in a format that GDAL reads. Give a GeoTIFF, JP2, ENVI, NetCDF or similar file."
    return f"cannot be opened ({root_cause(error)}). It may be damaged: copy or download it again."


class Handles:
    """Open datasets, each lent to one thread at a time."""

    def __init__(self) -> None:
        self._idle: dict[Hashable, list[Any]] = defaultdict(list)
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, path: str, view: Hashable = None, wrap: Callable[[Any], Any] | None = None) -> Iterator[Any]:
        """Lend the dataset at `path`, or the `view` of it that `wrap` makes."""
        with environment(is_remote(path)):
            with self._lock:
                idle = self._idle[path, view]
                stack = idle.pop() if idle else []
            try:
                if not stack:
                    stack.append(open_dataset(path))
                    stack += [wrap(stack[0])] if wrap else []
                yield stack[-1]
            except GDAL_ERRORS as error:
                raise InputError(
                    f"{redact(path)} cannot be read ({root_cause(error)}). "
                    "It may be truncated or damaged: copy or download it again."
                ) from None
            finally:
                if stack:
                    idle.append(stack)

    def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                for dataset in reversed(idle.pop()):
                    dataset.close()
