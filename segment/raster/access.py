"""Opening datasets: GDAL's configuration, its errors as plain lines, and handles that threads can share."""

import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from typing import NamedTuple, TypeAlias

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader, DatasetWriter, MemoryFile
from rasterio.vrt import WarpedVRT

from segment.base.kept_blocks import KeptBlocks
from segment.base.quiet import ignoring
from segment.base.urls import is_remote, redact, redact_text
from segment.base.workers import Outcome
from segment.errors import InputError
from segment.raster import jpeg2000, planetary, remote, vsi
from segment.raster.buckets import setting, signing, unsigned_settings
from segment.raster.failures import is_truncated_envi, why_unopened, why_unread
from segment.raster.grid import Grid
from segment.raster.holders import files_on_servers, holder, suffix_of
from segment.raster.turns import turns

Dataset: TypeAlias = DatasetReader | DatasetWriter | WarpedVRT

GDAL_VERSION = rasterio.__gdal_version__
GDAL_ERRORS = (RasterioError, CPLE_BaseError)

_CACHE_BYTES = 8 * 2**20  # Windows follow the file's blocks, so little is read twice.
_MOST_IDLE = 400  # open datasets
_FEWEST_IDLE = 16
_RASTERIO_LOGGERS = ("rasterio._env", "rasterio._err", "rasterio._base", "rasterio._io", "rasterio._warp")
# The user's own settings take the place of these.
_DEFAULT_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # A folder may hold 100,000 tiles.
    "GDAL_HTTP_MULTIRANGE": "SERIAL",  # A read then takes one connection, and a refused range is asked for again.
    "GDAL_HTTP_MAX_RETRY": "2",
    "GDAL_HTTP_RETRY_DELAY": "1",
    "GDAL_HTTP_TIMEOUT": "120",
    "GDAL_NUM_THREADS": "1",  # Ours fill the cores, and GDAL's would not have these settings.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",  # Otherwise a truncated JPEG reads as grey.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # That path does not notice a truncated file.
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",  # Nothing is written beside the input.
}

_this_thread = threading.local()
# One lock serves all the datasets that users lend us, because two of them may be views of a third.
_lent_lock = threading.RLock()


class _LibraryFilters:
    """The warning and log filters, which are in place for as long as any thread needs them.

    GDAL's settings are chosen along with them, when none of ours are in force to be taken for the user's.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._ignored = ExitStack()
        self.settings: dict[str, str | int] = {}
        self.user_chose_threads = False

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
        chosen = {name: setting(name) or value for name, value in _DEFAULT_SETTINGS.items()} | unsigned_settings()
        # rasterio would leave a copy of an environment variable in GDAL, which would hide any later change to it.
        self.settings = {name: value for name, value in chosen.items() if os.environ.get(name) != value}
        if not _user_chose_cache():
            self.settings["GDAL_CACHEMAX"] = _CACHE_BYTES
        self.user_chose_threads = bool(setting("GDAL_NUM_THREADS"))
        self._ignored.enter_context(ignoring(NotGeoreferencedWarning))
        for name in _RASTERIO_LOGGERS:
            logging.getLogger(name).addFilter(_redact_record)

    def _remove(self) -> None:
        self._ignored.close()
        for name in _RASTERIO_LOGGERS:
            logging.getLogger(name).removeFilter(_redact_record)


_library_filters = _LibraryFilters()


def _user_chose_cache() -> bool:
    """GDAL itself gives the size of its cache whether or not anyone set it."""
    return "GDAL_CACHEMAX" in os.environ or (rasterio.env.hasenv() and "GDAL_CACHEMAX" in rasterio.env.getenv())


def quiet_libraries() -> AbstractContextManager[None]:
    """Hide rasterio's warning about missing georeferencing, and cut tokens from its log, during a block.

    A scene without georeferencing gets a note of our own. Blocks may nest and overlap on any threads, which those of
    `warnings.catch_warnings` may not. The last one to end removes our filters, and leaves all others.
    """
    return _library_filters


@contextmanager
def reading_run(threads: int) -> Iterator[None]:
    """Quieten the libraries during a run, which starts afresh with servers and decodes on at most `threads`."""
    remote.forget_sidecars()
    turns.start(threads)
    with quiet_libraries(), jpeg2000.limited_to(threads):
        yield


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg = redact_text(record.getMessage(), *getattr(_this_thread, "paths", ()))
    record.args = ()
    turns.notice(record.msg)
    return True


@contextmanager
def _hiding_tokens(*paths: str) -> Iterator[None]:
    """Say which paths this thread's log may be about during a block."""
    outer = getattr(_this_thread, "paths", ())
    _this_thread.paths = paths
    try:
        yield
    finally:
        _this_thread.paths = outer


