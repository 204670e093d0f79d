"""Two dates as one scene, and each of them on the ground that both cover."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segment.base.bands import BandSet
from segment.base.window import Window
from segment.scenes.halo import HaloWindow
from segment.scenes.placed import Caches, Placed
from segment.scenes.scene import LATTICE, Pixels, Scene

BEFORE, AFTER = 0, 1

_ENOUGH_BANDS = 6


class Pair:
    """The bands of the earlier date and then those of the later, on the earlier one's grid."""

    def __init__(self, before: Scene, after: Scene, shift: tuple[int, int] = (0, 0)) -> None:
        """The later date shows the same ground `shift` rows and columns further on."""
        self.dates = (before, after)
        self.shift = shift
        self._after = Placed(after, before.info.grid, Caches())
        first, second = before.info, after.info
        shared = self._after.window.moved(-shift[0], -shift[1]).clip(first.extent)
        self.info = replace(
            first,
            extent=shared.snap(*LATTICE).clip(first.extent) if shared.size else shared,
            band_set=replace(first.band_set, bands=first.band_set.bands * 2),
            dtype=np.result_type(first.dtype, second.dtype),
            scales=np.append(first.scales, second.scales),
            offsets=np.append(first.offsets, second.offsets),
            fetched_bytes=first.fetched_bytes + second.fetched_bytes,
        )

    def rescaled(self, gains: np.ndarray, offsets: np.ndarray) -> "Pair":
        """The same stored values, with each band's true ones times a gain, plus an offset."""
        pair = copy.copy(self)
        pair.info = replace(self.info, scales=self.info.scales * gains, offsets=self.info.offsets * gains + offsets)
        return pair

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        if out is None:
            out = np.zeros((self.info.band_count, *window.shape), self.info.dtype)
        earlier, later = np.split(out, 2)
        before = self.dates[BEFORE]
        if before.info.dtype == out.dtype:
            pixels = before.read(window, earlier, within)
        else:
            pixels = before.read(window, within=within)
            earlier[:] = pixels.values
        valid = np.zeros(window.shape, bool)
        moved = window.moved(*self.shift)
        if pixels.valid.any() and moved.clip(self._after.window).size:
            self._fill_later(moved, later, valid)
        return Pixels.counted(out, valid, pixels.valid)

    def _fill_later(self, window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        dtype = self.dates[AFTER].info.dtype
        if dtype == values.dtype:
            self._after.fill(window, values, valid)
            return
        stored = np.zeros(values.shape, dtype)
        self._after.fill(window, stored, valid)
        values[:] = stored


class Date:
    """One date of a pair, in some of its bands. It is valid only where both are."""

    def __init__(self, pair: Pair, date: int, band_set: BandSet) -> None:
        self._pair = pair
        info = pair.info
        first = date * info.band_count // 2
        self._places = _as_index([first + info.band_set.bands.index(band) for band in band_set.bands])
        self.info = replace(
            info, band_set=band_set, scales=info.scales[self._places], offsets=info.offsets[self._places]
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        pixels = self._pair.read(window, within=within)
        if out is None:
            return replace(pixels, values=pixels.values[self._places])
        out[:] = pixels.values[self._places]
        return replace(pixels, values=out)

    def part_of(self, source: HaloWindow) -> HaloWindow:
        """Its own bands of a window of the pair."""
        return replace(source, pixels=replace(source.pixels, values=source.pixels.values[self._places]))


def by_date(values: np.ndarray) -> np.ndarray:
    """A pair's (bands, ...) as (dates, bands, ...)."""
    return values.reshape(2, -1, *values.shape[1:])


def some_bands(count: int) -> slice:
    """Enough of a date's bands, from all along them, to see its ground by."""
    return slice(None, None, max(count // _ENOUGH_BANDS, 1))


def _as_index(places: Sequence[int]) -> slice | list[int]:
    """A slice where one will do, since it copies nothing."""
    if list(places) == list(range(places[0], places[-1] + 1)):
        return slice(places[0], places[-1] + 1)
    return list(places)
