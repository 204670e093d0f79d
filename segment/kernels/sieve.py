"""Patches of one class, joined by their sides, and dissolving the small ones."""

import numpy as np

from segment.kernels import kernel

# The states of a pixel. A state from 1 to 255 is a settled class, and 0 is nodata.
UNKNOWN = 256  # It depends on what lies beyond the window.
SMALL = 257
QUEUED = 258


@kernel(inline=True)
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel()
def find_patches(labels: np.ndarray, width: int, starts: np.ndarray, parents: np.ndarray) -> None:
    """Give each run of flat `labels` the first run of its patch. Run i spans `starts[i]` to `starts[i + 1]`."""
    above = 0
    for run in range(len(parents)):
        parents[run] = run
        start, stop = starts[run] - width, starts[run + 1] - width
        if start < 0:
            continue
        while starts[above + 1] <= start:
            above += 1
        other, own = above, run
        while starts[other] < stop:
            if labels[starts[other]] == labels[starts[run]]:
                found = _root(parents, other)
                parents[max(found, own)] = min(found, own)
                own = min(found, own)
            other += 1
    for run in range(len(parents)):
        parents[run] = parents[parents[run]]


@kernel(inline=True)
def _vote(states: np.ndarray, at: int, width: int) -> int:
    """The settled class beside a pixel that most of its eight neighbours have. Ties go to the lower class."""
    best, most = 0, 0
    for side in (-width, -1, 1, width):
        value = states[at + side]
        if 0 < value <= UNKNOWN and value != best:
            votes = 0
            for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
                if states[at + step] == UNKNOWN:
                    return UNKNOWN
                votes += states[at + step] == value
            if votes > most or (votes == most and value < best):
                best, most = value, votes
    return best


@kernel()
def dissolve(labels: np.ndarray, states: np.ndarray, width: int, small: np.ndarray) -> None:
    """Settle the `small` places of flat `states`, which has a border of nodata, ring by ring from their outside."""
    queue, votes, end = np.empty_like(small), np.empty(len(small), np.uint16), 0
    for at in small:
        if (
            0 < states[at - width] <= UNKNOWN
            or 0 < states[at - 1] <= UNKNOWN
            or 0 < states[at + 1] <= UNKNOWN
            or 0 < states[at + width] <= UNKNOWN
        ):
            states[at], queue[end] = QUEUED, at
            end += 1
    start = 0
    while start < end:
        stop = end
        for slot in range(start, stop):
            votes[slot] = _vote(states, queue[slot], width)
        for slot in range(start, stop):
            states[queue[slot]] = votes[slot]
            end = _queue_neighbours(states, queue[slot], width, queue, end)
        start = stop
    counts = np.zeros(256, np.int64)
    for at in small:  # What is left are islands in nodata without a large patch. Each takes its commonest class.
        if states[at] == SMALL:
            states[at], queue[0], slot, end, best = QUEUED, at, 0, 1, 0
            counts[:] = 0
            while slot < end:
                counts[labels[queue[slot]]] += 1
                end = _queue_neighbours(states, queue[slot], width, queue, end)
                slot += 1
            for value in range(256):
                best = value if counts[value] > counts[best] else best
            for slot in range(end):
                states[queue[slot]] = best


@kernel(inline=True)
def _queue_neighbours(states: np.ndarray, at: int, width: int, queue: np.ndarray, end: int) -> int:
    for side in (-width, -1, 1, width):
        if states[at + side] == SMALL:
            states[at + side], queue[end] = QUEUED, at + side
            end += 1
    return end
