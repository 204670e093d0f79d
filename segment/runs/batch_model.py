"""The model that the tiles of a batch share. It is saved before any of them is labelled, so that a rerun keeps it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from segment.base.urls import is_remote
from segment.errors import InputError
from segment.fit.fit import Fitted, fit_missed_cover
from segment.inputs.source import Source
from segment.model.model import Model
from segment.runs.folder import Folder
from segment.runs.identity import METHOD, Digest, Identity, digest, model_digest
from segment.runs.mapping import REFIT_NOTE
from segment.runs.pooling import fit_batch
from segment.runs.publishing import MODEL_KEY
from segment.runs.reader import Resampling
from segment.runs.request import Request
from segment.runs.staging import new_stage
from segment.scenes.sample import Pool

if TYPE_CHECKING:
    from segment.runs.tile_work import TileWork

MODEL_FILE = "batch_model.json"

_REMEMBERED_TILES = 100


@dataclass(frozen=True)
class _ModelSummary:
    """What the progress file keeps of the model."""

    notes: list[str]
    tiles: list[str]  # digests of where some of the tiles lie
    joins_at_any_halo: bool = False  # Earlier releases mapped each tile alone if the halo was one pixel.


def check_same_tiles(folder: Folder, sources: Sequence[Source], request: Request) -> None:
    """Refuse to go on with the model and the tables of a batch of other tiles. Adding tiles is fine."""
    record = folder.progress.get(MODEL_KEY)
    if folder.overwrite or record is None or not record.complete or record.input == _arguments_digest(request):
        return
    earlier = record.summary_as(_ModelSummary).tiles
    present = {_location_digest(source) for source in sources}
    still_there = [tile for tile in earlier if tile in present]
    if len(still_there) <= len(earlier) / 2:
        raise InputError(
            f"{folder.path} holds a batch of other tiles. Give `overwrite=True` to replace it, or another `output`."
        )


def saved_model(folder: Folder, request: Request, settings: Digest) -> Fitted | None:
    """The model of an earlier run of this batch, with the notes of its fit."""
    record = folder.progress.get(MODEL_KEY)
    if record is None or not folder.finished(MODEL_KEY, Identity(settings, Digest(record.input))):
        return None
    notes = record.summary_as(_ModelSummary).notes
    if request.model:
        return Fitted(request.model, notes)
    if record.method != METHOD:
        notes.append(
            "The batch goes on with its own model, which is of another release's method. "
            "Give `overwrite=True` to fit a new one."
        )
    return Fitted(Model.load(folder.path / MODEL_FILE), notes)


def joins_tiles(folder: Folder, model: Model) -> bool:
    """Whether the tiles of a batch whose model is saved see their neighbours. A batch goes on as it was begun."""
    record = folder.progress.get(MODEL_KEY)
    assert record is not None
    if record.summary_as(_ModelSummary).joins_at_any_halo:
        return model.recipe.halo > 0
    return model.recipe.halo > 1


def save_model(folder: Folder, fitted: Fitted, sources: Sequence[Source], request: Request, settings: Digest) -> None:
    with new_stage(folder.staging) as stage:
        (stage / MODEL_FILE).write_text(fitted.model.to_json(), encoding="utf-8")
    step = max(len(sources) // _REMEMBERED_TILES, 1)
    tiles = [_location_digest(source) for source in sources[::step]]
    summary = _ModelSummary(fitted.notes, tiles, joins_at_any_halo=True)
    folder.publish(
        MODEL_KEY,
        stage,
        Identity(settings, Digest(_arguments_digest(request)), model=model_digest(fitted.model)),
        summary,
    )


def pending_resampling(folder: Folder, request: Request) -> Resampling | None:
    """How to sample the tiles while they are labelled, if the model has yet to be checked against all of them.

    An edited model is the user's, and is not fitted again.
    """
    if not folder.progress.has_sample(MODEL_KEY) or not folder.is_as_written(
        MODEL_FILE, folder.progress.get(MODEL_KEY)
    ):
        return None
    fitted_on = next(sample for key, sample in folder.progress.samples() if key == MODEL_KEY)
    return Resampling.like(fitted_on, request.options.fit.seed)


def refitted_if_missed(tiles: TileWork, model: Model) -> Fitted | None:
    """A model fitted on the samples of all the tiles, if those show a cover that the batch's model missed."""
    samples = dict(tiles.folder.progress.samples())
    fitted_on = samples[MODEL_KEY]
    pool = Pool(len(fitted_on))
    for number, source in enumerate(tiles.sources, 1):
        sample = samples.get(source.name)
        if sample:
            places = sample.places.copy()
            places[0] = number  # Tiles may have come or gone since it was drawn.
            pool.add(replace(sample, places=places))
    whole = pool.drain()

    options = tiles.sent_request.options
    if whole is None or not fit_missed_cover(fitted_on, whole, model, options.fit):
        return None
    fitted = fit_batch(whole, model.band_set, model.fills, tiles.sent_sources, options, tiles.map_tiles, tiles.workers)
    return Fitted(fitted.model, [*fitted.notes, REFIT_NOTE])


def _arguments_digest(request: Request) -> str:
    return digest([word if is_remote(word) else os.path.abspath(word) for word in request.arguments])


def _location_digest(source: Source) -> str:
    return digest(source.absolute().location)
