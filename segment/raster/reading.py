"""Read the bands of a dataset or of arrays, as they lie or onto another grid."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, Protocol

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from segment.base.kept_blocks import Blocks
from segment.base.urls import is_remote
from segment.base.window import Window
from segment.raster.access import Dataset, Handles
from segment.raster.grid import Grid

_ROUNDING = 1e-9  # in pixels
_SIZE_TOLERANCE = 1e-6
_WARP_TOLERANCE = 1e-3  # in pixels
_ANY_CRS = "EPSG:3857"  # The warper needs a CRS. Where neither side has one, any will do for both.
_TWICE_16_BITS = np.uint32(0x10001)  # Multiplying by this copies a 16-bit number into both halves of 32 bits.


@dataclass(frozen=True, eq=False)
class StoredBand:
    """Where one band's numbers are, and what they stand for."""

    store: "Store"
    index: int  # in the store, from 1
    dtype: np.dtype
    block_shape: tuple[int, int] = (1, 1)
    nodata: tuple[float, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    palette: np.ndarray | None = None  # the value of each stored number
    lossy: bool = False
    is_mask: bool = False  # Read the band's mask, which is 0 for nodata, in place of its numbers.

    @property
    def grid(self) -> Grid:
        """The grid that it is stored on."""
        return self.store.grid

    @property
    def is_plain(self) -> bool:
        """Whether it gives its stored numbers, and not its mask or its palette's colours."""
        return not self.is_mask and self.palette is None

    @property
    def real_dtype(self) -> np.dtype:
        """The type of its values, which are magnitudes if it is complex."""
        return np.zeros(0, self.dtype).real.dtype

    def dtype_on(self, grid: Grid) -> np.dtype:
        """The type of its values on a grid. A warped band is floats, so that NaN can mark where it ends."""
        if self.palette is None and _placement(self.grid, grid) == "warp":
            return np.result_type(self.real_dtype, np.float32)
        return self.real_dtype


@dataclass(frozen=True)
class Warp:
    """How GDAL's warper brings a dataset onto a grid."""

    grid: Grid
    options: dict[str, object]  # keywords of `WarpedVRT`


@dataclass(frozen=True)
class Layout:
    """How to open and turn a dataset whose pixels GDAL would put in the wrong places."""

    settings: tuple[tuple[str, str], ...] = ()  # GDAL's configuration, as names and values
    transposed: bool = False  # Its rows are the columns of its grid.

    def configured(self) -> AbstractContextManager[object]:
        """Apply the settings during a block."""
        if not self.settings:
            return nullcontext()
        environment: AbstractContextManager[object] = rasterio.Env(**dict(self.settings))
        return environment


class Store(Protocol):
    """Bands that are kept together on one grid."""

    can_warp: ClassVar[bool]

    @property
    def grid(self) -> Grid: ...

    @property
    def is_remote(self) -> bool: ...

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        """Fill `out` with a window of some bands of one type: of its own grid, or else of the warp's."""
        ...

    def masked_values(self, band: StoredBand) -> np.ndarray | None:
        """Where a whole band lacks values whatever its numbers are, as in a masked array. None if it has no mask."""
        ...


@dataclass(frozen=True, eq=False)
class DatasetStore:
    """The bands of one dataset that GDAL reads."""

    path: str
    grid: Grid
    handles: Handles
    layout: Layout = Layout()
    blocks: Blocks | None = None  # if they are worth keeping
    can_warp: ClassVar[bool] = True

    @property
    def is_remote(self) -> bool:
        return is_remote(self.path)

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        if warp:
            self._decode_warped(bands, window, out, warp)
        elif not self.blocks or not bands[0].is_plain:
            self._decode(bands, window, out)
        elif len(bands) > 1 and self.blocks.are_large(len(out) * out.itemsize) and not self.blocks.hold_all_bands:
            for band, values in zip(bands, out, strict=True):
                self.read([band], window, values[None])
        else:
            key = (self.path, out.dtype, *(band.index for band in bands))
            self.handles.kept.read(key, self.blocks, window, out, partial(self._decode, bands))

    def masked_values(self, band: StoredBand) -> None:
        return None

    def _decode(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray) -> None:
        read = _read_transposed if self.layout.transposed else _read_dataset
        with self.layout.configured():
            self.handles.use(self.path, lambda dataset: read(dataset, bands, window, out), self.layout.settings or None)

    def _decode_warped(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp) -> None:
        view = (warp.grid.affine, warp.grid.window, repr(warp.options))
        read = partial(_read_dataset, bands=bands, window=window, out=out)
        with self.layout.configured():
            self.handles.use(self.path, read, view, partial(self._warped, warp))

    def _warped(self, warp: Warp, dataset: Dataset) -> WarpedVRT:
        crs = self.grid.crs or warp.grid.crs or _ANY_CRS
        own_transform = self.grid.transform
        if self.layout.transposed:
            own_transform = self.grid.affine @ Affine.permutation()
        return WarpedVRT(
            dataset,
            src_crs=crs,
            crs=warp.grid.crs or crs,
            transform=warp.grid.affine,
            height=warp.grid.height,
            width=warp.grid.width,
            tolerance=_WARP_TOLERANCE,
            **{"src_transform": own_transform, **warp.options},
        )


def _read_transposed(dataset: Dataset, bands: Sequence[StoredBand], window: Window, out: np.ndarray) -> None:
    stored_window = Window(top=window.left, bottom=window.right, left=window.top, right=window.bottom)
    stored = np.empty((len(out), *stored_window.shape), out.dtype)
    _read_dataset(dataset, bands, stored_window, stored)
    out[:] = stored.swapaxes(1, 2)


def _read_dataset(dataset: Dataset, bands: Sequence[StoredBand], window: Window, out: np.ndarray) -> None:
    first = bands[0]
    indexes = [band.index for band in bands]
    if first.is_mask:
        out[0] = dataset.read_masks(first.index, window=window.ranges)
    elif first.palette is not None:
        numbers = dataset.read(first.index, window=window.ranges)
        for values, band in zip(out, bands, strict=True):
            assert band.palette is not None
            values[:] = band.palette[numbers]
    elif first.dtype.kind == "c":
        np.abs(dataset.read(indexes, window=window.ranges), out=out)
    else:
        dataset.read(indexes, window=window.ranges, out=out)


@dataclass(frozen=True, eq=False)
class ArrayStore:
    """Bands in memory, each a (rows, columns) array that may be masked."""

    arrays: Sequence[np.ndarray]
    grid: Grid
    can_warp: ClassVar[bool] = False
    is_remote: ClassVar[bool] = False

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        assert warp is None
        part = window.within(self.grid.window)
        for values, band in zip(out, bands, strict=True):
            numbers = np.ma.getdata(self.arrays[band.index - 1])[part]
            if band.dtype.kind == "c":
                numbers = np.abs(numbers)
            values[:] = numbers

    def masked_values(self, band: StoredBand) -> np.ndarray | None:
        mask = np.ma.getmask(self.arrays[band.index - 1])
        if mask is np.ma.nomask:
            return None
        return np.asarray(mask)


def read_onto(
    grid: Grid,
    window: Window,
    bands: Sequence[StoredBand],
    out: np.ndarray,
    average: bool = False,
    assumed_nodata: float | None = None,
) -> None:
    """Fill `out` with a window of `grid` from bands of one store and type.

    Finer pixels go by nearest neighbour, unless `average` is set. An average leaves out the bands' nodata or, if they
    declare none, `assumed_nodata`. Beyond the bands' edge `out` is NaN, or 0 if it holds integers.
    """
    first = bands[0]
    placement = _placement(first.grid, grid)
    if placement == "same":
        first.store.read(bands, window, out)
    elif placement == "repeat":
        _read_repeated(grid, window, bands, out)
    else:
        options = _warp_options(first, out.dtype, average, assumed_nodata)
        first.store.read(bands, window, out, Warp(grid, options))


def _placement(own: Grid, grid: Grid) -> Literal["same", "repeat", "warp"]:
    """How to bring pixels from their own grid onto another: as they are, by repeating them, or by GDAL's warper."""
    if own is grid:
        return "same"
    if own.affine == grid.affine and own.window == grid.window and own.crs == grid.crs:
        return "same"
    step = ~own.affine @ grid.affine
    parallel = abs(step.b) + abs(step.d) < _ROUNDING
    no_finer = max(abs(step.a), abs(step.e)) < 1 + _SIZE_TOLERANCE
    first_centre = step @ (0.5, 0.5)
    last_centre = step @ (grid.width - 0.5, grid.height - 0.5)
    covers = _holds_point(own, *first_centre) and _holds_point(own, *last_centre)
    if parallel and no_finer and covers and own.crs_agrees(grid):
        return "repeat"
    return "warp"


def _holds_point(grid: Grid, column: float, row: float) -> bool:
    return 0 <= column <= grid.width and 0 <= row <= grid.height


def _warp_options(band: StoredBand, dtype: np.dtype, average: bool, assumed_nodata: float | None) -> dict[str, object]:
    if dtype.kind != "f" or band.palette is not None:  # These numbers are codes, which must arrive unchanged.
        return {}
    return {
        "dtype": np.result_type(band.dtype, dtype).name,
        "nodata": np.nan,
        "src_nodata": band.nodata[0] if band.nodata else assumed_nodata,
        "resampling": Resampling.average if average else Resampling.nearest,
    }


def _read_repeated(grid: Grid, window: Window, bands: Sequence[StoredBand], out: np.ndarray) -> None:
    """Read coarser bands by repeating their pixels, which is much faster than the warper."""
    own = bands[0].grid
    step = ~own.affine @ grid.affine
    rows = _nearest(window.top, window.bottom, step.e, step.f, own.height)
    columns = _nearest(window.left, window.right, step.a, step.c, own.width)
    needed = Window(
        top=int(rows.min()),
        bottom=int(rows.max()) + 1,
        left=int(columns.min()),
        right=int(columns.max()) + 1,
    )
    coarse = np.empty((len(bands), *needed.shape), out.dtype)
    bands[0].store.read(bands, needed, coarse)
    for values, coarse_values in zip(out, coarse, strict=True):
        widened = _take_columns(coarse_values, columns - needed.left)
        values[:] = widened[rows - needed.top]


def _nearest(start: int, stop: int, step: float, origin: float, size: int) -> np.ndarray:
    """Along one axis, the stored pixel that holds the centre of each wanted one."""
    centres = np.arange(start, stop) + 0.5
    places = np.floor(centres * step + origin + _ROUNDING)
    return places.astype(np.intp).clip(0, size - 1)


def _take_columns(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    each_twice = np.arange(2 * values.shape[1]) // 2
    if values.dtype == np.uint16 and np.array_equal(columns, each_twice):
        return (values * _TWICE_16_BITS).view(np.uint16)  # Sentinel-2's case, about twice as fast as `take`.
    return values.take(columns, axis=1)
