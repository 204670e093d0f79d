"""A rectangle of pixels."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, the ends excluded."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The form that rasterio takes."""
        return (self.top, self.bottom), (self.left, self.right)

    def clip(self, other: "Window") -> "Window":
        return Window(
            max(self.top, other.top),
            min(self.bottom, other.bottom),
            max(self.left, other.left),
            min(self.right, other.right),
        )

    def grow(self, margin: int) -> "Window":
        return Window(self.top - margin, self.bottom + margin, self.left - margin, self.right + margin)

    def snap(self, height: int, width: int) -> "Window":
        """The smallest window of whole lattice cells that holds this one."""
        top, left = self.top - self.top % height, self.left - self.left % width
        return Window(top, self.bottom + -self.bottom % height, left, self.right + -self.right % width)

    def within(self, outer: "Window") -> tuple[Any, slice, slice]:
        """The index of this window in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return ..., rows, slice(self.left - outer.left, self.right - outer.left)

    def cut(self, height: int, width: int) -> Iterator["Window"]:
        """The pieces of this window on a lattice that starts at the grid's origin, row by row."""
        for top in range(self.top - self.top % height, self.bottom, height):
            for left in range(self.left - self.left % width, self.right, width):
                yield Window(top, top + height, left, left + width).clip(self)

    def split(self, height: int, width: int) -> Iterator["Window"]:
        """Near-equal pieces of about this size, so that none is a sliver."""
        rows, columns = (max(round(own / wanted), 1) for own, wanted in zip(self.shape, (height, width), strict=True))
        pieces = Window(0, self.shape[0], 0, self.shape[1]).cut(-(-self.shape[0] // rows), -(-self.shape[1] // columns))
        return (piece.moved(self.top, self.left) for piece in pieces)

    def moved(self, down: int, across: int) -> "Window":
        return Window(self.top + down, self.bottom + down, self.left + across, self.right + across)
