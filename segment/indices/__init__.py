"""Cluster validity indices.

Each takes `X`, (n, features), used as given, and n `labels`, which may be any integers or strings. Bad input raises
`InputError`, a `ValueError`. A value that is undefined, as when it divides by the distance between two clusters
with the same mean, is NaN. docs/methods.md has the formulas.
"""

import numpy as np
from numpy.typing import ArrayLike

from segment.errors import InputError
from segment.indices.agreement import minkowski_from_counts, minkowski_from_sizes
from segment.indices.balls import kept_points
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
    """The Sym index of Saha and Bandyopadhyay: how point-symmetric and far apart the clusters are. Higher is better.

    It depends on the units and on n, so compare partitions of one sample only.
    """
    return _score("sym", X, labels)


def ps(X: ArrayLike, labels: ArrayLike) -> float:
    """The PS index of Chou, Su and Lai: asymmetry over the least distance between means. Lower is better."""
    return _score("ps", X, labels)


def i_index(X: ArrayLike, labels: ArrayLike) -> float:
    """The I index of Maulik and Bandyopadhyay, with the power 2. Higher is better."""
    return _score("i", X, labels)


def fvq(X: ArrayLike, labels: ArrayLike) -> float:
    """The FVQ index: the error of fuzzy vector quantisation over the least distance between means. Lower is better."""
    return _score("fvq", X, labels)


def xie_beni(X: ArrayLike, labels: ArrayLike) -> float:
    """The crisp Xie-Beni index: mean squared error over the least squared distance between means. Lower is better."""
    return _score("xb", X, labels)


def hcvi(X: ArrayLike, labels: ArrayLike) -> float:
    """HCVI: gaps between hyper-balls within clusters over gaps between clusters, for any shape. Lower is better."""
    return _score("hcvi", X, labels)


def hcvi_coverage(X: ArrayLike, labels: ArrayLike) -> float:
    """The share of the points that HCVI rests on. It drops the rest as noise, and with many features that is most."""
    points, clusters = _labelled(X, labels)
    return len(kept_points(points, clusters)[0]) / len(points)


def minkowski(truth: ArrayLike, labels: ArrayLike) -> float:
    """The Minkowski score: the root of the pairs that the two disagree on over the pairs together in the truth.

    0 is a perfect match. The order of the arguments matters.
    """
    classes, clusters = _numbered(truth, "truth"), _numbered(labels, "labels")
    if len(classes) != len(clusters):
        raise InputError(f"truth has {len(classes)} values but labels has {len(clusters)}. Give one of each a point.")
    _, overlaps = np.unique(classes * len(clusters) + clusters, return_counts=True)
    return minkowski_from_sizes(np.bincount(classes), np.bincount(clusters), overlaps)


def _score(index: str, X: ArrayLike, labels: ArrayLike) -> float:
    return float(score(index, *_labelled(X, labels))[0])


def _labelled(X: ArrayLike, labels: ArrayLike) -> tuple[Points, np.ndarray]:
    table, clusters = _table(X), _numbered(labels, "labels")
    if len(table) != len(clusters):
        raise InputError(f"X has {len(table)} rows but labels has {len(clusters)} values. Give one label a row.")
    if clusters.max() == 0:
        raise InputError("The labels make one cluster. A validity index needs at least two.")
    return Points(table), clusters


def _table(X: ArrayLike) -> np.ndarray:
    try:
        table = np.asarray(X).astype(np.float64, casting="unsafe" if np.isrealobj(X) else "safe")
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of real numbers: {error}") from error
    if table.ndim != 2 or not table.size:
        raise InputError(f"X has shape {table.shape}. Give a row for each point and a column for each feature.")
    if not np.isfinite(table).all():
        raise InputError("X holds NaN or infinite values. Drop or fill those rows.")
    return table


def _numbered(labels: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(labels)
    if values.ndim != 1 or not values.size:
        raise InputError(f"{name} has shape {values.shape}. Give a flat list with one value a point.")
    if (values != values).any():
        raise InputError(f"{name} holds NaN. Drop the points that have no label.")
    try:
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise InputError(f"{name} mixes kinds of value. Use only integers or only strings.") from error
