"""An ordered map over threads that holds only a few results at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

# After freeing one large block, glibc keeps smaller ones for reuse. Otherwise every window pays for fresh pages.
np.empty(30 * 2**20, np.uint8)

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
Progress = Callable[[str, int, int], None]  # stage, steps done, steps in all


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress callback of a caller that gave none."""


@dataclass(frozen=True)
class Effort:
    """The threads that a step may use, and where it reports."""

    mapped: Map = map
    threads: int = 1
    progress: Progress = no_progress


@contextmanager
def meanwhile(task: Callable[[], object]) -> Iterator[None]:
    """Run a task on a thread of its own during the block, and wait for it at the end."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(task)
        yield
        future.result()


@contextmanager
def thread_map(threads: int) -> Iterator[Map]:
    """Yield a lazy `map`. No task outlives the block, so what the tasks use can be closed after it."""
    if threads == 1:
        yield map
        return

    def ordered(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        pending: deque[Future[Any]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    pool = ThreadPoolExecutor(threads)
    try:
        yield ordered
    finally:
        pool.shutdown(cancel_futures=True)
