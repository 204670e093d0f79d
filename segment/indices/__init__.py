"""Cluster validity indices: how good a partition of a table is, without knowing the truth.

A value that is undefined, as when it divides by the distance between two clusters with the same mean, is NaN.
docs/methods.md has the formulas.
"""

import numpy as np
from numpy.typing import ArrayLike

from segment.errors import InputError
from segment.indices.agreement import minkowski_from_counts, minkowski_from_sizes
from segment.indices.balls import cover_clusters
from segment.indices.checks import checked_partition, numbered_labels
from segment.indices.scoring import best_key, score
from segment.points.points import Points

__all__ = [
    "Points",
    "best_key",
    "fvq",
    "hcvi",
    "hcvi_coverage",
    "i_index",
    "minkowski",
    "minkowski_from_counts",
    "ps",
    "score",
    "sym",
    "xie_beni",
]


def sym(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the Sym index of Saha and Bandyopadhyay. Higher is better.

    It rewards clusters that are point-symmetric and far apart. It depends on the units and on n, so compare
    partitions of one sample only.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if all the points are the same.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> round(sym(X, [0, 0, 0, 1, 1, 1]), 3)
    0.476
    """
    return _checked_score("sym", X, labels)


def ps(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the PS index of Chou, Su and Lai. Lower is better.

    It is the clusters' asymmetry over the least distance between their means.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if two clusters have the same mean.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> round(ps(X, [0, 0, 0, 1, 1, 1]), 3)
    0.025
    """
    return _checked_score("ps", X, labels)


def i_index(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the I index of Maulik and Bandyopadhyay, with the power 2. Higher is better.

    It rewards clusters that are few, compact and far apart, and depends on the units.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if all the points are the same.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> round(i_index(X, [0, 0, 0, 1, 1, 1]), 3)
    2500.0
    """
    return _checked_score("i", X, labels)


def fvq(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the FVQ index of Saha and Bandyopadhyay. Lower is better.

    It is the error of fuzzy vector quantisation over the least distance between means, and depends on the units.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if two clusters have the same mean.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> round(fvq(X, [0, 0, 0, 1, 1, 1]), 3)
    0.233
    """
    return _checked_score("fvq", X, labels)


def xie_beni(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the crisp Xie-Beni index. Lower is better.

    It is the mean squared error over the least squared distance between means.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if two clusters have the same mean.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[0], [1], [5], [20], [21], [25]]
    >>> round(xie_beni(X, [0, 0, 0, 1, 1, 1]), 3)
    0.012
    """
    return _checked_score("xb", X, labels)


def hcvi(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute HCVI, an index for clusters of any shape. Lower is better.

    It covers the points with small balls, and weighs the gaps within clusters against the gaps between them.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The index, or NaN if fewer than two clusters have a ball, or no gap within or between clusters is positive.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> X = [[start + step] for start in (0, 10, 50, 60) for step in (0, 0, 4, 4)]
    >>> round(hcvi(X, [0] * 8 + [1] * 8), 3)
    0.167
    """
    return _checked_score("hcvi", X, labels)


def hcvi_coverage(X: ArrayLike, labels: ArrayLike) -> float:
    """Compute the share of the points that HCVI rests on.

    It drops the rest as noise, and with many features that is most of them.

    Parameters
    ----------
    X : array-like of shape (n, features)
        The points, used as given.
    labels : array-like of shape (n,)
        The cluster of each point, as integers or strings.

    Returns
    -------
    float
        The share, from 0 to 1.

    Raises
    ------
    InputError
        If X is not a table of finite numbers, or the labels do not divide its rows into two or more clusters.

    Examples
    --------
    >>> hcvi_coverage([[0], [0], [2], [2], [50]], [0, 0, 0, 0, 1])
    0.8
    """
    points, clusters = checked_partition(X, labels)
    cover = cover_clusters(points, clusters)
    return len(cover.rows) / len(points)


def minkowski(truth: ArrayLike, labels: ArrayLike) -> float:
    """Compute the Minkowski score of a partition against the truth. Zero is a perfect match.

    It is the root of the pairs that the two disagree on over the pairs that are together in the truth, so the
    order of the arguments matters.

    Parameters
    ----------
    truth : array-like of shape (n,)
        The true class of each point, as integers or strings.
    labels : array-like of shape (n,)
        The cluster of each point, likewise.

    Returns
    -------
    float
        The score, or NaN if no two points share a true class.

    Raises
    ------
    InputError
        If the two are not flat lists of the same length, or hold NaN.

    Examples
    --------
    >>> minkowski(["crop", "crop", "water"], [7, 7, 2])
    0.0
    """
    classes = numbered_labels(truth, "truth")
    clusters = numbered_labels(labels, "labels")
    if len(classes) != len(clusters):
        raise InputError(f"truth has {len(classes)} values but labels has {len(clusters)}. Give one of each a point.")
    combinations = classes * len(clusters) + clusters
    _, overlaps = np.unique(combinations, return_counts=True)
    return minkowski_from_sizes(np.bincount(classes), np.bincount(clusters), overlaps)


def _checked_score(index: str, X: ArrayLike, labels: ArrayLike) -> float:
    points, clusters = checked_partition(X, labels)
    return score(index, points, clusters).item()
