"""Map the unfinished tiles of a batch. Workers stage files; only this process, which has the lock, publishes them."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from segment.base.waiting import map_for
from segment.base.workers import Workers
from segment.inputs.source import Source
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.raster.footprints import Footprint
from segment.runs.batch_model import MODEL_FILE, joins_tiles
from segment.runs.edited import edited_model
from segment.runs.folder import Folder
from segment.runs.identity import Digest, Identity, RunIdentity, batch_model_digest, model_digest, with_neighbours
from segment.runs.neighbours import Neighbours
from segment.runs.pooling import settled_validity
from segment.runs.publishing import MODEL_KEY, SUMMARY_KEY, Staged, publish
from segment.runs.rasters import RasterFiles
from segment.runs.reader import Resampling
from segment.runs.request import Request
from segment.runs.result import Result, done_result
from segment.runs.staging import new_stage, writing_to
from segment.runs.strip_files import TileReading
from segment.runs.strip_supply import StripSupply
from segment.runs.tile_copies import TileCopies
from segment.runs.tiles import Failure, StagedTile, TileLabeller, TileMap, TileToLabel, map_tile_alone
from segment.scenes.census import Validity

_TILES_PER_ROUND = 1024  # Strips and copies are made for so many tiles at a time, which bounds their room on disk.

Files = TypeVar("Files", StagedTile, Staged[SceneSummary])


class _TilePlan(NamedTuple):
    source: Source
    identity: Identity
    finished: bool
    tile: TileToLabel  # as its worker gets it


class TileOutcome(NamedTuple):
    """A tile that has been dealt with. Unless it failed, its files are in place and its record is complete."""

    plan: _TilePlan
    failure: Failure | None = None


@dataclass(frozen=True, kw_only=True)
class TileWork:
    """The tiles of a batch whose folder is locked and whose workers are ready."""

    sources: Sequence[Source]
    sent_sources: Sequence[Source]
    request: Request
    sent_request: Request
    identities: RunIdentity
    folder: Folder
    map_tiles: TileMap
    workers: Workers

    def label_tiles(self, model: Model, resampling: Resampling | None) -> Iterator[TileOutcome]:
        """Label the unfinished tiles."""
        identities = list(self._tile_identities(batch_model_digest(model)))
        # Another scene's true black says nothing of this batch's collars, but its collar is theirs too.
        fills = [fill for fill in model.fills if fill.is_fill or self.request.model is None]
        task = TileLabeller(
            request=replace(self.sent_request, model=None),
            model=model,
            model_is_given=self.request.model is not None,
            validity=settled_validity(fills),
            staging=self.folder.staging.absolute(),
            resampling=resampling,
        )

        def put_in_place(plan: _TilePlan, staged: StagedTile) -> None:
            if staged.sample:
                with writing_to(self.folder.path):
                    self.folder.progress.put_sample(plan.source.name, staged.sample)
            self.folder.publish(plan.source.name, staged.stage, plan.identity, staged.summary)

        if joins_tiles(self.folder, model):
            return self._carry_out(self._rounds_with_strips(model, task.validity, identities), task, put_in_place)
        plans = [self._plan(at, identity) for at, identity in enumerate(identities)]
        return self._carry_out([plans], task, put_in_place)

    def map_tiles_alone(self) -> Iterator[TileOutcome]:
        """Fit and label the unfinished tiles, and draw again those whose model was edited."""
        plans = []
        for at, identity in enumerate(self._tile_identities(model=None)):
            source = self.sources[at]
            model_path = self.request.output_paths(self.folder.path, source.name)["model"]
            edited = edited_model(self.folder, source.name, identity, model_path)
            if edited:
                identity = identity._replace(model=model_digest(edited))
            plan = self._plan(at, identity)
            plans.append(plan._replace(tile=plan.tile._replace(edited_model=edited)))

        def put_in_place(plan: _TilePlan, staged: Staged[SceneSummary]) -> None:
            is_edited = plan.tile.edited_model is not None
            publish(self.folder, plan.source.name, staged, plan.identity, keeps_model=is_edited)

        return self._carry_out(
            [plans], partial(map_tile_alone, self.sent_request, self.folder.staging.absolute()), put_in_place
        )

    def _tile_identities(self, model: Digest | None) -> Iterator[Identity]:
        """Each tile's own identity. That of a remote tile takes a request, so those are made on threads."""
        identify = partial(self.identities.of_tile, model)
        map = map_for(self.sources[0].paths[0])
        return map(identify, self.sources)

    def _plan(self, at: int, identity: Identity) -> _TilePlan:
        source = self.sources[at]
        return _TilePlan(
            source=source,
            identity=identity,
            finished=self.folder.finished(source.name, identity) is not None,
            tile=TileToLabel(self.sent_sources[at], number=at + 1),
        )

    def _rounds_with_strips(
        self, model: Model, validity: Validity, identities: list[Identity]
    ) -> Iterator[list[_TilePlan]]:
        """The plans of tiles that need their neighbours' pixels. A round's strips last until the next is asked for."""
        reading = TileReading(options=self.sent_request.options.read, bands=model.band_set, validity=validity)
        with new_stage(self.folder.staging.absolute()) as scratch:
            copies = TileCopies(
                sources=self.sent_sources,
                reading=reading,
                map_tiles=self.map_tiles,
                progress=self.workers.progress,
                folder=scratch,
            )
            neighbours = self._find_neighbours(identities, copies, model.recipe.halo)
            plans = [self._plan_with(at, neighbours.of(at), identities) for at in range(len(identities))]
            supply = StripSupply(
                sources=self.sent_sources,
                neighbours=neighbours,
                waiting={at for at, plan in enumerate(plans) if not plan.finished},
                reading=reading,
                copies=copies,
                map_tiles=self.map_tiles,
                progress=self.workers.progress,
                folder=scratch,
            )
            for start in range(0, len(plans), _TILES_PER_ROUND):
                this_round = plans[start : start + _TILES_PER_ROUND]
                unfinished = [at for at, plan in enumerate(this_round, start) if not plan.finished]
                copies.make([at for at in unfinished if supply.is_yet_to_cut(at)])
                supply.cut_for(unfinished)
                for at in unfinished:
                    # A neighbour that failed is no part of the identity, so the tile is redone once that can be read.
                    readable = [other for other in neighbours.of(at) if not supply.has_failed(other)]
                    plan = self._plan_with(at, readable, identities)
                    tile = plan.tile._replace(strips=supply.strips_of(at), copy=copies.of(at))
                    this_round[at - start] = plan._replace(tile=tile)
                yield this_round
                supply.release(unfinished)
                copies.delete(range(start, start + _TILES_PER_ROUND))
            scratch.rmdir()

    def _plan_with(self, at: int, neighbours: list[int], identities: list[Identity]) -> _TilePlan:
        return self._plan(at, with_neighbours(identities[at], [identities[other] for other in neighbours]))

    def _find_neighbours(self, identities: list[Identity], copies: TileCopies, halo: int) -> Neighbours:
        """Place every tile. One that is finished lies where its record says, and is not opened."""
        footprints = [self._recorded_footprint(source) for source in self.sources]
        recorded = Neighbours(self.sources, footprints, halo)
        tiles = range(len(identities))
        unsure = [at for at in tiles if not self._plan_with(at, recorded.of(at), identities).finished]
        if not unsure:
            return recorded

        copies.make([at for at in unsure if at < _TILES_PER_ROUND and footprints[at] is None])
        for done, (at, footprint) in enumerate(copies.footprints(unsure), 1):
            footprints[at] = _with_shared_crs(footprint)
            self.workers.progress("Finding neighbours", done, len(unsure))
        return Neighbours(self.sources, footprints, halo)

    def _recorded_footprint(self, source: Source) -> Footprint | None:
        record = self.folder.progress.get(source.name)
        if record is None or not record.complete:
            return None
        return _with_shared_crs(record.summary_as(SceneSummary).footprint)

    def _carry_out(
        self,
        rounds: Iterable[list[_TilePlan]],
        task: Callable[[TileToLabel, Workers], Files],
        put_in_place: Callable[[_TilePlan, Files], None],
    ) -> Iterator[TileOutcome]:
        for plans in rounds:
            staged_tiles = self.map_tiles(task, [plan.tile for plan in plans if not plan.finished])
            for plan in plans:
                staged = None if plan.finished else next(staged_tiles)
                outcome = TileOutcome(plan)
                if isinstance(staged, Failure):
                    self.folder.retire(plan.source.name)  # Any map of it is of other input, or by another model.
                    outcome = TileOutcome(plan, staged)
                elif staged is not None:
                    put_in_place(plan, staged)
                self.workers.progress("Labelling tiles", plan.tile.number, len(self.sources))
                yield outcome

    def result(self, outcome: TileOutcome, model: Model | None) -> tuple[Result, SceneSummary | None]:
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

    def recorded_tiles(self, but: Collection[str] = ()) -> Iterator[str]:
        """The names of the tiles in the folder that a batch's model labelled, now or earlier."""
        for key in self.folder.progress.all_keys():
            if key in but or key in (MODEL_KEY, SUMMARY_KEY):
                continue
            record = self.folder.progress.get(key)
            if record and f"{key}_model.json" not in record.files:
                yield key

    def retire_other_tiles(self, model: Model) -> None:
        """Set aside the maps of tiles that have left the batch, if they are by another model."""
        current = model_digest(model)
        for name in list(self.recorded_tiles(but={source.name for source in self.sources})):
            record = self.folder.progress.get(name)
            if record and (not record.complete or record.model not in (None, current)):
                self.folder.retire(name)


def _with_shared_crs(footprint: Footprint | None) -> Footprint | None:
    """The same footprint, such that one copy of a CRS's text serves all the tiles."""
    if footprint is None:
        return None
    return footprint._replace(crs=sys.intern(footprint.crs))


def request_to_send(request: Request) -> Request:
    """The request with absolute paths if Dask runs it, since a worker has its own current folder."""
    options = request.options
    if not options.run.scheduler:
        return request
    mask = options.read.mask
    if isinstance(mask, str):
        mask = _absolute(mask)
    layers = tuple(layer._replace(source=_absolute(layer.source)) for layer in options.read.layer)
    return replace(request, options=replace(options, read=replace(options.read, mask=mask, layer=layers)))


def _absolute(path: str) -> str:
    return os.path.abspath(path) if os.path.isfile(path) else path


def source_to_send(source: Source, request: Request) -> Source:
    """The source with absolute paths if Dask reads it."""
    if request.options.run.scheduler:
        return source.absolute()
    return source
