"""The three ways to find a point's best centre, and the one that a rule needs.

A centre's value is what its points are labelled with. Several centres may have the same value.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segment.kernels.centres import label_nearest, padded
from segment.kernels.packets import most_symmetric, two_nearest_within
from segment.model.rule import Rule
from segment.points.kdtree import KDTree

MOST_SCANNED_CENTRES = 255  # Beyond this a KD-tree is used. Up to it, a centre's number fits in a byte.
NO_SQUARES = np.empty(0, np.float32)  # Tells the kernel not to record distances.
NO_GROUP = -1
FLOAT32_ERROR = 1e-5  # far more than that of a distance, as a share of the size of the coordinates


class Scan:
    """Finds the nearest of a few centres by trying them all. It takes float32 (features, n)."""

    def __init__(self, centres: np.ndarray) -> None:
        self._centres = padded(centres)

    def label(self, features: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
        """Write the value of each pixel's nearest centre to `out`."""
        label_nearest(features, self._centres, values, out, NO_SQUARES)

    def label_with_confidence(
        self, features: np.ndarray, values: np.ndarray, out: np.ndarray, confidence: np.ndarray
    ) -> None:
        """Label as `label` does, and write each pixel's margin over the nearest centre with another value."""
        best_squares = np.empty_like(confidence)
        label_nearest(features, self._centres, values, out, best_squares)

        rival_squares = np.full_like(confidence, np.inf)
        squares = np.empty_like(confidence)
        unused_labels = np.empty_like(out)
        for value in np.unique(values):
            centres = self._centres[values == value]
            label_nearest(features, centres, values, unused_labels, squares)
            contenders = np.where(out == value, np.inf, squares)
            np.minimum(rival_squares, contenders, out=rival_squares)
        confidence[:] = _margin(np.sqrt(best_squares), np.sqrt(rival_squares))


def squares_from_nearest(centres: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the squared distance of each of float32 (features, n) from the nearest of some centres."""
    count = features.shape[1]
    squares = np.empty(count, np.float32)
    label_nearest(features, padded(centres), np.zeros(len(centres), np.uint8), np.empty(count, np.uint8), squares)
    return squares


class NearestSearch:
    """Finds the nearest of many centres in a KD-tree. It takes (n, features) on the tree's axes."""

    def __init__(self, centres: np.ndarray) -> None:
        self.tree = KDTree(centres)
        self._extent = np.abs(self.tree.points).max(axis=0).sum()
        with np.errstate(over="ignore"):
            self._rough_nodes = [array.astype(np.float32) for array in self.tree.nodes]

    def best_centres(self, points: np.ndarray) -> np.ndarray:
        """Return the number of each point's nearest centre. Where float32 leaves a doubt, float64 decides."""
        nodes = self.tree.nodes
        boxes, leaves = self._rough_nodes
        order = nodes.near_together(points)
        with np.errstate(over="ignore", invalid="ignore"):
            queries = _columns(points.astype(np.float32), order)
            first, second, found = two_nearest_within(boxes, leaves, queries, np.full(len(points), np.inf))
            is_clear = (second - first > FLOAT32_ERROR * (first + self._extent)) & (second < np.inf)
        slots = np.empty_like(order)
        slots[order] = found
        in_doubt = order[~is_clear]
        slots[in_doubt] = nodes.two_nearest(points[in_doubt]).slots
        return self.tree.rows[slots]

    def confidence(self, points: np.ndarray, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each point's margin over the nearest centre whose value is not its label."""
        rival = np.empty(len(points))
        for value in np.unique(labels):
            labelled = labels == value
            other_centres = self.tree.nodes_for(self.tree.slots[values != value])
            neighbours = other_centres.two_nearest(points[labelled])
            rival[labelled] = neighbours.distances[:, 0]
        best = self.tree.nodes.two_nearest(points).distances[:, 0]
        return _margin(best, rival)


class _Candidates(NamedTuple):
    """For each point, the best centre by each of the two distances."""

    nearest: np.ndarray
    most_symmetric: np.ndarray
    euclidean_distance: np.ndarray  # to the nearest
    symmetry_distance: np.ndarray  # to the most symmetric
    asymmetry: np.ndarray  # about the most symmetric


@dataclass(frozen=True)
class SymmetrySearch:
    """Finds the centre with the least point-symmetry distance, or the nearest where that is too asymmetric.

    The centres and the (n, features) points are on the tree's axes.
    """

    tree: KDTree  # of the points that reflections are matched to
    centres: np.ndarray
    theta: float  # the greatest asymmetry at which symmetry decides

    def best_centres(self, points: np.ndarray) -> np.ndarray:
        """Return the number of each point's best centre."""
        best = self._among_all(points)
        too_asymmetric = best.asymmetry > self.theta
        return np.where(too_asymmetric, best.nearest, best.most_symmetric)

    def confidence(self, points: np.ndarray, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each point's margin over the best centre with another value, in the distance that decided it."""
        best = self._among_all(points)
        rival = self._candidates(points, groups=values.astype(int), skipped=labels.astype(int))
        too_asymmetric = best.asymmetry > self.theta
        return _margin(
            np.where(too_asymmetric, best.euclidean_distance, best.symmetry_distance),
            np.where(too_asymmetric, rival.euclidean_distance, rival.symmetry_distance),
        )

    def _among_all(self, points: np.ndarray) -> _Candidates:
        groups = np.arange(len(self.centres))
        return self._candidates(points, groups, skipped=np.full(len(points), NO_GROUP))

    def _candidates(self, points: np.ndarray, groups: np.ndarray, skipped: np.ndarray) -> _Candidates:
        """Search, for each point, the centres whose group is not the one that it skips."""
        boxes, leaves = self.tree.nodes
        order = self.tree.nodes.near_together(points)
        found = most_symmetric(boxes, leaves, _columns(points, order), self.centres, groups, skipped[order])
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return _Candidates(*(row[places] for rows in found for row in rows))


def search_for(rule: Rule) -> Scan | NearestSearch | SymmetrySearch:
    """Build the search that finds the best centre under a rule."""
    if rule.reference is not None:
        tree = KDTree(rule.reference)
        return SymmetrySearch(tree, tree.rotate(rule.centres), rule.theta)
    if len(rule.centres) > MOST_SCANNED_CENTRES:
        return NearestSearch(rule.centres)
    return Scan(rule.centres)


def _columns(points: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return (n, features) points as (features, n), in another order."""
    return np.ascontiguousarray(points.take(order, axis=0).T)


def _margin(best: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """Return 1 - best / rival, which is 0 where both distances are."""
    ratio = np.divide(best, rival, out=np.ones_like(best), where=rival > 0)
    return 1 - ratio
