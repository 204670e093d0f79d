"""Pixels and hectares by class."""

import numpy as np

from segment.kernels.tally import count_rows
from segment.label.pieces import Piece
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas


class ClassAreas:
    """Adds up the finished labels of a scene."""

    def __init__(self, grid: Grid, k: int) -> None:
        self._areas = PixelAreas.of(grid)
        self._hectares = np.zeros(k + 1)
        self.pixels = np.zeros(k + 1, np.int64)  # by value; nodata is not counted

    def add(self, piece: Piece) -> None:
        if self._areas is None:
            self._count(piece.labels)
            return
        for part, row_hectares in self._areas.strips(piece.window):
            counts = self._count(piece.labels[part.within(piece.window)])
            self._hectares += np.einsum("r,rk->k", row_hectares, counts)

    def _count(self, labels: np.ndarray) -> np.ndarray:
        """Add some labels to the pixel counts, and return their own counts as (rows, values)."""
        counts = np.zeros((len(labels), len(self.pixels)), np.int64)
        count_rows(np.ascontiguousarray(labels), counts)
        self.pixels += counts.sum(axis=0)
        return counts

    def hectares(self, value: int) -> float | None:
        """The area of a class, or None on a grid without ground units."""
        if self._areas is None:
            return None
        return round(float(self._hectares[value]), 10)


def load_kernels() -> None:
    """Call one kernel, since numba loads most of itself only then."""
    count_rows(np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.int64))
