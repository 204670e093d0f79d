"""Many tiles with one model, resumable."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from segment.base.workers import Workers
from segment.fit.fit import Fitted
from segment.inputs.source import Source
from segment.model.model import Model
from segment.runs.batch_model import (
    MODEL_FILE,
    check_same_tiles,
    pending_resampling,
    refitted_if_missed,
    save_model,
    saved_model,
)
from segment.runs.batch_summary import (
    MOSAIC_FILES,
    OVERLAPPING_TABLE_FILE,
    REPORT_FILE,
    TABLE_FILE,
    BatchOutputs,
    BatchSummary,
)
from segment.runs.folder import Folder, open_folder
from segment.runs.identity import METHOD, Digest, Identity, RunIdentity, model_digest
from segment.runs.pooling import fit_pooled
from segment.runs.publishing import MODEL_KEY, SUMMARY_KEY
from segment.runs.request import Request
from segment.runs.result import BatchResult, Result
from segment.runs.schedulers import open_tile_map
from segment.runs.staging import new_stage, writing_to
from segment.runs.tile_work import TileOutcome, TileWork, request_to_send, source_to_send


def run_batch(
    sources: Sequence[Source], request: Request, workers: Workers, on_tile: Callable[[Result], object]
) -> BatchResult:
    """Label each tile that is not finished, and describe the batch as a whole."""
    run = request.options.run
    assert run.output is not None
    identities = RunIdentity(request)
    with open_folder(run.output, None, run.overwrite, request.model_path) as folder:
        _check_free(folder, sources, request, identities)
        sent_request = request_to_send(request)
        sent_sources = [source_to_send(source, request) for source in sources]
        with open_tile_map(sent_sources, sent_request.options, folder.staging.absolute(), workers) as map_tiles:
            tiles = TileWork(
                sources=sources,
                sent_sources=sent_sources,
                request=request,
                sent_request=sent_request,
                identities=identities,
                folder=folder,
                map_tiles=map_tiles,
                workers=workers,
            )
            result = _Batch(tiles=tiles, request=request, folder=folder, on_tile=on_tile).run()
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
        names += [TABLE_FILE, OVERLAPPING_TABLE_FILE, REPORT_FILE]
    folder.check_free(SUMMARY_KEY, names, any_input)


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
    """The order of a batch's work: its model, its tiles, and its own files."""

    tiles: TileWork
    request: Request
    folder: Folder
    on_tile: Callable[[Result], object]

    def run(self) -> BatchResult:
        if self.request.options.fit.per_scene:
            return self._run_per_scene()
        return self._run_with_one_model()

    def _run_per_scene(self) -> BatchResult:
        if self.folder.overwrite:
            self.folder.release(source.name for source in self.tiles.sources)
        tally = _Tally()
        for outcome in self.tiles.map_tiles_alone():
            result, _ = self.tiles.result(outcome, model=None)
            self._report(result, outcome, tally)

        records = (self.folder.progress.get(source.name) for source in self.tiles.sources)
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
                result, tile_summary = self.tiles.result(outcome, model)
                if tile_summary:
                    summary.add(outcome.plan.source, result.outputs["labels"], tile_summary)
                self._report(result, outcome, tally)
            self.tiles.retire_other_tiles(model)
            written = self._write_summary(summary, tally, model)

        names = written.outputs | {"model": MODEL_FILE}
        return replace(
            tally.result(model),
            classes=() if written.overlap else summary.totals.classes(),
            outputs={kind: os.fspath(self.folder.path / name) for kind, name in names.items()},
            notes=written.notes,
        )

    def _checked_model_and_outcomes(self) -> tuple[Fitted, Iterable[TileOutcome]]:
        """The batch's final model, and its tiles as they are labelled by that.

        A model that was fitted on a part of the batch is final only once every tile has been seen.
        """
        fitted = self._shared_model()
        resampling = pending_resampling(self.folder, self.request)
        outcomes: Iterable[TileOutcome] = self.tiles.label_tiles(fitted.model, resampling)
        if resampling:
            outcomes = list(outcomes)
            better = refitted_if_missed(self.tiles, fitted.model)
            if better:
                fitted = better
                save_model(self.folder, fitted, self.tiles.sources, self.request, self.tiles.identities.settings)
                outcomes = self.tiles.label_tiles(fitted.model, resampling=None)
        with writing_to(self.folder.path):
            self.folder.progress.delete_samples()
        return fitted, outcomes

    def _shared_model(self) -> Fitted:
        """That of an earlier run of this batch, else the given model, else a new one."""
        settings = self.tiles.identities.settings
        saved = saved_model(self.folder, self.request, settings)
        if saved:
            return saved
        if self.request.model:
            fitted = Fitted(self.request.model, notes=[])
        else:
            options = self.tiles.sent_request.options
            fitted = fit_pooled(self.tiles.sent_sources, options, self.tiles.map_tiles, self.tiles.workers)

        if self.folder.overwrite:
            names = [source.name for source in self.tiles.sources]
            self.folder.release([MODEL_KEY, SUMMARY_KEY, *names, *self.tiles.recorded_tiles()])
        with writing_to(self.folder.path):
            self.folder.progress.delete_samples()
            if fitted.sample:
                self.folder.progress.put_sample(MODEL_KEY, fitted.sample)
        save_model(self.folder, fitted, self.tiles.sources, self.request, settings)
        return fitted

    def _report(self, result: Result, outcome: TileOutcome, tally: _Tally) -> None:
        tally.add(result, outcome.plan.identity)
        self.on_tile(result)

    def _write_summary(self, summary: BatchSummary, tally: _Tally, model: Model) -> BatchOutputs:
        """Write the files of the batch as a whole, unless they describe these very tiles already."""
        identity = Identity(self.tiles.identities.settings, tally.digest(), model=model_digest(model))
        record = self.folder.finished(SUMMARY_KEY, identity)
        if record:
            return record.summary_as(BatchOutputs)
        written = summary.finish(tally.problems)
        self.folder.publish(SUMMARY_KEY, summary.stage, identity, written)
        return written
