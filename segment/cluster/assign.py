"""Applying a rule to points."""

from dataclasses import dataclass

import numpy as np

from segment.kernels.centres import label_nearest, padded
from segment.kernels.tree import most_symmetric, two_nearest
from segment.model.rule import Rule
from segment.points.kdtree import Tree

MOST_SCANNED_CENTRES = 255  # Beyond this a KD-tree is used. Up to it, a centre's number fits in a byte.
TREE_RUN = 1 << 15  # pixels searched at a time, which bounds the float64 copies
NO_SQUARES = np.empty(0, np.float32)


@dataclass(frozen=True)
class Frame:
    """A shift and a scale that bring values of any size within the precision and range of float32."""

    origin: np.ndarray
    scale: float

    @classmethod
    def around(cls, X: np.ndarray) -> "Frame":
        origin = np.median(X, axis=0)
        return cls(origin, float(np.abs(X - origin).max()) or 1.0)

    def into(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) / self.scale

    def out_of(self, X: np.ndarray) -> np.ndarray:
        return X.astype(np.float64) * self.scale + self.origin


class Assigner:
    """Labels pixels by a rule. Build it once, and call it from any number of threads."""

    def __init__(self, rule: Rule) -> None:
        self._owners = rule.owners
        self._features = rule.centres.shape[1]
        self._search = _search_for(rule)

    def __call__(
        self, features: np.ndarray, values: np.ndarray, out: np.ndarray, confidence: np.ndarray | None = None
    ) -> None:
        """Write to `out`, uint8 (n,), the value of each pixel's cluster. `features` is float32 (features, n).

        `confidence`, float32 (n,), receives 1 - best / second-best distance, where the second is that of the best
        centre with another value. It is 1 if there is none.
        """
        if features.shape != (self._features, len(out)):  # The kernels do not check their bounds.
            raise ValueError(f"features has shape {features.shape}, not {(self._features, len(out))}")
        values = values[self._owners]
        if isinstance(self._search, Scan):
            self._search.label(features, values, out, confidence)
            return
        for start in range(0, len(out), TREE_RUN):
            run = slice(start, start + TREE_RUN)
            points = self._search.tree.turn(features[:, run].T)
            out[run] = values[self._search.best(points)]
            if confidence is not None:
                confidence[run] = _margin(*self._search.contest(points, values, out[run]))


def assign(rule: Rule, X: np.ndarray) -> np.ndarray:
    """The cluster of each row of X, whatever its units."""
    search = _search_for(rule)
    if not isinstance(search, Scan):
        return rule.owners[search.best(search.tree.turn(X))]
    frame = Frame.around(rule.centres)
    features, best = np.ascontiguousarray(frame.into(X).T, np.float32), np.empty(len(X), np.uint8)
    Scan(frame.into(rule.centres)).label(features, np.arange(len(rule.centres), dtype=np.uint8), best, None)
    return rule.owners[best]


class Scan:
    """The nearest of a few centres, found by trying them all."""

    def __init__(self, centres: np.ndarray) -> None:
        self._centres = padded(centres)

    def label(self, features: np.ndarray, values: np.ndarray, out: np.ndarray, confidence: np.ndarray | None) -> None:
        if confidence is None:
            label_nearest(features, self._centres, values, out, NO_SQUARES)
            return
        best, squares, unused = np.empty_like(confidence), np.empty_like(confidence), np.empty_like(out)
        label_nearest(features, self._centres, values, out, best)
        rival = np.full_like(best, np.inf)
        for value in np.unique(values):
            label_nearest(features, self._centres[values == value], values, unused, squares)
            np.minimum(rival, np.where(out == value, np.inf, squares), out=rival)
        confidence[:] = _margin(np.sqrt(best), np.sqrt(rival))


class NearestSearch:
    """The nearest of many centres. It takes points in its tree's frame."""

    def __init__(self, centres: np.ndarray) -> None:
        self.tree = Tree(centres)

    def best(self, points: np.ndarray) -> np.ndarray:
        return self.tree.order[two_nearest(*self.tree.arrays, points)[1]]

    def contest(self, points: np.ndarray, values: np.ndarray, won: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances to the best centre, whose value is `won`, and to the best with another value."""
        rival = np.empty(len(points))
        for value in np.unique(won):
            others = self.tree.holding(self.tree.slots[values != value])
            rival[won == value] = two_nearest(*others, points[won == value])[0][:, 0]
        return two_nearest(*self.tree.arrays, points)[0][:, 0], rival


@dataclass(frozen=True)
class SymmetrySearch:
    """The centre with the least point-symmetry distance, or the nearest where that is too asymmetric.

    The centres and the points are in the tree's frame.
    """

    tree: Tree
    centres: np.ndarray
    theta: float

    def best(self, points: np.ndarray) -> np.ndarray:
        chosen, distances = self._search(points)
        return np.where(distances[2] > self.theta, chosen[0], chosen[1])

    def contest(self, points: np.ndarray, values: np.ndarray, won: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `NearestSearch.contest`, in whichever distance decided each point."""
        _, best = self._search(points)
        _, rival = most_symmetric(*self.tree.arrays, points, self.centres, values.astype(int), won.astype(int))
        by_nearest = best[2] > self.theta
        return np.where(by_nearest, best[0], best[1]), np.where(by_nearest, rival[0], rival[1])

    def _search(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups, skip_none = np.arange(len(self.centres)), np.full(len(points), -1)
        return most_symmetric(*self.tree.arrays, points, self.centres, groups, skip_none)


def _search_for(rule: Rule) -> Scan | NearestSearch | SymmetrySearch:
    if rule.reference is not None:
        tree = Tree(rule.reference)
        return SymmetrySearch(tree, tree.turn(rule.centres), rule.theta)
    return Scan(rule.centres) if len(rule.centres) <= MOST_SCANNED_CENTRES else NearestSearch(rule.centres)


def _margin(best: np.ndarray, rival: np.ndarray) -> np.ndarray:
    return 1 - np.divide(best, rival, out=np.ones_like(best), where=rival > 0)