@contextmanager
def environment() -> Iterator[None]:
    """Configure GDAL and quieten it during a block. Each thread enters this for itself."""
    if getattr(_this_thread, "configured", False):  # Entering costs enough not to do it twice.
        yield
        return
    _this_thread.configured = True
    try:
        with quiet_libraries(), vsi.thread_options_restored(), rasterio.Env(**_library_filters.settings):
            yield
    finally:
        _this_thread.configured = False


def root_cause(error: BaseException, *paths: str) -> str:
    """The message of the error that began a chain, on one line and without tokens, such as those of `paths`."""
    while error.__cause__:
        error = error.__cause__
    words = redact_text(str(error), *paths).split()
    return " ".join(words).rstrip(".")


def open_dataset(path: str, fresh: bool = True) -> Dataset:
    """Open a raster, or raise an `InputError` that says why it cannot be opened.

    Unless it is `fresh`, what GDAL has cached of a remote file is taken to be still true.
    """
    with environment(), _hiding_tokens(path):
        try:
            dataset = _open_as_named(path, fresh)
        except GDAL_ERRORS as error:
            raise InputError(f"{redact(path)} {why_unopened(path, root_cause(error, path))}") from None
        except UnicodeEncodeError:
            raise InputError(f"{redact(path)!r} is not a UTF-8 name, which GDAL needs. Rename it.") from None
        if fresh and dataset.driver == "VRT":  # Its sources may be on servers.
            vsi.forget_all()
        if not is_truncated_envi(path, dataset):
            return dataset
    dataset.close()
    raise InputError(f"{redact(path)} is shorter than its header says, so it is truncated. Copy or download it again.")


def remote_size(url: str) -> int:
    """The bytes of a file on a server. It is 0 if the server does not say, or if the file only names others."""
    with environment(), _hiding_tokens(url), suppress(ValueError):
        path = vsi.gdal_path(url)
        if vsi.is_on_server(path) and suffix_of(path) != ".vrt":
            with signing(path):
                file = remote.look_up(path)
            return file.size if file else 0
    return 0


def _open_as_named(name: str, fresh: bool) -> Dataset:
    """Open a URL by GDAL's spelling, since for s3:// or amazonaws.com rasterio has boto3 search for credentials."""
    if not is_remote(name):
        return rasterio.open(name)
    try:
        path = vsi.gdal_path(name)
        file = holder(path)
    except ValueError:
        raise InputError(f"{redact(name)} is not a well-formed URL. Check the address.") from None
    with signing(path):
        if vsi.is_on_server(path):
            with remote.path_to_open(path, fresh) as openable:
                return rasterio.open(openable)
        if fresh and file and vsi.is_on_server(file):
            remote.look_up(file)
        return rasterio.open(path)


class _Opened(NamedTuple):
    dataset: Dataset
    closing: ExitStack  # closes it, and any dataset that it is a view of


