"""Neighbours of reflected points within small blocks of a sample, where trying them all beats a tree tenfold."""

from typing import Any

import numpy as np

from segment.kernels import kernel

_PASS_FEATURES = 6  # One pass keeps this many in registers. Fewer are padded, and more take a pass each.
_INFINITY: Any = np.float32(np.inf)
_LANES = 16  # Loops over a multiple of this many points leave no slow remainder.


@kernel()
def _two_least(first: float, second: float, square: float) -> tuple[float, float]:
    """Return the two least distinct values, given the two so far and another. It has no branch, so it vectorises."""
    loser = square if square > first else first
    loser = loser if square != first else _INFINITY
    new_second = loser if loser < second else second
    new_first = square if square < first else first
    return new_first, new_second


@kernel()
def _square_of_sum(x: tuple[float, ...], y: tuple[float, ...]) -> float:
    d0, d1, d2, d3, d4, d5 = x[0] + y[0], x[1] + y[1], x[2] + y[2], x[3] + y[3], x[4] + y[4], x[5] + y[5]
    return d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4 + d5 * d5


@kernel()
def block_asymmetries(X: np.ndarray, labels: np.ndarray, centres: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mean distance from each point's reflection to the two nearest points of its cluster in its block.

    Points at the same distance count once, so duplicates do. Block b is the rows `bounds[b]` to `bounds[b + 1]`.
    """
    features = X.shape[1]
    out = np.empty(len(X), np.float64)
    members = np.empty(len(X), np.int64)
    for b in range(len(bounds) - 1):
        size = bounds[b + 1] - bounds[b] + _LANES
        own = np.zeros((max(features, _PASS_FEATURES), size), np.float32)
        nearest = np.empty((2, size), np.float32)
        squares = np.empty(size, np.float32)
        for k in range(len(centres)):
            count = 0
            for p in range(bounds[b], bounds[b + 1]):
                members[count] = p
                count += labels[p] == k
            padded_count = count + -count % _LANES
            for i in range(count):
                for f in range(features):
                    own[f, i] = X[members[i], f] - centres[k, f]  # Seen from the centre, a reflection is a negation.
            for i in range(padded_count):
                nearest[0, i] = nearest[1, i] = np.inf
            if features <= _PASS_FEATURES:
                # Two reflections at a time halve the loads. The last may come twice, and then counts once.
                for j in range(0, count, 2):
                    other = min(j + 1, count - 1)
                    y = (own[0, j], own[1, j], own[2, j], own[3, j], own[4, j], own[5, j])
                    z = (own[0, other], own[1, other], own[2, other], own[3, other], own[4, other], own[5, other])
                    for i in range(padded_count):
                        x = (own[0, i], own[1, i], own[2, i], own[3, i], own[4, i], own[5, i])
                        first, second = _two_least(nearest[0, i], nearest[1, i], _square_of_sum(x, y))
                        nearest[0, i], nearest[1, i] = _two_least(first, second, _square_of_sum(x, z))
            else:
                for j in range(count):
                    for i in range(padded_count):
                        squares[i] = 0
                    for f in range(features):
                        y = own[f, j]
                        for i in range(padded_count):
                            squares[i] += (own[f, i] + y) * (own[f, i] + y)
                    for i in range(padded_count):
                        nearest[0, i], nearest[1, i] = _two_least(nearest[0, i], nearest[1, i], squares[i])
            for i in range(count):
                second = nearest[1, i] if nearest[1, i] < np.inf else nearest[0, i]
                out[members[i]] = (np.sqrt(nearest[0, i]) + np.sqrt(second)) / 2
    return out
