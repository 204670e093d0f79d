"""A sample, what is worked out once for it, and its clusters."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from segment.points.kdtree import Tree

Value = TypeVar("Value")


class Points:
    """An (n, features) sample. Every K, chromosome, index and thread shares what is built from it.

    `weights` say how much each point counts. With `block`, Sym looks for neighbours within runs of that many points.
    """

    def __init__(self, X: np.ndarray, weights: np.ndarray | None = None, block: int | None = None) -> None:
        self.X = np.ascontiguousarray(X, dtype=np.float64)
        self.weights = np.ones(len(X)) if weights is None else weights
        self.weighted, self.block = bool((self.weights != 1).any()), block
        self._lock = threading.RLock()
        self._built: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.X)

    def shared(self, build: Callable[..., Value], *arguments: Hashable) -> Value:
        """`build(self, *arguments)`, called only the first time that it is asked for."""
        with self._lock:
            if (build, arguments) not in self._built:
                self._built[build, arguments] = build(self, *arguments)
            return self._built[build, arguments]

    def means(self, labels: np.ndarray) -> np.ndarray:
        """The weighted mean of each cluster."""
        sums = [np.bincount(labels, feature) for feature in self.shared(_weighted_columns)]
        return np.stack(sums, axis=1) / np.bincount(labels, self.weights)[:, None]

    @property
    def distinct(self) -> np.ndarray:
        return self.shared(_distinct)[0]

    @property
    def distinct_rows(self) -> np.ndarray:
        """Where each distinct point first occurs."""
        return self.shared(_distinct)[1]

    @property
    def tree(self) -> Tree:
        """The KD-tree of the distinct points. With duplicates, symmetry distances collapse on quantised pixels."""
        return self.shared(_tree)

    @property
    def slots(self) -> np.ndarray:
        """Where each of the n points is in the tree."""
        return self.tree.slots[self.shared(_distinct)[2]]

    @property
    def turned(self) -> np.ndarray:
        """The n points in the tree's frame."""
        return self.shared(_turned)


def _distinct(points: Points) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, where they first occur, and the inverse. Comparing bytes is faster than `axis=0`."""
    rows = (points.X + 0.0).view(f"V{points.X[0].nbytes}").ravel()  # Adding zero turns -0.0 into 0.0.
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return points.X[first], first, inverse


def _weighted_columns(points: Points) -> np.ndarray:
    return np.multiply(points.X.T, points.weights, order="C")


def _tree(points: Points) -> Tree:
    return Tree(points.distinct)


def _turned(points: Points) -> np.ndarray:
    return points.tree.points[points.slots]


def cluster_means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(clusters, features), for labels from 0 with none missing."""
    return np.stack([np.bincount(labels, feature) for feature in X.T], axis=1) / np.bincount(labels)[:, None]
