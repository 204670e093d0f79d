"""Resample so that common cover does not take every class, and mixed pixels do not form one."""

import numpy as np

from segment.cluster.lloyd import summary_cloud
from segment.indices.points import Points
from segment.pipeline.features import Features

TEMPERING = 0.8  # A pixel's weight is the density around it to the minus this power,
PURITY = 0.5  # times one plus its roughness to the minus this one.
_RADIUS = 1.4  # of the density's kernel, in standard deviations of the whole scene
_DENSITY_FLOOR = 0.0025
_CELLS = 128


def weights(features: Features) -> np.ndarray:
    rarity = (_density(features.points) + _DENSITY_FLOOR) ** -TEMPERING
    return rarity if features.roughness is None else rarity * (1 + features.roughness) ** -PURITY


def _density(points: np.ndarray) -> np.ndarray:
    """The share of (features, pixels) near each of them, by a biweight kernel over the cells of a summary."""
    cloud = summary_cloud(Points(points.T), _CELLS)
    shares = cloud.weights.ravel()[:_CELLS] / cloud.weights.sum()
    cells = cloud.frame.out_of(cloud.blocks[0, : len(points), :_CELLS].T).astype(np.float32)
    scale = np.float32(1 / (_RADIUS**2 * points.var(axis=1).sum()))
    density = []
    for part in np.array_split(points, -(-points.shape[1] // 1024), axis=1):
        squares = np.square(part).sum(axis=0) - 2 * cells @ part + np.square(cells).sum(axis=1)[:, None]
        density.append(shares @ np.square(np.maximum(1 - squares * scale, 0)))
    return np.concatenate(density)


def resample(weights: np.ndarray, size: int) -> np.ndarray:
    """`size` places in order, each as often as its weight says, give or take one."""
    ends = np.cumsum(weights, dtype=np.float64)
    return ends.searchsorted((np.arange(size) + 0.5) * (ends[-1] / size))
