"""How strongly each pixel changed, and how strong a change must be to count. docs/change.md gives the reasons."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import chdtri
from skimage.filters import threshold_otsu

from segment.base.window import Window
from segment.base.workers import Map
from segment.changes.pair import AFTER, BEFORE, Pair
from segment.changes.scale import UNCHANGED_SHARE, Noise, Scale
from segment.features.chain import run_steps
from segment.kernels.change import differences, unexplained_shares
from segment.kernels.features import ABSENT
from segment.model.recipe import Smooth
from segment.scenes.halo import HaloWindow

HALO = 2  # Each round of smoothing looks one pixel further.

_RANGE = 3.0  # times the noise. Neighbours that differ more are hardly averaged, so a change keeps its outline.
_FALSE_ALARMS = 1e-4  # of the pixels, if the noise were normal
_LEAST_THRESHOLD = 1.0  # one pixel's noise before smoothing, for dates that are all but the same
_LEAST_UNEXPLAINED = 0.3
_EVERY = 7  # One pixel in so many of a square is enough to find the threshold by.


class Detector:
    """Gives the smoothed difference of a pair's dates, in units of its noise. Threads may share it."""

    def __init__(self, pair: Pair, scale: Scale, noise: Noise) -> None:
        gains, offsets = scale.standardising(pair.info.scales, pair.info.offsets)
        earlier = gains[BEFORE], offsets[BEFORE]
        later = gains[AFTER], offsets[AFTER]
        self._bands = np.column_stack([*earlier, *later, noise.bands]).astype(np.float32)  # as the kernels take them
        self._matrix = np.ascontiguousarray(noise.matrix, np.float32)
        self.feature_count = len(self._matrix)
        self._steps = [Smooth(self.feature_count * _RANGE**2)] * HALO

    def __call__(self, source: HaloWindow, window: Window) -> np.ndarray:
        """The (features, rows, columns) of any part of the source's window. Those of invalid pixels mean nothing."""
        needed = window.grow(HALO)
        values, valid = source.pixels.values, source.pixels.valid
        features = np.empty((self.feature_count, *needed.shape), np.float32)
        top, left = needed.top - source.held.top, needed.left - source.held.left
        differences(values, valid, top, left, self._bands, self._matrix, features)
        features[0, ~valid[needed.within(source.held)]] = ABSENT
        return run_steps(self._steps, features)

    def beyond_displacement(self, source: HaloWindow, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For some pixels, a number that is under 1 if a move of up to a pixel could explain their difference.

        Dates never lie exactly on each other, and every sharp edge would otherwise be change.
        """
        shares = np.empty(len(rows), np.float32)
        held = source.held
        unexplained_shares(
            source.pixels.values, source.pixels.valid, rows - held.top, columns - held.left, self._bands, shares
        )
        return shares / _LEAST_UNEXPLAINED


def strengths(features: np.ndarray) -> np.ndarray:
    """The length of each pixel's difference."""
    return np.asarray(np.sqrt(np.einsum("f...,f...->...", features, features)))


def find_threshold(detector: Detector, squares: Sequence[HaloWindow], map: Map) -> float:
    """The least strength that is change: beyond the noise, and further where change stands well clear of it."""
    features = np.hstack(list(map(partial(_some_differences, detector), squares))).astype(np.float64)
    lengths = strengths(features)
    unchanged = features[:, lengths <= np.quantile(lengths, UNCHANGED_SHARE)]
    variances = np.linalg.eigvalsh(unchanged @ unchanged.T)
    if not variances.any():
        return _LEAST_THRESHOLD

    # The squared length of normal noise is about chi-squared, with these degrees of freedom.
    freedom = variances.sum() ** 2 / np.square(variances).sum()
    beyond_noise = np.median(lengths) * np.sqrt(chdtri(freedom, _FALSE_ALARMS) / chdtri(freedom, 0.5))
    beyond_noise = max(beyond_noise, _LEAST_THRESHOLD)
    # Real noise has longer tails. Otsu's split allows for them, but it always finds one, and misses the weaker changes.
    split = max(threshold_otsu(lengths), beyond_noise)
    return float(np.sqrt(beyond_noise * split))


def _some_differences(detector: Detector, square: HaloWindow) -> np.ndarray:
    return detector(square, square.window)[:, square.valid][:, ::_EVERY]
