"""The hyper-balls of HCVI: splitting points into them, and the gaps between them."""

import numpy as np

from segment.kernels import kernel

FEWEST_POINTS = 4  # A smaller ball is not split, and counts as noise.
MOST_STEPS = 100  # of 2-means, in halving one ball


@kernel(fastmath=True)
def _square(X: np.ndarray, row: int, centres: np.ndarray, k: int) -> float:
    """Return the squared distance from a row of X to centre k."""
    square = 0.0
    for f in range(X.shape[1]):
        square += (X[row, f] - centres[k, f]) * (X[row, f] - centres[k, f])
    return square


@kernel()
def _means(X: np.ndarray, rows: np.ndarray, sides: np.ndarray, centres: np.ndarray) -> None:
    """Set the two `centres` to the means of the given rows on side 0 and on side 1. An empty side gets zeros."""
    centres[:] = 0
    ones = 0
    for row in rows:
        ones += sides[row]
        for f in range(X.shape[1]):
            centres[sides[row], f] += X[row, f]
    for f in range(X.shape[1]):
        centres[0, f] /= max(len(rows) - ones, 1)
        centres[1, f] /= max(ones, 1)


@kernel()
def _farthest(X: np.ndarray, rows: np.ndarray, centres: np.ndarray, k: int) -> tuple[int, float, float]:
    """Return the row farthest from centre k, its distance, and the rows' mean distance."""
    farthest = rows[0]
    radius = 0.0
    total = 0.0
    for row in rows:
        distance = np.sqrt(_square(X, row, centres, k))
        total += distance
        if distance > radius:
            farthest, radius = row, distance
    return farthest, radius, total / len(rows)


@kernel()
def _halve(X: np.ndarray, rows: np.ndarray, outermost: int, sides: np.ndarray, centres: np.ndarray) -> int:
    """Reorder the rows into the halves that 2-means finds, and return the size of the first."""
    opposite, _, _ = _farthest(X, rows, X, outermost)
    for f in range(X.shape[1]):
        centres[0, f], centres[1, f] = X[outermost, f], X[opposite, f]
    for _ in range(MOST_STEPS):
        moved = 0
        for row in rows:
            side = _square(X, row, centres, 1) < _square(X, row, centres, 0)
            moved += side != sides[row]
            sides[row] = side
        if not moved:
            break
        _means(X, rows, sides, centres)
    size = 0
    for i, row in enumerate(rows.copy()):
        if sides[row]:
            rows[len(rows) - 1 - (i - size)] = row
        else:
            rows[size] = row
            size += 1
    rows[size:] = rows[size:][::-1].copy()  # Keeping the order settles ties by the points' order in X.
    return size


@kernel()
def split_balls(X: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the ball of each point, from 0.

    The whole table is halved, and then any ball whose radius exceeds its points' mean distance from its centre by
    more than `tolerance`.
    """
    order = np.arange(len(X))
    balls = np.empty(len(X), np.int64)
    sides = np.empty(len(X), np.int64)
    centres = np.empty((2, X.shape[1]), np.float64)
    pending = [(0, len(X))]
    count = 0
    while pending:
        start, stop = pending.pop()
        rows = order[start:stop]
        for row in rows:
            sides[row] = 0
        _means(X, rows, sides, centres)
        outermost, radius, mean = _farthest(X, rows, centres, 0)
        uneven = len(rows) == len(X) or (len(rows) >= FEWEST_POINTS and radius - mean > tolerance)
        size = _halve(X, rows, outermost, sides, centres) if uneven else 0
        if 0 < size < len(rows):
            pending.append((start, start + size))
            pending.append((start + size, stop))
        else:
            for row in rows:
                balls[row] = count
            count += 1
    return balls


@kernel()
def extreme_gaps(centres: np.ndarray, radii: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return four gaps for each ball, given (features, balls) centres. A gap is negative where two balls overlap.

    Within its cluster: the largest, and the least positive. To other clusters: the least, and the least positive.
    A least gap is infinite where there is none.
    """
    count = len(radii)
    largest_in = np.full(count, -np.inf)
    least_in = np.full(count, np.inf)
    least_out = np.full(count, np.inf)
    least_positive_out = np.full(count, np.inf)
    squares = np.empty(count, np.float64)
    for a in range(count):
        squares[:] = 0
        for f in range(len(centres)):
            value = centres[f, a]
            for b in range(count):
                squares[b] += (centres[f, b] - value) * (centres[f, b] - value)
        radius, cluster = radii[a], clusters[a]
        for b in range(count):  # Updating every b, not a, leaves no running minimum to stop the loop vectorising.
            gap = np.sqrt(squares[b]) - radius - radii[b]
            positive, together = gap if gap > 0 else np.inf, clusters[b] == cluster
            largest_in[b] = max(largest_in[b], gap if together else -np.inf)
            least_in[b] = min(least_in[b], positive if together else np.inf)
            least_out[b] = min(least_out[b], np.inf if together else gap)
            least_positive_out[b] = min(least_positive_out[b], np.inf if together else positive)
    return largest_in, least_in, least_out, least_positive_out
