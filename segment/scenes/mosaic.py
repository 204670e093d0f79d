"""Several scenes as one. Where they overlap, a pixel is the median of its clear values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segment.base.waiting import do_each
from segment.base.window import Window, round_up
from segment.kernels.dates import median
from segment.raster.access import environment
from segment.raster.grid import Grid
from segment.scenes.converted import Unscaled
from segment.scenes.placed import Caches, Placed
from segment.scenes.scene import LATTICE, Pixels, Scene

_MOST_STACK_BYTES = 2**26
_USUAL_BLOCK = (512, 512)


class Mosaic:
    """Scenes with the same bands, on one grid. It has the first one's facts."""

    def __init__(self, scenes: Sequence[Scene], grid: Grid, caches: Caches) -> None:
        if not all(_is_stored_alike(scene, scenes[0]) for scene in scenes):
            scenes = [Unscaled(scene) for scene in scenes]
        self._members = [Placed(scene, grid, caches) for scene in scenes]
        self._boxes = np.array([member.window for member in self._members])
        first = scenes[0].info
        block_shape = first.block_shape
        if first.grid != grid and block_shape[0] != block_shape[1]:  # Strips would run across the whole mosaic.
            block_shape = _USUAL_BLOCK
        fetched = max(scene.info.fetched_bytes for scene in scenes)
        if fetched:
            fetched *= max(len(self._members_in(member.window)) for member in self._members)
        self.info = replace(first, grid=grid, extent=grid.window, block_shape=block_shape, fetched_bytes=fetched)

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        if out is None:
            out = np.zeros((self.info.band_count, *window.shape), self.info.dtype)
        valid = np.zeros(window.shape, bool)
        with environment():  # Each file would otherwise enter it for itself.
            self._fill(window, out, valid)
        return Pixels.counted(out, valid, within)

    def _members_in(self, window: Window) -> list[Placed]:
        return [self._members[at] for at in window.meeting(self._boxes)]

    def _fill(self, window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        members = self._members_in(window)
        if len(members) == 1:
            members[0].fill(window, values, valid)
        elif len(members) * values.nbytes > _MOST_STACK_BYTES and window.height > LATTICE[0]:
            for half in window.cut(round_up(window.height // 2, LATTICE[0]), 2**31):
                self._fill(half, values[half.within(window)], valid[half.within(window)])
        elif members:
            _fill_with_median(members, window, values, valid)


def _fill_with_median(members: Sequence[Placed], window: Window, values: np.ndarray, valid: np.ndarray) -> None:
    views = np.empty((len(members), *values.shape), values.dtype)
    usable = np.zeros((len(members), *valid.shape), bool)
    waits = any(member.scene.info.fetched_bytes for member in members)
    do_each(lambda at: members[at].fill(window, views[at], usable[at]), range(len(members)), waits)
    is_seen = usable.any(axis=(1, 2))
    if not is_seen.any():
        return
    if not is_seen.all():
        views, usable = views[is_seen], usable[is_seen]
    limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
    middle = np.empty(values.shape, values.dtype)
    median(views, usable, np.array([limits.max], values.dtype), middle)
    values[:] = middle
    valid[:] = usable.any(axis=0)


def _is_stored_alike(one: Scene, other: Scene) -> bool:
    same_scales = np.array_equal(one.info.scales, other.info.scales)
    return one.info.dtype == other.info.dtype and same_scales and np.array_equal(one.info.offsets, other.info.offsets)
