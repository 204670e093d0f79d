"""Nearest-centre loops: labelling, k-means++ seeding and Lloyd's iterations.

They work on blocks of points stored band by band, so that one instruction handles many points. Features are padded
with zeros to a multiple of four, the number that one pass over a block keeps in registers.
"""

import numpy as np

from segment.kernels import kernel

BLOCK = 256
FAR = np.float32(np.inf)


def padded(rows: np.ndarray) -> np.ndarray:
    """A float32 copy whose last axis is a multiple of four long."""
    features = rows.shape[-1]
    wide = np.zeros((*rows.shape[:-1], features + -features % 4), np.float32)
    wide[..., :features] = rows
    return wide


def blocked(points: np.ndarray) -> np.ndarray:
    """(n, features) as (blocks, padded features, BLOCK). The last block is filled up with zeros."""
    rows = np.pad(padded(points), ((0, -len(points) % BLOCK), (0, 0)))
    return np.ascontiguousarray(rows.reshape(-1, BLOCK, rows.shape[1]).transpose(0, 2, 1))


@kernel()
def _square(block: np.ndarray, f: int, i: int, c0: float, c1: float, c2: float, c3: float) -> float:
    a, b, c, d = block[f, i] - c0, block[f + 1, i] - c1, block[f + 2, i] - c2, block[f + 3, i] - c3
    return a * a + b * b + c * c + d * d


@kernel()
def _offer(block: np.ndarray, centre: np.ndarray, number: int, work: np.ndarray, which: np.ndarray) -> None:
    """Where the centre beats the squared distance in `work[0]`, record it. `work[1]` is scratch, kept at zero."""
    last = len(centre) - 4
    for f in range(0, last, 4):
        c0, c1, c2, c3 = centre[f], centre[f + 1], centre[f + 2], centre[f + 3]
        for i in range(BLOCK):
            work[1, i] += _square(block, f, i, c0, c1, c2, c3)
    c0, c1, c2, c3 = centre[last], centre[last + 1], centre[last + 2], centre[last + 3]
    for i in range(BLOCK):
        square, best, old = work[1, i] + _square(block, last, i, c0, c1, c2, c3), work[0, i], which[i]
        which[i] = np.int32(number) if square < best else old
        work[0, i] = square if square < best else best
        work[1, i] = 0


@kernel()
def _nearest(block: np.ndarray, centres: np.ndarray, work: np.ndarray, which: np.ndarray) -> None:
    """Leave each point's nearest centre in `which`, and its squared distance in `work[0]`. NaN centres never win."""
    for i in range(BLOCK):
        work[0, i] = FAR
        which[i] = 0
    for number in range(len(centres)):
        _offer(block, centres[number], number, work, which)


@kernel()
def label_nearest(
    features: np.ndarray, centres: np.ndarray, values: np.ndarray, out: np.ndarray, squares: np.ndarray
) -> None:
    """Write the value of each pixel's nearest centre and, unless `squares` is empty, its squared distance."""
    block = np.zeros((centres.shape[1], BLOCK), np.float32)
    work = np.zeros((2, BLOCK), np.float32)
    which = np.empty(BLOCK, np.int32)
    for start in range(0, len(out), BLOCK):
        first, size = np.uint64(start), np.uint64(min(BLOCK, len(out) - start))
        for f in range(len(features)):
            for i in range(size):
                block[f, i] = features[f, first + i]
        _nearest(block, centres, work, which)
        for i in range(size):
            out[first + i] = values[np.uint32(which[i])]
        if len(squares):
            for i in range(size):
                squares[first + i] = work[0, i]


