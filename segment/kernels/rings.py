"""Joining the corners of patches into rings."""

import numpy as np

from segment.kernels import kernel


@kernel()
def follow_rings(uprights: np.ndarray, is_outer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners of closed rings, end to end, and where each ring starts among them.

    Corners 2i and 2i + 1 share a level edge, and each shares an upright one with its `uprights`. A ring starts at its
    first corner: downwards if that `is_outer`, and else across.
    """
    count = len(uprights)
    corners = np.empty(count + count // 4, np.int32)
    starts = np.empty(count // 4, np.int64)
    is_visited = np.zeros(count, np.bool_)
    rings = 0
    end = 0
    for first in range(count):
        if is_visited[first]:
            continue
        starts[rings] = end
        rings += 1
        corner = first
        goes_upright = is_outer[first]
        while not is_visited[corner]:
            is_visited[corner] = True
            corners[end] = corner
            end += 1
            corner = uprights[corner] if goes_upright else corner ^ 1
            goes_upright = not goes_upright
        corners[end] = first
        end += 1
    return corners[:end], starts[:rings]
