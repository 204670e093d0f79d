"""A reduced copy of a scene: an even choice of its rows and columns, since labels must not be averaged."""

import math
from typing import NamedTuple

import numpy as np

from segment.base.window import Window


class Picked(NamedTuple):
    """Some pixels of a reduction."""

    place: Window  # in the reduction
    values: np.ndarray  # (..., rows, columns)

    def paste_into(self, target: np.ndarray) -> None:
        """Copy the pixels into an array that covers the whole reduction."""
        target[..., self.place.top : self.place.bottom, self.place.left : self.place.right] = self.values


class Reduction:
    """Which pixels of an extent make a picture of at most `longest_side`."""

    def __init__(self, extent: Window, longest_side: int) -> None:
        step = math.ceil(max(extent.shape) / longest_side)
        self._rows = _evenly_spaced(extent.top, extent.height, step)
        self._columns = _evenly_spaced(extent.left, extent.width, step)
        self.shape = (len(self._rows), len(self._columns))

    def pick(self, window: Window, values: np.ndarray) -> Picked:
        """The chosen pixels among `values`, which cover `window`."""
        top, bottom = self._rows.searchsorted((window.top, window.bottom))
        left, right = self._columns.searchsorted((window.left, window.right))
        rows = self._rows[top:bottom] - window.top
        columns = self._columns[left:right] - window.left
        return Picked(Window(top, bottom, left, right), values[..., rows, :].take(columns, axis=-1))


def _evenly_spaced(start: int, length: int, step: int) -> np.ndarray:
    count = math.ceil(length / step)
    return start + ((np.arange(count) + 0.5) * length / count).astype(np.intp)
