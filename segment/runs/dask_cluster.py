"""Run the tasks of a batch on a Dask cluster. This is the only user of Dask."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import segment
from segment.base.options import Options
from segment.base.workers import ONE_THREAD, Item, Outcome, Workers
from segment.errors import InputError, require_extra
from segment.inputs.source import Source
from segment.runs.tiles import Failure, TileMap, attempt

require_extra("dask", "`scheduler`", "distributed")

import dask  # noqa: E402
from distributed import Client, Future, KilledWorker, LocalCluster  # noqa: E402

_WAIT_SECONDS = 10
_NO_WORKER_SECONDS = 300
_TASKS_PER_THREAD = 4
_CHECKED_TILES = 8
_MEASURED_TILES = 50
# A Dask task costs milliseconds, so small tiles travel together.
_CHUNK_BYTES = 2**23
_MOST_PER_CHUNK = 16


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
        _wait_for_worker(client, _WAIT_SECONDS)
        _check_workers(client, _files_to_see(sources, options), staging)
        yield DaskMap(client, _chunk_size(sources, _thread_count(client)))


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
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _thread_count(client: Client) -> int:
    return max(sum(client.nthreads().values()), 1)


def _chunk_size(sources: Sequence[Source], threads: int) -> int:
    """How many tiles to send in one task."""
    measured = sources[:_MEASURED_TILES]
    typical_bytes = sum(source.size() for source in measured) / len(measured)
    if not typical_bytes:
        return 1
    by_bytes = int(_CHUNK_BYTES // typical_bytes)
    by_count = len(sources) // (_TASKS_PER_THREAD * threads)
    return max(min(by_bytes, by_count, _MOST_PER_CHUNK), 1)


def _wait_for_worker(client: Client, seconds: int) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler has had no worker for {seconds} s. Start one with dask worker, and run again."
        ) from None


def _files_to_see(sources: Sequence[Source], options: Options) -> list[str]:
    """The mask, and the files of a few tiles."""
    step = max(len(sources) // _CHECKED_TILES, 1)
    paths = [path for source in sources[::step] for path in source.files_on_disk()]
    if isinstance(options.read.mask, str):
        paths.append(options.read.mask)
    return [path for path in paths if os.path.exists(path)]


def _check_workers(client: Client, paths: list[str], staging: Path) -> None:
    """Check that each worker has this release of segment, the tiles, and the output folder that this process sees."""
    marker = staging / f"marker-{os.urandom(8).hex()}"
    marker.touch()

    def find_problem(version: str, marker: str, paths: list[str]) -> str | None:
        """Defined here so that it travels as code, to a worker that may lack segment."""
        import importlib.util
        import os

        if not importlib.util.find_spec("segment") or importlib.import_module("segment").__version__ != version:
            return f"does not have segment {version}. Install the same release on every worker"
        if not os.path.exists(marker) or not os.access(os.path.dirname(marker), os.W_OK):
            return "cannot write to the output folder. Put it on storage that every worker mounts at the same path"
        for path in paths:
            if not os.access(path, os.R_OK):
                return f"cannot read {path}. Mount the tiles at the same path on every worker"
        return None

    for worker, problem in client.run(find_problem, segment.__version__, str(marker), paths).items():
        if problem:
            raise InputError(f"The Dask worker {worker} {problem}.")


class _Submitted(NamedTuple):
    future: Future
    item_count: int


@dataclass(frozen=True)
class DaskMap:
    """A `TileMap` that keeps a few chunks of tiles in flight for each of the cluster's threads."""

    client: Client
    chunk_size: int

    def __call__(
        self, task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /
    ) -> Iterator[Outcome | Failure]:
        try:
            # A task's result, unlike scattered data, is made again when the worker that holds it dies.
            shared_task = self.client.submit(pickle.loads, pickle.dumps(task), pure=False)
            most_pending = _TASKS_PER_THREAD * _thread_count(self.client)
            pending: deque[_Submitted] = deque()
            remaining = iter(items)
            while chunk := list(islice(remaining, self.chunk_size)):
                future = self.client.submit(_run_chunk, shared_task, chunk, pure=False)
                pending.append(_Submitted(future, len(chunk)))
                if len(pending) > most_pending:
                    yield from self._outcomes(pending.popleft())
            while pending:
                yield from self._outcomes(pending.popleft())
        except (CancelledError, OSError):
            raise InputError("The Dask scheduler went away. Start it again, and repeat the run to go on.") from None

    def _outcomes(self, submitted: _Submitted) -> list:
        while True:
            try:
                return list(submitted.future.result(timeout=_WAIT_SECONDS))
            except TimeoutError:
                _wait_for_worker(self.client, _NO_WORKER_SECONDS)
            except KilledWorker:
                failure = Failure("Each worker that took this tile died. Give the workers more memory.")
                return [failure] * submitted.item_count


def _run_chunk(task: Callable[[Item, Workers], Outcome], items: list[Item]) -> list[Outcome | Failure]:
    return [attempt(task, ONE_THREAD, item) for item in items]
