"""Write rasters as GeoTIFF or COG, and check that they arrived whole."""

import errno
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.io import DatasetReader, DatasetWriter, MemoryFile

from segment.base.options import FinishOptions
from segment.base.window import Window
from segment.errors import UsageError
from segment.raster.access import GDAL_ERRORS, Handles, environment, quiet_libraries, root_cause
from segment.raster.grid import Grid

BLOCK = 512  # the side of a written block, in pixels
_SMALL_BLOCK = 256  # for a raster that fits in one
_SMALLEST_OVERVIEW = 256  # Halving stops once the longest side is no more than this.
_FEW_OVERVIEWS = 3
_DEFLATE_LEVEL = 1  # twice as fast as the default, for files a tenth larger

WriteWindow: TypeAlias = Callable[[Window, np.ndarray], None]
ReadLayer: TypeAlias = Callable[[int, Window], np.ndarray]
_CreationOptions: TypeAlias = dict[str, str | int]

_UNCOMPRESSED: _CreationOptions = {
    "TILED": "YES",
    "BLOCKXSIZE": BLOCK,
    "BLOCKYSIZE": BLOCK,
    "BIGTIFF": "IF_SAFER",
}


@contextmanager
def create(
    path: Path,
    grid: Grid,
    finish: FinishOptions,
    threads: int,
    nodata: int,
    palette: np.ndarray | None = None,
    dtype: str = "uint8",
) -> Iterator[WriteWindow]:
    """Create a raster of one band, and yield a function that writes one window of it.

    On leaving, overviews are added and the file is checked.
    """
    options = _creation_options(finish, threads, max(grid.height, grid.width))
    with quiet_libraries(), _write_errors():
        if finish.cog:
            # The COG driver would hold the whole raster in memory, so it copies from a plain file.
            plain = path.with_suffix(".plain")
            with _geotiff(plain, grid, _UNCOMPRESSED, threads, nodata, palette, dtype) as write:
                yield write
            rasterio.shutil.copy(plain, path, driver="COG", **options)
            rasterio.shutil.delete(plain)
            _check_whole(path)
        else:
            with _geotiff(path, grid, options, threads, nodata, palette, dtype) as write:
                yield write


@contextmanager
def _geotiff(
    path: Path,
    grid: Grid,
    options: _CreationOptions,
    threads: int,
    nodata: int,
    palette: np.ndarray | None,
    dtype: str,
) -> Iterator[WriteWindow]:
    def write(window: Window, values: np.ndarray) -> None:
        # rasterio would copy a two-dimensional array to give it a band axis.
        dataset.write(values[np.newaxis], [1], window=window.ranges)

    profile = grid.profile()
    profile.update(driver="GTiff", count=1, dtype=dtype, nodata=nodata)
    for name, value in options.items():
        profile[name.lower()] = value
    factors = _overview_factors(max(grid.height, grid.width))

    with rasterio.open(path, "w", **profile) as dataset:
        if palette is not None:
            _write_palette(dataset, palette)
        yield write
        if factors:
            with rasterio.Env(ZLEVEL_OVERVIEW=_DEFLATE_LEVEL, GDAL_NUM_THREADS=threads):
                dataset.build_overviews(factors, Resampling.nearest)
    _check_whole(path, overviews=len(factors))


def _write_palette(dataset: DatasetWriter, palette: np.ndarray) -> None:
    colours = map(tuple, palette.tolist())
    dataset.write_colormap(1, dict(enumerate(colours)))


def _overview_factors(side: int) -> list[int]:
    """The reductions to store for a raster whose longest side is this."""
    factors = []
    factor = 1
    while side / factor > _SMALLEST_OVERVIEW:
        factor *= 2
        factors.append(factor)
    if len(factors) > _FEW_OVERVIEWS:
        # The first halving of a large raster would cost more than all the others together.
        return factors[1:]
    return factors


def _creation_options(finish: FinishOptions, threads: int, side: int) -> _CreationOptions:
    """GDAL's options for a raster whose longest side is this. The user's own override ours."""
    given = dict(finish.co)
    options: _CreationOptions = {"COMPRESS": "DEFLATE", "BIGTIFF": "IF_SAFER", "NUM_THREADS": threads}
    if finish.cog:
        options.update(BLOCKSIZE=BLOCK, OVERVIEW_RESAMPLING="NEAREST")
        if given.get("COMPRESS", "DEFLATE").upper() == "DEFLATE":
            options.update(LEVEL=_DEFLATE_LEVEL)
    else:
        block = BLOCK if side > _SMALL_BLOCK else _SMALL_BLOCK
        options.update(TILED="YES", BLOCKXSIZE=block, BLOCKYSIZE=block, ZLEVEL=_DEFLATE_LEVEL)
    options.update(given)
    return options


