"""Opening datasets: GDAL's configuration, its errors as plain lines, and handles that threads can share."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TypeAlias

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader, DatasetWriter, MemoryFile
from rasterio.vrt import WarpedVRT

from segment.base.quiet import ignoring
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.raster.grid import Grid

Dataset: TypeAlias = DatasetReader | DatasetWriter | WarpedVRT

GDAL_VERSION = rasterio.__gdal_version__
GDAL_ERRORS = (RasterioError, CPLE_BaseError)

_CACHE_BYTES = 8 * 2**20  # Windows follow the file's blocks, so little is read twice.
_ABSENT_DRIVERS = {".hdf": "HDF4", ".h4": "HDF4", ".ecw": "ECW", ".sid": "MrSID"}
_RASTERIO_LOGGERS = ("rasterio._env", "rasterio._err", "rasterio._base", "rasterio._io")

_this_thread = threading.local()
# One lock serves all the datasets that users lend us, because two of them may be views of a third.
_lent_lock = threading.RLock()


class _LibraryFilters:
    """The warning and log filters, which are in place for as long as any thread needs them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._ignored = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._install()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._remove()

    def _install(self) -> None:
        self._ignored.enter_context(ignoring(NotGeoreferencedWarning))
        for name in _RASTERIO_LOGGERS:
            logging.getLogger(name).addFilter(_redact_record)

    def _remove(self) -> None:
        self._ignored.close()
        for name in _RASTERIO_LOGGERS:
            logging.getLogger(name).removeFilter(_redact_record)


_library_filters = _LibraryFilters()


def quiet_libraries() -> AbstractContextManager[None]:
    """Hide rasterio's warning about missing georeferencing, and cut tokens from its log, during a block.

    A scene without georeferencing gets a note of our own. Blocks may nest and overlap on any threads, which those of
    `warnings.catch_warnings` may not. The last one to end removes our filters, and leaves all others.
    """
    return _library_filters


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg = redact(record.getMessage())
    record.args = ()
    return True


@contextmanager
def environment(remote: bool = False) -> Iterator[None]:
    """Configure GDAL and quieten it during a block. Each thread enters this for itself."""
    outer = getattr(_this_thread, "remote", None)
    if outer == remote:  # Entering costs enough not to do it twice.
        yield
        return
    _this_thread.remote = remote
    try:
        with quiet_libraries(), _configuration(remote):
            yield
    finally:
        _this_thread.remote = outer


def _configuration(remote: bool) -> rasterio.Env:
    return rasterio.Env(
        GDAL_CACHEMAX=_CACHE_BYTES,
        GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR" if remote else "TRUE",  # A folder may hold 100,000 tiles.
        GDAL_HTTP_MAX_RETRY=os.environ.get("GDAL_HTTP_MAX_RETRY", "2"),
        GDAL_HTTP_RETRY_DELAY=os.environ.get("GDAL_HTTP_RETRY_DELAY", "1"),
        GDAL_HTTP_TIMEOUT=os.environ.get("GDAL_HTTP_TIMEOUT", "120"),
        GDAL_ERROR_ON_LIBJPEG_WARNING="TRUE",  # Otherwise a truncated JPEG reads as grey.
        GDAL_PNG_WHOLE_IMAGE_OPTIM="NO",  # That path does not notice a truncated file.
        CPL_VSIL_GZIP_WRITE_PROPERTIES="NO",  # Nothing is written beside the input.
    )


def root_cause(error: BaseException) -> str:
    """The message of the error that began a chain, on one line and without tokens."""
    while error.__cause__:
        error = error.__cause__
    words = redact(str(error)).split()
    return " ".join(words).rstrip(".")


def open_dataset(path: str) -> Dataset:
    """Open a raster, or raise an `InputError` that says why it cannot be opened."""
    try:
        dataset = rasterio.open(path)
    except GDAL_ERRORS as error:
        raise InputError(f"{redact(path)} {_why_unopened(path, error)}") from None
    except UnicodeEncodeError:
        raise InputError(f"{path!r} is not a UTF-8 name, which GDAL needs. Rename it.") from None
    if _is_truncated_envi(path, dataset):
        dataset.close()
        raise InputError(f"{path} is shorter than its header says, so it is truncated. Copy or download it again.")
    return dataset


