"""What the sample says of the classes themselves: whether they are distinct, and how far apart."""

from itertools import combinations

import numpy as np

from segment.pipeline.features import Features

_POINTS = 6000
_SHARP_EDGES = 2.0
_DEEP_VALLEY = 0.5


def has_clear_classes(features: Features, labels: np.ndarray, means: np.ndarray) -> bool:
    """Whether the scene has edges on the ground, or a cluster that a thinly peopled gap sets off from all others."""
    return (
        _edges(features) >= _SHARP_EDGES
        or _valley(features.points[:, :_POINTS].T, labels[:_POINTS], means) <= _DEEP_VALLEY
    )


def _edges(features: Features) -> float:
    """How much worse than the typical one the worst neighbourhoods fit a plane. Noise and gradients give about 1."""
    whole = np.flatnonzero(features.valid[:, :_POINTS].all(axis=(0, 2)))
    if features.roughness is None or not len(whole):
        return 0.0
    plane = np.column_stack([np.ones(9), *np.indices((3, 3)).reshape(2, 9)])
    values = features.patches[:, :, whole].transpose(0, 2, 1, 3).reshape(-1, 9)
    misfit = np.square(values @ (np.eye(9) - plane @ np.linalg.pinv(plane))).reshape(-1, len(whole), 9)
    typical, worst = np.sqrt(np.quantile(misfit.sum(axis=0).mean(axis=1), (0.5, 0.99)))
    return float(worst / (typical + 0.01))


def _valley(points: np.ndarray, labels: np.ndarray, means: np.ndarray) -> float:
    """For the best separated cluster, the density halfway to another cluster's mean over that at the means."""
    members = [points[labels == cluster] for cluster in range(len(means))]
    depths = np.zeros((len(means), len(means)))
    for one, other in combinations(range(len(means)), 2):
        line = means[other] - means[one]
        along = (np.vstack([members[one], members[other]]) - means[one]) @ line / (line @ line or 1)
        near, middle, far = (np.count_nonzero(np.abs(along - place) < 0.125) + 5 for place in (0, 0.5, 1))
        depths[one, other] = depths[other, one] = middle / min(near, far)
    return float(depths.max(axis=1).min())


def separability(points: np.ndarray, labels: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Jeffries-Matusita distances between clusters taken as Gaussians: 0 for the same, 2 for fully apart."""
    ridge = 1e-6 * (np.square(means - means.mean(axis=0)).mean() or 1) * np.eye(means.shape[1])
    offsets = [points[labels == cluster] - mean for cluster, mean in enumerate(means)]
    covariances = np.array([own.T @ own / max(len(own), 1) + ridge for own in offsets])
    volumes, distances = np.linalg.slogdet(covariances)[1], np.zeros((len(means), len(means)))
    for one in range(len(means) - 1):
        others = slice(one + 1, None)
        pooled, gaps = (covariances[one] + covariances[others]) / 2, (means[others] - means[one])[:, :, None]
        apart = (gaps * np.linalg.solve(pooled, gaps)).sum(axis=(1, 2)) / 8
        distances[one, others] = apart + (np.linalg.slogdet(pooled)[1] - (volumes[one] + volumes[others]) / 2) / 2
    return np.round(2 * (1 - np.exp(-np.maximum(distances + distances.T, 0))), 4)
