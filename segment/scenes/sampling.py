"""A seeded random sample of valid pixels, each with its neighbours.

Every pixel has a random key that depends only on the seed and its place, and the sample is the valid pixels with
the least keys. So masking a pixel does not redraw the others, and the samples of many tiles merge into one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.errors import InputError
from segment.scenes.scene import LATTICE, MANY_BANDS, Scene, SceneInfo
from segment.scenes.windows import window_shape

_ENOUGH_VALID = 0.35  # of the pixels that one round of full blocks holds


@dataclass(frozen=True)
class Sample:
    values: np.ndarray  # (bands, 3, pixels, 3), scaled; a neighbour that is not valid repeats the pixel
    valid: np.ndarray  # (3, pixels, 3). The patches lie side by side, as one image three rows high.
    keys: np.ndarray  # (pixels,)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, chosen: np.ndarray) -> "Sample":
        return Sample(self.values.take(chosen, axis=2), self.valid.take(chosen, axis=1), self.keys[chosen])

    @property
    def pixels(self) -> np.ndarray:
        """(bands, pixels), without the neighbours."""
        return self.values[:, 1, :, 1]


class Pool:
    """Keeps the `size` pixels with the least keys of all the samples added."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.ceiling = math.inf  # A pixel with a larger key can no longer get in, so nobody need fetch it.
        self._parts: list[Sample] = []

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def add(self, sample: Sample) -> None:
        self._parts.append(sample)
        if len(self) > 1.25 * self.size:
            keys = np.concatenate([part.keys for part in self._parts])
            self.ceiling = float(np.partition(keys, self.size - 1)[self.size - 1])
            for at, part in enumerate(self._parts):
                self._parts[at] = part.take(np.flatnonzero(part.keys <= self.ceiling))

    def result(self) -> Sample | None:
        """The pixels in the order of their keys, so that any first part of them is a random sample too."""
        parts, self._parts = [part for part in self._parts if len(part)], []
        if not parts:
            return None
        keys = np.concatenate([part.keys for part in parts])
        joined = Sample(np.concatenate([x.values for x in parts], axis=2), np.hstack([x.valid for x in parts]), keys)
        del parts
        return joined.take(np.argsort(keys, kind="stable")[: self.size])


def draw(
    reader: Scene, size: int | None, most: int, seed: int, mapped: Map, ceiling: float = math.inf, tile: int = 0
) -> Sample | None:
    """Sample `size` pixels, or all when it is None, but refuse more than `most`.

    A key is the share of the scene's pixels that would be sampled if that pixel were the last.
    """
    scene = reader.info
    side, per_round = (256, 20) if scene.band_count > MANY_BANDS else (512, 49)
    blocks = list(scene.extent.cut(side, side))
    wanted = size or most + 1
    pool, visited, valid = Pool(wanted), 0, 0
    for chosen in _rounds(blocks, per_round if size else len(blocks), seed):
        visited += len(chosen)
        pool.ceiling = min(pool.ceiling, ceiling) if visited == len(blocks) else pool.ceiling
        for sample, count in mapped(partial(_sample_window, reader, side, (seed, tile), pool), _reads(reader, chosen)):
            valid += count
            if min(valid, wanted) > most:
                raise too_many(scene.name, most, scene.band_count)
            for part in sample:
                pool.add(part)
        if valid >= max(wanted, _ENOUGH_VALID * per_round * side**2):
            break
    result = pool.result()
    return result and replace(result, keys=result.keys * (visited / len(blocks)))


def too_many(name: str, most: int, bands: int) -> InputError:
    return InputError(
        f"{name} has more valid pixels than {most:,}, the limit of a sample for this algorithm and {bands} bands. "
        f"Give --sample {most} or less."
    )


