"""Whether a scene has clear classes at all, or is noise or a gradient that any K would cut as well."""

import math
from itertools import combinations

import numpy as np

from segment.scenes.sample import Sample

_MOST_POINTS = 4000
_MOST_BANDS = 12
_RANGE_QUANTILES = (0.02, 0.98)
_SHARP_EDGE = 2.0  # times the typical misfit
_LEAST_MISFIT = 0.0025  # of a band's range, so that rounding in a flat scene is no edge
_DEEP_VALLEY = 0.5  # times the density at the sparser of the two means
_VALLEY_REACH = 0.125  # of the way between two means
_COUNT_PRIOR = 5  # added to each count, so that a few points make no valley


def has_edges(sample: Sample) -> bool:
    """Whether the worst patches fit a plane far worse than the typical one. Noise and gradients have none."""
    whole = np.flatnonzero(sample.valid[:, :_MOST_POINTS].all(axis=(0, 2)))
    if not len(whole):
        return False
    band_step = math.ceil(sample.band_count / _MOST_BANDS)
    patches = sample.values[::band_step].take(whole, axis=2)
    # (bands, patches, 9), with the centre at 4
    values = patches.transpose(0, 2, 1, 3).reshape(len(patches), -1, 9).astype(np.float64)

    low, high = np.quantile(values[:, :, 4], _RANGE_QUANTILES, axis=1)[:, :, None, None]
    levels = (values - low) / np.where(high > low, high - low, np.inf)
    plane = np.column_stack([np.ones(9), *np.indices((3, 3)).reshape(2, 9)])
    residuals = levels @ (np.eye(9) - plane @ np.linalg.pinv(plane))

    squared_misfits = np.square(residuals).mean(axis=(0, 2))
    typical, worst = np.sqrt(np.quantile(squared_misfits, (0.5, 0.99)))
    return bool(worst >= _SHARP_EDGE * (typical + _LEAST_MISFIT))


def has_valley(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether some cluster is set off from every other by a stretch with few points, halfway between their means."""
    k = labels.max() + 1
    members = [points[labels == cluster][:_MOST_POINTS] for cluster in range(k)]
    densities = np.zeros((k, k))
    for one, other in combinations(range(k), 2):
        densities[one, other] = _density_between(members[one], members[other])
    densities += densities.T
    return bool(densities.max(axis=1).min() <= _DEEP_VALLEY)


def _density_between(one: np.ndarray, other: np.ndarray) -> float:
    """The density of two clusters halfway between their means, over that at the sparser mean."""
    start = one.mean(axis=0)
    line = other.mean(axis=0) - start
    along = (np.vstack([one, other]) - start) @ line / (line @ line or 1)

    def count_near(position: float) -> int:
        return int(np.count_nonzero(np.abs(along - position) < _VALLEY_REACH)) + _COUNT_PRIOR

    return count_near(0.5) / min(count_near(0), count_near(1))
