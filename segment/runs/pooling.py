"""One sample, and one model, for all the tiles of a batch."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet, commonest
from segment.base.options import Options
from segment.base.workers import Progress, Workers
from segment.errors import InputError
from segment.fit.dates import parted_tiles
from segment.fit.fit import FitInput, Fitted, fit, notes_on_classes
from segment.fit.sample_size import sample_size
from segment.inputs.source import Source
from segment.model.model import FillDecision
from segment.model.recipe import Recipe
from segment.raster.footprints import Footprint, twins
from segment.runs.tiles import Failure, TileMap, TileToSample, measure_tile, read_bands, read_pixel_sides, sample_tile
from segment.scenes.census import Validity
from segment.scenes.sample import Pool, Sample
from segment.scenes.sampling import too_many_pixels

_NAME = "The batch"
_UNREADABLE = "The sampled tiles can no longer be read. Check that they are still there."
_TILES_PER_ROUND = 200
_ENOUGH_TILES = 50  # with valid pixels
_VOTING_TILES = 9
_LEAST_DECIDING_SHARE = 0.001


class _Drawn(NamedTuple):
    """A tile that is to be sampled."""

    position: int
    chance: float  # that it had of being drawn in its round


class Pooled(NamedTuple):
    """A sample of a batch, and what its tiles made of their undeclared values."""

    sample: Sample
    complete: bool  # whether every part of every tile was read
    votes: Counter[FillDecision]  # how many pixels of each value were taken for fill, and for data
    pixels: int  # how many were read
    footprints: dict[int, Footprint]  # of the sampled tiles, by their numbers

    def fills(self) -> tuple[FillDecision, ...]:
        """The batch's decision on each value. A few stray pixels taken for data are no reason to bind every tile."""
        decisions = []
        for value in sorted({vote.value for vote in self.votes}):
            as_fill = self.votes[FillDecision(value, True)]
            as_data = self.votes[FillDecision(value, False)]
            if as_fill >= as_data:
                decisions.append(FillDecision(value, True))
            elif as_fill or as_data > _LEAST_DECIDING_SHARE * self.pixels:
                decisions.append(FillDecision(value, False))
        return tuple(decisions)


def fit_pooled(sources: Sequence[Source], options: Options, map_tiles: TileMap, workers: Workers) -> Fitted:
    """Fit a batch's model. It keeps its sample only if that is of only a part of the batch, and so must be checked."""
    bands = common_bands(sources, options, map_tiles)
    pooled = pooled_sample(sources, bands, options, Validity(), map_tiles, workers.progress)
    fills = pooled.fills()
    if any(FillDecision(value, not is_fill) in pooled.votes for value, is_fill in map(astuple, fills)):
        # Some tiles were outvoted, so their samples hold fill or lack data.
        pooled = pooled_sample(sources, bands, options, settled_validity(fills), map_tiles, workers.progress)

    fitted = fit_batch(pooled.sample, bands, fills, sources, options, map_tiles, workers)
    _check_not_dates(fitted, pooled.footprints, sources)
    if pooled.complete or options.fit.paper:
        return fitted._replace(sample=None)
    return fitted


def _check_not_dates(fitted: Fitted, footprints: dict[int, Footprint], sources: Sequence[Source]) -> None:
    assert fitted.sample is not None
    if parted := parted_tiles(fitted.model, fitted.sample, twins(footprints)):
        one, other = (sources[number - 1].name for number in parted)
        raise InputError(
            f"{one} and {other} are dates of one place, and the classes would be those dates. Give `mosaic=True` for "
            "one map of their median or `stack=True` for a time series, or compare them with `segment.change`."
        )


def fit_batch(
    sample: Sample,
    bands: BandSet,
    fills: tuple[FillDecision, ...],
    sources: Sequence[Source],
    options: Options,
    map_tiles: TileMap,
    workers: Workers,
) -> Fitted:
    """Fit a model to a sample whose places number these tiles."""

    def measure(kept_bands: BandSet, sample: Sample, recipe: Recipe) -> Sample:
        by_tile = np.argsort(sample.places[0], kind="stable")
        numbers, starts = np.unique(sample.places[0, by_tile], return_index=True)
        parts = zip(numbers, np.split(by_tile, starts[1:]), strict=True)
        tiles = ((sources[number - 1], sample.take(members)) for number, members in parts)
        task = partial(measure_tile, options.read, kept_bands, settled_validity(fills), recipe)
        measured = []
        for done, outcome in enumerate(map_tiles(task, tiles), 1):
            workers.progress("Measuring context", done, len(numbers))
            if not isinstance(outcome, Failure):
                measured.append(outcome)
        if not measured:
            raise InputError(_UNREADABLE)
        joined = Sample.joined(measured)
        return joined.take(np.argsort(joined.keys, kind="stable"))

    first_sampled = sources[sample.places[0, 0] - 1]
    (pixel_sides,) = map_tiles(partial(read_pixel_sides, options.read), [first_sampled])
    if isinstance(pixel_sides, Failure):
        raise InputError(_UNREADABLE)
    fitted = fit(FitInput(_NAME, sample, bands, options.read, measure, pixel_sides), options.fit, workers)
    model = replace(fitted.model, fills=fills)
    return Fitted(model, [*fitted.notes, *notes_on_classes(model, options.fit)], fitted.sample)


