"""Weigh the sample, so that common cover does not take every class and mixed pixels do not form one."""

import math
from collections.abc import Collection

import numpy as np

from segment.cluster.lloyd import summarise
from segment.features.fitting import Features
from segment.points.points import Points

TEMPERING = 0.8  # A pixel's weight is the density around it to the minus this power,
PURITY = 0.5  # times its purity to this one.
DENSITY_FLOOR = 0.01  # Cover rarer than this gains no more weight.

_KERNEL_RADIUS = 1.4  # in standard deviations of the whole scene
_CELLS = 128
_PIXELS_AT_ONCE = 512


def pixel_weights(features: Features, steps: Collection[str]) -> np.ndarray:
    """A weight for each usual pixel, 1 on average."""
    usual = features.sample.is_usual
    weights = np.ones(np.count_nonzero(usual))
    # After wide smoothing the sparse pixels are borders and odd objects, which should gain no weight.
    if "balance" in steps and features.recipe.halo <= 1:
        weights *= (_density(features.sample.points.compress(usual, axis=1)) + DENSITY_FLOOR) ** -TEMPERING
    if "purity" in steps:
        weights *= features.purity[usual] ** PURITY
    return weights / weights.mean()


def _density(points: np.ndarray) -> np.ndarray:
    """The share of (features, pixels) near each of them, by a biweight kernel over the cells of a summary."""
    cells, sizes, _ = summarise(Points(points.T), _CELLS)
    shares = (sizes / sizes.sum()).astype(np.float32)
    scale = 1 / (_KERNEL_RADIUS**2 * points.var(axis=1).sum() or 1)

    # The product of these two is 1 - scale * |point - cell|², for every pair.
    cell_squares = np.square(cells).sum(axis=1)
    cell_terms = np.column_stack([2 * scale * cells, 1 - scale * cell_squares, np.full(len(cells), -scale)])
    cell_terms = cell_terms.astype(np.float32)
    point_terms = np.vstack([points, np.ones_like(points[0]), np.square(points).sum(axis=0)])

    densities = []
    part_count = math.ceil(points.shape[1] / _PIXELS_AT_ONCE)
    for part in np.array_split(point_terms, part_count, axis=1):
        nearness = np.maximum(cell_terms @ part, 0)
        densities.append(shares @ np.square(nearness))
    return np.concatenate(densities)


def resample(weights: np.ndarray, size: int) -> np.ndarray:
    """The numbers of `size` pixels, each as often as its weight says, give or take one."""
    ends = np.cumsum(weights)
    step = ends[-1] / size
    return ends.searchsorted((np.arange(size) + 0.5) * step)
