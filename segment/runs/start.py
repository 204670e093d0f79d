"""Start a run: find its sources, and take them as one scene or as a batch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from segment.base.workers import Outcome, Progress, Workers
from segment.errors import InputError, UsageError
from segment.inputs.finding import find_sources
from segment.inputs.source import AnySource, Source
from segment.runs.request import Request
from segment.runs.result import BatchResult, DoneResult, Result
from segment.runs.scene import run_scene
from segment.runs.workforce import checked_callback, open_workers

OnTile = Callable[[Result], object]

_FILES_ONLY = "Batches and schedulers read files. Save the scene, or give it to `segment.run` alone."


def sources_of(scene: object, request: Request) -> Sequence[AnySource]:
    return find_sources(scene, request.options.read, request.options.run.output)


def start_scene(sources: Sequence[AnySource], request: Request, progress: Progress | None) -> DoneResult:
    """Map the one scene that the sources must be."""
    if len(sources) > 1:
        raise InputError(
            f"That is a batch of {len(sources)} tiles. Use segment.run_batch, `mosaic=True` if they are one area, "
            "or `stack=True` if they are bands or dates."
        )
    source = sources[0]
    if request.options.run.scheduler:
        if source.in_memory:
            raise UsageError(_FILES_ONLY)
        if not request.options.read.mosaic or request.options.finish.objects:
            logging.getLogger("segment").info(
                "This runs in one process: `scheduler` spreads a batch, or a mosaic without `objects`."
            )
    with open_workers(request.options.run, progress) as workers:
        return run_scene(source, request, workers)


def start_edit(
    work: Callable[[AnySource, Request, Workers], Outcome], scene: object, request: Request, progress: Progress | None
) -> Outcome:
    """Do some work with a model on the one scene that `scene` must be."""
    source = one_source(scene, request)
    with open_workers(request.options.run, progress) as workers, workers.keeping_blocks() as keeping:
        return work(source, request, keeping)


def one_source(scene: object, request: Request) -> AnySource:
    """The one scene that a model is to be edited on."""
    sources = sources_of(scene, request)
    if len(sources) > 1:
        raise InputError(
            f"That is a batch of {len(sources)} tiles. Give one of them, `mosaic=True` if they are one area, "
            "or `stack=True` if they are bands or dates."
        )
    return sources[0]


def start_batch(
    sources: Sequence[AnySource], request: Request, progress: Progress | None, on_tile: OnTile | None
) -> BatchResult:
    """Map the sources as the tiles of a batch."""
    tiles = [source for source in sources if isinstance(source, Source)]
    if len(tiles) < len(sources):
        raise UsageError(_FILES_ONLY)
    if request.options.run.output is None:
        raise UsageError("A batch is written to files. Give `output`, the folder to write to.")
    on_tile = checked_callback("on_tile", on_tile)

    from segment.runs.batch import run_batch

    with open_workers(request.options.run, progress) as workers:
        return run_batch(tiles, replace(request, batch=True), workers, on_tile)
