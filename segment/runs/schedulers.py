"""Where the tasks of a batch run: on this process's threads, or on a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from segment.base.options import Options
from segment.base.urls import is_remote
from segment.base.waiting import MOST_WAITING, waiting_map
from segment.base.workers import ONE_THREAD, Item, Outcome, Workers
from segment.inputs.source import Source
from segment.raster.access import remote_size
from segment.runs.tiles import Failure, TileMap, attempt

_FEWEST_TILES_PER_THREAD = 2
_WAITING_TILES_PER_THREAD = 8
_SMALL_TILE_BYTES = 2**24


def open_tile_map(
    sources: Sequence[Source], options: Options, staging: Path, workers: Workers
) -> AbstractContextManager[TileMap]:
    if options.run.scheduler:
        from segment.runs.dask_cluster import open_dask_map

        return open_dask_map(sources, options, staging)
    if workers.threads < MOST_WAITING and _are_small_and_remote(sources):
        return nullcontext(_waiting_tile_map(workers))
    return nullcontext(thread_tile_map(len(sources), workers))


def _are_small_and_remote(sources: Sequence[Source]) -> bool:
    """Whether the tiles take little but waiting for their server, going by some from all along the batch."""
    asked = sources[:: math.ceil(len(sources) / MOST_WAITING)]
    if not all(is_remote(path) for source in asked for path in source.paths):
        return False
    return all(0 < size <= _SMALL_TILE_BYTES for size in waiting_map(_bytes_on_server, asked))


def _bytes_on_server(source: Source) -> int:
    """About how large a tile is, going by its first file. It is 0 if there is no telling."""
    return remote_size(source.paths[0]) * len(source.paths)


def _waiting_tile_map(workers: Workers) -> TileMap:
    at_once = min(_WAITING_TILES_PER_THREAD * workers.threads, MOST_WAITING)

    def map_tiles(task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /) -> Iterator[Outcome | Failure]:
        return waiting_map(partial(attempt, task, ONE_THREAD), items, at_once)

    return map_tiles


def thread_tile_map(tile_count: int, workers: Workers) -> TileMap:
    """A tile for each thread or, with too few tiles to keep them busy, all the threads on the windows of each."""

    def map_tiles(task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /) -> Iterator[Outcome | Failure]:
        if tile_count >= _FEWEST_TILES_PER_THREAD * workers.threads:
            return workers.map(partial(attempt, task, ONE_THREAD), items)
        without_progress = Workers(workers.map, workers.threads)
        return map(partial(attempt, task, without_progress), items)

    return map_tiles
