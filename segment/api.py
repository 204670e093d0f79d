"""The public Python functions. Their keywords are the command's flags: `--labels-only` is `labels_only=True`."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from segment.base.settings import FITTING_OPTIONS, Settings
from segment.base.urls import redact
from segment.base.workers import Progress, Workers, no_progress, thread_map
from segment.compare.assessment import Assessment
from segment.errors import InputError, UsageError, require_extra
from segment.inputs.finding import find_sources
from segment.model.model import Model
from segment.raster.writing import check_creation_options
from segment.runs.request import Request
from segment.runs.result import BatchResult, Result
from segment.runs.scene import run_scene

PathLike = str | os.PathLike[str]
_log = logging.getLogger("segment")


def run(scene: Any, *, progress: Progress = no_progress, **options: Any) -> Result:
    """Fit a model on one scene and label it.

    `scene` is a path or URL, a list of band files, a (band, row, column) array or a DataArray. Nothing is written
    unless `output` names a folder. `progress(stage, done, total)` is called as the work goes on.
    """
    return _single(process(scene, options, progress, accept="scene"))


def apply(model: Model | PathLike, scene: Any, *, progress: Progress = no_progress, **options: Any) -> Result:
    """Label one scene with a model. `k=8` takes that K of the model's sweep."""
    return _single(process(scene, options, progress, model, accept="scene"))


def run_batch(
    tiles: Any,
    output: PathLike,
    *,
    model: Model | PathLike | None = None,
    on_tile: Callable[[Result], None] = lambda result: None,
    progress: Progress = no_progress,
    **options: Any,
) -> BatchResult:
    """Label many tiles with one model, fitted on all of them unless it is given. `on_tile` gets each result in turn."""
    result = process(tiles, options | {"output": output}, progress, model, on_tile, accept="batch")
    assert isinstance(result, BatchResult)
    return result


def assess(
    labels: PathLike, reference: PathLike, *, field: str | None = None, threads: int | None = None
) -> Assessment:
    """Compare a map with a reference raster, polygons or points. `field` names the column of their classes."""
    from segment.compare import accuracy

    with thread_map(Settings.parse(threads=threads).cores) as mapped:
        return accuracy.assess(os.fspath(labels), os.fspath(reference), field, mapped)


def _single(result: Result | BatchResult) -> Result:
    assert isinstance(result, Result)
    return result


def process(
    scenes: Any,
    options: dict[str, Any],
    progress: Progress,
    model: Model | PathLike | None = None,
    on_tile: Callable[[Result], None] = lambda result: None,
    accept: str = "either",
) -> Result | BatchResult:
    """Run on one scene or on a batch, whichever the arguments turn out to be."""
    settings, applied = _prepare(options, model)
    arguments: Sequence[str] = ()
    if isinstance(scenes, Iterator):
        scenes = list(scenes)
    sources: list[Any] = find_sources(scenes, settings, settings.output)
    if not sources[0].in_memory:
        arguments = [os.fspath(scene) for scene in ([scenes] if isinstance(scenes, str | os.PathLike) else scenes)]
    elif accept == "batch" or settings.scheduler:
        raise UsageError("Batches and schedulers read files. Save the array, or give it to segment.run alone.")
    if accept == "scene" and len(sources) > 1:
        raise InputError(f"That is a batch of {len(sources)} tiles. Use segment.run_batch, or stack=True for bands.")

    model_path = None if model is None or isinstance(model, Model) else os.fspath(model)
    batched = len(sources) > 1 or accept == "batch"
    request = Request(tuple(map(redact, arguments)) or ("ARRAY",), settings, applied, model_path, batched)
    with thread_map(settings.cores) as mapped:
        effort = Workers(mapped, settings.cores, progress)
        if not batched:
            if settings.scheduler:
                _log.info("One scene runs in this process: --scheduler spreads the tiles of a batch.")
            return run_scene(sources[0], request, effort)
        from segment.runs import batch

        return batch.run_batch(sources, request, effort, on_tile)


def _prepare(options: dict[str, Any], model: Model | PathLike | None) -> tuple[Settings, Model | None]:
    """Refuse what cannot work before any work starts."""
    settings = Settings.parse(**options)
    if settings.output is None and (settings.polygons or settings.cog or settings.co):
        raise UsageError("polygons, cog and co make files. Give output, the folder to write to.")
    if settings.polygons:
        require_extra("vector", "--polygons", "pyogrio", "shapely")
    if settings.co:
        check_creation_options(settings)
    if model is None:
        return settings, None
    if fitting := [name for name in FITTING_OPTIONS if options.get(name) is not None]:
        raise UsageError(f"{fitting[0]} shapes a fit, and the model is fitted already. Leave it out.")
    applied = model if isinstance(model, Model) else Model.load(model)
    if options.get("k") is not None:
        if settings.k[0] != settings.k[1]:
            raise UsageError(f"-k {options['k']} is a range, and apply does not search. Give one K.")
        applied = applied.with_k(settings.k[0])
    return replace(
        settings, **{key: value for key, value in applied.reading.items() if options.get(key) is None}
    ), applied
