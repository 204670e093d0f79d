"""How far a partition is from the truth."""

import math

import numpy as np


def minkowski_from_counts(contingency: np.ndarray) -> float:
    """The Minkowski score of a table of counts whose rows are the true classes. NaN if no two points share one."""
    counts = np.asarray(contingency)
    return minkowski_from_sizes(counts.sum(axis=1), counts.sum(axis=0), counts[counts > 0])


def minkowski_from_sizes(classes: np.ndarray, clusters: np.ndarray, overlaps: np.ndarray) -> float:
    """The same from the sizes of the true classes, of the clusters and of their intersections."""
    # Python's integers, because the pairs among 10^10 pixels overflow 64 bits.
    true, found, both = (sum(math.comb(int(size), 2) for size in sizes) for sizes in (classes, clusters, overlaps))
    return math.sqrt((true + found - 2 * both) / true) if true else math.nan
