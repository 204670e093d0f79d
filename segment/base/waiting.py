"""Threads for work that mostly waits for a server.

They last as long as the process, because GDAL keeps a connection open for the thread that made it.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from segment.base.urls import is_remote
from segment.base.workers import Item, Map, Outcome, serial_map

MOST_WAITING = 16


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_WAITING, thread_name_prefix="segment-waiting")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of the threads.


def waiting_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], /, at_once: int = MOST_WAITING
) -> Iterator[Outcome]:
    """A `Map` with up to `at_once` items in hand. Its function may use it too."""
    pending: deque[tuple[Item, Future[Outcome]]] = deque()

    def oldest() -> Outcome:
        item, future = pending[0]
        # Waiting for a task that no thread has begun could be for ever, since they may all be waiting likewise.
        outcome = function(item) if future.cancel() else future.result()
        pending.popleft()
        return outcome

    try:
        for item in items:
            pending.append((item, _pool().submit(function, item)))
            if len(pending) >= at_once:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        wait([future for _, future in pending if not future.cancel()])


def map_for(path: str, otherwise: Map = serial_map) -> Map:
    """The `Map` for work on files such as this one."""
    return waiting_map if is_remote(path) else otherwise


def do_each(function: Callable[[Item], object], items: Sequence[Item], waits: bool) -> None:
    """Call a function on each item: on all at once if it `waits`, and else in turn."""
    each = waiting_map if waits and len(items) > 1 else serial_map
    for _ in each(function, items):
        pass
