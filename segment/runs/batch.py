"""Many tiles with one model, resumable."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any, NamedTuple

from segment.base.urls import is_remote
from segment.base.workers import Workers
from segment.errors import InputError
from segment.inputs.source import Source
from segment.model import storage as model_file
from segment.model.model import Model
from segment.runs.folder import Folder, digest, open_folder
from segment.runs.mosaic import Mosaic
from segment.runs.request import Request, paths_in, result_of
from segment.runs.result import BatchResult, Result
from segment.runs.scene import new_stage
from segment.runs.schedulers import tile_map
from segment.runs.tiles import Failure, fit_pooled, label_tile

# Keys of the progress file that no scene's name can be.
_MODEL, _SUMMARY = "/model", "/summary"
_MODEL_FILE = "batch_model.json"


class _Tile(NamedTuple):
    source: Source
    identity: str  # of its files and the model
    result: Result
    summary: dict[str, Any]


def run_batch(
    sources: Sequence[Source], request: Request, effort: Workers, on_tile: Callable[[Result], None]
) -> BatchResult:
    settings = request.settings
    assert settings.output is not None
    with open_folder(settings.output, None, settings.overwrite, request.model_path) as folder, ExitStack() as stack:
        _check_free(folder, sources, request)
        staging = folder.staging.absolute()
        sent, sent_request = _for_workers(sources, request)
        across = stack.enter_context(tile_map(sent, sent_request.settings, staging, effort))
        model = mosaic = None
        if not settings.per_scene:
            fit = partial(fit_pooled, sent, sent_request.settings, across, effort)
            model, notes = _shared_model(folder, sources, request, fit)
            mosaic = stack.enter_context(Mosaic.open(staging, model, request, notes))
        elif settings.overwrite:
            folder.release(source.name for source in sources)
        counts: Counter[str] = Counter()
        problems, identities = [], hashlib.sha256()
        work = partial(across, partial(label_tile, replace(sent_request, model=model), staging))
        for done, tile in enumerate(_tiles(folder, sources, sent, request, model, work), 1):
            result = tile.result
            counts.update([result.status] + ["reused"] * result.reused)
            identities.update(f"{tile.source.name} {tile.identity} {result.status}".encode())
            if result.status != "done" or result.poor_fit:
                problems.append(result)
            if mosaic and result.status == "done":
                mosaic.add(tile.source, result, tile.summary)
            effort.progress("Labelling tiles", done, len(sources))
            on_tile(result)
        batch = BatchResult(model, dict(counts), tuple(problems))
        return _concluded(batch, mosaic, folder, request, identities.hexdigest()) if mosaic else batch


def _concluded(batch: BatchResult, mosaic: Mosaic, folder: Folder, request: Request, identity: str) -> BatchResult:
    """Write the files of the batch as a whole, unless they describe these very tiles already."""
    if record := folder.finished(_SUMMARY, request.identity, identity):
        summary = record.summary or {}
    else:
        stage, summary = mosaic.finish(batch.problems)
        folder.publish(_SUMMARY, stage, request.identity, identity, summary)
    outputs = {
        kind: os.fspath(folder.path / name) for kind, name in (summary["outputs"] | {"model": _MODEL_FILE}).items()
    }
    totals = () if summary["overlap"] else tuple(mosaic.classes())
    return replace(batch, classes=totals, outputs=outputs, notes=tuple(summary["notes"]))


def _check_free(folder: Folder, sources: Sequence[Source], request: Request) -> None:
    for source in sources:
        names = [path.name for path in paths_in(folder.path, source.name, request.kinds()).values()]
        folder.check_free(source.name, names, request.identity, None)
    if request.settings.per_scene:
        return
    folder.check_free(_MODEL, [_MODEL_FILE], request.identity, None)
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
    path, record = folder.path / _MODEL_FILE, folder.record(_MODEL)
    if record and record.summary and folder.finished(_MODEL, request.identity, record.input):
        return request.model or Model.load(path), record.summary["notes"]
    model, notes = (request.model, []) if request.model else fit()
    if request.settings.overwrite:
        folder.release([_MODEL, _SUMMARY, *(source.name for source in sources)])
    with new_stage(folder.staging) as stage:
        (stage / path.name).write_text(model_file.dumps(model), encoding="utf-8")
    some = sources[:: max(len(sources) // 100, 1)]
    summary = {"notes": notes, "tiles": [digest(source.absolute().location) for source in some]}
    folder.publish(_MODEL, stage, request.identity, _arguments(request), summary)
    return model, notes


def _tiles(
    folder: Folder,
    sources: Sequence[Source],
    sent: Sequence[Source],
    request: Request,
    model: Model | None,
    work: Callable[[Iterator[Source | None]], Iterator[Any]],
) -> Iterator[_Tile]:
    """Each tile in order. Workers stage files, and only this process, which holds the lock, publishes them."""
    model_identity = model and digest(model_file.dumps(model))

    def states() -> Iterator[tuple[str, Any]]:
        for source in sources:
            identity = digest(source.fingerprint(), model_identity)
            yield identity, folder.finished(source.name, request.identity, identity)

    ahead, behind = tee(states())
    outcomes = work(None if record else source for source, (_, record) in zip(sent, ahead, strict=True))
    for source, outcome, (identity, record) in zip(sources, outcomes, behind, strict=True):
        if isinstance(outcome, Failure) and not record:
            result = Result(source.location, "skipped" if outcome.empty else "failed", error=outcome.message)
            yield _Tile(source, identity, result, {})
            continue
        if not record:
            folder.publish(source.name, outcome.stage, request.identity, identity, outcome.summary)
        summary = (record or outcome).summary
        paths = paths_in(folder.path, source.name, request.kinds())
        paths.setdefault("model", folder.path / _MODEL_FILE)
        result = result_of(source.location, model or Model.load(paths["model"]), summary, paths, reused=bool(record))
        yield _Tile(source, identity, result, summary)
