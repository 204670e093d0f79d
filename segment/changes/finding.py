"""The one pass over a pair: label both dates, and find the pixels that changed."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from segment.base.raster_types import NO_CONFIDENCE
from segment.base.scrambling import place_keys
from segment.base.window import Window
from segment.base.workers import Workers
from segment.changes.comparison import Comparison
from segment.changes.detector import HALO, strengths
from segment.changes.legend import SharedLegend
from segment.changes.pair import AFTER, BEFORE
from segment.label.labeller import Labeller
from segment.label.preview import Preview
from segment.label.reduction import Picked
from segment.scenes.halo import HaloWindow
from segment.scenes.walk import walk
from segment.scenes.windows import plan_windows

_CHUNK = (64, 512)  # Its differences fit in a core's cache.
_MOST_STRENGTH = 100  # thresholds. Stronger changes are of the same kind, and would not fit half floats.


class Found(NamedTuple):
    """What one window showed. Kinds of change are known only once all windows have been seen."""

    window: Window
    planes: np.ndarray  # the labels before and after, each by its own pixels, and any confidence
    places: np.ndarray  # (changed pixels,), counted along the window's rows
    differences: np.ndarray  # (features, changed pixels), in thresholds

    def save(self, file: IO[bytes]) -> None:
        for array in self:
            np.save(file, np.asarray(array))

    @classmethod
    def load(cls, file: IO[bytes]) -> "Found":
        window, *arrays = (np.load(file) for _ in cls._fields)
        return cls(Window(*window.tolist()), *arrays)


class ChangedPixels:
    """A random sample of the changed pixels, however rare they are. It depends only on the seed and their places."""

    def __init__(self, size: int, seed: int, feature_count: int) -> None:
        self._size = size
        self._seed = seed
        self._keys = np.empty(0)
        self._ceiling = np.inf  # A pixel with a larger key can no longer get in.
        self.differences = np.empty((feature_count, 0), np.float16)
        self.labels = np.empty((2, 0), np.uint8)  # before and after

    def add(self, found: Found) -> None:
        window = found.window
        rows, columns = np.divmod(found.places.astype(np.int64), window.width)
        keys = place_keys(self._seed, rows + window.top, columns + window.left)
        chosen = np.flatnonzero(keys < self._ceiling)
        if chosen.size:
            self._keys = np.append(self._keys, keys[chosen])
            self.differences = np.hstack([self.differences, found.differences[:, chosen]])
            self.labels = np.hstack([self.labels, found.planes[:2, rows[chosen], columns[chosen]]])
        if len(self._keys) > 2 * self._size:
            self.trim()

    def trim(self) -> None:
        """Keep only the pixels with the least keys, in their order."""
        kept = np.argsort(self._keys, kind="stable")[: self._size]
        self._keys = self._keys[kept]
        self.differences = self.differences[:, kept]
        self.labels = self.labels[:, kept]
        if len(kept) == self._size:
            self._ceiling = self._keys[-1]


def find_changes(
    comparison: Comparison, legend: SharedLegend, confidence: bool, previews: list[Preview], workers: Workers
) -> Iterator[Found]:
    """Yield what windows that tile the pair show, and gather each date's picture into any `previews`."""
    dates = [legend.date(date) for date in (BEFORE, AFTER)]
    labellers = [Labeller(legend.model, date.info) for date in dates]

    def look_at(source: HaloWindow) -> tuple[Found, list[list[Picked]]]:
        blocks = [labeller.label(date.part_of(source)) for labeller, date in zip(labellers, dates, strict=True)]
        planes = [block.labels for block in blocks]
        strength, places, differences = _changes(comparison, source)
        if confidence:
            planes.append(_confidence(strength, source.valid))
        pictures = [preview.measure(block) for preview, block in zip(previews, blocks, strict=False)]
        return Found(source.window, np.stack(planes), places, differences), pictures

    halo = max(HALO, legend.model.recipe.halo)
    windows = plan_windows(legend.pair.info, workers.threads, halo)
    for done, (found, pictures) in enumerate(walk(legend.pair, windows, halo, look_at, workers.map), 1):
        for preview, picture in zip(previews, pictures, strict=True):
            preview.add(picture)
        workers.progress("Comparing", done, len(windows))
        if found.window.size:
            yield found


def _changes(comparison: Comparison, source: HaloWindow) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strength of each pixel of a window in thresholds, and the places and differences of those above 1."""
    window = source.window
    strength = np.zeros(window.shape, np.float32)
    places = [np.empty(0, np.int32)]
    differences = [np.empty((comparison.detector.feature_count, 0), np.float16)]
    for chunk in window.split(*_CHUNK) if window.size else ():
        valid = source.valid[chunk.within(window)]
        if not valid.any():
            continue
        features = comparison.detector(source, chunk)
        own = np.where(valid, strengths(features), 0) / np.float32(comparison.threshold)
        rows, columns = np.divmod(np.flatnonzero(own > 1), chunk.width)
        beyond = comparison.detector.beyond_displacement(source, rows + chunk.top, columns + chunk.left)
        is_real = beyond > 1
        own[rows[~is_real], columns[~is_real]] = beyond[~is_real]
        strength[chunk.within(window)] = own

        rows, columns = rows[is_real], columns[is_real]
        units = comparison.threshold * np.maximum(own[rows, columns] / _MOST_STRENGTH, 1)
        differences.append((features[:, rows, columns] / units).astype(np.float16))
        in_window = chunk.moved(-window.top, -window.left)
        places.append(((rows + in_window.top) * window.width + columns + in_window.left).astype(np.int32))
    return strength, np.concatenate(places), np.hstack(differences)


def _confidence(strength: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """0 at the threshold, and towards 100 for no difference and for a very strong one."""
    percent = 100 * np.abs(strength - 1) / np.maximum(strength, 1) + 0.5
    return np.where(valid, percent, NO_CONFIDENCE).astype(np.uint8)
