"""Measure how much neighbouring pixels differ, which tells how large a scene's covers are in pixels.

Roughness is a squared distance between neighbours, where the scene's whole variance is 1.
"""

from typing import NamedTuple

import numpy as np

from segment.points.distances import squared_distances
from segment.scenes.sample import Sample

_LEAST_ROUGHNESS = 1e-6
_MEASURED_PIXELS = 3000
_CALM_SEEDS = 60
_COVER_RADIUS = 0.4  # in standard deviations of the whole scene
_FAR_CALMER = 4.0
_LEAST_OTHER_SHARE = 0.03


class Grain(NamedTuple):
    typical: float  # the median roughness
    of_ground: float  # the same without a calm expanse, such as a sea, which says nothing of the size of covers
    growth: float  # of the roughness from one pixel apart to two, away from edges; 1 for noise on a flat surface


def pixel_roughness(patches: np.ndarray, sample: Sample) -> np.ndarray:
    """Each pixel's mean squared distance from its valid neighbours. The others repeat the pixel, and so add 0."""
    column_sums = np.zeros((len(sample), 3), np.float32)
    for feature in patches:
        centres = feature[1, :, 1:2]
        column_sums += np.square(feature - centres).sum(axis=0)
    left, middle, right = column_sums.T
    neighbour_counts = sample.valid.sum(axis=0) @ np.ones(3, int) - 1
    return (left + middle + right) / np.maximum(neighbour_counts, 1)


def typical_roughness(roughness: np.ndarray, sample: Sample) -> float:
    """The median of the usual pixels' roughness."""
    return max(float(np.median(roughness[sample.is_usual])), _LEAST_ROUGHNESS)


def measure_grain(patches: np.ndarray, roughness: np.ndarray, sample: Sample) -> Grain:
    """The grain of a sample, from its (features, 3, pixels, 3) and each pixel's roughness."""
    typical = typical_roughness(roughness, sample)
    measured = np.flatnonzero(sample.is_usual)[:_MEASURED_PIXELS]  # The sample is in random order.
    patches = patches[:, :, measured]
    of_ground = _without_calm_expanse(patches[:, 1, :, 1].T.astype(np.float64), roughness[measured])
    return Grain(typical, max(of_ground, typical), _growth(patches))


def _without_calm_expanse(points: np.ndarray, roughness: np.ndarray) -> float:
    """The roughness of all but the commonest calm cover, by their own variance. It is 0 if none is far calmer."""
    seeds = points[roughness <= np.median(roughness)][:_CALM_SEEDS]
    near_seeds = squared_distances(seeds, points) <= _COVER_RADIUS**2
    is_calm = near_seeds[near_seeds.sum(axis=1).argmax()]
    if np.mean(~is_calm) < _LEAST_OTHER_SHARE:
        return 0.0
    of_others = np.median(roughness[~is_calm])
    if of_others <= _FAR_CALMER * np.median(roughness[is_calm]):
        return 0.0
    return float(of_others / max(points[~is_calm].var(axis=0).sum(), _LEAST_ROUGHNESS))


def _growth(patches: np.ndarray) -> float:
    variances = patches.var(axis=(1, 3)).sum(axis=0)
    calm = patches[:, :, variances <= np.median(variances)]
    one_apart = _mean_square_step(calm)
    two_apart = _mean_square_step(calm, apart=2)
    if one_apart == 0:
        return 1.0
    return float(two_apart / one_apart)


def _mean_square_step(patches: np.ndarray, apart: int = 1) -> np.floating:
    """The mean squared difference of pixels so far apart, down the patches plus across them."""
    down = patches[:, apart:] - patches[:, :-apart]
    across = patches[..., apart:] - patches[..., :-apart]
    total: np.floating = np.mean(down**2) + np.mean(across**2)
    return total
