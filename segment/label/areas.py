"""Pixels and hectares by class."""

import numpy as np

from segment.base.window import Window
from segment.kernels.tally import count_rows
from segment.raster.grid import Grid


class Census:
    def __init__(self, grid: Grid, k: int) -> None:
        self._row_hectares = grid.row_hectares()
        self._hectares = np.zeros(k + 1)
        self.pixels = np.zeros(k + 1, np.int64)  # by value; nodata is not counted

    def add(self, window: Window, labels: np.ndarray) -> None:
        counts = np.zeros((len(labels), len(self.pixels)), np.int64)
        count_rows(labels, counts)
        self.pixels += counts.sum(axis=0)
        if self._row_hectares is not None:
            self._hectares += np.einsum("r,rk->k", self._row_hectares[window.top : window.bottom], counts)

    def hectares(self, value: int) -> float | None:
        return None if self._row_hectares is None else round(float(self._hectares[value]), 10)
