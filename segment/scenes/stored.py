"""A scene that is read from stored bands, in files or arrays, and which of its pixels are data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.window import Window, round_up
from segment.inputs.description import MaskBand
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand, read_onto
from segment.scenes.scene import LATTICE, Pixels, SceneInfo

LARGEST_VALUE = 1e38  # Writers round the float32 limit, which they use as nodata, in several ways.

_MOST_WINDOW_BYTES = 2**27
_JPEG_CELL = 8
_JPEG_NOISE = 2  # how far JPEG moves the values of a collar
_JPEG_RINGING = 16  # and those of its fringe


class Unmasked(NamedTuple):
    """What the masks leave of a window."""

    pixels: np.ndarray  # (rows, columns)
    cloudy: int  # how many more there would be without cloud


@dataclass(frozen=True, eq=False)
class StoredScene:
    """Stored bands on one grid. It is safe to share between threads."""

    name: str
    grid: Grid
    band_set: BandSet
    bands: tuple[StoredBand, ...]  # in the order of `band_set`
    masks: tuple[MaskBand, ...] = ()
    joint_nodata: float | None = None  # This value is nodata only where every band has it, as in a collar.
    notes: tuple[str, ...] = ()

    @cached_property
    def info(self) -> SceneInfo:
        """All that can be said of it without reading it."""
        dtype = np.result_type(*(group[0].dtype_on(self.grid) for group in self._groups))
        return SceneInfo(
            name=self.name,
            grid=self.grid,
            extent=self.grid.window,
            band_set=self.band_set,
            dtype=dtype,
            scales=np.array([band.scale for band in self.bands]),
            offsets=np.array([band.offset for band in self.bands]),
            block_shape=self._block_shape(dtype),
            notes=self.notes,
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        """Read a window, and say which of its pixels are data."""
        valid, cloudy = self.unmasked(window, within)
        if not valid.any():
            return Pixels.blank(self.info, window, cloudy)
        values = self.values(window, out)
        if self.joint_nodata is not None:
            valid &= ~self._joint_nodata_in(values)
        if not self._bands_may_lack_values:
            return Pixels(values, valid, cloudy)

        in_some = np.zeros_like(valid)
        in_all = np.ones_like(valid)
        for nodata in self.nodata_by_band(values, window):
            in_some |= nodata
            in_all &= nodata
        partial = int(np.count_nonzero(valid & in_some & ~in_all))
        return Pixels(values=values, valid=valid & ~in_some, cloudy=cloudy, partial=partial)

    def values(self, window: Window, out: np.ndarray | None = None) -> np.ndarray:
        """Read the (bands, rows, columns) of a window as they are stored, whether they are data or not."""
        if out is None:
            out = np.empty((len(self.bands), *window.shape), self.info.dtype)
        start = 0
        for group in self._groups:
            stop = start + len(group)
            read_onto(self.grid, window, group, out[start:stop], average=True, assumed_nodata=self.joint_nodata)
            start = stop
        return out

    def unmasked(self, window: Window, within: np.ndarray | None = None) -> Unmasked:
        """The pixels of a window, or those `within` it, that no mask, alpha band or QA layer rules out."""
        pixels = np.ones(window.shape, bool) if within is None else within.copy()
        cloudy = 0
        if not pixels.any():
            return Unmasked(pixels, cloudy)
        for mask in self.masks:
            numbers = np.empty(window.shape, mask.stored.real_dtype)
            read_onto(self.grid, window, [mask.stored], numbers[None])
            pixels &= ~mask.is_nodata(numbers)
            if mask.is_cloud:
                clouds = mask.is_cloud(numbers)
                cloudy += int(np.count_nonzero(pixels & clouds))
                pixels &= ~clouds
        return Unmasked(pixels, cloudy)

    def nodata_by_band(self, values: np.ndarray, window: Window) -> Iterator[np.ndarray]:
        """For each band of a window's values, where it has none."""
        for band, numbers in zip(self.bands, values, strict=True):
            found = [numbers == band.real_dtype.type(nodata) for nodata in band.nodata]
            if numbers.dtype.kind == "f":
                found.append(~(np.abs(numbers) < LARGEST_VALUE))  # This finds NaN too.
            masked = band.store.masked_values(band)
            if masked is not None:
                found.append(masked[window.within(band.grid.window)])
            if found:
                yield reduce(np.logical_or, found)
            else:
                yield np.zeros(window.shape, bool)

    @cached_property
    def _groups(self) -> list[list[StoredBand]]:
        """The runs of bands that one call reads: those of one store, except across the types of a mixed VRT."""
        runs = groupby(self.bands, key=lambda band: (band.store, band.dtype))
        return [list(run) for _, run in runs]

    @cached_property
    def _bands_may_lack_values(self) -> bool:
        if self.info.dtype.kind == "f":
            return True
        return any(band.nodata or band.store.masked_values(band) is not None for band in self.bands)

    def _joint_nodata_in(self, values: np.ndarray) -> np.ndarray:
        if self.bands[0].lossy:
            distances = np.abs(values - np.float32(self.joint_nodata))
            return _collar_after_jpeg(distances.mean(axis=0))
        found: np.ndarray = values[0] == self.joint_nodata
        if found.any():
            for numbers in values[1:]:
                found &= numbers == self.joint_nodata
        return found

    def _block_shape(self, dtype: np.dtype) -> tuple[int, int]:
        """The smallest window that decodes no block of a file for just a part of it, as far as memory allows."""
        height = 1
        width = 1
        for first, *_ in self._groups:
            ratio = first.grid.pixel_size[0] / self.grid.pixel_size[0]
            block_height, block_width = first.block_shape
            height = max(height, round(block_height * ratio))
            width = max(width, round(block_width * ratio))

        cell_height, cell_width = LATTICE
        height = round_up(height, cell_height)
        width = round_up(width, cell_width)
        most_pixels = _MOST_WINDOW_BYTES // (len(self.bands) * dtype.itemsize)
        while height * min(width, self.grid.width) > most_pixels and (height, width) != LATTICE:
            if height > cell_height:
                height = round_up(height // 2, cell_height)
            else:
                width = round_up(width // 2, cell_width)
        return height, width


def _collar_after_jpeg(distance: np.ndarray) -> np.ndarray:
    """Find a collar from each pixel's distance to its value. JPEG spreads its edge over each cell that it crosses."""
    height, width = distance.shape
    rows = np.arange(height)
    columns = np.arange(width)
    blank_by_row = np.add.reduceat(distance <= _JPEG_NOISE, rows[::_JPEG_CELL], dtype=np.uint8)
    blank_by_cell = np.add.reduceat(blank_by_row, columns[::_JPEG_CELL], axis=1)
    crossed_cells = blank_by_cell >= _JPEG_CELL // 2
    crossed = crossed_cells[np.ix_(rows // _JPEG_CELL, columns // _JPEG_CELL)]
    fringe = crossed & (distance <= _JPEG_RINGING)
    return (distance == 0) | fringe
