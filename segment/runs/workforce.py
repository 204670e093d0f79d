"""The threads of a run, and the user's callbacks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from segment.base.memory import keep_freed_blocks
from segment.base.options import RunOptions
from segment.base.parsing import refusal
from segment.base.workers import Progress, Workers, thread_map
from segment.raster.access import reading_run
from segment.runs.staging import keeping_its_errors


@contextmanager
def open_workers(options: RunOptions, progress: Progress | None) -> Iterator[Workers]:
    """Start a run, and yield the threads that it may use."""
    progress = checked_callback("progress", progress)
    threads = options.cores
    keep_freed_blocks()
    with reading_run(threads), thread_map(threads) as map:
        yield Workers(map, threads, progress)


def checked_callback(name: str, callback: object) -> Callable[..., None]:
    """A function that the user gave as the keyword `name`, or one that does nothing."""
    if callback is None:
        return lambda *arguments: None
    if not callable(callback):
        raise refusal(name, callback, "cannot be called", "Give a function")
    return keeping_its_errors(callback)
