"""Many tiles with one model, resumable."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from segment.base.workers import Workers
from segment.fit.fit import Fitted
from segment.inputs.source import Source
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.runs.batch_model import MODEL_FILE, MODEL_KEY, check_same_tiles, save_model, saved_model
from segment.runs.batch_summary import MOSAIC_FILES, REPORT_FILE, TABLE_FILE, BatchOutputs, BatchSummary
from segment.runs.folder import Folder, open_folder
from segment.runs.identity import METHOD, Digest, Identity, model_digest, settings_digest, tile_digest
from segment.runs.pooling import fit_pooled
from segment.runs.rasters import RasterFiles
from segment.runs.request import Request
from segment.runs.result import BatchResult, Result, done_result
from segment.runs.scene import Staged
from segment.runs.schedulers import open_tile_map
from segment.runs.staging import new_stage
from segment.runs.tiles import Failure, TileMap, label_tile

_SUMMARY_KEY = "/summary"  # in the progress file; no scene's name has a slash


class _TilePlan(NamedTuple):
    source: Source
    identity: Identity
    finished: bool


class _Tile(NamedTuple):
    """What became of a tile."""

    plan: _TilePlan
    result: Result
    summary: SceneSummary | None  # None unless it is done


def run_batch(
    sources: Sequence[Source], request: Request, workers: Workers, on_tile: Callable[[Result], object]
) -> BatchResult:
    """Label each tile that is not finished, and describe the batch as a whole."""
    run = request.options.run
    assert run.output is not None
    settings = settings_digest(request)
    with open_folder(run.output, None, run.overwrite, request.model_path) as folder:
        _check_free(folder, sources, request, settings)
        sent_request = _request_to_send(request)
        sent_sources = [_source_to_send(source, request) for source in sources]
        with open_tile_map(sent_sources, sent_request.options, folder.staging.absolute(), workers) as map_tiles:
            batch = _Batch(
                sources=sources,
                sent_sources=sent_sources,
                request=request,
                sent_request=sent_request,
                settings=settings,
                folder=folder,
                map_tiles=map_tiles,
                workers=workers,
                on_tile=on_tile,
            )
            if request.options.fit.per_scene:
                return batch.run_per_scene()
            return batch.run_with_one_model()


def _check_free(folder: Folder, sources: Sequence[Source], request: Request, settings: Digest) -> None:
    """Refuse, before any work, to replace a file that this batch did not write."""
    for source in sources:
        paths = request.output_paths(folder.path, source.name)
        folder.check_free(source.name, [path.name for path in paths.values()], settings, None)
    if request.options.fit.per_scene:
        return

    folder.check_free(MODEL_KEY, [MODEL_FILE], settings, None)
    names = [path.name for path in folder.path.glob(MOSAIC_FILES)]
    if not request.options.finish.labels_only:
        names += [TABLE_FILE, REPORT_FILE]
    folder.check_free(_SUMMARY_KEY, names, settings, None)
    check_same_tiles(folder, sources, request)


def _request_to_send(request: Request) -> Request:
    """The request with an absolute path to its mask if Dask runs it, since a worker has its own current folder."""
    options = request.options
    mask = options.read.mask
    if not options.run.scheduler or not isinstance(mask, str) or not os.path.exists(mask):
        return request
    read = replace(options.read, mask=os.path.abspath(mask))
    return replace(request, options=replace(options, read=read))


def _source_to_send(source: Source, request: Request) -> Source:
    """The source with absolute paths if Dask reads it."""
    if request.options.run.scheduler:
        return source.absolute()
    return source


class _Tally:
    """What is kept of the tiles that have been dealt with."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.problems: list[Result] = []
        self._hash = hashlib.sha256()

    def add(self, tile: _Tile) -> None:
        result = tile.result
        self.counts[result.status] += 1
        if result.reused:
            self.counts["reused"] += 1
        if result.status != "done" or result.poor_fit:
            self.problems.append(result)
        self._hash.update(f"{result.name} {tile.plan.identity.input.current} {result.status}".encode())

    def digest(self) -> Digest:
        """The same for the same tiles with the same outcomes."""
        return Digest(self._hash.hexdigest())

    def result(self, model: Model | None) -> BatchResult:
        return BatchResult(model=model, counts=dict(self.counts), problems=tuple(self.problems))


