"""Searches of a KD-tree for the neighbours of reflected points.

The tree is a binary heap: node 1 is the root, and with L leaves, leaf j is node L + j. `boxes` is
(nodes, features, 2), the low and high corner of each node. `leaves` is (L, features, LEAF), padded with infinity.
"""

import numpy as np

from segment.kernels import kernel

LEAF = 32  # points
# The rows of a search's work space: a stack of nodes and their squared distances, and those of a leaf's points.
NODES = 0
GAPS = 1
SQUARES = 2
WORK = (3, max(LEAF, 64))  # No tree is 64 levels deep.


@kernel()
def fill(points: np.ndarray, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes and leaves of a tree of `count` leaves that holds `points[slots]`, each in its own slot."""
    features = points.shape[1]
    boxes = np.empty((2 * count, features, 2), np.float64)
    leaves = np.empty((count, features, LEAF), np.float64)
    for leaf in range(count):
        for f in range(features):
            boxes[count + leaf, f, 0], boxes[count + leaf, f, 1] = np.inf, -np.inf
            for i in range(LEAF):
                leaves[leaf, f, i] = np.inf
    for slot in slots:
        leaf = slot // LEAF
        for f in range(features):
            leaves[leaf, f, slot % LEAF] = points[slot, f]
            boxes[count + leaf, f, 0] = min(boxes[count + leaf, f, 0], points[slot, f])
            boxes[count + leaf, f, 1] = max(boxes[count + leaf, f, 1], points[slot, f])
    for node in range(count - 1, 0, -1):
        for f in range(features):
            boxes[node, f, 0] = min(boxes[2 * node, f, 0], boxes[2 * node + 1, f, 0])
            boxes[node, f, 1] = max(boxes[2 * node, f, 1], boxes[2 * node + 1, f, 1])
    return boxes, leaves


@kernel()
def _gap(boxes: np.ndarray, node: int, f: int, value: float) -> float:
    """Return the squared distance from a value to a node's box, along feature f."""
    gap = max(boxes[np.uint64(node), f, 0] - value, value - boxes[np.uint64(node), f, 1], 0.0)
    return gap * gap


@kernel()
def _start(work: np.ndarray) -> int:
    """Put the root on the stack, and return the stack's height."""
    work[NODES, 0] = 1
    work[GAPS, 0] = 0
    return 1


@kernel()
def _next_leaf(
    boxes: np.ndarray, leaves: np.ndarray, query: np.ndarray, reach: float, work: np.ndarray, height: int
) -> tuple[int, int]:
    """Walk on, nearer child first, to a leaf with a point within the squared distance `reach`.

    Returns the leaf, or -1 when none is left, and the stack's new height. Its points' distances are left in `work`.
    """
    count, features, width = leaves.shape
    while height:
        height -= 1
        node, gap = int(work[NODES, height]), work[GAPS, height]
        while gap < reach and node < count:
            left = right = 0.0
            for f in range(features):
                left += _gap(boxes, 2 * node, f, query[f])
                right += _gap(boxes, 2 * node + 1, f, query[f])
            node, gap = 2 * node + (right < left), min(left, right)
            work[NODES, height], work[GAPS, height] = node ^ 1, max(left, right)
            height += max(left, right) < reach
        if gap < reach:
            leaf = np.uint64(node - count)
            for i in range(width):
                work[SQUARES, i] = 0
            for f in range(features):
                value = query[f]
                for i in range(width):
                    work[SQUARES, i] += (leaves[leaf, f, i] - value) * (leaves[leaf, f, i] - value)
            near = 0
            for i in range(width):
                near += work[SQUARES, i] < reach
            if near:
                return node - count, height
    return -1, 0


@kernel()
def _search(
    boxes: np.ndarray, leaves: np.ndarray, query: np.ndarray, reach: float, work: np.ndarray
) -> tuple[float, float, int]:
    """Return a query's two least distances and the nearest point's slot.

    `reach` stands in for a distance that is not below it, so a small reach ends the search early.
    """
    first = second = reach * reach
    slot = 0
    height = _start(work)
    while height:
        leaf, height = _next_leaf(boxes, leaves, query, second, work, height)
        for i in range(LEAF if leaf >= 0 else 0):
            square = work[SQUARES, i]
            slot = leaf * LEAF + i if square < first else slot
            first, second = min(first, square), min(second, max(first, square))
    return np.sqrt(first), np.sqrt(second), slot


@kernel()
def two_nearest(boxes: np.ndarray, leaves: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's distances to its two nearest points, (n, 2), and the slot of the nearest."""
    distances = np.empty((len(queries), 2), np.float64)
    slots = np.empty(len(queries), np.int64)
    work = np.empty(WORK, np.float64)
    for p in range(len(queries)):
        distances[p, 0], distances[p, 1], slots[p] = _search(boxes, leaves, queries[p], np.inf, work)
    return distances, slots


@kernel()
def _reflect(points: np.ndarray, p: int, centres: np.ndarray, k: int, query: np.ndarray) -> float:
    """Put the reflection of point p through centre k in `query`, and return the distance from point to centre."""
    square = 0.0
    for f in range(len(query)):
        arm = centres[k, f] - points[p, f]
        query[f] = centres[k, f] + arm
        square += arm * arm
    return np.sqrt(square)


@kernel()
def symmetry_ratios(boxes: np.ndarray, leaves: np.ndarray, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the least |(x - c) + (y - c)| / (|x - c| + |y - c|) over the tree's points y, for each point x.

    `centres` has a row c for each point. The ratio is 1 for a point on its centre.
    """
    ratios = np.empty(len(points), np.float64)
    work = np.empty(WORK, np.float64)
    query = np.empty(points.shape[1], np.float64)
    for p in range(len(points)):
        arm = _reflect(points, p, centres, p, query)
        ratio, reach = 1.0, np.inf if arm > 0 else 0.0
        height = _start(work)
        while height:
            leaf, height = _next_leaf(boxes, leaves, query, reach, work, height)
            for i in range(LEAF if leaf >= 0 else 0):
                if work[SQUARES, i] < reach:
                    other = 0.0
                    for f in range(len(query)):
                        other += (leaves[leaf, f, i] - centres[p, f]) * (leaves[leaf, f, i] - centres[p, f])
                    ratio = min(ratio, np.sqrt(work[SQUARES, i]) / (arm + np.sqrt(other)))
                    radius = 2 * ratio * arm / (1 - ratio)  # By the triangle inequality, nothing farther does better.
                    reach = radius * radius
        ratios[p] = ratio
    return ratios
