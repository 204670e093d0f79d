"""How far a partition is from the truth."""

import math

import numpy as np
from numpy.typing import ArrayLike


def minkowski_from_counts(contingency: ArrayLike) -> float:
    """Compute the Minkowski score from a table of counts. Zero is a perfect match.

    Parameters
    ----------
    contingency : array-like of shape (classes, clusters)
        The number of points that each true class shares with each cluster.

    Returns
    -------
    float
        The score, or NaN if no two points share a true class.

    Examples
    --------
    >>> minkowski_from_counts([[0, 5], [3, 0]])
    0.0
    """
    counts = np.asarray(contingency)
    return minkowski_from_sizes(
        classes=counts.sum(axis=1),
        clusters=counts.sum(axis=0),
        overlaps=counts[counts > 0],
    )


def minkowski_from_sizes(classes: np.ndarray, clusters: np.ndarray, overlaps: np.ndarray) -> float:
    """Compute the Minkowski score from the sizes of the true classes, of the clusters and of their intersections."""
    true_pairs = _count_pairs(classes)
    if not true_pairs:
        return math.nan
    disagreements = true_pairs + _count_pairs(clusters) - 2 * _count_pairs(overlaps)
    return math.sqrt(disagreements / true_pairs)


def _count_pairs(sizes: np.ndarray) -> int:
    """Count the pairs within groups of these sizes, in Python's integers: 10^10 pixels would overflow 64 bits."""
    return sum(math.comb(int(size), 2) for size in sizes)
