"""Run the tasks of a batch on a Dask cluster. This is the only user of Dask."""

import logging
import os
import pickle
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import segment
from segment.base.options import Options
from segment.base.workers import ONE_THREAD, Item, Outcome, Workers
from segment.errors import InputError, require_extra
from segment.inputs.source import Source
from segment.raster.access import reading_run
from segment.raster.pickling import pickled
from segment.runs.tiles import Failure, TileMap, attempt

require_extra("dask", "`scheduler`", "distributed")

import dask  # noqa: E402
from distributed import Client, Future, KilledWorker, LocalCluster  # noqa: E402

_WAIT_SECONDS = 10
_POLL_SECONDS = 2
_NO_WORKER_MINUTES = 30
_TASKS_PER_THREAD = 4
_CHECKED_TILES = 8
_MEASURED_TILES = 50
# A Dask task costs milliseconds, so small tiles travel together.
_CHUNK_BYTES = 2**23
_MOST_PER_CHUNK = 16
_FATAL = Failure("Each worker that took this tile died. Check the tile, or give the workers more memory.")

Answer = TypeVar("Answer")


@contextmanager
def open_dask_map(sources: Sequence[Source], options: Options, staging: Path) -> Iterator[TileMap]:
    """Connect to the scheduler, or start a local one, and check that its workers can do the job."""
    address = options.run.scheduler
    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(_local_cluster(options.run.cores)).scheduler_address
        try:
            client = stack.enter_context(Client(address, timeout=_WAIT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with dask scheduler, or check the address."
            ) from None
        cluster = _Cluster(client, _files_to_see(sources, options), staging)
        cluster.wait_for_worker()
        yield DaskMap(cluster, _chunk_size(sources, cluster.threads))


@contextmanager
def _local_cluster(processes: int) -> Iterator[LocalCluster]:
    # Dask has its workers hand back every freed block at once, which makes labelling half again as slow.
    keep_freed_blocks = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with (
        dask.config.set(keep_freed_blocks),
        LocalCluster(
            n_workers=processes,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # None would still serve HTTP on every interface.
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _chunk_size(sources: Sequence[Source], threads: int) -> int:
    """How many tiles to send in one task."""
    measured = sources[:_MEASURED_TILES]
    typical_bytes = sum(source.size() for source in measured) / len(measured)
    if not typical_bytes:
        return 1
    by_bytes = int(_CHUNK_BYTES // typical_bytes)
    by_count = len(sources) // (_TASKS_PER_THREAD * threads)
    return max(min(by_bytes, by_count, _MOST_PER_CHUNK), 1)


def _files_to_see(sources: Sequence[Source], options: Options) -> list[str]:
    """The mask, and the files of a few tiles."""
    step = max(len(sources) // _CHECKED_TILES, 1)
    paths = [path for source in sources[::step] for path in source.files_on_disk()]
    if isinstance(options.read.mask, str):
        paths.append(options.read.mask)
    return [path for path in paths if os.path.exists(path)]


class _Cluster:
    """A scheduler's workers, each of which is checked once, whenever it joins."""

    def __init__(self, client: Client, paths: list[str], staging: Path) -> None:
        self.client = client
        self.threads = 1
        self._paths = paths
        self._checked: set[str] = set()
        self._marker = staging / f"marker-{os.urandom(8).hex()}"
        self._marker.touch()

    def wait_for_worker(self) -> None:
        """Wait until there is a worker, and check the new ones. A job queue may take minutes to start any."""
        if not self._has_worker_within(_WAIT_SECONDS):
            note = f"Waiting up to {_NO_WORKER_MINUTES} minutes for a Dask worker."
            logging.getLogger("segment").info(note, extra={"urgent": True})
            if not self._has_worker_within(60 * _NO_WORKER_MINUTES):
                raise InputError(
                    f"The Dask scheduler has had no worker for {_NO_WORKER_MINUTES} minutes. "
                    "Start one with dask worker, and run again."
                )
        self.check_new_workers()

    def _has_worker_within(self, seconds: float) -> bool:
        with _needing_scheduler(self.client):
            try:
                self.client.wait_for_workers(1, timeout=seconds)
            except TimeoutError:
                return False
        return True

    def check_new_workers(self) -> None:
        """Count the threads, and check that each new worker has our Python, our release, the tiles and the folder."""
        with _needing_scheduler(self.client):
            threads = self.client.nthreads()
        self.threads = max(sum(threads.values()), 1)
        new = [worker for worker in threads if worker not in self._checked]

        # The second check travels as bytecode, which may crash another Python.
        ours = _minor_version(platform.python_version())
        pythons = self._ask(new, platform.python_version)
        for worker, version in pythons.items():
            if _minor_version(version) != ours:
                raise InputError(f"The Dask worker {worker} runs Python {version}. Start every worker on {ours}.")

        problems = self._ask(list(pythons), _problem_finder(), segment.__version__, str(self._marker), self._paths)
        for worker, problem in problems.items():
            if problem:
                raise InputError(f"The Dask worker {worker} {problem}.")
        self._checked.update(problems)

    def _ask(self, workers: list[str], question: Callable[..., Answer], *arguments: object) -> dict[str, Answer]:
        """Call a function on some workers, leaving out any that has just died."""
        if not workers:
            return {}
        with _needing_scheduler(self.client):
            return dict(self.client.run(question, *arguments, workers=workers, on_error="ignore"))


def _minor_version(version: str) -> str:
    return version.rpartition(".")[0]


def _problem_finder() -> Callable[[str, str, list[str]], str | None]:
    """A function that says what a worker lacks. Being nested, it travels as code to one that may lack segment."""

    def find_problem(version: str, marker: str, paths: list[str]) -> str | None:
        import importlib
        import os

        try:
            installed = importlib.import_module("segment").__version__
        except (ImportError, AttributeError):
            installed = None
        if installed != version:
            return f"does not have segment {version}. Install the same release on every worker"
        if not os.path.exists(marker) or not os.access(os.path.dirname(marker), os.W_OK):
            return "cannot write to the output folder. Put it on storage that every worker mounts at the same path"
        for path in paths:
            if not os.access(path, os.R_OK):
                return f"cannot read {path}. Mount the tiles at the same path on every worker"
        return None

    return find_problem


@contextmanager
def _needing_scheduler(client: Client) -> Iterator[None]:
    """Report a lost connection during a block, which must raise no error of a task's."""
    lost = InputError("The Dask scheduler went away. Start it again, and repeat the run to go on.")
    try:
        yield
    except (CancelledError, OSError):
        raise lost from None
    except Exception:
        if client.status != "running":  # Its releases differ in what a closed client raises.
            raise lost from None
        raise


@dataclass(frozen=True)
class DaskMap:
    """A `TileMap` that keeps a few chunks of tiles in flight for each of the cluster's threads."""

    cluster: _Cluster
    chunk_size: int

    def __call__(
        self, task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /
    ) -> Iterator[Outcome | Failure]:
        return _Pass(self.cluster, task, items, self.chunk_size).outcomes()


class _Chunk(NamedTuple):
    future: Future
    items: list


class _Pass:
    """One task, on its way over the tiles."""

    def __init__(self, cluster: _Cluster, task: Callable, items: Iterable, chunk_size: int) -> None:
        self._cluster = cluster
        self._task = task
        self._shared_task: Future | None = None
        self._remaining = iter(items)
        self._chunk_size = chunk_size
        self._pending: deque[_Chunk] = deque()

    def outcomes(self) -> Iterator:
        """What became of each tile, in order."""
        self._top_up()
        while self._pending:
            chunk = self._pending[0]
            while not self._has_ended(chunk):
                self._top_up()  # Workers may have joined.
            self._pending.popleft()
            outcomes = self._result(chunk)
            if outcomes is None:
                outcomes = self._one_by_one(chunk.items)
            self._top_up()
            yield from outcomes

    def _top_up(self) -> None:
        while len(self._pending) <= _TASKS_PER_THREAD * self._cluster.threads:
            items = list(islice(self._remaining, self._chunk_size))
            if not items:
                return
            self._pending.append(self._submit(items))

    def _submit(self, items: list) -> _Chunk:
        client = self._cluster.client
        with _needing_scheduler(self._cluster.client):
            if self._shared_task is None or self._shared_task.status == "error":
                # A task's result, unlike scattered data, is made again when the worker that holds it dies.
                self._shared_task = client.submit(pickle.loads, pickle.dumps(self._task), pure=False)
            # Dask would go through every nested value, here and again on the scheduler.
            return _Chunk(client.submit(_run_chunk, self._shared_task, pickled(items), pure=False), items)

    def _has_ended(self, chunk: _Chunk) -> bool:
        """Wait a little for a chunk, and check any new worker, which may be the one that ran it."""
        with _needing_scheduler(self._cluster.client), suppress(TimeoutError):
            chunk.future.exception(timeout=_POLL_SECONDS)
        if not chunk.future.done():
            self._cluster.wait_for_worker()
            return False
        self._cluster.check_new_workers()
        return True

    def _result(self, chunk: _Chunk) -> list | None:
        """The outcomes of a chunk that has ended. None if its workers died."""
        with _needing_scheduler(self._cluster.client):
            error = chunk.future.exception()
            if error is None:
                return list(pickle.loads(chunk.future.result()))
        if isinstance(error, KilledWorker):
            return None
        raise error.with_traceback(chunk.future.traceback())

    def _one_by_one(self, items: list) -> list:
        """Run each tile with no other in flight, since Dask blames all that a worker held when it died."""
        for chunk in self._pending:
            self._wait_for(chunk)
        outcomes = []
        for item in items:
            alone = self._submit([item])
            self._wait_for(alone)
            outcomes += self._result(alone) or [_FATAL]
        return outcomes

    def _wait_for(self, chunk: _Chunk) -> None:
        while not self._has_ended(chunk):
            pass


def _run_chunk(task: Callable[[Item, Workers], Outcome], pickled_items: bytes) -> bytes:
    """The outcome of a task for each item, pickled as the items are."""
    with reading_run(threads=1):
        return pickled([attempt(task, ONE_THREAD, item) for item in pickle.loads(pickled_items)])
