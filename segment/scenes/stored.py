"""A scene that is read from stored bands, in files or arrays, and which of its pixels are data."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import accumulate, compress, groupby
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.waiting import do_each
from segment.base.window import Window, round_up
from segment.inputs.description import MaskBand
from segment.raster.access import environment
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand, read_onto
from segment.scenes.census import Census, Validity
from segment.scenes.fill import FillSearch, Suspect, band_sentinels, count_on_edge
from segment.scenes.fringes import after_jpeg, with_ragged_edges
from segment.scenes.scene import LATTICE, Pixels, SceneInfo

LARGEST_VALUE = 1e38  # Writers round the float32 limit, which they use as nodata, in several ways.

_MOST_WINDOW_BYTES = 2**27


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
    joint_nodata: float | None = None  # a declared value that is nodata only where every band has it
    validity: Validity = field(default_factory=Validity)
    fill_search: FillSearch | None = None  # None if the user said what is nodata
    notes: tuple[str, ...] = ()

    @cached_property
    def info(self) -> SceneInfo:
        """All that can be said of it without reading it."""
        bands = list(compress(self.bands, self._is_used))
        used = tuple(compress(self.band_set.bands, self._is_used))
        return SceneInfo(
            name=self.name,
            grid=self.grid,
            extent=self.grid.window,
            band_set=replace(self.band_set, bands=used),
            dtype=self._dtype,
            scales=np.array([band.scale for band in bands]),
            offsets=np.array([band.offset for band in bands]),
            block_shape=self._block_shape(self._dtype),
            fetched_bytes=self._fetched_bytes,
            notes=self.notes,
            validity=self.validity,
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        """Read a window, and say which of its pixels are data."""
        with environment():  # Each file would otherwise enter it for itself.
            return self._read(window, out, within)

    def _read(self, window: Window, out: np.ndarray | None, within: np.ndarray | None) -> Pixels:
        unmasked, cloudy = self.unmasked(window, within)
        if not unmasked.any():
            return Pixels.blank(self.info, window, cloudy)
        if all(self._is_used):
            return replace(self.judged(window, self.values(window, out), unmasked), cloudy=cloudy)
        # Bands that seem empty are read too, in case they are not.
        pixels = self.judged(window, self.values(window), unmasked)
        return replace(pixels, values=np.compress(self._is_used, pixels.values, axis=0, out=out), cloudy=cloudy)

    def judged(self, window: Window, values: np.ndarray, unmasked: np.ndarray) -> Pixels:
        """The values of every band in a window, with which of its unmasked pixels are data, and their census."""
        census = Census()
        lacking = self.nodata_by_band(values, window) if self._bands_may_lack_values else []
        usable = unmasked.copy()
        if lacking:
            usable &= ~reduce(np.logical_and, lacking)
        if self.joint_nodata is not None:
            usable &= ~self._joint_nodata_in(values, self.joint_nodata)

        for suspect in self._suspects(window, values, usable, census):
            if not self.validity.is_fill(suspect.value):
                continue
            if suspect.in_single_bands:
                lacking = _with_nodata(lacking, values == suspect.value)
                usable &= ~reduce(np.logical_and, lacking)
            elif self.bands[0].lossy:
                usable &= ~suspect.pixels
            else:
                usable &= ~with_ragged_edges(suspect.pixels, values, suspect.value)

        census.pixels = int(np.count_nonzero(usable))
        if not lacking or not (usable & reduce(np.logical_or, lacking)).any():
            return Pixels(values, usable, census=census)
        for band, nodata in zip(self.band_set.bands, lacking, strict=True):
            census.lacking[band.name] = int(np.count_nonzero(nodata & usable))
        valid = usable & ~reduce(np.logical_or, compress(lacking, self._is_used))
        return Pixels(values, valid, partial=census.pixels - int(np.count_nonzero(valid)), census=census)

    def _suspects(self, window: Window, values: np.ndarray, usable: np.ndarray, census: Census) -> list[Suspect]:
        """The values of a window that may be undeclared fill. They are counted in the census."""
        search = self.fill_search
        if search is None:
            return []
        suspects = list(band_sentinels(values, usable))
        if not all(self._is_used):
            values = values[self._is_used]
        suspects += search.shared_values(values, usable)
        census.edge_pixels = count_on_edge(usable, window, self.grid.window)
        for suspect in suspects:
            census.fills[suspect.value] = search.count(suspect, values, usable, window)
        return suspects

    def values(self, window: Window, out: np.ndarray | None = None) -> np.ndarray:
        """Read the (bands, rows, columns) of a window as they are stored, whether they are data or not."""
        if out is None:
            out = np.empty((len(self.bands), *window.shape), self._dtype)
        ends = accumulate(len(group) for group in self._groups)
        targets = [(group, out[end - len(group) : end]) for group, end in zip(self._groups, ends, strict=True)]

        def read_group(target: tuple[list[StoredBand], np.ndarray]) -> None:
            read_onto(self.grid, window, *target, average=True, assumed_nodata=self._known_fill)

        do_each(read_group, targets, waits=self._fetched_bytes > 0)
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

    def nodata_by_band(self, values: np.ndarray, window: Window) -> list[np.ndarray]:
        """For each band of a window's values, where it is declared to have none."""
        by_band = []
        for band, numbers in zip(self.bands, values, strict=True):
            found = [numbers == band.real_dtype.type(nodata) for nodata in band.nodata]
            if numbers.dtype.kind == "f":
                found.append(~(np.abs(numbers) < LARGEST_VALUE))  # This finds NaN too.
            masked = band.store.masked_values(band)
            if masked is not None:
                found.append(masked[window.within(band.grid.window)])
            if found:
                by_band.append(reduce(np.logical_or, found))
            else:
                by_band.append(np.zeros(window.shape, bool))
        return by_band

    @cached_property
    def _is_used(self) -> list[bool]:
        """For each band, whether it has values."""
        empty = self.validity.empty_bands or ()
        return [band.name not in empty for band in self.band_set.bands]

    @cached_property
    def _dtype(self) -> np.dtype:
        return np.result_type(*(group[0].dtype_on(self.grid) for group in self._groups))

    @cached_property
    def _fetched_bytes(self) -> int:
        return sum(self._dtype.itemsize for band in self.bands if band.store.is_remote)

    @cached_property
    def _known_fill(self) -> float | None:
        """The value to leave out when finer pixels are averaged."""
        if self.joint_nodata is not None:
            return self.joint_nodata
        return min((value for value, is_fill in self.validity.fills.items() if is_fill), default=None)

    @cached_property
    def _groups(self) -> list[list[StoredBand]]:
        """The runs of bands that one call reads: those of one store, except across the types of a mixed VRT."""
        runs = groupby(self.bands, key=lambda band: (band.store, band.dtype))
        return [list(run) for _, run in runs]

    @cached_property
    def _bands_may_lack_values(self) -> bool:
        if self._dtype.kind == "f":
            return True
        return any(band.nodata or band.store.masked_values(band) is not None for band in self.bands)

    def _joint_nodata_in(self, values: np.ndarray, nodata: float) -> np.ndarray:
        if self.bands[0].lossy:
            return after_jpeg(values, nodata)
        found: np.ndarray = values[0] == nodata
        if not found.any():
            return found
        for numbers in values[1:]:
            found &= numbers == nodata
        return with_ragged_edges(found, values, nodata)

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


def _with_nodata(lacking: list[np.ndarray], more: np.ndarray) -> list[np.ndarray]:
    """Where each band has no value, with (bands, rows, columns) more."""
    if not lacking:
        return list(more)
    return [own | added for own, added in zip(lacking, more, strict=True)]
