"""How much ground went from each class to each other."""

from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.label.areas import ClassAreas
from segment.label.pieces import Piece
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas


class Transition(NamedTuple):
    """The ground that was of one class and is of another, or of the same.

    Attributes
    ----------
    from_, to : int
        The classes' values before and after.
    pixels : int
    area_ha : float or None
        None without a CRS.
    """

    from_: int
    to: int
    pixels: int
    area_ha: float | None


class Transitions:
    """Adds up the finished labels of two dates. Most ground keeps its class, so only the rest is looked at."""

    def __init__(self, grid: Grid, k: int) -> None:
        self._areas = PixelAreas.of(grid)
        self._before = ClassAreas(grid, k)
        self._pixels = np.zeros((k + 1, k + 1), np.int64)
        self._hectares = np.zeros((k + 1, k + 1))

    def add(self, window: Window, before: np.ndarray, after: np.ndarray) -> None:
        self._before.add(Piece(window, before[np.newaxis]))
        parts = self._areas.strips(window) if self._areas else [(window, np.zeros(window.height))]
        for part, row_hectares in parts:
            earlier, later = before[part.within(window)], after[part.within(window)]
            rows, columns = np.divmod(np.flatnonzero(earlier != later), part.width)
            steps = earlier[rows, columns], later[rows, columns]
            np.add.at(self._pixels, steps, 1)
            np.add.at(self._hectares, steps, row_hectares[rows])

    def table(self) -> list[Transition]:
        """Each step that some ground took, in the order of the values."""
        pixels, hectares = self._pixels.copy(), self._hectares.copy()
        for value in range(1, len(pixels)):
            pixels[value, value] = self._before.pixels[value] - pixels[value].sum()
            hectares[value, value] = (self._before.hectares(value) or 0) - hectares[value].sum()
        return [
            Transition(
                start, end, int(pixels[start, end]), round(float(hectares[start, end]), 10) if self._areas else None
            )
            for start, end in np.argwhere(pixels).tolist()
        ]
