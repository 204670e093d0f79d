"""A KD-tree over distinct points."""

import numpy as np

from segment.kernels.tree import LEAF, fill, two_nearest


class Tree:
    """The points are turned onto their principal axes, where boxes fit correlated bands far more tightly.

    Searches take points in that frame: see `turn`. `points[slot]` is `distinct[order[slot]]`, turned.
    """

    def __init__(self, distinct: np.ndarray) -> None:
        self._origin = distinct.mean(axis=0)
        centred = distinct - self._origin
        self._axes = np.linalg.eigh(np.einsum("nf,ng->fg", centred, centred))[1]
        turned = self.turn(distinct)
        self._leaf_count = -(-len(distinct) // LEAF)
        self.order = _split(turned, self._leaf_count)
        self.slots = np.argsort(self.order)
        self.points = turned[self.order]
        self.arrays = self.holding(self.slots)

    def turn(self, points: np.ndarray) -> np.ndarray:
        """(n, features) in the tree's frame. Unlike a matrix product, it rounds a point alike wherever it stands."""
        turned = np.zeros(points.shape[::-1])
        for feature, origin, axis in zip(points.T, self._origin, self._axes, strict=True):
            turned += axis[:, None] * (feature.astype(np.float64) - origin)
        return np.ascontiguousarray(turned.T)

    def holding(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernels' arrays for the same tree with only these slots filled, and its boxes shrunk to fit."""
        return fill(self.points, slots, self._leaf_count)

    def largest_gap(self) -> float:
        """The largest distance from a point to its nearest neighbour."""
        return float(two_nearest(*self.arrays, self.points)[0][:, 1].max())


def _split(points: np.ndarray, leaf_count: int) -> np.ndarray:
    """The order that lists the points leaf by leaf. Every leaf but the last is full."""
    sizes = [0] * leaf_count + [LEAF] * (leaf_count - 1) + [len(points) - LEAF * (leaf_count - 1)]
    for node in range(leaf_count - 1, 0, -1):
        sizes[node] = sizes[2 * node] + sizes[2 * node + 1]
    columns = np.ascontiguousarray(points.T)
    members = {1: np.arange(len(points))}
    for node in range(1, leaf_count):
        inside = members.pop(node)
        values = columns.take(inside, axis=1)
        cut = sizes[2 * node]
        inside = inside[np.argpartition(values[values.var(axis=1).argmax()], cut)]
        members[2 * node], members[2 * node + 1] = inside[:cut], inside[cut:]
    return np.concatenate(list(members.values()))
