"""Hierarchical clustering, from scipy."""

import numpy as np
from numpy.random import Generator

from segment.model.rule import Rule
from segment.points.points import Points


def average_linkage(points: Points, k: int, rng: Generator, paper: bool) -> Rule:
    """A point outside the sample joins the cluster of the nearest sample point."""
    return Rule(points.distinct, cut(points, "average", k)[points.distinct_rows])


def cut(points: Points, method: str, k: int) -> np.ndarray:
    """Labels from 0 for the K clusters that remain before the last K - 1 merges."""
    from scipy.cluster.hierarchy import fcluster

    return fcluster(points.shared(_merges, method), k, "maxclust").astype(np.intp) - 1


def _merges(points: Points, method: str) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    merges = linkage(pdist(points.X), method)
    merges[:, 2] = np.arange(len(merges))  # Tied heights, common among quantised pixels, would skip some K.
    return merges
