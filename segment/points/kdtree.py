"""A KD-tree over distinct points."""

import math
from typing import NamedTuple

import numpy as np

from segment.kernels.packets import curve_keys
from segment.kernels.tree import LEAF, fill, two_nearest

ROOT = 1  # The nodes form a binary heap: the children of node n are 2n and 2n + 1.


class Neighbours(NamedTuple):
    """What a search finds for each of n queries."""

    distances: np.ndarray  # (n, 2), to the nearest point and to the second nearest; infinite if there is none
    slots: np.ndarray  # (n,), of the nearest point


class Nodes(NamedTuple):
    """A tree's nodes, in the form that the kernels search."""

    boxes: np.ndarray
    leaves: np.ndarray

    def two_nearest(self, queries: np.ndarray) -> Neighbours:
        """Find the two nearest points to each query, which is given on the tree's axes."""
        distances, slots = two_nearest(self.boxes, self.leaves, queries)
        return Neighbours(distances, slots)

    def near_together(self, queries: np.ndarray) -> np.ndarray:
        """Return an order of some queries in which each is near the last."""
        return np.argsort(curve_keys(queries, self.boxes[ROOT]), kind="stable")


class KDTree:
    """A tree of points rotated onto their principal axes, where boxes fit correlated bands far more tightly.

    Searches take points on those axes: see `rotate`. A slot is a point's place in the tree.

    Attributes
    ----------
    rows : for each slot, the point's row in the given table.
    slots : for each row of the given table, its slot.
    points : for each slot, the rotated point.
    nodes : what to search to find any of the points.
    """

    def __init__(self, distinct: np.ndarray) -> None:
        self._origin = distinct.mean(axis=0)
        self._axes = principal_axes(distinct - self._origin)
        self._leaf_count = math.ceil(len(distinct) / LEAF)
        rotated = self.rotate(distinct)
        self.rows = _rows_by_leaf(rotated, self._leaf_count)
        self.slots = np.argsort(self.rows)
        self.points = rotated[self.rows]
        self.nodes = self.nodes_for(self.slots)

    def rotate(self, points: np.ndarray) -> np.ndarray:
        """Return (n, features) points on the tree's axes.

        Unlike a matrix product, this rounds a point alike wherever it stands in the array.
        """
        count, features = points.shape
        rotated = np.zeros((features, count))
        for feature, origin, axis in zip(points.T, self._origin, self._axes, strict=True):
            centred = feature.astype(np.float64) - origin
            rotated += axis[:, None] * centred
        return np.ascontiguousarray(rotated.T)

    def nodes_for(self, slots: np.ndarray) -> Nodes:
        """Return the same tree with only these slots filled, and its boxes shrunk to fit."""
        boxes, leaves = fill(self.points, slots, self._leaf_count)
        return Nodes(boxes, leaves)

    def largest_gap(self) -> float:
        """Return the largest distance from a point to its nearest neighbour."""
        neighbours = self.nodes.two_nearest(self.points)
        # The nearest point to each is itself.
        return float(neighbours.distances[:, 1].max())


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """Return the principal axes of centred points as columns, by rising variance."""
    # BLAS would round differently with the number of its threads.
    scatter = np.einsum("nf,ng->fg", centred, centred)
    _, axes = np.linalg.eigh(scatter)
    return axes


def _rows_by_leaf(points: np.ndarray, leaf_count: int) -> np.ndarray:
    """List the rows leaf by leaf, by splitting each node across its feature of greatest variance."""
    sizes = _node_sizes(len(points), leaf_count)
    columns = np.ascontiguousarray(points.T)
    rows_of_node = {ROOT: np.arange(len(points))}
    for node in range(ROOT, leaf_count):
        rows = rows_of_node.pop(node)
        values = columns.take(rows, axis=1)
        widest = values.var(axis=1).argmax()
        left_size = sizes[2 * node]
        rows = rows[np.argpartition(values[widest], left_size)]
        rows_of_node[2 * node] = rows[:left_size]
        rows_of_node[2 * node + 1] = rows[left_size:]
    return np.concatenate(list(rows_of_node.values()))


def _node_sizes(point_count: int, leaf_count: int) -> list[int]:
    """Return the number of points under each node. Every leaf but the last is full."""
    sizes = [0] * leaf_count + [LEAF] * leaf_count
    sizes[-1] = point_count - LEAF * (leaf_count - 1)
    for node in reversed(range(ROOT, leaf_count)):
        sizes[node] = sizes[2 * node] + sizes[2 * node + 1]
    return sizes
