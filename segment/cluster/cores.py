"""Balls deep inside the clusters of a rule with many centres. Most pixels lie in one, and need no search."""

import numpy as np

from segment.cluster.searches import FLOAT32_ERROR
from segment.kernels.centres import label_nearest, padded
from segment.model.rule import Rule
from segment.points.distances import many_distances

_BALLS = 96
_LEAST_ERROR = 1e-15  # The square of a shorter distance is lost in float32.


class Cores:
    """Each ball lies around a centre, and reaches half way to the nearest centre of another cluster.

    So the nearest centre of any point in it is of the ball's own cluster.
    """

    def __init__(self, rule: Rule) -> None:
        self._chosen = np.linspace(0, len(rule.centres) - 1, _BALLS).astype(np.intp)
        middles = rule.centres[self._chosen]
        distances = many_distances(middles, rule.centres)
        distances[rule.owners[self._chosen, None] == rule.owners] = np.inf
        error = FLOAT32_ERROR * np.abs(rule.centres).max(axis=0).sum() + _LEAST_ERROR
        radii = np.maximum(distances.min(axis=1) / 2 - error, 0)
        with np.errstate(over="ignore"):
            self._middles = padded(middles)
            self._squared_radii = np.square(radii).astype(np.float32)

    def label(self, features: np.ndarray, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Label the float32 (features, n) pixels in a ball by the centres' `values`. Return the numbers of the rest."""
        balls = np.empty(len(out), np.uint8)
        squares = np.empty(len(out), np.float32)
        label_nearest(features, self._middles, np.arange(_BALLS, dtype=np.uint8), balls, squares)
        values[self._chosen].take(balls, out=out)
        is_inside = squares < self._squared_radii.take(balls)
        return np.flatnonzero(~is_inside)
