"""Hierarchical clustering, from scipy, which is imported late because it is slow to load."""

from typing import Literal

import numpy as np
from numpy.random import Generator

from segment.model.rule import Rule
from segment.points.points import Points

Linkage = Literal["average", "single"]
HEIGHT = 2  # the column of scipy's table of merges that holds their distances


def average_linkage(points: Points, k: int, rng: Generator, paper: bool) -> Rule:
    """Cluster by average linkage. A point outside the sample joins the cluster of the nearest sample point."""
    labels = linkage_labels(points, "average", k)
    return Rule(points.distinct, owners=labels[points.distinct_rows])


def linkage_labels(points: Points, method: Linkage, k: int) -> np.ndarray:
    """Return labels from 0 for the K clusters that remain before the last K - 1 merges."""
    from scipy.cluster.hierarchy import fcluster

    merges = points.shared(_merges, method)
    labels_from_one = fcluster(merges, k, "maxclust")
    return labels_from_one.astype(np.intp) - 1


def _merges(points: Points, method: Linkage) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    merges = linkage(pdist(points.X), method)
    # Tied heights, common among quantised pixels, would skip some K.
    merges[:, HEIGHT] = np.arange(len(merges))
    return merges
