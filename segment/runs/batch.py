"""Many tiles with one model, resumable."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from segment.base.workers import Workers, serial_map
from segment.fit.fit import Fitted
from segment.inputs.source import Source
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.runs.batch_model import (
    MODEL_FILE,
    check_same_tiles,
    pending_resampling,
    refitted_if_missed,
    save_model,
    saved_model,
)
from segment.runs.batch_summary import MOSAIC_FILES, REPORT_FILE, TABLE_FILE, BatchOutputs, BatchSummary
from segment.runs.edited import edited_model
from segment.runs.folder import Folder, open_folder
from segment.runs.identity import METHOD, Digest, Identity, RunIdentity, batch_model_digest, model_digest
from segment.runs.pooling import fit_pooled, settled_validity
from segment.runs.rasters import RasterFiles
from segment.runs.reader import Resampling
from segment.runs.request import Request
from segment.runs.result import BatchResult, Result, done_result
from segment.runs.scene import MODEL_KEY, SUMMARY_KEY, StagedScene, publish_scene
from segment.runs.schedulers import open_tile_map
from segment.runs.staging import new_stage, writing_to
from segment.runs.tiles import Failure, StagedTile, TileLabeller, TileMap, TileToLabel, map_tile_alone

Staged = TypeVar("Staged", StagedTile, StagedScene)


class _TilePlan(NamedTuple):
    source: Source
    identity: Identity
    finished: bool
    edited_model: Model | None = None  # of a tile that has a model of its own


class _Outcome(NamedTuple):
    """A tile that has been dealt with. Unless it failed, its files are in place and its record is complete."""

    plan: _TilePlan
    failure: Failure | None = None


def run_batch(
    sources: Sequence[Source], request: Request, workers: Workers, on_tile: Callable[[Result], object]
) -> BatchResult:
    """Label each tile that is not finished, and describe the batch as a whole."""
    run = request.options.run
    assert run.output is not None
    identities = RunIdentity(request)
    with open_folder(run.output, None, run.overwrite, request.model_path) as folder:
        _check_free(folder, sources, request, identities)
        sent_request = _request_to_send(request)
        sent_sources = [_source_to_send(source, request) for source in sources]
        with open_tile_map(sent_sources, sent_request.options, folder.staging.absolute(), workers) as map_tiles:
            batch = _Batch(
                sources=sources,
                sent_sources=sent_sources,
                request=request,
                sent_request=sent_request,
                identities=identities,
                folder=folder,
                map_tiles=map_tiles,
                workers=workers,
                on_tile=on_tile,
            )
            result = batch.run()
        return replace(result, notes=(*result.notes, *folder.keeper.notes()))


def _check_free(folder: Folder, sources: Sequence[Source], request: Request, identities: RunIdentity) -> None:
    """Refuse, before any work, to replace a file that this batch did not write."""
    per_scene = request.options.fit.per_scene
    if not per_scene:
        check_same_tiles(folder, sources, request)
    for source in sources:
        identity = identities.of_place(source)
        record = folder.progress.get(source.name)
        if per_scene and record and record.location is None:  # Only its input tells whether this is the same tile.
            identity = identities.of_tile(None, source)
        paths = request.output_paths(folder.path, source.name)
        folder.check_free(source.name, [path.name for path in paths.values()], identity)
    if per_scene:
        return

    any_input = Identity(identities.settings, input=None)
    folder.check_free(MODEL_KEY, [MODEL_FILE], any_input)
    names = [path.name for path in folder.path.glob(MOSAIC_FILES)]
    if not request.options.finish.labels_only:
        names += [TABLE_FILE, REPORT_FILE]
    folder.check_free(SUMMARY_KEY, names, any_input)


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

    def add(self, result: Result, identity: Identity) -> None:
        self.counts[result.status] += 1
        if result.reused:
            self.counts["reused"] += 1
        if result.status != "done" or result.poor_fit:
            self.problems.append(result)
        input = identity.input.current if identity.input else os.urandom(16).hex()
        self._hash.update(f"{result.name} {input} {result.status}".encode())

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
    identities: RunIdentity
    folder: Folder
    map_tiles: TileMap
    workers: Workers
    on_tile: Callable[[Result], object]

    def run(self) -> BatchResult:
        if self.request.options.fit.per_scene:
            return self._run_per_scene()
        return self._run_with_one_model()

    def _run_per_scene(self) -> BatchResult:
        if self.folder.overwrite:
            self.folder.release(source.name for source in self.sources)
        tally = _Tally()
        for outcome in self._map_tiles_alone():
            result, _ = self._result(outcome, model=None)
            self._report(result, outcome, tally)

        records = (self.folder.progress.get(source.name) for source in self.sources)
        earlier = sum(1 for record in records if record and record.method != METHOD)
        if not earlier:
            return tally.result(model=None)
        note = f"{earlier:,} tiles were mapped by another release's method. Give `overwrite=True` to map them again."
        return replace(tally.result(model=None), notes=(note,))

    def _run_with_one_model(self) -> BatchResult:
        fitted, outcomes = self._checked_model_and_outcomes()
        model = fitted.model
        tally = _Tally()
        with ExitStack() as stack:
            stage = stack.enter_context(new_stage(self.folder.staging))
            summary = stack.enter_context(closing(BatchSummary(stage, model, self.request, fitted.notes)))
            for outcome in outcomes:
                result, tile_summary = self._result(outcome, model)
                if tile_summary:
                    summary.add(outcome.plan.source, result.outputs["labels"], tile_summary)
                self._report(result, outcome, tally)
            self._retire_other_tiles(model)
            written = self._write_summary(summary, tally, model)

        names = written.outputs | {"model": MODEL_FILE}
        return replace(
            tally.result(model),
            classes=() if written.overlap else summary.totals.classes(),
            outputs={kind: os.fspath(self.folder.path / name) for kind, name in names.items()},
            notes=written.notes,
        )

    def _checked_model_and_outcomes(self) -> tuple[Fitted, Iterable[_Outcome]]:
        """The batch's final model, and its tiles as they are labelled by that.

        A model that was fitted on a part of the batch is final only once every tile has been seen.
        """
        fitted = self._shared_model()
        resampling = pending_resampling(self.folder, self.request)
        outcomes: Iterable[_Outcome] = self._label_tiles(fitted.model, resampling)
        if resampling:
            outcomes = list(outcomes)
            better = refitted_if_missed(self.folder, fitted, self.request, self.workers)
            if better:
                fitted = better
                save_model(self.folder, fitted, self.sources, self.request, self.identities.settings)
                outcomes = self._label_tiles(fitted.model, resampling=None)
        with writing_to(self.folder.path):
            self.folder.progress.delete_samples()
        return fitted, outcomes

    def _shared_model(self) -> Fitted:
        """That of an earlier run of this batch, else the given model, else a new one."""
        settings = self.identities.settings
        saved = saved_model(self.folder, self.request, settings)
        if saved:
            return saved
        unchecked_sample = None
        if self.request.model:
            fitted = Fitted(self.request.model, notes=[])
        else:
            options = self.sent_request.options
            fitted, unchecked_sample = fit_pooled(self.sent_sources, options, self.map_tiles, self.workers)

        if self.folder.overwrite:
            names = [source.name for source in self.sources]
            self.folder.release([MODEL_KEY, SUMMARY_KEY, *names, *self._recorded_tiles()])
        with writing_to(self.folder.path):
            self.folder.progress.delete_samples()
            if unchecked_sample:
                self.folder.progress.put_sample(MODEL_KEY, unchecked_sample)
        save_model(self.folder, fitted, self.sources, self.request, settings)
        return fitted

    def _label_tiles(self, model: Model, resampling: Resampling | None) -> Iterator[_Outcome]:
        """Label the unfinished tiles. Workers stage files, and only this process, which has the lock, publishes."""
        plans = [self._plan(source, identity) for source, identity in self._identified(batch_model_digest(model))]
        # Another scene's true black says nothing of this batch's collars, but its collar is theirs too.
        fills = [fill for fill in model.fills if fill.is_fill or self.request.model is None]
        task = TileLabeller(
            request=replace(self.sent_request, model=None),
            model=model,
            validity=settled_validity(fills),
            staging=self.folder.staging.absolute(),
            resampling=resampling,
        )

        def publish(plan: _TilePlan, staged: StagedTile) -> None:
            if staged.sample:
                with writing_to(self.folder.path):
                    self.folder.progress.put_sample(plan.source.name, staged.sample)
            self.folder.publish(plan.source.name, staged.stage, plan.identity, staged.summary)

        return self._carry_out(plans, task, publish)

    def _map_tiles_alone(self) -> Iterator[_Outcome]:
        """Fit and label the unfinished tiles, and draw again those whose model was edited."""
        plans = []
        for source, identity in self._identified(model=None):
            model_path = self.request.output_paths(self.folder.path, source.name)["model"]
            edited = edited_model(self.folder, source.name, identity, model_path)
            if edited:
                identity = identity._replace(model=model_digest(edited))
            plans.append(self._plan(source, identity)._replace(edited_model=edited))

        def publish(plan: _TilePlan, staged: StagedScene) -> None:
            is_edited = plan.edited_model is not None
            publish_scene(self.folder, plan.source.name, staged, plan.identity, keeps_model=is_edited)

        return self._carry_out(
            plans, partial(map_tile_alone, self.sent_request, self.folder.staging.absolute()), publish
        )

    def _identified(self, model: Digest | None) -> Iterator[tuple[Source, Identity]]:
        """Each tile with its identity. That of a remote tile takes a request, so those are made on threads."""
        identify = partial(self.identities.of_tile, model)
        map = serial_map if self.sources[0].size() else self.workers.map
        return zip(self.sources, map(identify, self.sources), strict=True)

    def _plan(self, source: Source, identity: Identity) -> _TilePlan:
        return _TilePlan(source, identity, finished=self.folder.finished(source.name, identity) is not None)

    def _carry_out(
        self,
        plans: list[_TilePlan],
        task: Callable[[TileToLabel, Workers], Staged],
        publish: Callable[[_TilePlan, Staged], None],
    ) -> Iterator[_Outcome]:
        unfinished = []
        for number, (sent, plan) in enumerate(zip(self.sent_sources, plans, strict=True), 1):
            if not plan.finished:
                unfinished.append(TileToLabel(sent, number, plan.edited_model))
        staged_tiles = self.map_tiles(task, unfinished)

        for done, plan in enumerate(plans, 1):
            staged = None if plan.finished else next(staged_tiles)
            outcome = _Outcome(plan)
            if isinstance(staged, Failure):
                self.folder.retire(plan.source.name)  # Any map of it is of other input, or by another model.
                outcome = _Outcome(plan, staged)
            elif staged is not None:
                publish(plan, staged)
            self.workers.progress("Labelling tiles", done, len(plans))
            yield outcome

    def _result(self, outcome: _Outcome, model: Model | None) -> tuple[Result, SceneSummary | None]:
        """A tile's result and, if it is done, its summary. Without the batch's model, it has its own."""
        source = outcome.plan.source
        if outcome.failure:
            status: Literal["skipped", "failed"] = "skipped" if outcome.failure.empty else "failed"
            return Result(scene=source.location, name=source.name, status=status, error=outcome.failure.message), None

        record = self.folder.progress.get(source.name)
        assert record is not None
        summary = record.summary_as(SceneSummary)
        paths = self.request.output_paths(self.folder.path, source.name)
        if model is None:
            model = Model.load(paths["model"])
        else:
            paths["model"] = self.folder.path / MODEL_FILE
        return done_result(source, model, summary, RasterFiles(source, paths), paths, outcome.plan.finished), summary

    def _report(self, result: Result, outcome: _Outcome, tally: _Tally) -> None:
        tally.add(result, outcome.plan.identity)
        self.on_tile(result)

    def _recorded_tiles(self, but: Collection[str] = ()) -> Iterator[str]:
        """The names of the tiles in the folder that a batch's model labelled, now or earlier."""
        for key in self.folder.progress.all_keys():
            if key in but or key in (MODEL_KEY, SUMMARY_KEY):
                continue
            record = self.folder.progress.get(key)
            if record and f"{key}_model.json" not in record.files:
                yield key

    def _retire_other_tiles(self, model: Model) -> None:
        """Set aside the maps of tiles that have left the batch, if they are by another model."""
        current = model_digest(model)
        for name in list(self._recorded_tiles(but={source.name for source in self.sources})):
            record = self.folder.progress.get(name)
            if record and (not record.complete or record.model not in (None, current)):
                self.folder.retire(name)

    def _write_summary(self, summary: BatchSummary, tally: _Tally, model: Model) -> BatchOutputs:
        """Write the files of the batch as a whole, unless they describe these very tiles already."""
        identity = Identity(self.identities.settings, tally.digest(), model=model_digest(model))
        record = self.folder.finished(SUMMARY_KEY, identity)
        if record:
            return record.summary_as(BatchOutputs)
        written = summary.finish(tally.problems)
        self.folder.publish(SUMMARY_KEY, summary.stage, identity, written)
        return written
