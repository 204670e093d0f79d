"""Searches of a KD-tree for the neighbours of reflected points.

The tree is a binary heap: node 1 is the root, and with L leaves, leaf j is node L + j. `boxes` is
(nodes, features, 2), the low and high corner of each node. `leaves` is (L, features, LEAF), padded with infinity.
"""

import numpy as np

from segment.kernels import kernel

LEAF = 32
DEPTH = 64


@kernel()
def fill(points: np.ndarray, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The boxes and leaves of a tree of `count` leaves that holds `points[slots]`, each in its own slot."""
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
def _search(
    boxes: np.ndarray, leaves: np.ndarray, query: np.ndarray, reach: float, stack: np.ndarray, work: np.ndarray
) -> tuple[float, float, int]:
    """The two least squared distances below `reach`, which stands in for any not found, and the nearest's slot."""
    count, features, width = leaves.shape
    first, second, slot = reach, reach, 0
    stack[0], work[0, 0], top = 1, 0.0, 1
    while top:
        top -= 1
        node, gap = stack[top], work[0, top]
        while gap < second and node < count:
            left = right = 0.0
            child = np.uint64(2 * node)
            for f in range(features):
                a = max(boxes[child, f, 0] - query[f], query[f] - boxes[child, f, 1], 0.0)
                b = max(boxes[child + np.uint64(1), f, 0] - query[f], query[f] - boxes[child + np.uint64(1), f, 1], 0.0)
                left += a * a
                right += b * b
            node = 2 * node + (right < left)
            gap = min(left, right)
            stack[top], work[0, top] = node ^ 1, max(left, right)
            top += max(left, right) < second
        if gap < second:
            leaf = np.uint64(node - count)
            for i in range(width):
                work[1, i] = 0.0
            for f in range(features):
                value = query[f]
                for i in range(width):
                    work[1, i] += (leaves[leaf, f, i] - value) * (leaves[leaf, f, i] - value)
            for i in range(width):
                square = work[1, i]
                if square < second:
                    slot = (node - count) * LEAF + i if square < first else slot
                    first, second = min(first, square), max(first, square)
    return first, second, slot


@kernel()
def two_nearest(boxes: np.ndarray, leaves: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's distances to its two nearest points, (n, 2), and the slot of the nearest."""
    distances = np.empty((len(queries), 2), np.float64)
    slots = np.empty(len(queries), np.int64)
    stack, work = np.empty(DEPTH, np.int64), np.empty((2, DEPTH), np.float64)
    for i in range(len(queries)):
        first, second, slots[i] = _search(boxes, leaves, queries[i], np.inf, stack, work)
        distances[i, 0], distances[i, 1] = np.sqrt(first), np.sqrt(second)
    return distances, slots


@kernel()
def symmetry_ratios(boxes: np.ndarray, leaves: np.ndarray, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each point x and its centre c, the least |(x - c) + (y - c)| / (|x - c| + |y - c|) over the tree's y."""
    count, features, width = leaves.shape
    ratios = np.empty(len(points), np.float64)
    stack, work = np.empty(DEPTH, np.int64), np.empty((2, DEPTH), np.float64)
    query = np.empty(features, np.float64)
    for p in range(len(points)):
        arm = 0.0
        for f in range(features):
            query[f] = 2 * centres[p, f] - points[p, f]
            arm += (points[p, f] - centres[p, f]) * (points[p, f] - centres[p, f])
        arm = np.sqrt(arm)
        ratio, second = 1.0, np.inf if arm > 0 else 0.0
        stack[0], work[0, 0], top = 1, 0.0, 1
        while top:
            top -= 1
            node, gap = stack[top], work[0, top]
            while gap < second and node < count:
                left = right = 0.0
                child = np.uint64(2 * node)
                for f in range(features):
                    a = max(boxes[child, f, 0] - query[f], query[f] - boxes[child, f, 1], 0.0)
                    b = max(
                        boxes[child + np.uint64(1), f, 0] - query[f], query[f] - boxes[child + np.uint64(1), f, 1], 0.0
                    )
                    left += a * a
                    right += b * b
                node = 2 * node + (right < left)
                gap = min(left, right)
                stack[top], work[0, top] = node ^ 1, max(left, right)
                top += max(left, right) < second
            if gap < second:
                leaf = np.uint64(node - count)
                for i in range(width):
                    work[1, i] = 0.0
                for f in range(features):
                    value = query[f]
                    for i in range(width):
                        work[1, i] += (leaves[leaf, f, i] - value) * (leaves[leaf, f, i] - value)
                for i in range(width):
                    if work[1, i] < second:
                        other = 0.0
                        for f in range(features):
                            other += (leaves[leaf, f, i] - centres[p, f]) * (leaves[leaf, f, i] - centres[p, f])
                        ratio = min(ratio, np.sqrt(work[1, i]) / (arm + np.sqrt(other)))
                        radius = 2 * ratio * arm / (1 - ratio)
                        second = radius * radius
        ratios[p] = ratio
    return ratios
