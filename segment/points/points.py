"""A sample, what is worked out once for it, and the means of its clusters."""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar, cast

import numpy as np

from segment.points.kdtree import KDTree

Value = TypeVar("Value")


class Points:
    """A sample of points. Every K, chromosome, index and thread shares what is built from it.

    Parameters
    ----------
    X : ndarray of shape (n, features)
        Finite values, used as given.
    weights : ndarray of shape (n,), optional
        How much each point counts. By default each counts once.
    block : int, optional
        Let Sym look for neighbours only within runs of about this many rows, which is faster.

    Examples
    --------
    >>> points = Points(np.array([[0.0], [0.0], [3.0]]))
    >>> len(points), len(points.distinct)
    (3, 2)
    """

    def __init__(self, X: np.ndarray, weights: np.ndarray | None = None, block: int | None = None) -> None:
        if weights is None:
            weights = np.ones(len(X))
        self.X = np.ascontiguousarray(X, dtype=np.float64)
        self.weights = weights
        self.weighted = bool((weights != 1).any())
        self.block = block
        self._lock = threading.RLock()
        self._built: dict[Hashable, object] = {}

    def __len__(self) -> int:
        return len(self.X)

    def shared(self, build: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `build(self, *arguments)`, which is called only the first time that it is asked for."""
        key = (build, arguments)
        with self._lock:
            if key not in self._built:
                self._built[key] = build(self, *arguments)
            return cast(Value, self._built[key])

    def means(self, labels: np.ndarray) -> np.ndarray:
        """Return the weighted mean of each cluster, for labels from 0 with none missing."""
        sums = _cluster_sums(self.shared(_weighted_columns), labels)
        return sums / np.bincount(labels, self.weights)[:, None]

    @property
    def distinct(self) -> np.ndarray:
        """The points without their duplicates."""
        return self.shared(_find_distinct).points

    @property
    def distinct_rows(self) -> np.ndarray:
        """The row where each distinct point first occurs."""
        return self.shared(_find_distinct).first_rows

    @property
    def tree(self) -> KDTree:
        """The KD-tree of the distinct points. With duplicates, symmetry distances collapse on quantised pixels."""
        return self.shared(_build_tree)

    @property
    def slots(self) -> np.ndarray:
        """Where each of the n points is in the tree."""
        return self.tree.slots[self.shared(_find_distinct).inverse]

    @property
    def rotated(self) -> np.ndarray:
        """The n points on the tree's axes."""
        return self.shared(_rotated_points)


def cluster_means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the unweighted mean of each cluster, for labels from 0 with none missing."""
    return _cluster_sums(X.T, labels) / np.bincount(labels)[:, None]


def without_gaps(labels: np.ndarray) -> np.ndarray:
    """Renumber labels from 0 in the same order, so that no number is skipped."""
    present = np.bincount(labels) > 0
    new_numbers = np.cumsum(present) - 1
    return new_numbers[labels]


def _cluster_sums(columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Sum (features, n) values by cluster, as (clusters, features)."""
    sums = [np.bincount(labels, column) for column in columns]
    return np.stack(sums, axis=1)


class _Distinct(NamedTuple):
    points: np.ndarray
    first_rows: np.ndarray  # for each distinct point, where it first occurs
    inverse: np.ndarray  # for each row, the number of its distinct point


def _find_distinct(points: Points) -> _Distinct:
    """Find the distinct rows by comparing their bytes, which is faster than `np.unique(axis=0)`."""
    table = points.X + 0.0  # Adding zero turns -0.0 into 0.0.
    row_bytes = table.view(f"V{table[0].nbytes}").ravel()
    _, first_rows, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
    return _Distinct(points.X[first_rows], first_rows, inverse)


def _weighted_columns(points: Points) -> np.ndarray:
    return np.multiply(points.X.T, points.weights, order="C")


def _build_tree(points: Points) -> KDTree:
    return KDTree(points.distinct)


def _rotated_points(points: Points) -> np.ndarray:
    return points.tree.points[points.slots]
