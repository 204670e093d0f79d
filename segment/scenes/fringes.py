"""The pixels around a fill that are spoilt by it: those that JPEG blurred, and those where only some bands end.

Both are found within each lattice cell, which no window cuts, so they are the same at any file layout.
"""

from collections.abc import Iterator
from types import EllipsisType

import numpy as np

from segment.base.window import Window
from segment.scenes.scene import LATTICE

_JPEG_BLOCK = 8
_JPEG_NOISE = 2  # how far JPEG moves the values of a collar
_JPEG_RINGING = 24  # and those of its fringe
_RINGING_SHARE = 0.35  # of the step from the collar to the ground
_JPEG_REACH = 16  # Colour is coded in blocks of this size.
_FEWEST_BLANK_PER_BLOCK = 16
_GAP_REACH = 4  # how many pixels apart the bands of a scan gap may lie


def after_jpeg(values: np.ndarray, fill: float) -> np.ndarray:
    """The pixels of a window that held a fill before JPEG spread its edge."""
    height, width = values.shape[1:]
    if not (np.abs(values[0] - np.float32(fill)) <= _JPEG_NOISE).any():
        return np.zeros((height, width), bool)
    distances = np.abs(values - np.float32(fill)).mean(axis=0)
    blank = distances <= _JPEG_NOISE

    rows = np.arange(height)
    columns = np.arange(width)
    blank_by_row = np.add.reduceat(blank, rows[::_JPEG_BLOCK], dtype=np.uint8)
    blank_by_block = np.add.reduceat(blank_by_row, columns[::_JPEG_BLOCK], axis=1)
    crossed_blocks = blank_by_block >= _FEWEST_BLANK_PER_BLOCK
    core = blank & crossed_blocks[np.ix_(rows // _JPEG_BLOCK, columns // _JPEG_BLOCK)]
    found = core | (distances == 0)
    for index in _cells(core):
        own = distances[index]
        if core[index].any() and not blank[index].all():
            # Beside dark ground the ringing is weak, and the ground itself must not be taken for it.
            most = min(_JPEG_RINGING, _RINGING_SHARE * np.median(own[~blank[index]]))
            found[index] |= _spread(core[index], own <= max(most, _JPEG_NOISE), _JPEG_REACH)
    return found


def is_shadow_after_jpeg(values: np.ndarray, usable: np.ndarray) -> bool:
    """Whether the black of a lattice cell is deep shadow, which unlike a collar has much that is nearly black."""
    distances = np.abs(values[:, usable]).mean(axis=0)
    blank = np.count_nonzero(distances <= _JPEG_NOISE)
    nearly_black = np.count_nonzero(distances <= _JPEG_RINGING / 2) - blank
    return bool(nearly_black > blank / 2)


def with_ragged_edges(filled: np.ndarray, values: np.ndarray, fill: float) -> np.ndarray:
    """Add to the pixels that a value fills those beside them that have it in some bands, as along a scan gap."""
    if filled.all():
        return filled
    ragged = (values == fill).any(axis=0) & ~filled
    if not ragged.any():
        return filled
    found = filled.copy()
    for index in _cells(filled):
        adjoining = beside(filled[index]) & ragged[index]
        if adjoining.any():
            # The cell has such an edge, so what is ragged on its rim likely adjoins a gap in the next cell.
            rim = np.ones_like(adjoining)
            rim[1:-1, 1:-1] = False
            found[index] |= _spread(adjoining | (rim & ragged[index]), ragged[index], _GAP_REACH - 1)
    return found


def _cells(image: np.ndarray) -> Iterator[tuple[EllipsisType, slice, slice]]:
    """The index of each lattice cell of a window's image."""
    whole = Window(0, len(image), 0, image.shape[1])
    return (cell.within(whole) for cell in whole.cut(*LATTICE))


def _spread(seeds: np.ndarray, passable: np.ndarray, reach: int) -> np.ndarray:
    """The seeds, and the passable pixels up to `reach` steps from them."""
    reached = seeds.copy()
    for _ in range(reach):
        reached |= beside(reached) & passable
    return reached


def beside(pixels: np.ndarray) -> np.ndarray:
    """The pixels that share a side with a marked one."""
    found = np.zeros_like(pixels)
    found[1:] |= pixels[:-1]
    found[:-1] |= pixels[1:]
    found[:, 1:] |= pixels[:, :-1]
    found[:, :-1] |= pixels[:, 1:]
    return found
