"""Patches of one class, joined by their sides, and dissolving the small ones."""

import numpy as np

from segment.kernels import kernel

# The states of a pixel. A state from 1 to 255 is a settled class, and 0 is nodata.
UNKNOWN = 256  # It depends on what lies beyond the window.
SMALL = 257  # It is in a small patch, and not yet reached.
QUEUED = 258  # It is in the next ring to be settled.
LABEL_VALUES = 256


@kernel(inline=True)
def _root(parents: np.ndarray, run: int) -> int:
    """Return the first run of a run's patch, and shorten the path to it."""
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel()
def find_patches(labels: np.ndarray, width: int, starts: np.ndarray, parents: np.ndarray) -> None:
    """Write to `parents` the first run of each run's patch, by joining it to the equal runs in the row above.

    `labels` is an image flattened from rows of `width`. Run i spans `starts[i]` to `starts[i + 1]`, within one row.
    """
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
    """Return the settled class beside a pixel that most of its eight neighbours have. Ties go to the lower class.

    The result is UNKNOWN if any neighbour is.
    """
    best = 0
    most = 0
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
    """Settle the pixels of small patches in place, ring by ring from their outside.

    `labels` and `states` are flattened from rows of `width`, with a border of nodata. `small` lists the SMALL places.
    A whole ring votes before any of it is settled, so that the order of the pixels does not matter.
    """
    queue = np.empty_like(small)
    votes = np.empty(len(small), np.uint16)
    end = 0
    for at in small:
        if (
            0 < states[at - width] <= UNKNOWN
            or 0 < states[at - 1] <= UNKNOWN
            or 0 < states[at + 1] <= UNKNOWN
            or 0 < states[at + width] <= UNKNOWN
        ):
            states[at] = QUEUED
            queue[end] = at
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
    counts = np.zeros(LABEL_VALUES, np.int64)
    for at in small:  # What is left are islands in nodata without a large patch. Each takes its commonest class.
        if states[at] == SMALL:
            states[at] = QUEUED
            queue[0] = at
            slot = 0
            end = 1
            counts[:] = 0
            while slot < end:
                counts[labels[queue[slot]]] += 1
                end = _queue_neighbours(states, queue[slot], width, queue, end)
                slot += 1
            best = 0
            for value in range(LABEL_VALUES):
                best = value if counts[value] > counts[best] else best
            for slot in range(end):
                states[queue[slot]] = best


@kernel(inline=True)
def _queue_neighbours(states: np.ndarray, at: int, width: int, queue: np.ndarray, end: int) -> int:
    """Queue the SMALL pixels beside a pixel, and return the queue's new end."""
    for side in (-width, -1, 1, width):
        if states[at + side] == SMALL:
            states[at + side] = QUEUED
            queue[end] = at + side
            end += 1
    return end
