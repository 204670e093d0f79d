"""The indices that weigh a sum over points against the distances between cluster means.

Each takes the points, labels from 0 with none missing, and (resamples, n) counts, and returns a value per resample.
"""

from collections.abc import Iterator

import numpy as np

from segment.indices.points import Points, cluster_means, lengths, squared_distances
from segment.kernels.tree import symmetry_ratios, two_nearest

EPSILON = np.finfo(np.float64).eps
TABLE_CELLS = 1 << 16


def sym(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    tree, slots = points.tree, points.slots
    terms = np.zeros(len(points))
    for members in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        pool, inverse, counts = np.unique(slots[members], return_inverse=True, return_counts=True)
        if len(pool) > 1:
            own = tree.points[pool]
            centre = np.average(own, axis=0, weights=counts)
            neighbours, _ = two_nearest(*tree.holding(pool), 2 * centre - own)
            terms[members] = (neighbours.mean(axis=1) * lengths(own - centre))[inverse]
    centres = cluster_means(points.X, labels)
    widest = _widest(centres)
    return _ratio(widest, len(centres) * np.maximum(_sums(weights, terms), EPSILON * widest**2))


def ps(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    turned = points.turned
    centres = cluster_means(turned, labels)
    own = centres[labels]
    terms = symmetry_ratios(*points.tree.arrays, turned, own) * lengths(turned - own) / np.bincount(labels)[labels]
    return _ratio(_sums(weights, terms) / len(centres), _narrowest(cluster_means(points.X, labels)))


def i_index(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centres = cluster_means(points.X, labels)
    whole = _sums(weights, lengths(points.X - points.X.mean(axis=0)))
    within = np.maximum(_sums(weights, lengths(points.X - centres[labels])), EPSILON * whole)
    return _ratio(whole * _widest(centres), len(centres) * within) ** 2


def fvq(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centres = cluster_means(points.X, labels)
    errors = []
    for part, squares in _distance_tables(centres, points.X):
        # Memberships up to a factor that cancels. A point on a centre belongs to it alone.
        pulls = np.divide(squares.min(axis=0), squares, out=np.ones_like(squares), where=squares > 0) ** 2
        rebuilt = np.einsum("kn,kf->fn", pulls, centres) / pulls.sum(axis=0)
        errors.append(np.square(part.T - rebuilt).sum(axis=0))
    return _ratio(_sums(weights, np.concatenate(errors)) / len(points), _narrowest(centres))


def xie_beni(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centres = cluster_means(points.X, labels)
    return _ratio(_sums(weights, lengths(points.X - centres[labels]) ** 2) / len(points), _narrowest(centres) ** 2)


def _sums(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return np.einsum("rn,n->r", weights, terms)  # BLAS would round differently with the number of its threads.


def _ratio(above: np.ndarray | float, below: np.ndarray | float) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _distance_tables(centres: np.ndarray, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of points with their squared distances from the centres, in bounded memory however many there are."""
    step = max(1, TABLE_CELLS // len(centres))
    for start in range(0, len(X), step):
        yield X[start : start + step], squared_distances(centres, X[start : start + step])


def _widest(centres: np.ndarray) -> float:
    return max(squares.max() for _, squares in _distance_tables(centres, centres)) ** 0.5


def _narrowest(centres: np.ndarray) -> float:
    # The least distance in each column is that of a centre from itself.
    return min(np.partition(squares, 1, axis=0)[1].min() for _, squares in _distance_tables(centres, centres)) ** 0.5
