"""The tasks of a batch, one tile each. Threads and Dask workers run these same functions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from segment.base.bands import BandSet
from segment.base.settings import Settings
from segment.base.workers import Map, Progress, Workers
from segment.errors import EmptySceneError, InputError
from segment.fit.fit import fit
from segment.inputs.source import Source
from segment.model.model import Model
from segment.runs.drawing import Drawing
from segment.runs.request import Request, paths_in
from segment.runs.scene import new_stage, stage_scene
from segment.scenes.opening import open_scene
from segment.scenes.sampling import Pool, Sample, draw, too_many

_SAMPLED_TILES = 200
_VOTING_TILES = 9
_ONE_THREAD = Workers()
_THUMBNAIL = 48  # enough to tell how well the model fits a tile
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Failure:
    message: str
    empty: bool = False


@dataclass(frozen=True)
class Staged:
    stage: Path
    summary: dict[str, Any]


def _reported(task: Callable[Arguments, Value]) -> Callable[Arguments, Value | Failure]:
    """One bad tile must not end the batch."""

    @wraps(task)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value | Failure:
        try:
            return task(*arguments, **keywords)
        except InputError as error:
            return Failure(str(error), isinstance(error, EmptySceneError))

    return guarded


@_reported
def read_bands(settings: Settings, source: Source, effort: Workers = _ONE_THREAD) -> BandSet:
    with open_scene(source, settings) as scene:
        return scene.info.band_set


@_reported
def sample_tile(
    settings: Settings, bands: BandSet, task: tuple[Source, int, float], effort: Workers = _ONE_THREAD
) -> Sample | None:
    source, number, ceiling = task
    with open_scene(source, settings, bands) as scene:
        return draw(scene, *settings.sample_limits(len(bands.bands)), settings.seed, effort.map, ceiling, number)


@_reported
def label_tile(request: Request, staging: Path, source: Source | None, effort: Workers = _ONE_THREAD) -> Staged | None:
    """A source of None is a tile that is finished already."""
    if source is None:
        return None
    if request.model is None:
        stage, _, summary = stage_scene(source, request, staging, effort)
        return Staged(stage, summary)
    with open_scene(source, request.settings, request.model.band_set) as scene, new_stage(staging) as stage:
        drawing = Drawing(scene, request.model, request.settings, effort, _THUMBNAIL)
        paths = paths_in(stage, scene.info.name, request.kinds())
        drawing.write_labels(paths)
        drawing.write_derived(paths)
    return Staged(stage, drawing.summary())


def fit_pooled(sources: Sequence[Source], settings: Settings, across: Map, effort: Workers) -> tuple[Model, list[str]]:
    sample, bands = pooled_sample(sources, settings, across, effort.progress)
    return fit(sample, bands, "The batch", settings, effort)


def pooled_sample(
    sources: Sequence[Source], settings: Settings, across: Map, progress: Progress
) -> tuple[Sample, BandSet]:
    """A sample in which every valid pixel of every tile had the same chance, and its bands."""
    bands = _common_bands(sources, settings, across)
    size, most = settings.sample_limits(len(bands.bands))
    pool = Pool(size or most + 1)
    done, seen = 0, 0
    for chosen in _rounds(sources, _SAMPLED_TILES if size else len(sources), settings.seed):
        tasks = ((sources[at], at + 1, pool.ceiling / chance) for at, chance in chosen)
        for (_, chance), sample in zip(chosen, across(partial(sample_tile, settings, bands), tasks), strict=True):
            done += 1
            progress("Sampling", done, max(done, len(chosen)))
            if isinstance(sample, Sample):
                pool.add(replace(sample, keys=sample.keys * chance))
                seen += 1
            if len(pool) > most and not size:
                raise too_many("The batch", most, len(bands.bands))
        if seen >= _SAMPLED_TILES / 4:
            break
    if (pooled := pool.result()) is None:
        raise InputError("No tile has a valid pixel. Check --nodata and --mask, or give --keep-clouds.")
    return pooled, bands


def _common_bands(sources: Sequence[Source], settings: Settings, across: Map) -> BandSet:
    """The bands that most of a few tiles have, so that an odd tile fails rather than all the others."""
    step = -(-len(sources) // _VOTING_TILES)
    votes: Counter[BandSet] = Counter()
    failures = []
    for start in range(step):
        for bands in across(partial(read_bands, settings), sources[start::step]):
            if isinstance(bands, BandSet):
                votes[bands] += 1
            else:
                failures.append(bands.message)
        if votes:
            return max(votes, key=lambda bands: (votes[bands], bands.units is not None))
        del failures[1:]
    raise InputError(f"None of the {len(sources)} tiles can be used. The first: {failures[0]}")


def _rounds(sources: Sequence[Source], count: int, seed: int) -> Iterator[list[tuple[int, float]]]:
    """About `count` tiles at a time, each with its chance of being drawn, which grows with the size of its files."""
    if len(sources) <= count:
        yield [(at, 1.0) for at in range(len(sources))]
        return
    sizes = np.array([source.size() for source in sources], float)
    sizes[sizes == 0] = sizes.mean() or 1
    chances = count * (0.5 / len(sizes) + 0.5 * sizes / sizes.sum())
    turns = (np.random.default_rng(seed).random(len(sizes)) / chances).astype(int)
    for turn in np.unique(turns):
        yield [(int(at), min(float(chances[at]), 1.0)) for at in np.flatnonzero(turns == turn)]
