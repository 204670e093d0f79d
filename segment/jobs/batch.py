"""Many tiles with one model, resumable."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any

from segment import model_file
from segment.errors import InputError
from segment.jobs.drawing import Effort
from segment.jobs.folder import Folder, digest, open_folder
from segment.jobs.mosaic import Mosaic
from segment.jobs.request import Request, paths_in, result_of
from segment.jobs.scene import new_stage
from segment.jobs.schedulers import tile_map
from segment.jobs.tiles import Failure, fit_pooled, label_tile
from segment.model import Model
from segment.raster.sources import Source, fingerprint
from segment.result import BatchResult, Result
from segment.urls import is_remote
from segment.workers import Map

# Keys of the progress file that no scene's name can be.
_MODEL, _SUMMARY = "/model", "/summary"


def run_batch(
    sources: Sequence[Source], request: Request, effort: Effort, on_tile: Callable[[Result], None]
) -> BatchResult:
    settings, shared = request.settings, not request.settings.per_scene
    assert settings.output is not None
    with open_folder(settings.output, None, settings.overwrite) as folder, ExitStack() as stack:
        _check_free(folder, sources, request)
        staging = folder.staging.absolute()
        sent, sent_request = _for_workers(sources, request)
        across = stack.enter_context(tile_map(sent, sent_request.settings, staging, effort))
        if settings.overwrite:
            folder.release([_MODEL, _SUMMARY, *(source.name for source in sources)])
        model, notes = None, []
        if shared:
            model, notes = _shared_model(
                folder, sources, request, partial(fit_pooled, sent, sent_request.settings, across, effort)
            )
        mosaic = model and stack.enter_context(Mosaic.open(staging, model, request))
        counts: Counter[str] = Counter()
        problems, seen = [], hashlib.sha256()
        work = partial(label_tile, replace(sent_request, model=model), staging)
        for done, (source, result, summary, identity) in enumerate(
            _tiles(folder, sources, sent, request, model, across, work), 1
        ):
            counts.update([result.status] + ["reused"] * result.reused)
            seen.update(f"{source.name} {identity} {result.status}".encode())
            if result.status != "done" or result.poor_fit:
                problems.append(result)
            if mosaic and result.status == "done":
                mosaic.add(source, result, summary)
            effort.progress("Labelling tiles", done, len(sources))
            on_tile(result)
        if mosaic is None:
            return BatchResult(None, dict(counts), tuple(problems), (), {}, ())
        if not (record := folder.finished(_SUMMARY, request.identity, seen.hexdigest())):
            stage, summary = mosaic.finish(notes, problems)
            folder.publish(_SUMMARY, stage, request.identity, seen.hexdigest(), summary)
        summary = record.summary or {} if record else summary
    outputs = {
        kind: os.fspath(folder.path / name)
        for kind, name in (summary["outputs"] | {"model": "batch_model.json"}).items()
    }
    totals = () if summary["overlap"] else tuple(mosaic.classes())
    return BatchResult(model, dict(counts), tuple(problems), totals, outputs, tuple(summary["notes"]))


def _check_free(folder: Folder, sources: Sequence[Source], request: Request) -> None:
    shared = not request.settings.per_scene
    for source in sources:
        names = [path.name for path in paths_in(folder.path, source.name, request.kinds(tile=shared)).values()]
        folder.check_free(source.name, names, request.identity, None)
    if not shared:
        return
    if not request.is_given_model(folder.path / "batch_model.json"):
        folder.check_free(_MODEL, ["batch_model.json"], request.identity, None)
    names = [path.name for path in folder.path.glob("batch_labels*.vrt")]
    names += [] if request.settings.labels_only else ["batch_classes.csv", "batch_report.html"]
    folder.check_free(_SUMMARY, names, request.identity, None)
    # The saved model and tables belong to the tiles that they were made for, to which more may be added.
    earlier = None if folder.overwrite else folder.record(_MODEL)
    if earlier and earlier.summary and earlier.input != _arguments(request):
        locations = {digest(source.absolute().location) for source in sources}
        if 2 * sum(location in locations for location in earlier.summary["tiles"]) <= len(earlier.summary["tiles"]):
            raise InputError(
                f"{folder.path} holds a batch of other tiles. Give --overwrite to replace it, or another -o."
            )


def _arguments(request: Request) -> str:
    return digest([word if is_remote(word) else os.path.abspath(word) for word in request.arguments])


def _for_workers(sources: Sequence[Source], request: Request) -> tuple[Sequence[Source], Request]:
    """A worker has a current folder of its own."""
    settings = request.settings
    if not settings.scheduler:
        return sources, request
    mask = os.path.abspath(settings.mask) if settings.mask and os.path.exists(settings.mask) else settings.mask
    return [source.absolute() for source in sources], replace(request, settings=replace(settings, mask=mask))


def _shared_model(
    folder: Folder, sources: Sequence[Source], request: Request, fit: Callable[[], tuple[Model, list[str]]]
) -> tuple[Model, list[str]]:
    """The given model, else that of an earlier run, else a new one. It is saved before any tile is labelled."""
    path, record = folder.path / "batch_model.json", folder.record(_MODEL)
    if record and record.summary and folder.finished(_MODEL, request.identity, record.input):
        return request.model or Model.load(path), record.summary["notes"]
    model, notes = (request.model, []) if request.model else fit()
    given = path.name if request.is_given_model(path) else ""
    with new_stage(folder.staging) as stage:
        if not given:
            (stage / path.name).write_text(model_file.dumps(model), encoding="utf-8")
    some = sources[:: max(len(sources) // 100, 1)]
    summary = {"notes": notes, "tiles": [digest(source.absolute().location) for source in some]}
    folder.publish(_MODEL, stage, request.identity, _arguments(request), summary, keep=given)
    return model, notes


def _tiles(
    folder: Folder,
    sources: Sequence[Source],
    sent: Sequence[Source],
    request: Request,
    model: Model | None,
    across: Map,
    work: Callable[[Source | None], Any],
) -> Iterator[tuple[Source, Result, dict[str, Any], str]]:
    """Each tile in order, with its result, summary and identity. Workers stage files; only this process publishes."""
    model_identity = model and digest(model_file.dumps(model))

    def states() -> Iterator[tuple[str, Any]]:
        for source in sources:
            identity = digest(fingerprint(source.paths), model_identity)
            yield identity, folder.finished(source.name, request.identity, identity)

    ahead, behind = tee(states())
    outcomes = across(work, (None if record else source for source, (_, record) in zip(sent, ahead, strict=True)))
    for source, outcome, (identity, record) in zip(sources, outcomes, behind, strict=True):
        if isinstance(outcome, Failure) and not record:
            yield (
                source,
                Result(source.location, "skipped" if outcome.empty else "failed", error=outcome.message),
                {},
                identity,
            )
            continue
        if not record:
            folder.publish(source.name, outcome.stage, request.identity, identity, outcome.summary)
        summary = record.summary if record else outcome.summary
        paths = {"model": folder.path / "batch_model.json"} | paths_in(
            folder.path, source.name, request.kinds(model is not None)
        )
        result = result_of(source.location, model or Model.load(paths["model"]), summary, paths, reused=bool(record))
        yield source, result, summary, identity
