"""A minimum mapping unit, window by window and without seams."""

from collections.abc import Callable

import numpy as np

from segment.base.window import Window
from segment.kernels.sieve import SMALL, UNKNOWN, dissolve, find_patches

_FIRST_MARGIN, _WIDEST_MARGIN = 32, 1024


def _patches(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal labels starts, then the end of the last; and the patch of each run."""
    flat = labels.ravel()
    breaks = np.ones(len(flat) + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=breaks[1:-1])
    breaks[:: labels.shape[1]] = True
    starts = np.flatnonzero(breaks)
    patches = np.empty(len(starts) - 1, np.intp)
    find_patches(flat, labels.shape[1], starts, patches)
    return starts, patches


def count_patches(labels: np.ndarray) -> int:
    starts, patches = _patches(labels)
    return int(np.count_nonzero((patches == np.arange(len(patches))) & (labels.ravel()[starts[:-1]] > 0)))


def sieved(read: Callable[[Window], np.ndarray], window: Window, extent: Window, size: int) -> np.ndarray:
    """The labels of a window after patches of fewer than `size` pixels are filled from the large patches around them.

    The margin widens until nothing beyond it could change the window, so the result is that of the whole scene.
    """
    margin = _FIRST_MARGIN
    while True:
        held = window.grow(margin).clip(extent)
        cut_sides = [own != limit and margin < _WIDEST_MARGIN for own, limit in zip(held, extent, strict=True)]
        states = _settle(np.pad(read(held), 1), size, cut_sides)[window.within(held.grow(1))]
        if states.max() < UNKNOWN:
            return states.astype(np.uint8)
        margin *= 2


def _settle(labels: np.ndarray, size: int, cut_sides: list[bool]) -> np.ndarray:
    height, width = labels.shape
    starts, patches = _patches(labels)
    lengths = np.diff(starts)
    small = np.flatnonzero((np.bincount(patches, lengths) < size)[patches] & (labels.ravel()[starts[:-1]] > 0))
    starts, lengths, patches = starts[small], lengths[small], patches[small]
    rows, columns = np.divmod(starts, width)
    touches = (rows == 1, rows == height - 2, columns == 1, columns + lengths == width - 1)
    # A small patch on a cut side may go on beyond it.
    doubtful = np.isin(patches, patches[np.any(np.compress(cut_sides, touches, axis=0), axis=0)], kind="table")
    places = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
    unknown = np.repeat(doubtful, lengths)
    states = labels.astype(np.uint16)
    states.ravel()[places] = np.where(unknown, UNKNOWN, SMALL)
    dissolve(labels.ravel(), states.ravel(), width, places[~unknown])
    return states
