"""What the sample says of the classes themselves: whether they are distinct, and how far apart."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from segment.scenes.sampling import Sample

_POINTS, _BANDS = 4000, 12
_SHARP_EDGES = 2.0
_DEEP_VALLEY = 0.5


def has_edges(sample: Sample) -> bool:
    """Whether the worst neighbourhoods fit a plane far worse than the typical one. Noise and gradients have none."""
    whole = np.flatnonzero(sample.valid[:, :_POINTS].all(axis=(0, 2)))
    if not len(whole):
        return False
    patches = sample.values[:: -(-len(sample.values) // _BANDS)].take(whole, axis=2).transpose(0, 2, 1, 3)
    values = patches.reshape(len(patches), -1, 9).astype(np.float64)
    low, high = np.quantile(values[:, :, 4], (0.02, 0.98), axis=1)[:, :, None, None]
    plane = np.column_stack([np.ones(9), *np.indices((3, 3)).reshape(2, 9)])
    misfit = (values - low) / np.where(high > low, high - low, np.inf) @ (np.eye(9) - plane @ np.linalg.pinv(plane))
    typical, worst = np.sqrt(np.quantile(np.square(misfit).mean(axis=(0, 2)), (0.5, 0.99)))
    return bool(worst >= _SHARP_EDGES * (typical + 0.0025))


def has_valley(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether some cluster is set off from every other by a stretch with few points, halfway between their means."""
    members = [points[labels == cluster][:_POINTS] for cluster in range(labels.max() + 1)]
    means, depths = [own.mean(axis=0) for own in members], np.zeros((len(members), len(members)))
    for one, other in combinations(range(len(members)), 2):
        line = means[other] - means[one]
        along = (np.vstack([members[one], members[other]]) - means[one]) @ line / (line @ line or 1)
        near, middle, far = (np.count_nonzero(np.abs(along - place) < 0.125) + 5 for place in (0, 0.5, 1))
        depths[one, other] = depths[other, one] = middle / min(near, far)
    return bool(depths.max(axis=1).min() <= _DEEP_VALLEY)


def separability(members: Sequence[np.ndarray]) -> np.ndarray:
    """Jeffries-Matusita distances between clusters of points taken as Gaussians: 0 for the same, 2 for fully apart."""
    means = np.array([own.mean(axis=0) for own in members])
    ridge = 1e-6 * (np.square(means - means.mean(axis=0)).mean() or 1) * np.eye(means.shape[1])
    covariances = np.array(
        [(own - mean).T @ (own - mean) / len(own) + ridge for own, mean in zip(members, means, strict=True)]
    )
    volumes, distances = np.linalg.slogdet(covariances)[1], np.zeros((len(means), len(means)))
    for one in range(len(means) - 1):
        others = slice(one + 1, None)
        pooled, gaps = (covariances[one] + covariances[others]) / 2, (means[others] - means[one])[:, :, None]
        apart = (gaps * np.linalg.solve(pooled, gaps)).sum(axis=(1, 2)) / 8
        distances[one, others] = apart + (np.linalg.slogdet(pooled)[1] - (volumes[one] + volumes[others]) / 2) / 2
    return np.round(2 * (1 - np.exp(-np.maximum(distances + distances.T, 0))), 4)