@dataclass(frozen=True, kw_only=True)
class _Batch:
    """A batch whose folder is locked and whose workers are ready."""

    sources: Sequence[Source]
    sent_sources: Sequence[Source]
    request: Request
    sent_request: Request
    settings: Digest
    folder: Folder
    map_tiles: TileMap
    workers: Workers
    on_tile: Callable[[Result], object]

    def run_per_scene(self) -> BatchResult:
        if self.folder.overwrite:
            self.folder.release(source.name for source in self.sources)
        tally = _Tally()
        for tile in self._tiles(model=None):
            tally.add(tile)

        records = (self.folder.progress.get(source.name) for source in self.sources)
        earlier = sum(1 for record in records if record and record.method != METHOD)
        if not earlier:
            return tally.result(model=None)
        note = f"{earlier:,} tiles were mapped by another release's method. Give `overwrite=True` to map them again."
        return replace(tally.result(model=None), notes=(note,))

    def run_with_one_model(self) -> BatchResult:
        fitted = self._shared_model()
        tally = _Tally()
        with ExitStack() as stack:
            stage = stack.enter_context(new_stage(self.folder.staging))
            summary = stack.enter_context(closing(BatchSummary(stage, fitted.model, self.request, fitted.notes)))
            for tile in self._tiles(fitted.model):
                tally.add(tile)
                if tile.summary:
                    summary.add(tile.plan.source, tile.result.outputs["labels"], tile.summary)
            written = self._write_summary(summary, tally)

        names = written.outputs | {"model": MODEL_FILE}
        return replace(
            tally.result(fitted.model),
            classes=() if written.overlap else summary.totals.classes(),
            outputs={kind: os.fspath(self.folder.path / name) for kind, name in names.items()},
            notes=written.notes,
        )

    def _shared_model(self) -> Fitted:
        """That of an earlier run of this batch, else the given model, else a new one."""
        saved = saved_model(self.folder, self.request, self.settings)
        if saved:
            return saved
        if self.request.model:
            fitted = Fitted(self.request.model, notes=[])
        else:
            fitted = fit_pooled(self.sent_sources, self.sent_request.options, self.map_tiles, self.workers)
        if self.folder.overwrite:
            self.folder.release([MODEL_KEY, _SUMMARY_KEY, *(source.name for source in self.sources)])
        save_model(self.folder, fitted, self.sources, self.request, self.settings)
        return fitted

    def _write_summary(self, summary: BatchSummary, tally: _Tally) -> BatchOutputs:
        """Write the files of the batch as a whole, unless they describe these very tiles already."""
        identity = Identity(self.settings, tally.digest())
        record = self.folder.finished(_SUMMARY_KEY, identity)
        if record:
            return record.summary_as(BatchOutputs)
        written = summary.finish(tally.problems)
        self.folder.publish(_SUMMARY_KEY, summary.stage, identity, written)
        return written

    def _tiles(self, model: Model | None) -> Iterator[_Tile]:
        """Each tile in order. Workers stage files, and only this process, which holds the lock, publishes them."""
        plans = self._plan_tiles(model)
        unfinished = [sent for sent, plan in zip(self.sent_sources, plans, strict=True) if not plan.finished]
        task = partial(label_tile, replace(self.sent_request, model=model), self.folder.staging.absolute())
        outcomes = self.map_tiles(task, unfinished)

        for done, plan in enumerate(plans, 1):
            if plan.finished:
                tile = self._reused_tile(plan, model)
            else:
                tile = self._published_tile(plan, model, next(outcomes))
            self.workers.progress("Labelling tiles", done, len(plans))
            self.on_tile(tile.result)
            yield tile

    def _plan_tiles(self, model: Model | None) -> list[_TilePlan]:
        shared_model = model_digest(model) if model else None
        plans = []
        for source in self.sources:
            identity = Identity(self.settings, tile_digest(source.fingerprint(), shared_model))
            finished = self.folder.finished(source.name, identity) is not None
            plans.append(_TilePlan(source, identity, finished))
        return plans

    def _reused_tile(self, plan: _TilePlan, model: Model | None) -> _Tile:
        record = self.folder.progress.get(plan.source.name)
        assert record is not None
        return self._done_tile(plan, model, record.summary_as(SceneSummary))

    def _published_tile(self, plan: _TilePlan, model: Model | None, outcome: Staged | Failure) -> _Tile:
        source = plan.source
        if isinstance(outcome, Failure):
            result = Result(
                scene=source.location,
                name=source.name,
                status="skipped" if outcome.empty else "failed",
                error=outcome.message,
            )
            return _Tile(plan, result, summary=None)
        self.folder.publish(source.name, outcome.stage, plan.identity, outcome.summary)
        return self._done_tile(plan, model, outcome.summary)

    def _done_tile(self, plan: _TilePlan, model: Model | None, summary: SceneSummary) -> _Tile:
        paths = self.request.output_paths(self.folder.path, plan.source.name)
        if model is None:
            model = Model.load(paths["model"])
        else:
            paths["model"] = self.folder.path / MODEL_FILE
        result = done_result(plan.source, model, summary, RasterFiles(plan.source, paths), paths, plan.finished)
        return _Tile(plan, result, summary)
