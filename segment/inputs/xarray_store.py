"""The bands of a DataArray, read a window at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from segment.base.window import Window
from segment.inputs.memory import readable_type
from segment.raster.grid import Grid
from segment.raster.header import check_size
from segment.raster.reading import StoredBand, Warp

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True, eq=False)
class _VariableStore:
    """A variable of (row, column), (band, row, column) or (date, band, row, column). Its bands count through all."""

    variable: xarray.Variable
    grid: Grid
    can_warp: ClassVar[bool] = False
    is_remote: ClassVar[bool] = False

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        part = self.variable[window.within(self.grid.window)]
        if part.ndim == 2:
            out[0] = _real(part.values)
            return
        # Bands that share a chunk are asked for together, so that it is computed once.
        dates, places = np.divmod([band.index - 1 for band in bands], part.shape[-3])
        for date in np.unique(dates):
            own = dates == date
            out[own] = _real((part[date] if part.ndim == 4 else part)[places[own]].values)

    def masked_values(self, band: StoredBand) -> None:
        return None


def variable_bands(data: xarray.DataArray, grid: Grid) -> list[StoredBand]:
    """The bands of a DataArray whose rows and columns come last. Its chunks are their blocks."""
    count = math.prod(data.shape[:-2])
    check_size("The array", grid.height, grid.width, count)
    block_shape = (max(data.chunks[-2]), max(data.chunks[-1])) if data.chunks else (1, 1)
    store = _VariableStore(data.variable, grid)
    return [StoredBand(store, index, readable_type(data.dtype), block_shape) for index in range(1, count + 1)]


def _real(values: np.ndarray) -> np.ndarray:
    return np.abs(values) if values.dtype.kind == "c" else values
