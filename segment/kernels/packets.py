"""Searches of a KD-tree for packets of queries that lie close together, one instruction handling several of them.

The tree is that of `kernels.tree`, and the distances are just the same. A packet goes down every branch that any of its
queries needs, so the points should come in the order of their `curve_keys`.
"""

from typing import Any

import numpy as np

from segment.kernels import kernel

PACKET = 64  # queries
PASS = 6  # The last features are summed in registers. Fewer get zeros in front.
KEY_BITS = 16
MOST_DEPTH = 64
ZERO: Any = np.float32(0)  # A plain 0 would turn float32 into float64.

# The rows of a packet: its two least squared distances, the nearest point, a sum in progress, the last six
# features, and then any others.
FIRST = 0
SECOND = 1
SLOT = 2
SUM = 3
QUERY = 4
LEADING = QUERY + PASS

Six = tuple[float, float, float, float, float, float]


@kernel()
def curve_keys(points: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return each point's place on a Z-shaped curve through a (features, 2) box, which halves its widest side."""
    keys = np.zeros(len(points), np.uint16)
    cells = np.ones(len(box), np.int64)
    sides = box[:, 1] - box[:, 0]
    for _ in range(KEY_BITS):
        f = np.argmax(sides / cells)
        cells[f] *= 2
        low, scale, last = box[f, 0], cells[f] / max(sides[f], 1e-300), cells[f] - 1.0
        for p in range(len(points)):
            place = (points[p, f] - low) * scale
            cell = np.int32(min(place, last) if place > 0 else 0.0)
            keys[p] = keys[p] << 1 | cell & 1
    return keys


@kernel(inline=True)
def _at(row: int, i: int) -> np.uint64:
    """A packet is flat, so that the compiler sees that its rows do not overlap."""
    return np.uint64(row * PACKET + i)


@kernel(allocates=False)
def _query(packet: np.ndarray, i: int) -> Six:
    """Return the last six features of one query."""
    a, b, c = packet[_at(QUERY, i)], packet[_at(QUERY + 1, i)], packet[_at(QUERY + 2, i)]
    return a, b, c, packet[_at(QUERY + 3, i)], packet[_at(QUERY + 4, i)], packet[_at(QUERY + 5, i)]


@kernel(allocates=False)
def _last_six(table: np.ndarray, j: int) -> Six:
    """Return the end of a column of (features, n), with zeros in front if it is shorter."""
    n = len(table)
    return (
        table[n - 6, j] if n > 5 else ZERO,
        table[n - 5, j] if n > 4 else ZERO,
        table[n - 4, j] if n > 3 else ZERO,
        table[n - 3, j] if n > 2 else ZERO,
        table[n - 2, j] if n > 1 else ZERO,
        table[n - 1, j],
    )


@kernel()
def _with_square(total: float, a: Six, b: Six) -> float:
    """Add the squared distance between two points to a total."""
    d0, d1, d2, d3, d4, d5 = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4], a[5] - b[5]
    return total + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4 + d5 * d5


@kernel()
def _clip(value: float, low: float, high: float) -> float:
    raised = value if value > low else low
    return raised if raised < high else high


@kernel()
def _gap(q: Six, low: Six, high: Six) -> float:
    """Return the squared distance from a query to a box."""
    a, b, c = _clip(q[0], low[0], high[0]), _clip(q[1], low[1], high[1]), _clip(q[2], low[2], high[2])
    d, e, f = _clip(q[3], low[3], high[3]), _clip(q[4], low[4], high[4]), _clip(q[5], low[5], high[5])
    return _with_square(ZERO, q, (a, b, c, d, e, f))


@kernel(allocates=False)
def _gap_between(box: np.ndarray, other: np.ndarray) -> float:
    """Return the squared distance between two boxes, in their last six features."""
    square = 0.0
    for back in range(min(len(other), PASS), 0, -1):
        gap = max(box[-back, 0] - other[-back, 1], other[-back, 0] - box[-back, 1], 0.0)
        square += gap * gap
    return square


