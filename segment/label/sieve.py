"""A minimum mapping unit, window by window and without seams."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.kernels.sieve import SMALL, UNKNOWN, dissolve, find_patches

_FIRST_MARGIN = 32
_WIDEST_MARGIN = 1024  # At this margin, what lies beyond it is taken for nodata.


class _Runs(NamedTuple):
    """Runs of equal labels along the rows of an image. A patch is the runs of one class that are joined by sides."""

    starts: np.ndarray  # in the flattened image
    lengths: np.ndarray
    patches: np.ndarray  # the number of the first run of each run's patch


class _CutSides(NamedTuple):
    """The sides of a window beyond which the scene goes on."""

    top: bool = False
    bottom: bool = False
    left: bool = False
    right: bool = False


def sieved(read: Callable[[Window], np.ndarray], window: Window, extent: Window, size: int) -> np.ndarray:
    """Return a window's labels after patches of under `size` pixels are filled from the large patches around them.

    `read` gives the labels of any window within `extent`. The margin that is read widens until nothing beyond it
    could change the window, so the result is that of the whole scene.
    """
    margin = _FIRST_MARGIN
    while True:
        held = window.grow(margin).clip(extent)
        cut_sides = _CutSides()
        if margin < _WIDEST_MARGIN:
            cut_sides = _cut_sides(held, extent)
        bordered = np.pad(read(held), 1)
        states = _settle(bordered, size, cut_sides)
        states = states[window.within(held.grow(1))]
        if states.max() < UNKNOWN:
            return states.astype(np.uint8)
        margin *= 2


def count_patches(labels: np.ndarray) -> int:
    """Count the patches of one class, joined by their sides. Nodata makes none."""
    runs = _find_runs(labels)
    is_first = runs.patches == np.arange(len(runs.patches))
    return int(np.count_nonzero(is_first & _is_labelled(runs, labels)))


def _cut_sides(held: Window, extent: Window) -> _CutSides:
    return _CutSides(
        top=held.top != extent.top,
        bottom=held.bottom != extent.bottom,
        left=held.left != extent.left,
        right=held.right != extent.right,
    )


def _settle(labels: np.ndarray, size: int, cut_sides: _CutSides) -> np.ndarray:
    """Sieve labels that have a border of nodata. A pixel is UNKNOWN if it depends on what lies beyond a cut side."""
    small = _small_runs(labels, size)
    # A small patch on a cut side may go on beyond it.
    cut_patches = small.patches[_touch_cut_sides(small, labels.shape, cut_sides)]
    doubtful_runs = np.isin(small.patches, cut_patches, kind="table")

    pixels = _pixels_of(small)
    doubtful = np.repeat(doubtful_runs, small.lengths)
    states = labels.astype(np.uint16).ravel()
    states[pixels] = np.where(doubtful, UNKNOWN, SMALL)
    dissolve(labels.ravel(), states, labels.shape[1], pixels[~doubtful])
    return states.reshape(labels.shape)


def _find_runs(labels: np.ndarray) -> _Runs:
    width = labels.shape[1]
    flat = labels.ravel()
    is_bound = np.ones(len(flat) + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_bound[1:-1])
    is_bound[::width] = True
    bounds = np.flatnonzero(is_bound)
    patches = np.empty(len(bounds) - 1, np.intp)
    find_patches(flat, width, bounds, patches)
    return _Runs(bounds[:-1], np.diff(bounds), patches)


def _is_labelled(runs: _Runs, labels: np.ndarray) -> np.ndarray:
    """Mark the runs that are not nodata."""
    return labels.ravel()[runs.starts] > 0


def _small_runs(labels: np.ndarray, size: int) -> _Runs:
    """Find the runs of the patches of under `size` pixels."""
    runs = _find_runs(labels)
    is_small_patch = np.bincount(runs.patches, runs.lengths) < size
    small = np.flatnonzero(is_small_patch[runs.patches] & _is_labelled(runs, labels))
    return _Runs(runs.starts[small], runs.lengths[small], runs.patches[small])


def _touch_cut_sides(runs: _Runs, shape: tuple[int, ...], cut_sides: _CutSides) -> np.ndarray:
    """Mark the runs that lie against the border of nodata on a cut side."""
    height, width = shape
    rows, columns = np.divmod(runs.starts, width)
    touching = np.zeros(len(rows), bool)
    if cut_sides.top:
        touching |= rows == 1
    if cut_sides.bottom:
        touching |= rows == height - 2
    if cut_sides.left:
        touching |= columns == 1
    if cut_sides.right:
        touching |= columns + runs.lengths == width - 1
    return touching


def _pixels_of(runs: _Runs) -> np.ndarray:
    """List the places of all the runs' pixels in the flattened image."""
    pixels_before = np.cumsum(runs.lengths) - runs.lengths
    shifts = np.repeat(runs.starts - pixels_before, runs.lengths)
    return shifts + np.arange(len(shifts))
