"""One sample, and one model, for all the tiles of a batch."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.options import Options, ReadOptions
from segment.base.workers import Progress, Workers
from segment.errors import InputError
from segment.fit.fit import Fitted, fit
from segment.fit.sample_size import sample_size
from segment.inputs.source import Source
from segment.runs.tiles import Failure, TileMap, TileToSample, read_bands, sample_tile
from segment.scenes.sample import Pool, Sample
from segment.scenes.sampling import too_many_pixels

_NAME = "The batch"
_TILES_PER_ROUND = 200
_ENOUGH_TILES = 50  # with valid pixels
_VOTING_TILES = 9


class _Drawn(NamedTuple):
    """A tile that is to be sampled."""

    position: int
    chance: float  # that it had of being drawn in its round


def fit_pooled(sources: Sequence[Source], options: Options, map_tiles: TileMap, workers: Workers) -> Fitted:
    bands = common_bands(sources, options.read, map_tiles)
    sample = pooled_sample(sources, bands, options, map_tiles, workers.progress)
    return fit(sample, bands, _NAME, options.fit, options.read, workers)


def common_bands(sources: Sequence[Source], options: ReadOptions, map_tiles: TileMap) -> BandSet:
    """The bands that most of a few tiles have, so that an odd tile fails rather than all the others."""
    step = math.ceil(len(sources) / _VOTING_TILES)
    first_problem = None
    for start in range(step):
        votes: Counter[BandSet] = Counter()
        for outcome in map_tiles(partial(read_bands, options), sources[start::step]):
            if isinstance(outcome, Failure):
                first_problem = first_problem or outcome.message
            else:
                votes[outcome] += 1
        if votes:
            return max(votes, key=lambda bands: (votes[bands], bands.units is not None))
    raise InputError(f"None of the {len(sources)} tiles can be used. The first: {first_problem}")


def pooled_sample(
    sources: Sequence[Source], bands: BandSet, options: Options, map_tiles: TileMap, progress: Progress
) -> Sample:
    """A sample in which every valid pixel of every tile had the same chance."""
    size = sample_size(options.fit, len(bands.bands))
    per_round = _TILES_PER_ROUND if size.wanted else len(sources)
    task = partial(sample_tile, options, bands)
    pool = Pool(size.capacity)
    tried = 0
    sampled = 0
    for drawn in _rounds(sources, per_round, options.fit.seed):
        # A generator, so that each tile gets the ceiling of its moment.
        tiles = (TileToSample(sources[at], at + 1, pool.ceiling / chance) for at, chance in drawn)
        for tile, outcome in zip(drawn, map_tiles(task, tiles), strict=True):
            tried += 1
            progress("Sampling", tried, max(tried, len(drawn)))
            if isinstance(outcome, Sample):
                pool.add(replace(outcome, keys=outcome.keys * tile.chance))
                sampled += 1
            if size.wanted is None and len(pool) > size.limit:
                raise too_many_pixels(_NAME, size.limit, len(bands.bands))
        if sampled >= _ENOUGH_TILES:
            break

    sample = pool.drain()
    if sample is None:
        raise InputError("No tile has a valid pixel. Check `nodata` and `mask`, or give `keep_clouds=True`.")
    return sample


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