@kernel(allocates=False)
def _enclose(packet: np.ndarray, size: int, box: np.ndarray) -> None:
    """Make `box` the one around the last six features of a packet's queries."""
    for f in range(PASS):
        low = high = packet[_at(QUERY + f, 0)]
        for i in range(size):
            value = packet[_at(QUERY + f, i)]
            low, high = min(low, value), max(high, value)
        box[f, 0], box[f, 1] = low, high


@kernel(allocates=False)
def _farthest_reach(packet: np.ndarray, size: int) -> float:
    reach = ZERO
    for i in range(size):
        reach = max(reach, packet[_at(SECOND, i)])
    return reach


@kernel(allocates=False)
def _is_in_reach(box: np.ndarray, packet: np.ndarray, size: int) -> bool:
    """Tell whether a box may hold a point that is nearer to some query than its second neighbour so far."""
    low, high = _last_six(box, 0), _last_six(box, 1)
    count = 0
    for i in range(size):
        count += _gap(_query(packet, i), low, high) < packet[_at(SECOND, i)]
    return count > 0


@kernel(allocates=False)
def _offer_leaf(
    points: np.ndarray, first_slot: int, packet: np.ndarray, size: int, box: np.ndarray, reach: float
) -> None:
    """Try as neighbours those of a leaf's (features, n) points that are within a squared reach of the packet's box."""
    low, high = _last_six(box, 0), _last_six(box, 1)
    # A choice that is stored as it is would become a masked store, which is very slow on some processors.
    zero = np.float32(size > PACKET)
    for j in range(points.shape[1]):
        point = _last_six(points, j)
        if not _gap(point, low, high) < reach:
            continue
        for f in range(len(points) - PASS):
            value = points[f, j]
            for i in range(size):
                gap = value - packet[_at(LEADING + f, i)]
                packet[_at(SUM, i)] = gap * gap + (packet[_at(SUM, i)] if f else ZERO)

        slot = np.float32(first_slot + j)
        for i in range(size):
            square = _with_square(packet[_at(SUM, i)], point, _query(packet, i))
            first, second, nearest = packet[_at(FIRST, i)], packet[_at(SECOND, i)], packet[_at(SLOT, i)]
            loser = square if square > first else first
            packet[_at(SLOT, i)] = (slot if square < first else nearest) + zero
            packet[_at(FIRST, i)] = (square if square < first else first) + zero
            packet[_at(SECOND, i)] = (loser if loser < second else second) + zero


