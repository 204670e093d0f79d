"""A scene on another grid than its own. It is masked and scaled on its own, and only then moved."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from segment.base.cache import Cache
from segment.base.window import Window
from segment.raster.grid import Grid
from segment.raster.mosaic_grid import NOWHERE, nearest_pixels, offset_on, window_on
from segment.scenes.scene import Pixels, Scene

_BLOCK_BYTES = 2**27
_LOOKUP_BYTES = 2**24
_WARPED_SIDE = 512  # GDAL's warper rounds by the window that it is given, so it is always given the same ones.


class Caches:
    """What the members of one scene share. A window on another grid cuts blocks, which the next window needs too."""

    def __init__(self) -> None:
        self.blocks: Cache[Pixels] = Cache(_BLOCK_BYTES)
        self.lookups: Cache[tuple[Window, np.ndarray]] = Cache(_LOOKUP_BYTES)


class Placed:
    """Reads a scene onto a grid: by a shift if that is all it takes, and else by the nearest pixel."""

    def __init__(self, scene: Scene, grid: Grid, caches: Caches) -> None:
        self.scene = scene
        self._grid = grid
        self._caches = caches
        own = scene.info.grid
        self._offset = (0, 0) if own == grid else offset_on(own, grid)
        self.window = own.window.moved(*self._offset) if self._offset else window_on(own, grid)

    def fill(self, window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        """Put its pixels into arrays that cover a window of the grid. `valid` must start as all False."""
        shared = window.clip(self.window)
        if self._offset is None:
            for part, pixels in self._warped(shared):
                values[part.within(window)] = pixels.values
                valid[part.within(window)] = pixels.valid
            return
        down, across = self._offset
        self._fill_own(shared.moved(-down, -across), values[shared.within(window)], valid[shared.within(window)])

    def _fill_own(self, window: Window, values: np.ndarray, valid: np.ndarray) -> None:
        """The same for a window of its own grid."""
        info = self.scene.info
        blocks = window.snap(*info.block_shape).clip(info.extent)
        if blocks == window:
            valid[:] = self.scene.read(window, values).valid
            return
        for block in blocks.cut(*info.block_shape):
            size = block.size * (info.band_count * info.dtype.itemsize + 1)
            pixels = self._caches.blocks.get((self, block), size, partial(self.scene.read, block))
            part = block.clip(window)
            values[part.within(window)] = pixels.values[part.within(block)]
            valid[part.within(window)] = pixels.valid[part.within(block)]

    def _warped(self, window: Window) -> Iterator[tuple[Window, Pixels]]:
        info = self.scene.info
        own = info.grid
        for part in window.cut(_WARPED_SIDE, _WARPED_SIDE):
            cell = part.snap(_WARPED_SIDE, _WARPED_SIDE)
            key = (own.affine, own.window, str(own.crs), cell)  # The dates of one tile share it.
            under, numbers = self._caches.lookups.get(
                key, 4 * cell.size, partial(nearest_pixels, own, self._grid, cell)
            )
            numbers = numbers[part.within(cell)]
            is_inside = numbers != NOWHERE
            if is_inside.any():
                values = np.zeros((info.band_count, *under.shape), info.dtype)
                valid = np.zeros(under.shape, bool)
                self._fill_own(under, values, valid)
                yield (
                    part,
                    Pixels(values.reshape(len(values), -1).take(numbers, axis=1), valid.take(numbers) & is_inside),
                )