@kernel(fastmath=True)
def _total(values: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return float(total)


@kernel()
def _draw(weights: np.ndarray, target: float) -> tuple[int, float]:
    """The position at which the running sum passes `target`, and what is left of it there."""
    chosen = 0
    for i in range(len(weights)):
        if weights[i] > 0:
            chosen = i
            if target < weights[i]:
                break
            target -= weights[i]
    return chosen, target


@kernel()
def seed_centres(blocks: np.ndarray, n: int, population: np.ndarray, draws: np.ndarray) -> None:
    """Replace every NaN centre by greedy k-means++, with one trial for each of its uniform `draws`."""
    count, features = blocks.shape[0], blocks.shape[1]
    squares = np.empty((count, BLOCK), np.float32)
    totals = np.empty(count, np.float32)
    work = np.zeros((2, BLOCK), np.float32)
    which = np.empty(BLOCK, np.int32)
    trial = np.empty(features, np.float32)
    for member in range(len(population)):
        centres = population[member]
        started = False
        for number in range(len(centres)):
            if not np.isnan(centres[number, 0]):
                continue
            for b in range(count):
                if started:
                    for i in range(BLOCK):
                        work[0, i] = squares[b, i]
                    _offer(blocks[b], trial, number, work, which)
                else:
                    _nearest(blocks[b], centres, work, which)
                for i in range(BLOCK):
                    squares[b, i] = work[0, i] if b * BLOCK + i < n else np.float32(0)
                totals[b] = _total(squares[b])
            started = True
            least = np.inf
            for draw in draws[member, number]:
                home, rest = _draw(totals, draw * _total(totals))
                place, _ = _draw(squares[home], rest)
                for f in range(features):
                    trial[f] = blocks[home, f, place]
                remaining = 0.0
                for b in range(count):
                    for i in range(BLOCK):
                        work[0, i] = squares[b, i]
                    _offer(blocks[b], trial, number, work, which)
                    remaining += _total(work[0])
                if remaining < least:
                    least = remaining
                    for f in range(features):
                        centres[number, f] = trial[f]
            for f in range(features):
                trial[f] = centres[number, f]


@kernel()
def lloyd(blocks: np.ndarray, n: int, population: np.ndarray, steps: int, settled: int) -> np.ndarray:
    """Move each set of centres to its cluster means, up to `steps` times or until at most `settled` points move.

    Returns each set's sum of unsquared distances from the points to their means: infinite if a cluster is empty.
    """
    count, features, k = blocks.shape[0], blocks.shape[1], population.shape[1]
    costs = np.empty(len(population), np.float64)
    labels = np.empty((count, BLOCK), np.int32)
    work = np.zeros((2, BLOCK), np.float32)
    which = np.empty(BLOCK, np.int32)
    for member in range(len(population)):
        centres = population[member]
        # Only points that change cluster touch the sums. All start in a spare cluster, k. The last column counts.
        sums = np.zeros((k + 1, features + 1), np.float64)
        for b in range(count):
            for i in range(BLOCK):
                labels[b, i] = k
        for _ in range(steps):
            moved = 0
            for b in range(count):
                _nearest(blocks[b], centres, work, which)
                for i in range(min(BLOCK, n - b * BLOCK)):
                    if which[i] != labels[b, i]:
                        old, new = np.uint32(labels[b, i]), np.uint32(which[i])
                        labels[b, i] = new
                        moved += 1
                        for f in range(features):
                            sums[old, f] -= blocks[b, f, i]
                            sums[new, f] += blocks[b, f, i]
                        sums[old, features] -= 1
                        sums[new, features] += 1
            for number in range(k):
                if sums[number, features] > 0:
                    for f in range(features):
                        centres[number, f] = sums[number, f] / sums[number, features]
            if moved <= settled:
                break
        cost = 0.0
        for b in range(count):
            for i in range(min(BLOCK, n - b * BLOCK)):
                square = np.float32(0)
                for f in range(features):
                    gap = blocks[b, f, i] - centres[np.uint32(labels[b, i]), f]
                    square += gap * gap
                cost += np.sqrt(square)
        for number in range(k):
            if sums[number, features] == 0:
                cost = np.inf
        costs[member] = cost
    return costs
