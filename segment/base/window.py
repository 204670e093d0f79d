"""A rectangle of pixels."""

import math
from collections.abc import Iterable, Iterator
from types import EllipsisType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, the ends excluded."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def around(cls, windows: Iterable["Window"]) -> "Window":
        """The smallest window that holds all of these."""
        tops, bottoms, lefts, rights = zip(*windows, strict=True)
        return cls(min(tops), max(bottoms), min(lefts), max(rights))

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The form that rasterio takes."""
        return (self.top, self.bottom), (self.left, self.right)

    def holds(self, rows: "np.ndarray", columns: "np.ndarray") -> "np.ndarray":
        """Which of these pixels lie in the window."""
        return (rows >= self.top) & (rows < self.bottom) & (columns >= self.left) & (columns < self.right)

    def meeting(self, boxes: "np.ndarray") -> list[int]:
        """The places of those among (windows, 4) that share a pixel with this one."""
        tops, bottoms, lefts, rights = boxes.T
        meets = (tops < self.bottom) & (bottoms > self.top) & (lefts < self.right) & (rights > self.left)
        return list(meets.nonzero()[0])

    def clip(self, other: "Window") -> "Window":
        """The part of this window that lies in the other."""
        return Window(
            top=max(self.top, other.top),
            bottom=min(self.bottom, other.bottom),
            left=max(self.left, other.left),
            right=min(self.right, other.right),
        )

    def grow(self, margin: int) -> "Window":
        """This window with a margin on each side."""
        return Window(self.top - margin, self.bottom + margin, self.left - margin, self.right + margin)

    def moved(self, down: int, across: int) -> "Window":
        return Window(self.top + down, self.bottom + down, self.left + across, self.right + across)

    @classmethod
    def holding(cls, rows: "np.ndarray", columns: "np.ndarray") -> "Window":
        """The smallest window that holds these pixels."""
        return cls(int(rows.min()), int(rows.max()) + 1, int(columns.min()), int(columns.max()) + 1)

    def snap(self, height: int, width: int) -> "Window":
        """The smallest window of whole lattice cells that holds this one."""
        return Window(
            top=round_down(self.top, height),
            bottom=round_up(self.bottom, height),
            left=round_down(self.left, width),
            right=round_up(self.right, width),
        )

    def within(self, outer: "Window") -> tuple[EllipsisType, slice, slice]:
        """The index of this window in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        columns = slice(self.left - outer.left, self.right - outer.left)
        return ..., rows, columns

    def cut(self, height: int, width: int) -> Iterator["Window"]:
        """The pieces of this window on a lattice that starts at the grid's origin, row by row."""
        for top in range(round_down(self.top, height), self.bottom, height):
            for left in range(round_down(self.left, width), self.right, width):
                yield Window(top, top + height, left, left + width).clip(self)

    def split(self, height: int, width: int) -> Iterator["Window"]:
        """Near-equal pieces of about this size, so that none is a sliver."""
        pieces_down = max(round(self.height / height), 1)
        pieces_across = max(round(self.width / width), 1)
        piece_height = math.ceil(self.height / pieces_down)
        piece_width = math.ceil(self.width / pieces_across)
        for piece in Window(0, self.height, 0, self.width).cut(piece_height, piece_width):
            yield piece.moved(self.top, self.left)


def round_down(number: int, step: int) -> int:
    return number - number % step


def round_up(number: int, step: int) -> int:
    return round_down(number + step - 1, step)