@kernel(allocates=False)
def _search_packet(
    boxes: np.ndarray, leaves: np.ndarray, packet: np.ndarray, size: int, stack: np.ndarray, box: np.ndarray
) -> None:
    """Walk the tree, taking first the child that is nearer to the packet's middle query."""
    count, _, width = leaves.shape
    middle = _query(packet, size // 2)
    _enclose(packet, size, box)
    reach = _farthest_reach(packet, size)
    stack[0] = 1
    height = 1
    while height:
        height -= 1
        node = stack[height]
        if not _gap_between(box, boxes[node]) < reach:
            continue
        if node >= count:
            if _is_in_reach(boxes[node], packet, size):
                _offer_leaf(leaves[node - count], (node - count) * width, packet, size, box, reach)
                reach = _farthest_reach(packet, size)
            continue
        left, right = boxes[2 * node], boxes[2 * node + 1]
        left_gap = _gap(middle, _last_six(left, 0), _last_six(left, 1))
        right_gap = _gap(middle, _last_six(right, 0), _last_six(right, 1))
        nearer = 2 * node + (right_gap < left_gap)
        stack[height] = nearer ^ 1
        stack[height + 1] = nearer
        height += 2


@kernel()
def two_nearest_within(boxes: np.ndarray, leaves: np.ndarray, queries: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Return (3, n): the two least distances of each of (features, n) queries, and the slot of the nearest point.

    A query's reach stands in for a distance that is not below it, so a small one ends the search early. Of points that
    are equally near, any may be named. The tree and the queries may both be float32, which is twice as fast.
    """
    features, count = queries.shape
    found = np.zeros((3, count), np.float64)
    packet = np.zeros((QUERY + max(features, PASS)) * PACKET, queries.dtype)
    rows = np.array([LEADING + f if f < features - PASS else LEADING - features + f for f in range(features)])
    stack = np.empty(MOST_DEPTH, np.int64)
    box = np.empty((PASS, 2), queries.dtype)
    searched = np.flatnonzero(reaches > 0)
    for start in range(0, len(searched), PACKET):
        size = min(PACKET, len(searched) - start)
        for i in range(size):
            p = np.uint64(searched[start + i])
            packet[_at(FIRST, i)] = packet[_at(SECOND, i)] = reaches[p] * reaches[p]
            for f in range(features):
                packet[_at(rows[f], i)] = queries[f, p]
        _search_packet(boxes, leaves, packet, size, stack, box)
        for i in range(size):
            p = np.uint64(searched[start + i])
            found[FIRST, p] = np.sqrt(packet[_at(FIRST, i)])
            found[SECOND, p] = np.sqrt(packet[_at(SECOND, i)])
            found[SLOT, p] = packet[_at(SLOT, i)]
    return found


@kernel()
def _mean_distances(boxes: np.ndarray, leaves: np.ndarray, queries: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return each query's mean distance from its two nearest points. Where that is not below its bound, it is rough."""
    found = two_nearest_within(boxes, leaves, queries, bounds)
    wider = np.empty(len(bounds), np.float64)
    for p in range(len(bounds)):  # A far second neighbour can still leave the mean below the bound.
        wider[p] = 2 * bounds[p] if found[FIRST, p] < bounds[p] <= found[SECOND, p] else 0.0
    further = two_nearest_within(boxes, leaves, queries, wider)
    means = np.empty(len(bounds), np.float64)
    for p in range(len(bounds)):
        means[p] = (found[FIRST, p] + max(found[SECOND, p], further[SECOND, p])) / 2
    return means


@kernel()
def _reflect(points: np.ndarray, centre: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Fill `queries` with each point's reflection through a centre, and return its distance from that."""
    squares = np.zeros(points.shape[1], np.float64)
    for f in range(len(points)):
        middle = centre[f]
        for p in range(len(squares)):
            arm = middle - points[f, p]
            queries[f, p] = middle + arm
            squares[p] += arm * arm
    return np.sqrt(squares)


@kernel()
def most_symmetric(
    boxes: np.ndarray, leaves: np.ndarray, points: np.ndarray, centres: np.ndarray, groups: np.ndarray, skip: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best centres of (features, n) points, outside the group `skip[p]`, and the distances to them.

    The centres are (2, n): the nearest, and the one with the least point-symmetry distance. The distances are (3, n):
    Euclidean to the former, point-symmetry to the latter, and the latter's mean distance from reflection to neighbours.
    """
    count = points.shape[1]
    chosen = np.zeros((2, count), np.int64)
    distances = np.full((3, count), np.inf)
    nearest, winner = chosen[0], chosen[1]
    least_arms, least, asymmetries = distances[0], distances[1], distances[2]
    queries = np.empty_like(points)
    for k in range(len(centres)):
        arms = _reflect(points, centres[k], queries)
        for p in range(count):
            if groups[k] != skip[p] and arms[p] < least_arms[p]:
                nearest[p] = winner[p] = k
                least_arms[p] = arms[p]

    # The nearest centre usually wins, so it goes first and bounds the other searches.
    for nearest_only in (True, False):
        for k in range(len(centres)):
            arms = _reflect(points, centres[k], queries)
            bounds = np.zeros(count, np.float64)
            for p in range(count):
                if (nearest[p] == k) == nearest_only and groups[k] != skip[p] and least[p] > 0:
                    bounds[p] = least[p] / arms[p]
            means = _mean_distances(boxes, leaves, queries, bounds)
            for p in range(count):
                if means[p] < bounds[p]:
                    winner[p] = k
                    asymmetries[p] = means[p]
                    least[p] = means[p] * arms[p]
    return chosen, distances
