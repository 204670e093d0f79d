"""The indices that weigh a sum over points against the distances between cluster means.

Each takes the points, labels from 0 with none missing, and (resamples, n) counts, and returns a value per resample.
"""

from collections.abc import Iterator

import numpy as np

from segment.kernels.blocks import block_asymmetries
from segment.kernels.tree import symmetry_ratios, two_nearest
from segment.points.distances import lengths, squared_distances
from segment.points.points import Points

EPSILON = np.finfo(np.float64).eps
TABLE_CELLS = 1 << 16


def sym(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centres = points.means(labels)
    terms = _asymmetries(points, labels, centres) * lengths(points.X - centres.take(labels, axis=0))
    widest = _widest(centres)
    return _ratio(widest, len(centres) * np.maximum(_sums(points, counts, terms), EPSILON * widest**2))


def _asymmetries(points: Points, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The mean distance from each point's reflection to the two nearest distinct points of its cluster."""
    if points.block:
        bounds = np.linspace(0, len(points), max(round(len(points) / points.block), 1) + 1).astype(np.int64)
        return block_asymmetries(points.X, labels, centres, bounds)
    tree, slots, found = points.tree, points.slots, np.zeros(len(points))
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    for members, centre in zip(groups, tree.turn(centres), strict=True):
        pool, inverse = np.unique(slots[members], return_inverse=True)
        if len(pool) > 1:
            neighbours, _ = two_nearest(*tree.holding(pool), 2 * centre - tree.points[pool])
            found[members] = neighbours.mean(axis=1)[inverse]
    return found


def ps(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centres = points.means(labels)
    own = points.tree.turn(centres)[labels]
    terms = symmetry_ratios(*points.tree.arrays, points.turned, own) * lengths(points.turned - own)
    terms /= np.bincount(labels, points.weights)[labels]
    return _ratio(_sums(points, counts, terms) / len(centres), _narrowest(centres))


def i_index(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centres = points.means(labels)
    whole = _sums(points, counts, lengths(points.X - points.means(0 * labels)))
    within = np.maximum(_sums(points, counts, lengths(points.X - centres[labels])), EPSILON * whole)
    return _ratio(whole * _widest(centres), len(centres) * within) ** 2


def fvq(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centres = points.means(labels)
    errors = []
    for part, squares in _distance_tables(centres, points.X):
        # Memberships up to a factor that cancels. A point on a centre belongs to it alone.
        pulls = np.divide(squares.min(axis=0), squares, out=np.ones_like(squares), where=squares > 0) ** 2
        rebuilt = np.einsum("kn,kf->fn", pulls, centres) / pulls.sum(axis=0)
        errors.append(np.square(part.T - rebuilt).sum(axis=0))
    return _ratio(_sums(points, counts, np.concatenate(errors)) / points.weights.sum(), _narrowest(centres))


def xie_beni(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    centres = points.means(labels)
    return _ratio(
        _sums(points, counts, lengths(points.X - centres[labels]) ** 2) / points.weights.sum(), _narrowest(centres) ** 2
    )


def _sums(points: Points, counts: np.ndarray, terms: np.ndarray) -> np.ndarray:
    # BLAS would round differently with the number of its threads.
    return np.einsum("rn,n->r", counts, points.weights * terms)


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
