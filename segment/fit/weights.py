"""Weigh the sample, so that common cover does not take every class and mixed pixels do not form one."""

from collections.abc import Collection

import numpy as np

from segment.cluster.lloyd import summarise
from segment.features.chain import Features
from segment.points.points import Points

TEMPERING = 0.8  # A pixel's weight is the density around it to the minus this power,
PURITY = 0.5  # times one plus its roughness to the minus this one.
_RADIUS = 1.4  # of the density's kernel, in standard deviations of the whole scene
DENSITY_FLOOR = 0.01  # Cover rarer than this gains no more weight.
_CELLS = 128


def weights(features: Features, steps: Collection[str]) -> np.ndarray:
    """A weight for each pixel, 1 on average."""
    found = np.ones(features.points.shape[1])
    if "balance" in steps:
        found *= (_density(features.points) + DENSITY_FLOOR) ** -TEMPERING
    if "purity" in steps and features.roughness is not None:
        found *= (1 + features.roughness) ** -PURITY
    return found / found.mean()


def _density(points: np.ndarray) -> np.ndarray:
    """The share of (features, pixels) near each of them, by a biweight kernel over the cells of a summary."""
    cells, sizes, _ = summarise(Points(points.T), _CELLS)
    scale = 1 / (_RADIUS**2 * points.var(axis=1).sum() or 1)
    # One product gives 1 - scale * |point - cell|² for every pair.
    left = np.column_stack([2 * scale * cells, 1 - scale * np.square(cells).sum(axis=1), np.full(len(cells), -scale)])
    right = np.vstack([points, np.ones_like(points[0]), np.square(points).sum(axis=0)])
    left, shares = left.astype(np.float32), (sizes / sizes.sum()).astype(np.float32)
    parts = np.array_split(right, -(-right.shape[1] // 512), axis=1)
    return np.concatenate([shares @ np.square(np.maximum(left @ part, 0)) for part in parts])


def resample(weights: np.ndarray, size: int) -> np.ndarray:
    """`size` places, each as often as its weight says, give or take one."""
    ends = np.cumsum(weights)
    return ends.searchsorted((np.arange(size) + 0.5) * (ends[-1] / size))
