"""The tasks of a batch, one tile each. Threads and Dask workers run these same functions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from segment.base.bands import BandSet
from segment.base.memory import keep_freed_blocks
from segment.base.options import Options, ReadOptions
from segment.base.workers import Item, Outcome, Workers
from segment.errors import EmptySceneError, InputError
from segment.inputs.source import Source
from segment.label.scene_map import SceneMap
from segment.label.sizes import LeastSizes
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.model.recipe import Recipe
from segment.raster.footprints import Footprint
from segment.raster.ground import pixel_metres
from segment.runs import outputs
from segment.runs.publishing import Staged
from segment.runs.reader import Resampling, SampledScene, SceneReader
from segment.runs.request import Request
from segment.runs.scene import stage_scene
from segment.runs.staging import empty_folder, new_stage
from segment.runs.strip_files import StoredStrip
from segment.scenes.census import Validity
from segment.scenes.copied import CopiedScene
from segment.scenes.opening import open_scene, read_grid
from segment.scenes.sample import Sample

_THUMBNAIL_SIDE = 48  # enough to tell how well the model fits a tile
_FEWEST_DRIFTING_PIXELS = 250_000  # A smaller tile holds too little of each class for its means to tell.


@dataclass(frozen=True)
class Failure:
    """Why a task could not be done for a tile."""

    message: str
    empty: bool = False  # whether the tile has no valid pixel, which is no fault


class TileMap(Protocol):
    """Runs a task for each tile, lazily and in order. The task gets the threads that it may use for that tile."""

    def __call__(
        self, task: Callable[[Item, Workers], Outcome], items: Iterable[Item], /
    ) -> Iterator[Outcome | Failure]: ...


def attempt(task: Callable[[Item, Workers], Outcome], workers: Workers, item: Item) -> Outcome | Failure:
    """Run a task for one tile. A bad tile must not end the batch."""
    keep_freed_blocks()
    try:
        return task(item, workers)
    except InputError as error:
        return Failure(str(error), empty=isinstance(error, EmptySceneError))


def read_bands(options: Options, source: Source, workers: Workers) -> BandSet:
    """The bands that a tile would be fitted on. It fails now if the sizes of `sieve` or `objects` do not suit it."""
    with open_scene(source, options.read) as scene:
        LeastSizes.of(options.finish, scene.info)
        return scene.info.band_set


def read_pixel_sides(options: ReadOptions, source: Source, workers: Workers) -> tuple[float, float] | None:
    with open_scene(source, options) as scene:
        return pixel_metres(scene.info.grid)


def read_footprint(options: ReadOptions, bands: BandSet, source: Source, workers: Workers) -> Footprint | None:
    """Where a tile lies when it is read with these bands, if it has a place."""
    return Footprint.of(read_grid(source, options, bands))


class TileToSample(NamedTuple):
    source: Source
    number: int  # in the batch, from 1
    ceiling: float  # Pixels with larger keys are not needed.


def sample_tile(
    options: Options, bands: BandSet, validity: Validity, tile: TileToSample, workers: Workers
) -> SampledScene:
    with SceneReader(tile.source, options.read, workers, validity, bands) as reader:
        return reader.sample(options.fit, ceiling=tile.ceiling, tile=tile.number)


def measure_tile(
    options: ReadOptions,
    bands: BandSet,
    validity: Validity,
    recipe: Recipe,
    tile: tuple[Source, Sample],
    workers: Workers,
) -> Sample:
    """A tile's part of a sample, with its features by a recipe that looks far."""
    source, sample = tile
    with SceneReader(source, options, workers, validity, bands) as reader:
        return reader.measure(bands, sample, recipe)


class TileToLabel(NamedTuple):
    source: Source
    number: int  # in the batch, from 1
    edited_model: Model | None = None  # of a tile that has a model of its own
    strips: tuple[StoredStrip, ...] = ()  # of the tiles that adjoin it
    copy: CopiedScene | None = None


class StagedTile(NamedTuple):
    """The files of a tile, written but not yet in place."""

    stage: Path
    summary: SceneSummary
    sample: Sample | None  # of all of it, if one was asked for


def map_tile_alone(request: Request, staging: Path, tile: TileToLabel, workers: Workers) -> Staged[SceneSummary]:
    """Write all the files of a tile with a model of its own into a new folder under `staging`."""
    if tile.edited_model:
        request = replace(request, model=tile.edited_model)
    return stage_scene(tile.source, request, staging, workers)


@dataclass(frozen=True, kw_only=True)
class TileLabeller:
    """The task that writes a tile's files, by its batch's model, into a new folder under `staging`."""

    request: Request
    model: Model
    model_is_given: bool
    validity: Validity
    staging: Path
    resampling: Resampling | None

    def __call__(self, tile: TileToLabel, workers: Workers) -> StagedTile:
        options = self.request.options
        with new_stage(self.staging) as stage:
            paths = self.request.output_paths(stage, tile.source.name)

            def write_labels(scene_map: SceneMap) -> None:
                empty_folder(stage)
                outputs.write_rasters(scene_map, paths)

            bands = self.model.band_set
            with SceneReader(tile.source, options.read, workers, self.validity, bands, tile.copy) as reader:
                label_once = partial(
                    reader.label_once,
                    self.model,
                    options.finish,
                    write_labels,
                    resampling=self.resampling,
                    tile=tile.number,
                    thumbnail_side=_THUMBNAIL_SIDE,
                    strips=tile.strips,
                )
                scene_map, sample = reader.label(label_once)
            outputs.write_layers(scene_map, paths)
        may_drift = self.model_is_given and scene_map.areas.pixels.sum() >= _FEWEST_DRIFTING_PIXELS
        return StagedTile(stage, scene_map.summary(may_drift=bool(may_drift)), sample)