def _is_truncated_envi(path: str, dataset: Dataset) -> bool:
    """Whether an ENVI file lacks its end, which GDAL would read as zeros."""
    if dataset.driver != "ENVI" or not os.path.isfile(path):
        return False
    if dataset.tags(ns="ENVI").get("file_compression", "0") != "0":
        return False
    values = dataset.width * dataset.height * dataset.count
    return os.path.getsize(path) < values * np.dtype(dataset.dtypes[0]).itemsize


def _why_unopened(path: str, error: BaseException) -> str:
    if is_remote(path):
        return f"cannot be opened ({root_cause(error)}). Check the address and its credentials."
    if not path.startswith("/vsi") and not os.path.exists(path):
        return "does not exist. Check the path."
    suffix = os.path.splitext(path)[1].lower()
    if driver := _ABSENT_DRIVERS.get(suffix):
        return f"needs the {driver} driver, which rasterio's wheels lack. Convert it to GeoTIFF with gdal_translate."
    if "not recognized as" in str(error):
        return "is not a raster in a format that GDAL reads. Give a GeoTIFF, JP2, ENVI, NetCDF or similar file."
    return f"cannot be opened ({root_cause(error)}). It may be damaged: copy or download it again."


class Handles:
    """Open datasets, each lent to one thread at a time. A thread that finds none idle opens another."""

    def __init__(self) -> None:
        self._idle: dict[Hashable, list[Dataset]] = defaultdict(list)
        self._adopted: dict[str, Dataset] = {}
        self._owned = ExitStack()
        self._lock = threading.Condition()
        self._loans = 0
        self._closed = False

    def adopt(self, dataset: Dataset) -> str:
        """Take in a dataset that the user has open, and return the path to borrow it by.

        It is never opened again by its name, which might give other pixels, and it is never closed.
        """
        path = f"The open dataset {dataset.name}"
        self._adopted[path] = dataset
        return path

    def hold(self, values: np.ndarray, grid: Grid) -> str:
        """Keep a (rows, columns) array as a file in memory until closing, and return its path."""
        file = self._owned.enter_context(MemoryFile())
        profile = grid.profile() | {"driver": "GTiff", "count": 1, "dtype": values.dtype}
        with environment(), file.open(**profile) as dataset:
            dataset.write(values, 1)
        return str(file.name)

    @contextmanager
    def borrow(
        self, path: str, view: Hashable = None, make_view: Callable[[Dataset], Dataset] | None = None
    ) -> Iterator[Dataset]:
        """Lend the dataset at `path`, or the view of it that `make_view` makes and `view` identifies."""
        turn = _lent_lock if path in self._adopted else nullcontext()
        with self._loan(), turn, environment(is_remote(path)), _read_errors(path):
            with self._lock:
                idle = self._idle[path, view]
                dataset = idle.pop() if idle else None
            if dataset is None:
                dataset = self._open(path, make_view)
            try:
                yield dataset
            finally:
                idle.append(dataset)

    @contextmanager
    def _loan(self) -> Iterator[None]:
        """Keep everything open during a block."""
        with self._lock:
            if self._closed:
                raise RuntimeError("These datasets have been closed.")
            self._loans += 1
        try:
            yield
        finally:
            with self._lock:
                self._loans -= 1
                self._lock.notify_all()

    def _open(self, path: str, make_view: Callable[[Dataset], Dataset] | None) -> Dataset:
        dataset = self._adopted.get(path)
        if dataset is None:
            dataset = open_dataset(path)
            self._owned.callback(dataset.close)
        if make_view:
            dataset = make_view(dataset)
            self._owned.callback(dataset.close)
        return dataset

    def close(self) -> None:
        """Close all that was opened here, once it has been given back.

        When one thread's read fails, others are still reading, and GDAL crashes if their datasets close under them.
        """
        with self._lock:
            self._closed = True
            self._lock.wait_for(lambda: not self._loans)
        self._idle.clear()
        self._owned.close()


@contextmanager
def _read_errors(path: str) -> Iterator[None]:
    """Turn GDAL's failures to read into an `InputError`."""
    try:
        yield
    except GDAL_ERRORS as error:
        raise InputError(
            f"{redact(path)} cannot be read ({root_cause(error)}). "
            "It may be truncated or damaged: copy or download it again."
        ) from None