class _Complaints(logging.Handler):
    """Keeps the warnings that GDAL logs."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def check_creation_options(finish: FinishOptions) -> None:
    """Raise `UsageError` unless GDAL accepts the user's creation options.

    GDAL only warns of an option that it does not know, so they are tried on one pixel while we listen.
    """
    driver = "COG" if finish.cog else "GTiff"
    options = _creation_options(finish, threads=1, side=BLOCK)
    complaints = _Complaints()
    logger = logging.getLogger("rasterio")
    logger.addHandler(complaints)
    try:
        with environment(), MemoryFile() as source, MemoryFile() as target:
            pixel = source.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8")
            pixel.close()
            rasterio.shutil.copy(source.name, target.name, driver=driver, **options)
    except GDAL_ERRORS as error:
        complaints.messages.append(root_cause(error))
    finally:
        logger.removeHandler(complaints)

    if complaints.messages:
        # rasterio logs "CPLE_NotSupported in" before GDAL's own words.
        reason = complaints.messages[0].split(" in ", 1)[-1]
        raise UsageError(f"`co` is not accepted: {reason.rstrip('.')}. See GDAL's creation options for {driver}.")


@contextmanager
def spilled(path: Path, blocks: Iterable[tuple[Window, np.ndarray]], extent: Window, count: int) -> Iterator[ReadLayer]:
    """Put blocks of (count, rows, columns) bytes in a scratch file that covers `extent`.

    Yields a function that reads any window of a layer, numbered from 1. Threads may call it at once.
    """

    def in_file(window: Window) -> Window:
        return window.moved(-extent.top, -extent.left)

    def read(layer: int, window: Window) -> np.ndarray:
        with handles.borrow(str(path)) as dataset:
            return dataset.read(layer, window=in_file(window).ranges)

    profile = {
        "driver": "GTiff",
        "width": extent.width,
        "height": extent.height,
        "count": count,
        "dtype": "uint8",
        "tiled": True,
        "interleave": "band",
        "bigtiff": "IF_SAFER",
        "photometric": "MINISBLACK",
    }
    with quiet_libraries(), _write_errors():
        with rasterio.open(path, "w", **profile) as scratch:
            for window, layers in blocks:
                scratch.write(layers, window=in_file(window).ranges)
        _check_whole(path)
    with closing(Handles()) as handles:
        yield read
    path.unlink()


def read_band(path: str) -> np.ndarray:
    """The whole first band of a raster."""
    with closing(Handles()) as handles, handles.borrow(path) as dataset:
        return dataset.read(1)


@contextmanager
def _write_errors() -> Iterator[None]:
    """Raise GDAL's failures to write as the OSError that any other file would raise."""
    try:
        yield
    except GDAL_ERRORS as error:
        raise OSError(errno.EIO, root_cause(error)) from None


def _check_whole(path: Path, overviews: int = 0) -> None:
    """Raise OSError unless every block of a TIFF, and of this many overviews, lies within the file.

    rasterio does not report a failure while closing, which is when a full disk often shows.
    """
    file_size = path.stat().st_size
    for level in range(overviews + 1):
        image = f"GTIFF_DIR:{level + 1}:{path}"
        with rasterio.open(image, driver="GTiff", GEOREF_SOURCES="NONE") as dataset:
            for offset, length in _stored_blocks(dataset):
                if length == 0 or offset + length > file_size:
                    raise OSError(errno.ENOSPC, "the file was cut short")


def _stored_blocks(dataset: DatasetReader) -> Iterator[tuple[int, int]]:
    """The offset and length in bytes of each block of the first band. Both are 0 for a block never written."""
    height, width = dataset.block_shapes[0]
    for row in range(math.ceil(dataset.height / height)):
        for column in range(math.ceil(dataset.width / width)):
            offset = dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", 1)
            length = dataset.get_tag_item(f"BLOCK_SIZE_{column}_{row}", "TIFF", 1)
            yield int(offset or 0), int(length or 0)
