"""Reading the dates of one file together, since a file may decode all of its bands to give one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import ClassVar

import numpy as np

from segment.base.cache import Cache
from segment.base.window import Window
from segment.raster.grid import Grid
from segment.raster.pasted import PastedStore
from segment.raster.reading import DatasetStore, StoredBand, Warp

_CACHED_BYTES = 2**27


class _SharedStore:
    """Reads a window of all of some bands when one is asked for, and keeps that for the others."""

    can_warp: ClassVar[bool] = True

    def __init__(self, bands: Sequence[StoredBand], cache: Cache[np.ndarray]) -> None:
        self._bands = bands
        self._store = bands[0].store
        self.is_remote = self._store.is_remote
        self._places = {band.index: at for at, band in enumerate(bands)}
        self._cache = cache

    @property
    def grid(self) -> Grid:
        return self._store.grid

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        if warp:
            self._store.read(bands, window, out, warp)
            return
        size = len(self._bands) * window.size * bands[0].dtype.itemsize
        values = self._cache.get((self, window), size, partial(self._read_all, window))
        for target, band in zip(out, bands, strict=True):
            target[:] = values[self._places[band.index]]

    def masked_values(self, band: StoredBand) -> None:
        return None

    def _read_all(self, window: Window) -> np.ndarray:
        values = np.empty((len(self._bands), *window.shape), self._bands[0].real_dtype)
        self._store.read(self._bands, window, values)
        return values


def read_together(bands: Sequence[StoredBand]) -> dict[StoredBand, StoredBand]:
    """For each band, one that gives the same numbers. Those of one file then share their reads."""
    cache: Cache[np.ndarray] = Cache(_CACHED_BYTES)
    shared = {band: band for band in bands}
    for (store, _), run in groupby(bands, key=lambda band: (band.store, band.dtype)):
        members = list(run)
        if isinstance(store, DatasetStore | PastedStore) and len(members) > 1:
            together = _SharedStore(members, cache)
            shared |= {band: replace(band, store=together) for band in members}
    return shared