def _most_idle() -> int:
    if not hasattr(os, "sysconf"):  # Windows
        return _MOST_IDLE
    return min(_MOST_IDLE, max(os.sysconf("SC_OPEN_MAX") // 2, _FEWEST_IDLE))


class Handles:
    """Open datasets, each lent to one thread at a time. A thread that finds none idle opens another."""

    def __init__(self, kept: KeptBlocks | None = None) -> None:
        """Blocks that are `kept` may outlast these datasets."""
        self._owned = ExitStack()
        self.kept = kept or self._owned.enter_context(closing(KeptBlocks()))
        self._idle: OrderedDict[Hashable, list[_Opened]] = OrderedDict()  # the longest unused first
        self._idle_count = 0
        self._adopted: dict[str, Dataset] = {}
        self._opened: set[str] = set()
        self._is_whole: dict[str, bool] = {}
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

    def use(
        self,
        path: str,
        work: Callable[[Dataset], Outcome],
        view: Hashable = None,
        make_view: Callable[[Dataset], Dataset] | None = None,
    ) -> Outcome:
        """Do some work on a borrowed dataset. If that is on a server, the work waits its turn, and may be repeated."""

        def borrow_and_work() -> Outcome:
            with self.borrow(path, view, make_view) as dataset:
                return work(dataset)

        return turns.in_turn(borrow_and_work) if is_remote(path) else borrow_and_work()

    @contextmanager
    def borrow(
        self, path: str, view: Hashable = None, make_view: Callable[[Dataset], Dataset] | None = None
    ) -> Iterator[Dataset]:
        """Lend the dataset at `path`, or the view of it that `make_view` makes and `view` identifies."""
        path = planetary.signed(path)  # A renewed token opens the file again.
        turn = _lent_lock if path in self._adopted else nullcontext()
        with self._loan(), turn, environment(), _hiding_tokens(path), _read_errors(path), ExitStack() as stack:
            threads = self._decoding_threads(path, stack)
            key = (path, view, threads)  # A dataset keeps the threads that it first decoded on.
            opened = self._take_idle(key) or self._open(path, make_view)
            stack.callback(self._give_back, key, opened)
            if threads:
                stack.enter_context(vsi.thread_option("GDAL_NUM_THREADS", str(threads)))
            yield opened.dataset

    def _take_idle(self, key: Hashable) -> _Opened | None:
        with self._lock:
            if not self._idle.get(key):
                return None
            self._idle_count -= 1
            return self._idle[key].pop()

    def _give_back(self, key: Hashable, opened: _Opened) -> None:
        """Keep a dataset for the next read. A mosaic may have more files than a process can hold open."""
        with self._lock:
            self._idle.setdefault(key, []).append(opened)
            self._idle.move_to_end(key)
            self._idle_count += 1
            while self._idle_count > _most_idle():
                self._close_longest_unused()

    def _close_longest_unused(self) -> None:
        _, unused = self._idle.popitem(last=False)
        self._idle_count -= len(unused)
        for opened in unused:
            opened.closing.close()

    def _decoding_threads(self, path: str, stack: ExitStack) -> int | None:
        """The threads that GDAL may decode a file on until `stack` closes. None leaves that to the settings."""
        if not jpeg2000.has_its_suffix(path):
            return None
        if path not in self._is_whole:
            self._is_whole[path] = jpeg2000.is_whole(path)
        if self._is_whole[path] and _library_filters.user_chose_threads:
            return None
        return stack.enter_context(jpeg2000.decoding(self._is_whole[path]))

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

    def _open(self, path: str, make_view: Callable[[Dataset], Dataset] | None) -> _Opened:
        with ExitStack() as stack:
            dataset = self._adopted.get(path)
            if dataset is None:
                dataset = open_dataset(path, fresh=path not in self._opened)
                self._opened.add(path)
                stack.callback(dataset.close)
            if make_view:
                dataset = make_view(dataset)
                stack.callback(dataset.close)
            return _Opened(dataset, stack.pop_all())

    def close(self) -> None:
        """Close all that was opened here, once it has been given back.

        When one thread's read fails, others are still reading, and GDAL crashes if their datasets close under them.
        """
        with self._lock:
            self._closed = True
            self._lock.wait_for(lambda: not self._loans)
        while self._idle:
            self._close_longest_unused()
        self._owned.close()


@contextmanager
def _read_errors(path: str) -> Iterator[None]:
    """Turn GDAL's failures to read into an `InputError`."""
    try:
        yield
    except GDAL_ERRORS as error:
        files = files_on_servers(path)
        cause = root_cause(error, path, *files)
        raise InputError(f"{redact(path)} {why_unread(path, files, cause, str(error.__cause__))}") from None
