"""The indices that weigh a sum over points against the distances between cluster means.

Each takes the points, labels from 0 with none missing, and (resamples, n) counts, and returns a value per resample.
docs/methods.md has the formulas.
"""

from collections.abc import Iterator

import numpy as np

from segment.kernels.blocks import block_asymmetries
from segment.kernels.tree import symmetry_ratios
from segment.points.distances import closeness, lengths, squared_distances
from segment.points.points import Points

EPSILON = np.finfo(np.float64).eps  # An error of zero counts as this share of its scale, so that the index is finite.
TABLE_CELLS = 1 << 16  # the most distances held at a time


def sym(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute Sym: the largest distance between means, over K times the summed point-symmetry distances."""
    centres = points.means(labels)
    if points.block:
        asymmetries = block_asymmetries(points.X, labels, centres, _block_bounds(len(points), points.block))
    else:
        asymmetries = _tree_asymmetries(points, labels, centres)
    symmetry_distances = asymmetries * _distances_to_own(points, labels, centres)
    widest = _largest_distance(centres)
    error = _resampled_sums(points, counts, symmetry_distances)
    error = np.maximum(error, EPSILON * widest**2)
    return _ratio(widest, len(centres) * error)


def ps(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute PS: the clusters' mean asymmetry, over the least distance between means."""
    centres = points.means(labels)
    nodes = points.tree.nodes
    own_centres = points.tree.rotate(centres)[labels]
    ratios = symmetry_ratios(nodes.boxes, nodes.leaves, points.rotated, own_centres)
    terms = ratios * lengths(points.rotated - own_centres)
    cluster_sizes = np.bincount(labels, points.weights)
    terms /= cluster_sizes[labels]
    mean_asymmetry = _resampled_sums(points, counts, terms) / len(centres)
    return _ratio(mean_asymmetry, _least_distance(centres))


def i_index(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute I: the square of the fall in error from one cluster, times the largest distance between means, over K."""
    centres = points.means(labels)
    overall_mean = points.means(np.zeros_like(labels))
    total_error = _resampled_sums(points, counts, lengths(points.X - overall_mean))
    error = _resampled_sums(points, counts, _distances_to_own(points, labels, centres))
    error = np.maximum(error, EPSILON * total_error)
    root = _ratio(total_error * _largest_distance(centres), len(centres) * error)
    return root**2


def fvq(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute FVQ: the mean squared error of points rebuilt from memberships, over the least distance between means."""
    centres = points.means(labels)
    errors = []
    for part in _parts(points.X, len(centres)):
        # The squared memberships, up to a factor that cancels.
        pulls = closeness(squared_distances(centres, part)) ** 2
        rebuilt = np.einsum("kn,kf->fn", pulls, centres) / pulls.sum(axis=0)
        errors.append(np.square(part.T - rebuilt).sum(axis=0))
    mean_error = _resampled_means(points, counts, np.concatenate(errors))
    return _ratio(mean_error, _least_distance(centres))


def xie_beni(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute Xie-Beni: the mean squared error, over the least squared distance between means."""
    centres = points.means(labels)
    errors = _distances_to_own(points, labels, centres) ** 2
    mean_error = _resampled_means(points, counts, errors)
    return _ratio(mean_error, _least_distance(centres) ** 2)


def _block_bounds(point_count: int, block: int) -> np.ndarray:
    """Return the bounds of equal runs of about `block` rows."""
    block_count = max(round(point_count / block), 1)
    return np.linspace(0, point_count, block_count + 1).astype(np.int64)


def _tree_asymmetries(points: Points, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the mean distance from each point's reflection to the two nearest distinct points of its cluster."""
    tree = points.tree
    slots = points.slots
    asymmetries = np.zeros(len(points))
    for rows, centre in zip(_rows_by_cluster(labels), tree.rotate(centres), strict=True):
        own_slots, inverse = np.unique(slots[rows], return_inverse=True)
        if len(own_slots) > 1:
            reflections = 2 * centre - tree.points[own_slots]
            neighbours = tree.nodes_for(own_slots).two_nearest(reflections)
            asymmetries[rows] = neighbours.distances.mean(axis=1)[inverse]
    return asymmetries


def _rows_by_cluster(labels: np.ndarray) -> list[np.ndarray]:
    ends = np.cumsum(np.bincount(labels))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def _distances_to_own(points: Points, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return each point's distance from the centre of its cluster."""
    return lengths(points.X - centres.take(labels, axis=0))


def _resampled_sums(points: Points, counts: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Sum the points' weighted terms for each resample."""
    # BLAS would round differently with the number of its threads.
    return np.einsum("rn,n->r", counts, points.weights * terms)


def _resampled_means(points: Points, counts: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return _resampled_sums(points, counts, terms) / points.weights.sum()


def _ratio(above: np.ndarray | float, below: np.ndarray | float) -> np.ndarray:
    """Divide, giving NaN where the divisor is zero."""
    return above / np.where(below > 0, below, np.nan)


def _parts(X: np.ndarray, centre_count: int) -> Iterator[np.ndarray]:
    """Yield runs of rows so short that their distances from the centres take bounded memory."""
    step = max(1, TABLE_CELLS // centre_count)
    for start in range(0, len(X), step):
        yield X[start : start + step]


def _largest_distance(centres: np.ndarray) -> float:
    """Return the largest distance between two centres."""
    largest_squares = []
    for part in _parts(centres, len(centres)):
        largest_squares.append(squared_distances(centres, part).max())
    return max(largest_squares) ** 0.5


def _least_distance(centres: np.ndarray) -> float:
    """Return the least distance between two centres."""
    least_squares = []
    for part in _parts(centres, len(centres)):
        squares = squared_distances(centres, part)
        # The least distance in each column is that of a centre from itself.
        second_least = np.partition(squares, 1, axis=0)[1]
        least_squares.append(second_least.min())
    return min(least_squares) ** 0.5
