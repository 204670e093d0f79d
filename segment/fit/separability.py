"""How far apart clusters are."""

from collections.abc import Sequence

import numpy as np

_RIDGE = 1e-6  # of the spread of the means; it gives a flat cluster a volume


def separability(members: Sequence[np.ndarray]) -> np.ndarray:
    """Jeffries-Matusita distances between clusters of points taken as Gaussians: 0 for the same, 2 for fully apart."""
    means = np.array([own.mean(axis=0) for own in members])
    spread = np.square(means - means.mean(axis=0)).mean()
    ridge = _RIDGE * (spread or 1) * np.eye(means.shape[1])
    covariances = np.array([_covariance(own) + ridge for own in members])

    distances = _bhattacharyya_distances(means, covariances)
    return np.round(2 * (1 - np.exp(-np.maximum(distances, 0))), 4)


def _covariance(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred.T @ centred / len(points)


def _bhattacharyya_distances(means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    log_volumes = np.linalg.slogdet(covariances).logabsdet
    upper = np.zeros((len(means), len(means)))
    for one in range(len(means) - 1):
        others = slice(one + 1, None)
        pooled = (covariances[one] + covariances[others]) / 2
        gaps = (means[others] - means[one])[:, :, None]
        by_position = (gaps * np.linalg.solve(pooled, gaps)).sum(axis=(1, 2)) / 8
        own_volumes = (log_volumes[one] + log_volumes[others]) / 2
        by_shape = (np.linalg.slogdet(pooled).logabsdet - own_volumes) / 2
        upper[one, others] = by_position + by_shape
    return upper + upper.T
