"""Look at one band's numbers, for the few cases in which no header says whether it is a band at all."""

from collections.abc import Iterator

import numpy as np

from segment.base.window import round_up
from segment.raster.reading import StoredBand, read_onto

_WINDOW_PIXELS = 2**20


def windows_of(band: StoredBand) -> Iterator[np.ndarray]:
    """All the numbers of a band, a window at a time, so that a caller can stop as soon as it knows."""
    grid = band.grid
    height = round_up(max(_WINDOW_PIXELS // grid.width, 1), band.block_shape[0])
    for window in grid.window.cut(height, grid.width):
        numbers = np.empty(window.shape, band.real_dtype)
        read_onto(grid, window, [band], numbers[None])
        yield numbers


def few_values(band: StoredBand, most: int) -> list[float] | None:
    """The distinct numbers of a band in rising order, without nodata. None if there are more than `most`."""
    found = np.empty(0)
    for numbers in windows_of(band):
        found = np.union1d(found, np.unique(numbers))
        found = found[np.isfinite(found) & ~np.isin(found, band.nodata)]
        if len(found) > most:
            return None
    return [float(value) for value in found]
