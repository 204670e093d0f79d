"""Neighbours of reflected points within small blocks of a sample, where trying them all beats a tree tenfold."""

import numpy as np

from segment.kernels import kernel

FEATURES = 6  # One pass keeps this many in registers. Fewer are padded with zeros.
_LANES = 16


@kernel()
def block_asymmetries(X: np.ndarray, labels: np.ndarray, centres: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean distance from each point's reflection to the two nearest points of its cluster in its block.

    Points at the same distance count once, so duplicates do. Block b is the rows `bounds[b]` to `bounds[b + 1]`.
    """
    out, members = np.empty(len(X), np.float64), np.empty(len(X), np.int64)
    for b in range(len(bounds) - 1):
        size = bounds[b + 1] - bounds[b] + _LANES
        own, nearest = np.zeros((FEATURES, size), np.float32), np.empty((2, size), np.float32)
        for k in range(len(centres)):
            count = 0
            for p in range(bounds[b], bounds[b + 1]):
                members[count] = p
                count += labels[p] == k
            for i in range(count):
                for f in range(X.shape[1]):
                    own[f, i] = X[members[i], f] - centres[k, f]  # Seen from the centre, a reflection is a negation.
            for i in range(count + -count % _LANES):
                nearest[0, i] = nearest[1, i] = np.inf
            for j in range(count):
                y0, y1, y2, y3, y4, y5 = own[0, j], own[1, j], own[2, j], own[3, j], own[4, j], own[5, j]
                for i in range(count + -count % _LANES):
                    d0, d1, d2 = own[0, i] + y0, own[1, i] + y1, own[2, i] + y2
                    d3, d4, d5 = own[3, i] + y3, own[4, i] + y4, own[5, i] + y5
                    square = d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4 + d5 * d5
                    first, second = nearest[0, i], nearest[1, i]
                    loser = square if square > first else first
                    nearest[1, i] = loser if (loser < second) & (square != first) else second
                    nearest[0, i] = square if square < first else first
            for i in range(count):
                second = nearest[1, i] if nearest[1, i] < np.inf else nearest[0, i]
                out[members[i]] = (np.sqrt(nearest[0, i]) + np.sqrt(second)) / 2
    return out
