"""Draw a seeded random sample of a scene's valid pixels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from segment.base.window import Window, round_down
from segment.base.workers import Workers
from segment.errors import InputError
from segment.scenes.ahead import map_reads
from segment.scenes.census import Census
from segment.scenes.sample import Pool, Sample
from segment.scenes.scene import LATTICE, MANY_BANDS, Pixels, Scene, SceneInfo
from segment.scenes.windows import window_shape

_ENOUGH_VALID = 0.35  # of the pixels that one round of full blocks holds
_SHUFFLED_RUN = 64
_QUARTER_ORDERS = np.array(list(permutations(range(4))))


class SampleSize(NamedTuple):
    """How many pixels to sample."""

    wanted: int | None  # None for all
    limit: int  # More than this are refused.

    @property
    def capacity(self) -> int:
        """How many to keep: when all are wanted, enough to notice that they are too many."""
        return self.wanted or self.limit + 1


class SampledBlocks(NamedTuple):
    """The squares that a scene is sampled from."""

    side: int
    per_round: int


def sampled_blocks(band_count: int) -> SampledBlocks:
    if band_count > MANY_BANDS:
        return SampledBlocks(side=256, per_round=20)
    return SampledBlocks(side=512, per_round=49)


class _Found(NamedTuple):
    """What one read gave."""

    samples: list[Sample]
    valid_count: int
    census: Census


class Drawn(NamedTuple):
    """A sample, and what was learnt while drawing it."""

    sample: Sample | None  # None if no pixel is valid
    census: Census
    complete: bool  # whether every part of the scene was read


def sample_scene(
    scene: Scene, size: SampleSize, seed: int, workers: Workers, *, ceiling: float = math.inf, tile: int = 0
) -> Drawn:
    """Sample a scene, or one `tile` of a batch.

    A pixel's key is the share of the scene that would be sampled if that pixel were the last. Pixels with keys above
    `ceiling` may be left out.
    """
    info = scene.info
    side, per_round = sampled_blocks(info.band_count)
    blocks = list(info.extent.cut(side, side))
    if size.wanted is None:
        per_round = len(blocks)
    enough_valid = max(size.capacity, _ENOUGH_VALID * per_round * side**2)

    pool = Pool(size.capacity)
    sampler = _BlockSampler(scene=scene, side=side, seed=seed, tile=tile, pool=pool)
    census = Census()
    visited = 0
    valid_count = 0
    for chosen in _rounds(blocks, per_round, seed):
        visited += len(chosen)
        if visited == len(blocks):  # Only now are the keys on the caller's scale.
            pool.ceiling = min(pool.ceiling, ceiling)
        reads = _parts_by_read(info, chosen)
        for done, found in enumerate(map_reads(info, sampler.read, sampler.sample, reads, workers.map), 1):
            workers.progress("Sampling", done, len(reads))
            census.add(found.census)
            valid_count += found.valid_count
            if min(valid_count, size.capacity) > size.limit:
                raise too_many_pixels(info.name, size.limit, info.band_count)
            for sample in found.samples:
                pool.add(sample)
        if valid_count >= enough_valid:
            break

    result = pool.drain()
    if result is not None:
        result = replace(result, keys=result.keys * (visited / len(blocks)))
    return Drawn(result, census, complete=visited == len(blocks))


def too_many_pixels(name: str, limit: int, band_count: int) -> InputError:
    """The error for a sample past its limit."""
    return InputError(
        f"{name} has more valid pixels than {limit:,}, the limit of a sample for this algorithm and {band_count} "
        f"bands. Give `sample={limit}` or less."
    )


def _rounds(blocks: list[Window], count: int, seed: int) -> Iterator[list[Window]]:
    """Deal the blocks into rounds of about `count`, each spread evenly over the scene."""
    stride = max(len(blocks) / count, 1)
    tops = np.array([block.top for block in blocks])
    lefts = np.array([block.left for block in blocks])
    columns = np.unique(lefts, return_inverse=True)[1]
    # Going down narrow strips keeps blocks that are near in the order near on the ground.
    strips = columns // math.sqrt(stride)
    order = np.lexsort((lefts, tops, strips))

    start = np.random.default_rng(seed).random() * stride
    rounds = ((np.arange(len(blocks)) + start) % stride).astype(int)
    for number in np.unique(rounds):
        yield [blocks[at] for at in np.sort(order[rounds == number])]


def _parts_by_read(info: SceneInfo, blocks: list[Window]) -> list[list[Window]]:
    """Cut the blocks to the file's layout: in a striped file, one read serves all the blocks of a row."""
    height, width = window_shape(info)
    parts = defaultdict(list)
    for block in blocks:
        for part in block.cut(height, width):
            parts[part.top // height, part.left // width].append(part)
    return list(parts.values())


@dataclass(frozen=True, kw_only=True)
class _BlockSampler:
    """Picks pixels from parts of blocks, on any thread."""

    scene: Scene
    side: int
    seed: int
    tile: int
    pool: Pool  # only consulted, for how many pixels could still get in

    def read(self, parts: list[Window]) -> Pixels:
        return self.scene.read(Window.around(parts))

    def sample(self, parts: list[Window], pixels: Pixels) -> _Found:
        window = Window.around(parts)
        samples = []
        total = 0
        for part in parts:
            valid_count = int(np.count_nonzero(pixels.valid[part.within(window)]))
            if valid_count:
                samples.append(self._sample_part(pixels, window, part, valid_count))
                total += valid_count
        return _Found(samples, total, pixels.census)

    def _sample_part(self, pixels: Pixels, window: Window, part: Window, valid_count: int) -> Sample:
        side = self.side
        size = self.pool.size
        top = round_down(part.top, side)
        left = round_down(part.left, side)

        # Going this far down the order finds `size` valid pixels, by six standard deviations.
        enough = (size + 6 * math.sqrt(size) + 20) / valid_count
        share = min(self.pool.ceiling, enough, 1)
        order = _shuffled_block(side, self.seed)[: math.ceil(share * side**2)]

        # Each block shifts the one shuffled order by its own amounts.
        down, across, jitter = np.random.default_rng([self.seed, self.tile, top, left]).random(3)
        rows = top + (order // side + int(down * side)) % side
        columns = left + (order + int(across * side)) % side

        ranks = np.flatnonzero(part.holds(rows, columns))
        is_valid = pixels.valid[rows[ranks] - window.top, columns[ranks] - window.left]
        ranks = ranks[is_valid][:size]
        if self.scene.info.band_count > MANY_BANDS:  # Then fetching in the order of memory pays.
            ranks = ranks[np.lexsort((columns[ranks], rows[ranks]))]

        rows = rows[ranks]
        columns = columns[ranks]
        places = np.stack([np.full_like(rows, self.tile), rows, columns])
        return patches_at(self.scene.info, pixels, window, places, keys=(ranks + jitter) / side**2)


@lru_cache(maxsize=2)
def _shuffled_block(side: int, seed: int) -> np.ndarray:
    """The places of a block in a random order of which every first part is spread evenly.

    Each square is cut in four, and takes its turns in its quarters in an order of its own. Such a sample varies far
    less from seed to seed than one of independent pixels.
    """
    rng = np.random.default_rng(seed)
    corners = np.zeros(1, np.int32)
    half = side // 2
    while half:
        quarters = np.array([0, half, half * side, half * side + half], np.int32)
        turns = _QUARTER_ORDERS[rng.integers(len(_QUARTER_ORDERS), size=len(corners))]
        corners = (corners + quarters[turns.T]).ravel()
        half //= 2
    # Every fourth place would otherwise lie in the same quarter, and later steps do take every nth.
    return rng.permuted(corners.reshape(-1, _SHUFFLED_RUN), axis=1).ravel()


def patches_at(info: SceneInfo, pixels: Pixels, window: Window, places: np.ndarray, keys: np.ndarray) -> Sample:
    """The sample of these places, from the pixels of a window."""
    _, rows, columns = places
    values, valid = _neighbourhoods(pixels, window, rows, columns)
    return Sample(values=_scaled(values, info), valid=valid, places=places, keys=keys)


def _neighbourhoods(
    pixels: Pixels, window: Window, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values and the validity of the 3 x 3 patches around these pixels, shaped as a `Sample` holds them.

    Neighbours count only within a pixel's lattice cell, which no window cuts, whatever the file's layout.
    """
    steps = np.arange(-1, 2, dtype=np.int32)
    row_counts = _in_same_cell(rows, steps, LATTICE[0], window.bottom)
    column_counts = _in_same_cell(columns, steps, LATTICE[1], window.right)

    # Places are counted along the window's rows.
    centres = ((rows - window.top) * window.width + columns - window.left)[:, None]
    places = centres + steps[:, None, None] * window.width + steps
    valid = row_counts[:, :, None] & column_counts.T & pixels.valid.take(places, mode="clip")
    flat_values = pixels.values.reshape(len(pixels.values), -1)
    return flat_values.take(np.where(valid, places, centres), axis=1), valid


def _in_same_cell(positions: np.ndarray, steps: np.ndarray, cell: int, end: int) -> np.ndarray:
    """(steps, positions): whether each step along one axis stays in the position's cell, and before `end`."""
    first = positions // cell * cell
    moved = positions + steps[:, None]
    return (moved >= first) & (moved < np.minimum(first + cell, end))


def _scaled(values: np.ndarray, info: SceneInfo) -> np.ndarray:
    """The true values of stored patches."""
    if (info.scales == 1).all() and not info.offsets.any():
        return values
    dtype = np.float32 if info.band_count > MANY_BANDS else np.float64
    scales = info.scales.astype(dtype).reshape(-1, 1, 1, 1)
    offsets = info.offsets.astype(dtype).reshape(-1, 1, 1, 1)
    return values * scales + offsets
