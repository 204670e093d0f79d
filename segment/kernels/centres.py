"""Nearest-centre loops: labelling, k-means++ seeding and Lloyd's iterations.

They work on blocks of points stored band by band, so that one instruction handles many points. Features are padded
with zeros to four or six, which one pass over a block keeps in registers, or else to a multiple of four.
"""

import math

import numpy as np

from segment.kernels import kernel

BLOCK = 512  # points
PASS = 4  # features
WIDE_PASS = 6  # as many as most recipes give
RUN = 32  # points that are checked at once for a change of cluster
CACHE_LINE = 64  # bytes
FLOAT_BYTES = 4
# The rows of a block's work space: the least squared distance so far, its centre, and a sum in progress.
BEST = 0
WHICH = 1
PARTIAL = 2
WORK_ROWS = 3


def padded(rows: np.ndarray) -> np.ndarray:
    """Return a float32 copy whose last axis is filled up with zeros to a width that the kernels take."""
    features = rows.shape[-1]
    width = PASS * math.ceil(features / PASS)
    if PASS < features <= WIDE_PASS:
        width = WIDE_PASS
    wide = np.zeros((*rows.shape[:-1], width), np.float32)
    wide[..., :features] = rows
    return wide


def blocked(points: np.ndarray) -> np.ndarray:
    """Lay (n, features) points out as (blocks, padded features, BLOCK). The last block is filled up with zeros."""
    missing = -len(points) % BLOCK
    rows = np.pad(padded(points), ((0, missing), (0, 0)))
    features = rows.shape[1]
    blocks = _aligned(rows.size // BLOCK).reshape(-1, features, BLOCK)
    blocks[:] = rows.reshape(-1, BLOCK, features).transpose(0, 2, 1)
    return blocks


def folded(values: np.ndarray) -> np.ndarray:
    """Lay a value for each point out as float32 (blocks, BLOCK), filled up with zeros."""
    missing = -len(values) % BLOCK
    filled = np.pad(values.astype(np.float32), (0, missing))
    return filled.reshape(-1, BLOCK)


@kernel()
def _square(block: np.ndarray, f: int, i: int, c0: float, c1: float, c2: float, c3: float) -> float:
    """Return the squared distance of point i from a centre, in the four features from f."""
    a = block[f, i] - c0
    b = block[f + 1, i] - c1
    c = block[f + 2, i] - c2
    d = block[f + 3, i] - c3
    return a * a + b * b + c * c + d * d


@kernel()
def _aligned(rows: int) -> np.ndarray:
    """Return (rows, BLOCK) zeros that start on a cache line: a vector that straddles two lines costs double."""
    spare = np.zeros(rows * BLOCK + CACHE_LINE // FLOAT_BYTES, np.float32)
    start = (CACHE_LINE - np.int64(spare.ctypes.data) % CACHE_LINE) // FLOAT_BYTES
    return spare[start : start + rows * BLOCK].reshape(rows, BLOCK)


@kernel(inline=True)
def _keep_nearer(work: np.ndarray, i: int, k: int, square: float) -> None:
    best, which = work[BEST, i], work[WHICH, i]
    # A choice here would become a masked store, which takes twice as long as all the rest on some processors.
    work[WHICH, i] = which + (np.float32(k) - which) * np.float32(square < best)
    work[BEST, i] = square if square < best else best


@kernel()
def _offer(block: np.ndarray, centres: np.ndarray, work: np.ndarray) -> None:
    """Record in `work` wherever one of the centres is nearer than the best so far. A NaN centre never is."""
    width = centres.shape[1]
    for k in range(len(centres)):
        c0, c1, c2, c3 = centres[k, 0], centres[k, 1], centres[k, 2], centres[k, 3]
        if width == PASS:
            for i in range(BLOCK):
                _keep_nearer(work, i, k, _square(block, 0, i, c0, c1, c2, c3))
        elif width == WIDE_PASS:
            c4, c5 = centres[k, 4], centres[k, 5]
            for i in range(BLOCK):
                e, f = block[4, i] - c4, block[5, i] - c5
                _keep_nearer(work, i, k, _square(block, 0, i, c0, c1, c2, c3) + (e * e + f * f))
        else:
            for i in range(BLOCK):
                work[PARTIAL, i] = _square(block, 0, i, c0, c1, c2, c3)
            for first in range(PASS, width, PASS):
                c0, c1, c2, c3 = centres[k, first], centres[k, first + 1], centres[k, first + 2], centres[k, first + 3]
                if first + PASS < width:
                    for i in range(BLOCK):
                        work[PARTIAL, i] += _square(block, first, i, c0, c1, c2, c3)
                else:
                    for i in range(BLOCK):
                        _keep_nearer(work, i, k, work[PARTIAL, i] + _square(block, first, i, c0, c1, c2, c3))


@kernel()
def _nearest(block: np.ndarray, centres: np.ndarray, work: np.ndarray) -> None:
    """Record in `work` each point's nearest centre and its squared distance."""
    for i in range(BLOCK):
        work[BEST, i] = np.inf
        work[WHICH, i] = 0
    _offer(block, centres, work)


@kernel()
def label_nearest(
    features: np.ndarray, centres: np.ndarray, values: np.ndarray, out: np.ndarray, squares: np.ndarray
) -> None:
    """Write the value of each pixel's nearest centre and, unless `squares` is empty, its squared distance.

    `features` is float32 (features, n), `centres` is `padded`, and `values` has one for each centre.
    """
    block = _aligned(centres.shape[1])
    work = _aligned(WORK_ROWS)
    for start in range(0, len(out), BLOCK):
        first, size = np.uint64(start), np.uint64(min(BLOCK, len(out) - start))
        for f in range(len(features)):
            for i in range(size):
                block[f, i] = features[f, first + i]
        _nearest(block, centres, work)
        for i in range(size):
            out[first + i] = values[np.uint32(work[WHICH, i])]
        if len(squares):
            for i in range(size):
                squares[first + i] = work[BEST, i]


@kernel(fastmath=True)
def _dot(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted sum, added up in float32."""
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i] * weights[i]
    return float(total)


@kernel()
def _draw(values: np.ndarray, weights: np.ndarray, target: float) -> tuple[int, float]:
    """Return the position at which the running weighted sum passes `target`, and what is left of it there."""
    chosen = 0
    for i in range(len(values)):
        share = values[i] * weights[i]
        if share > 0:
            chosen = i
            if target < share:
                break
            target -= share
    return chosen, target


@kernel()
def seed_centres(blocks: np.ndarray, weights: np.ndarray, population: np.ndarray, draws: np.ndarray) -> None:
    """Replace every NaN centre of a `padded` population, (members, K, features), by greedy k-means++.

    `draws` is (members, K, trials), uniform on [0, 1). Each draws a point by its weight times its squared distance
    from the centres so far, and the trial that leaves the least sum of those is kept.
    """
    count = blocks.shape[0]
    features = blocks.shape[1]
    squares = np.empty((count, BLOCK), np.float32)
    totals = np.empty(count, np.float32)
    ones = np.ones(count, np.float32)
    work = _aligned(WORK_ROWS)
    trial = np.empty((1, features), np.float32)
    for member in range(len(population)):
        centres = population[member]
        started = False
        for number in range(len(centres)):
            if not np.isnan(centres[number, 0]):
                continue
            # Bring each point's least squared distance up to date. `trial` holds the centre that was placed last.
            for b in range(count):
                if started:
                    for i in range(BLOCK):
                        work[BEST, i] = squares[b, i]
                    _offer(blocks[b], trial, work)
                else:
                    _nearest(blocks[b], centres, work)
                for i in range(BLOCK):
                    squares[b, i] = work[BEST, i]
                totals[b] = _dot(squares[b], weights[b])
            started = True
            least = np.inf
            for draw in draws[member, number]:
                # Draw a block, and then a point within it.
                home, rest = _draw(totals, ones, draw * _dot(totals, ones))
                place, _ = _draw(squares[home], weights[home], rest)
                for f in range(features):
                    trial[0, f] = blocks[home, f, place]
                remaining = 0.0
                for b in range(count):
                    for i in range(BLOCK):
                        work[BEST, i] = squares[b, i]
                    _offer(blocks[b], trial, work)
                    remaining += _dot(work[BEST], weights[b])
                if remaining < least:
                    least = remaining
                    for f in range(features):
                        centres[number, f] = trial[0, f]
            for f in range(features):
                trial[0, f] = centres[number, f]


@kernel()
def _move_points(
    block: np.ndarray, weights: np.ndarray, nearest: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> bool:
    """Move each point of a block to its nearest centre, in `labels` and in the `sums`. Tell whether any has moved."""
    features = len(block)
    moved = False
    for start in range(0, BLOCK, RUN):
        first = np.uint64(start)
        changes = 0
        for i in range(np.uint64(RUN)):  # Few points move, and this vectorises.
            changes += nearest[first + i] != labels[first + i]
        if not changes:
            continue
        for i in range(first, first + np.uint64(RUN)):
            if nearest[i] != labels[i] and weights[i] > 0:
                old, new, weight = np.uint32(labels[i]), np.uint32(nearest[i]), np.float64(weights[i])
                labels[i] = nearest[i]
                moved = True
                for f in range(features):
                    sums[old, f] -= weight * block[f, i]
                    sums[new, f] += weight * block[f, i]
                sums[old, features] -= weight
                sums[new, features] += weight
    return moved


@kernel()
def lloyd(
    blocks: np.ndarray, weights: np.ndarray, spreads: np.ndarray, population: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Move each set of centres to its cluster means, up to `steps` times or until no point moves.

    A point may stand for a group: its weight is their number, and its spread their mean squared distance from it.
    Returns each set's sum of unsquared distances from the points to their means, which is infinite if a cluster is
    empty, and the last set's labels.
    """
    count = blocks.shape[0]
    features = blocks.shape[1]
    k = population.shape[1]
    costs = np.empty(len(population), np.float64)
    labels = np.empty((count, BLOCK), np.float32)
    work = _aligned(WORK_ROWS)
    for member in range(len(population)):
        centres = population[member]
        # Only points that change cluster touch the sums. All start in a spare cluster, k. The last column is weight.
        sums = np.zeros((k + 1, features + 1), np.float64)
        for b in range(count):
            for i in range(BLOCK):
                labels[b, i] = k
        for _ in range(steps):
            moved = False
            for b in range(count):
                _nearest(blocks[b], centres, work)
                moved |= _move_points(blocks[b], weights[b], work[WHICH], labels[b], sums)
            for number in range(k):
                if sums[number, features] > 0:
                    for f in range(features):
                        centres[number, f] = sums[number, f] / sums[number, features]
            if not moved:
                break
        cost = 0.0
        for b in range(count):
            for i in range(BLOCK):
                if weights[b, i] > 0:
                    square, own = spreads[b, i], np.uint32(labels[b, i])
                    for f in range(features):
                        gap = blocks[b, f, i] - centres[own, f]
                        square += gap * gap
                    cost += weights[b, i] * np.sqrt(square)
        for number in range(k):
            if sums[number, features] == 0:
                cost = np.inf
        costs[member] = cost
    return costs, labels
