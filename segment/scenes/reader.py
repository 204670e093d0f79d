"""Read a window of a scene onto its grid, and say which pixels are data."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from segment.base.window import Window
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.scenes.assets import Layer, Scene
from segment.scenes.scene import LATTICE, Pixels, SceneInfo

_MOST_WINDOW_BYTES = 2**27
_LARGEST_VALUE = 1e38  # Writers round the float32 limit, which they use as fill, in several ways.
_JPEG_CELL = 8
_JPEG_FILL, _JPEG_RINGING = 2, 16  # how far from the fill value JPEG moves a collar, and its fringe


class Reader:
    """Safe to share between threads."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        # Bands of one file are read in one call, except across the types of a mixed VRT.
        runs = groupby(
            scene.layers, lambda x: (x.source if isinstance(x.source, str) else 0, x.dtype, x.palette is None)
        )
        self._groups = [list(run) for _, run in runs]
        self.dtype = np.result_type(*(_value_type(group[0], scene.grid) for group in self._groups))
        self._may_have_gaps = self.dtype.kind == "f" or any(x.fills or np.ma.isMA(x.source) for x in scene.layers)

        self.info = SceneInfo(
            scene.name,
            scene.grid,
            scene.extent,
            scene.band_set,
            self.dtype,
            scene.scales,
            scene.offsets,
            self.block_shape(),
            scene.area is not None,
            scene.notes,
        )

    def read(self, window: Window, out: np.ndarray | None = None) -> Pixels:
        allowed, cloudy = self.allowed(window)
        if not allowed.any():
            return Pixels(np.zeros((len(self.scene.layers), *window.shape), self.dtype), allowed, cloudy)
        values = self.values(window, out)
        if self.scene.collar is not None:
            allowed &= ~self._collar(values)
        if not self._may_have_gaps:
            return Pixels(values, allowed, cloudy)
        some, every = np.zeros_like(allowed), np.ones_like(allowed)
        for gaps in self.gaps(values, window):
            some |= gaps
            every &= gaps
        return Pixels(values, allowed & ~some, cloudy, int(np.count_nonzero(allowed & some & ~every)))

    def values(self, window: Window, out: np.ndarray | None = None) -> np.ndarray:
        values = np.empty((len(self.scene.layers), *window.shape), self.dtype) if out is None else out
        start = 0
        for group in self._groups:
            part = values[start : start + len(group)]
            read_layers(self.scene.handles, group, self.scene.grid, window, part, Resampling.average, self.scene.collar)
            start += len(group)
        return values

    def allowed(self, window: Window) -> tuple[np.ndarray, int]:
        """The pixels that no mask, alpha band or QA layer rules out, and how many cloud rules out."""
        allowed = self.scene.area.inside(window) if self.scene.area else np.ones(window.shape, bool)
        cloudy = 0
        for flag in self.scene.flags if allowed.any() else ():
            values = np.empty((1, *window.shape), _stored_type(flag.layer))
            read_layers(self.scene.handles, [flag.layer], self.scene.grid, window, values)
            allowed &= ~flag.rejects(values[0])
            if flag.clouds:
                clouds = flag.clouds(values[0])
                cloudy += int(np.count_nonzero(allowed & clouds))
                allowed &= ~clouds
        return allowed, cloudy

    def gaps(self, values: np.ndarray, window: Window) -> Iterator[np.ndarray]:
        """Where each band has no value."""
        for layer, band in zip(self.scene.layers, values, strict=True):
            found = [band == _stored_type(layer).type(fill) for fill in layer.fills]
            if band.dtype.kind == "f":
                found.append(~(np.abs(band) < _LARGEST_VALUE))
            if isinstance(layer.source, np.ma.MaskedArray):
                found.append(np.ma.getmaskarray(layer.source[layer.index - 1][window.within(layer.grid.window)]))
            yield reduce(np.logical_or, found) if found else np.zeros(window.shape, bool)

    def _collar(self, values: np.ndarray) -> np.ndarray:
        if self.scene.layers[0].lossy:
            return _smeared(np.abs(values - np.float32(self.scene.collar)).mean(axis=0))
        fill = values[0] == self.scene.collar
        for band in values[1:] if fill.any() else ():
            fill &= band == self.scene.collar
        return fill

    def block_shape(self) -> tuple[int, int]:
        """The smallest window that decodes no block of a file for just a part of it, as far as memory allows."""
        spans = []
        for layer, *_ in self._groups:
            ratio = layer.grid.pixel_size[0] / self.scene.grid.pixel_size[0]
            spans.append([round(side * ratio) for side in layer.block])
        height, width = (max(sides) for sides in zip(*spans, strict=True))
        _, height, _, width = Window(0, max(height, 1), 0, max(width, 1)).snap(*LATTICE)
        most = _MOST_WINDOW_BYTES // (len(self.scene.layers) * self.dtype.itemsize)
        while height * min(width, self.scene.grid.width) > most and (height, width) != LATTICE:
            halved = (height // 2, width) if height > LATTICE[0] else (height, width // 2)
            _, height, _, width = Window(0, halved[0], 0, halved[1]).snap(*LATTICE)
        return height, width


def _smeared(distance: np.ndarray) -> np.ndarray:
    """A collar after JPEG, which spreads its edge over each cell that the edge crosses."""
    rows, columns = (np.arange(size) for size in distance.shape)
    blank = np.add.reduceat(distance <= _JPEG_FILL, rows[::_JPEG_CELL], dtype=np.uint8)
    crossed = np.add.reduceat(blank, columns[::_JPEG_CELL], axis=1) >= _JPEG_CELL // 2
    return (distance == 0) | ((distance <= _JPEG_RINGING) & crossed[np.ix_(rows // _JPEG_CELL, columns // _JPEG_CELL)])


def _stored_type(layer: Layer) -> np.dtype:
    return np.zeros(0, layer.dtype).real.dtype


def _value_type(layer: Layer, grid: Grid) -> np.dtype:
    """Warped bands are floats, so that NaN can mark where they end."""
    if layer.placement(grid) == "warp" and layer.palette is None:
        return np.result_type(_stored_type(layer), np.float32)
    return _stored_type(layer)


def read_layers(
    handles: Handles,
    layers: Sequence[Layer],
    grid: Grid,
    window: Window,
    out: np.ndarray,
    resampling: Resampling = Resampling.nearest,
    collar: float | None = None,
) -> None:
    """Fill `out` with a window of `grid` from layers of one source. Beyond their edge it is NaN, or 0 for integers."""
    first = layers[0]
    placement = first.placement(grid)
    if placement == "same":
        _read(handles, layers, window, out)
    elif placement == "repeat":
        step = ~first.grid.affine @ grid.affine
        rows = _nearest(window.top, window.bottom, step.e, step.f, first.grid.height)
        columns = _nearest(window.left, window.right, step.a, step.c, first.grid.width)
        source = Window(int(rows.min()), int(rows.max()) + 1, int(columns.min()), int(columns.max()) + 1)
        coarse = np.empty((len(layers), *source.shape), out.dtype)
        _read(handles, layers, source, coarse)
        for band, own in zip(out, coarse, strict=True):
            _repeat(own, rows - source.top, columns - source.left, band)
    else:
        numbers = out.dtype.kind == "f" and first.palette is None
        fill = first.fills[0] if first.fills else collar
        options = {"dtype": np.result_type(first.dtype, out.dtype).name, "nodata": np.nan, "src_nodata": fill}
        options = options | {"resampling": resampling} if numbers else {}

        def warp(dataset: Any) -> WarpedVRT:
            crs = first.grid.crs or grid.crs or "EPSG:3857"  # Without a CRS, any one on both sides will do.
            onto = {"crs": grid.crs or crs, "transform": grid.affine, "height": grid.height, "width": grid.width}
            return WarpedVRT(dataset, src_crs=crs, tolerance=1e-3, **onto, **options)

        _read(handles, layers, window, out, (grid.affine, grid.window, repr(options)), warp)


def _repeat(coarse: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    if np.array_equal(columns, np.arange(2 * coarse.shape[1]) // 2) and coarse.dtype == np.uint16:
        wide = (coarse * np.uint32(0x10001)).view(np.uint16)  # Sentinel-2's case, about twice as fast as `take`.
    else:
        wide = coarse.take(columns, axis=1)
    out[:] = wide[rows]


def _nearest(start: int, stop: int, step: float, origin: float, size: int) -> np.ndarray:
    return np.floor((np.arange(start, stop) + 0.5) * step + origin + 1e-9).astype(np.intp).clip(0, size - 1)


def _read(handles: Handles, layers: Sequence[Layer], window: Window, out: np.ndarray, *view: Any) -> None:
    first, indexes = layers[0], [layer.index for layer in layers]
    if not isinstance(first.source, str):
        for band, index in zip(out, indexes, strict=True):
            stored = np.ma.getdata(first.source[index - 1][window.within(first.grid.window)])
            band[:] = np.abs(stored) if first.dtype.kind == "c" else stored
        return
    with handles.borrow(first.source, *view) as dataset:
        if first.index == 0:
            out[0] = dataset.read_masks(1, window=window.ranges)
        elif first.palette is not None:
            stored = dataset.read(1, window=window.ranges)
            out[:] = [layer.palette[stored] for layer in layers]  # type: ignore[index]
        elif first.dtype.kind == "c":
            np.abs(dataset.read(indexes, window=window.ranges), out=out)
        else:
            dataset.read(indexes, window=window.ranges, out=out)
