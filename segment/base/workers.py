"""Threads: an ordered map that holds only a few results at a time, and a task in the background."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from segment.base.kept_blocks import KeptBlocks

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all

_TASKS_PER_THREAD = 3


class Map(Protocol):
    """Like the built-in `map`: lazy, and in order."""

    def __call__(self, function: Callable[[Item], Outcome], items: Iterable[Item], /) -> Iterator[Outcome]: ...


def serial_map(function: Callable[[Item], Outcome], items: Iterable[Item], /) -> Iterator[Outcome]:
    """The `Map` of one thread."""
    return map(function, items)


def no_progress(activity: str, done: int, total: int) -> None:
    """The progress callback of a caller that gave none."""


@dataclass(frozen=True)
class Workers:
    """The threads that a step may use, where it reports its progress, and any blocks that are kept between passes."""

    map: Map = serial_map
    threads: int = 1
    progress: Progress = no_progress
    kept: "KeptBlocks | None" = None

    @contextmanager
    def keeping_blocks(self) -> Iterator["Workers"]:
        """The same, for work that goes over one scene more than once."""
        from segment.base.kept_blocks import KeptBlocks  # It imports numpy, which the help need not wait for.

        if self.kept:
            yield self
            return
        with closing(KeptBlocks(for_later_passes=True)) as kept:
            yield replace(self, kept=kept)

    def reporting(self, activity: str) -> Map:
        """A `Map` that reports how many of its items are done."""

        def reporting_map(function: Callable[[Item], Outcome], items: Iterable[Item], /) -> Iterator[Outcome]:
            listed = list(items)
            for done, outcome in enumerate(self.map(function, listed), 1):
                self.progress(activity, done, len(listed))
                yield outcome

        return reporting_map


ONE_THREAD = Workers()


@contextmanager
def thread_map(threads: int) -> Iterator[Map]:
    """Yield a `Map` over threads. No task outlives the block, so what the tasks use can be closed after it."""
    if threads == 1:
        yield serial_map
        return

    def ordered_map(function: Callable[[Item], Outcome], items: Iterable[Item], /) -> Iterator[Outcome]:
        pending: deque[Future[Outcome]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _TASKS_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    pool = ThreadPoolExecutor(threads)
    try:
        yield ordered_map
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def in_background(task: Callable[[], object]) -> Iterator[None]:
    """Run a task on a thread of its own during the block, and wait for it at the end."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(task)
        yield
        future.result()
