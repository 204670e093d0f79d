"""Pixels and hectares by class."""

import numpy as np

from segment.kernels.tally import count_rows
from segment.label.pieces import Piece
from segment.raster.grid import Grid


class ClassAreas:
    """Adds up the finished labels of a scene."""

    def __init__(self, grid: Grid, k: int) -> None:
        self._row_hectares = grid.row_hectares()
        self._hectares = np.zeros(k + 1)
        self.pixels = np.zeros(k + 1, np.int64)  # by value; nodata is not counted

    def add(self, piece: Piece) -> None:
        window = piece.window
        counts = np.zeros((window.height, len(self.pixels)), np.int64)
        count_rows(piece.labels, counts)
        self.pixels += counts.sum(axis=0)
        if self._row_hectares is not None:
            self._hectares += np.einsum("r,rk->k", self._row_hectares[window.top : window.bottom], counts)

    def hectares(self, value: int) -> float | None:
        """The area of a class, or None on a grid without ground units."""
        if self._row_hectares is None:
            return None
        return round(float(self._hectares[value]), 10)


def load_kernels() -> None:
    """Call one kernel, since numba loads most of itself only then."""
    count_rows(np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.int64))