def _rounds(blocks: list[Window], count: int, seed: int) -> Iterator[list[Window]]:
    """Deal the blocks into rounds of about `count`, each spread evenly over the scene."""
    tops, lefts = np.array([(block.top, block.left) for block in blocks]).T
    columns = np.unique(lefts, return_inverse=True)[1]
    stride = max(len(blocks) / count, 1)
    order = np.lexsort((lefts, tops, columns // math.sqrt(stride)))
    turns = ((np.arange(len(blocks)) + np.random.default_rng(seed).random() * stride) % stride).astype(int)
    for turn in np.unique(turns):
        yield [blocks[at] for at in np.sort(order[turns == turn])]


def _reads(reader: Scene, blocks: list[Window]) -> Iterator[tuple[Window, list[Window]]]:
    """Cut the blocks to the file's layout: in a striped file, one read serves all the blocks of a row."""
    shape = window_shape(reader.info)
    parts = defaultdict(list)
    for block in blocks:
        for part in block.cut(*shape):
            parts[part.top // shape[0], part.left // shape[1]].append(part)
    for group in parts.values():
        tops, bottoms, lefts, rights = zip(*group, strict=True)
        yield Window(min(tops), max(bottoms), min(lefts), max(rights)), group


@lru_cache(maxsize=2)
def _shuffled(side: int, seed: int) -> np.ndarray:
    """The places of a block in random order."""
    return np.random.default_rng(seed).permutation(side * side).astype(np.int32)


def _sample_window(
    reader: Scene, side: int, seeds: tuple[int, int], pool: Pool, task: tuple[Window, list[Window]]
) -> tuple[list[Sample], int]:
    (window, parts), size = task, pool.size
    pixels, order = reader.read(window), _shuffled(side, seeds[0])
    samples, total = [], 0
    for part in parts:
        if not (valid := int(np.count_nonzero(pixels.valid[part.within(window)]))):
            continue
        total += valid
        top, left = part.top - part.top % side, part.left - part.left % side
        down, across, jitter = np.random.default_rng([*seeds, top, left]).random(3)  # Each block shifts the order.
        enough = (size + 6 * math.sqrt(size) + 20) / valid
        places = order[: math.ceil(min(pool.ceiling, enough, 1) * len(order))]
        rows = (places // side + int(down * side)) % side + top
        columns = (places + int(across * side)) % side + left
        ranks = np.flatnonzero(
            (rows >= part.top) & (rows < part.bottom) & (columns >= part.left) & (columns < part.right)
        )
        ranks = ranks[pixels.valid[rows[ranks] - window.top, columns[ranks] - window.left]][:size]
        if len(pixels.values) > MANY_BANDS:  # Fetching in the order of memory pays when every pixel has many values.
            ranks = ranks[np.lexsort((columns[ranks], rows[ranks]))]
        values, usable = _neighbourhoods(pixels.values, pixels.valid, window, rows[ranks], columns[ranks])
        samples.append(Sample(_scaled(values, reader.info), usable, (ranks + jitter) / len(order)))
    return samples, total


def _neighbourhoods(
    values: np.ndarray, valid: np.ndarray, window: Window, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours count only within a pixel's lattice cell, which no window cuts, whatever the file's layout."""
    steps, (height, width) = np.arange(-1, 2, dtype=np.int32), LATTICE
    near_rows, near_columns = rows[:, None] + steps, columns[:, None] + steps
    rows_inside = (near_rows // height == rows[:, None] // height) & (near_rows < window.bottom)
    columns_inside = (near_columns // width == columns[:, None] // width) & (near_columns < window.right)
    stride = window.shape[1]
    own = ((rows - window.top) * stride + columns - window.left)[:, None]
    places = own + steps[:, None, None] * stride + steps
    usable = rows_inside.T[:, :, None] & columns_inside & valid.take(places, mode="clip")
    return values.reshape(len(values), -1).take(np.where(usable, places, own), axis=1), usable


def _scaled(values: np.ndarray, scene: SceneInfo) -> np.ndarray:
    if (scene.scales == 1).all() and not scene.offsets.any():
        return values
    dtype = np.float32 if len(values) > MANY_BANDS else np.float64
    return values * scene.scales.astype(dtype)[:, None, None, None] + scene.offsets.astype(dtype)[:, None, None, None]
