"""Where the tasks of a batch run: on this process's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from segment.base.options import Options
from segment.base.workers import ONE_THREAD, Item, Outcome, Workers
from segment.inputs.source import Source
from segment.runs.tiles import Failure, TileMap, attempt

_FEWEST_TILES_PER_THREAD = 2


def open_tile_map(
    sources: Sequence[Source], options: Options, staging: Path, workers: Workers
) -> AbstractContextManager[TileMap]:
    if options.run.scheduler:
        from segment.runs.dask_cluster import open_dask_map

        return open_dask_map(sources, options, staging)
    return nullcontext(thread_tile_map(len(sources), workers))


def thread_tile_map(tile_count: int, workers: Workers) -> TileMap:
    """A tile for each thread or, with too few tiles to keep them busy, all the threads on the windows of each."""

    def map_tiles(task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /) -> Iterator[Outcome | Failure]:
        if tile_count >= _FEWEST_TILES_PER_THREAD * workers.threads:
            return workers.map(partial(attempt, task, ONE_THREAD), items)
        without_progress = Workers(workers.map, workers.threads)
        return map(partial(attempt, task, without_progress), items)

    return map_tiles
