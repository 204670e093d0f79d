"""Map a task over tiles: on this machine's threads, or on a Dask cluster. This is the only user of Dask."""

import logging
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import segment
from segment.base.settings import Settings
from segment.base.workers import Map, Workers
from segment.errors import InputError, require_extra
from segment.inputs.source import Source
from segment.runs.tiles import Failure

_WAIT_SECONDS = 10
_NO_WORKER_SECONDS = 300
_TASKS_PER_THREAD = 4
_CHUNK_BYTES, _MOST_PER_CHUNK = 2**23, 16  # A Dask task costs milliseconds, so small tiles travel together.


@contextmanager
def tile_map(sources: Sequence[Source], settings: Settings, staging: Path, effort: Workers) -> Iterator[Map]:
    """Yield an ordered, lazy map for the functions of `tiles`."""
    if settings.scheduler:
        with _dask_map(sources, settings, staging) as across:
            yield across
    elif len(sources) >= 2 * effort.threads:
        yield effort.map
    else:  # Too few tiles to keep the threads busy, so the threads share the windows of each.
        within = Workers(effort.map, effort.threads)
        yield lambda task, items: map(partial(task, effort=within), items)  # type: ignore[call-arg]


@contextmanager
def _dask_map(sources: Sequence[Source], settings: Settings, staging: Path) -> Iterator[Map]:
    require_extra("dask", "--scheduler", "distributed")
    import dask
    from distributed import Client, LocalCluster

    address: Any = settings.scheduler
    with ExitStack() as stack:
        if address == "local":
            # Dask has its workers hand back every freed block at once, which makes labelling half again as slow.
            stack.enter_context(dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}))
            address = stack.enter_context(
                LocalCluster(
                    n_workers=settings.cores,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",  # None would still serve HTTP on every interface.
                    scheduler_kwargs={"dashboard": False},
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = stack.enter_context(Client(address, timeout=_WAIT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with dask scheduler, or check the address."
            ) from None
        _wait_for_worker(client, _WAIT_SECONDS)
        _check_workers(client, sources, settings, staging)
        typical = sum(source.size() for source in sources[:50]) / len(sources[:50]) or _CHUNK_BYTES
        most = min(_CHUNK_BYTES // typical, len(sources) // (_TASKS_PER_THREAD * _threads(client)), _MOST_PER_CHUNK)
        yield partial(_ordered, client, max(int(most), 1))


def _threads(client: Any) -> int:
    return max(sum(client.nthreads().values()), 1)


def _wait_for_worker(client: Any, seconds: int) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler has had no worker for {seconds} s. Start one with dask worker, and run again."
        ) from None


def _check_workers(client: Any, sources: Sequence[Source], settings: Settings, staging: Path) -> None:
    """Workers need this release of segment, the tiles, and the very output folder that this process sees."""
    local = [path for source in sources[:: max(len(sources) // 8, 1)] for path in source.files_on_disk()[:1]]
    needed = [path for path in (*local, settings.mask) if path and os.path.exists(path)]
    marker = staging / f"marker-{os.urandom(8).hex()}"
    marker.touch()

    def inspect(version: str, marker: str, paths: list[str]) -> str | None:
        """Defined here so that it travels as code, to a worker that may lack segment."""
        import importlib.util
        import os

        if not importlib.util.find_spec("segment") or importlib.import_module("segment").__version__ != version:
            return f"does not have segment {version}. Install the same release on every worker"
        if not os.path.exists(marker) or not os.access(os.path.dirname(marker), os.W_OK):
            return "cannot write to the output folder. Put it on storage that every worker mounts at the same path"
        unseen = [path for path in paths if not os.access(path, os.R_OK)]
        return f"cannot read {unseen[0]}. Mount the tiles at the same path on every worker" if unseen else None

    for worker, problem in client.run(inspect, segment.__version__, str(marker), needed).items():
        if problem:
            raise InputError(f"The Dask worker {worker} {problem}.")


def _run_chunk(task: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return [task(item) for item in items]


def _ordered(client: Any, chunk: int, task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    def results(future: Any, count: int) -> list[Any]:
        while True:
            try:
                return list(future.result(timeout=_WAIT_SECONDS))
            except TimeoutError:
                _wait_for_worker(client, _NO_WORKER_SECONDS)
            except KilledWorker:
                return [Failure("Each worker that took this tile died. Give the workers more memory.")] * count

    try:
        # A task's result, unlike scattered data, is made again when the worker that holds it dies.
        shared = client.submit(pickle.loads, pickle.dumps(task), pure=False)
        pending: deque[tuple[Any, int]] = deque()
        remaining, ahead = iter(items), _TASKS_PER_THREAD * _threads(client)
        while part := list(islice(remaining, chunk)):
            pending.append((client.submit(_run_chunk, shared, part, pure=False), len(part)))
            if len(pending) > ahead:
                yield from results(*pending.popleft())
        while pending:
            yield from results(*pending.popleft())
    except (CancelledError, OSError):
        raise InputError("The Dask scheduler went away. Start it again, and run the same command to go on.") from None
