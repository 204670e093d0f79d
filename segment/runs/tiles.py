"""The tasks of a batch, one tile each. Threads and Dask workers run these same functions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from segment.base.bands import BandSet
from segment.base.memory import keep_freed_blocks
from segment.base.options import Options, ReadOptions
from segment.base.workers import Item, Outcome, Workers
from segment.errors import EmptySceneError, InputError
from segment.fit.sample_size import sample_size
from segment.inputs.source import Source
from segment.label.scene_map import SceneMap
from segment.runs import outputs
from segment.runs.request import Request
from segment.runs.scene import Staged, stage_scene
from segment.runs.staging import new_stage
from segment.scenes.opening import open_scene
from segment.scenes.sample import Sample
from segment.scenes.sampling import sample_scene

_THUMBNAIL_SIDE = 48  # enough to tell how well the model fits a tile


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


def read_bands(options: ReadOptions, source: Source, workers: Workers) -> BandSet:
    """The bands that a tile would be fitted on."""
    with open_scene(source, options) as scene:
        return scene.info.band_set


class TileToSample(NamedTuple):
    source: Source
    number: int  # in the batch, from 1
    ceiling: float  # Pixels with larger keys are not needed.


def sample_tile(options: Options, bands: BandSet, tile: TileToSample, workers: Workers) -> Sample | None:
    size = sample_size(options.fit, len(bands.bands))
    with open_scene(tile.source, options.read, bands) as scene:
        return sample_scene(scene, size, options.fit.seed, workers.map, ceiling=tile.ceiling, tile=tile.number)


def label_tile(request: Request, staging: Path, source: Source, workers: Workers) -> Staged:
    """Write a tile's files into a new folder under `staging`. Without a model in the request, it fits its own."""
    model = request.model
    if model is None:
        _, staged = stage_scene(source, request, staging, workers)
        return staged

    with open_scene(source, request.options.read, model.band_set) as scene, new_stage(staging) as stage:
        scene_map = SceneMap(scene, model, request.options.finish, workers, _THUMBNAIL_SIDE)
        paths = request.output_paths(stage, source.name)
        outputs.write_rasters(scene_map, paths)
        outputs.write_layers(scene_map, paths)
    return Staged(stage, scene_map.summary())