def settled_validity(fills: Iterable[FillDecision]) -> Validity:
    """The validity that binds each tile to its batch's decisions."""
    decided = {fill.value: fill.is_fill for fill in fills}
    return Validity(fills=decided, settled=frozenset(decided))


def common_bands(sources: Sequence[Source], options: Options, map_tiles: TileMap) -> BandSet:
    """The bands that most of a few tiles have, so that an odd tile fails rather than all the others."""
    step = math.ceil(len(sources) / _VOTING_TILES)
    first_problem = None
    for start in range(step):
        votes = []
        for outcome in map_tiles(partial(read_bands, options), sources[start::step]):
            if isinstance(outcome, Failure):
                first_problem = first_problem or outcome.message
            else:
                votes.append(outcome)
        if votes:
            return commonest(votes)
    raise InputError(f"None of the {len(sources)} tiles can be used. The first: {first_problem}")


def pooled_sample(
    sources: Sequence[Source],
    bands: BandSet,
    options: Options,
    validity: Validity,
    map_tiles: TileMap,
    progress: Progress,
) -> Pooled:
    """A sample in which every valid pixel of every tile had the same chance."""
    size = sample_size(options.fit, len(bands.bands))
    per_round = _TILES_PER_ROUND if size.wanted else len(sources)
    task = partial(sample_tile, options, bands, validity)
    pool = Pool(size.capacity)
    votes: Counter[FillDecision] = Counter()
    pixels = 0
    footprints = {}
    complete = True
    tried = 0
    sampled = 0
    for drawn in _rounds(sources, per_round, options.fit.seed):
        # A generator, so that each tile gets the ceiling of its moment.
        tiles = (TileToSample(sources[at], at + 1, pool.ceiling / chance) for at, chance in drawn)
        for tile, outcome in zip(drawn, map_tiles(task, tiles), strict=True):
            tried += 1
            progress("Sampling", tried, max(tried, len(drawn)))
            if isinstance(outcome, Failure):
                continue
            sample, census, whole_tile = outcome.drawn
            complete = complete and whole_tile
            pixels += census.pixels
            if outcome.footprint:
                footprints[tile.position + 1] = outcome.footprint
            for value, count in census.fills.items():
                votes[FillDecision(value, outcome.validity.is_fill(value))] += count.pixels
            if sample is not None:
                pool.add(replace(sample, keys=sample.keys * tile.chance))
            if census.pixels:
                sampled += 1
            if size.wanted is None and len(pool) > size.limit:
                raise too_many_pixels(_NAME, size.limit, len(bands.bands))
        if sampled >= _ENOUGH_TILES:
            break

    pooled = pool.drain()
    if pooled is None:
        raise InputError("No tile has a valid pixel. Check `nodata` and `mask`, or give `keep_clouds=True`.")
    return Pooled(
        sample=pooled, complete=complete and tried == len(sources), votes=votes, pixels=pixels, footprints=footprints
    )


def _rounds(sources: Sequence[Source], count: int, seed: int) -> Iterator[list[_Drawn]]:
    """Deal the tiles into rounds of about `count`. Large files, which hold more valid pixels, tend to come early."""
    if len(sources) <= count:
        yield [_Drawn(at, chance=1.0) for at in range(len(sources))]
        return

    sizes = np.array([source.size() for source in sources], float)
    sizes[sizes == 0] = sizes.mean() or 1  # The size of a remote file is not known.
    chances = count * (0.5 / len(sizes) + 0.5 * sizes / sizes.sum())
    rounds = (np.random.default_rng(seed).random(len(sizes)) / chances).astype(int)
    for number in np.unique(rounds):
        yield [_Drawn(int(at), min(float(chances[at]), 1.0)) for at in np.flatnonzero(rounds == number)]
