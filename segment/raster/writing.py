"""Write byte rasters as GeoTIFF or COG, and check that they arrived whole."""

import errno
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.io import MemoryFile

from segment.base.settings import Settings
from segment.base.window import Window
from segment.errors import UsageError
from segment.raster.access import GDAL_ERRORS, Handles, environment, root_cause
from segment.raster.grid import Grid

BLOCK = 512
_SMALLEST_OVERVIEW = 256
Write = Callable[[Window, np.ndarray], None]


@contextmanager
def write_errors() -> Iterator[None]:
    """GDAL's failures to write, as the OSError that any other file would raise."""
    try:
        yield
    except GDAL_ERRORS as error:
        raise OSError(errno.EIO, root_cause(error)) from None


def _options(settings: Settings, threads: int, side: int) -> dict[str, Any]:
    """Level 1 is twice as fast as the default, for files a tenth larger."""
    block = BLOCK if side > 256 else 256
    layout = {"TILED": "YES", "BLOCKXSIZE": block, "BLOCKYSIZE": block, "ZLEVEL": 1}
    if settings.cog:
        layout = {"BLOCKSIZE": BLOCK, "OVERVIEW_RESAMPLING": "NEAREST"}
        layout |= {"LEVEL": 1} if dict(settings.co).get("COMPRESS", "DEFLATE").upper() == "DEFLATE" else {}
    return {"COMPRESS": "DEFLATE", "BIGTIFF": "IF_SAFER", "NUM_THREADS": threads} | layout | dict(settings.co)


def check_creation_options(settings: Settings) -> None:
    """GDAL only warns of an option that it does not know, so try them on one pixel and listen."""
    complaints: list[str] = []
    listener, logger = logging.Handler(logging.WARNING), logging.getLogger("rasterio")
    listener.emit = lambda record: complaints.append(record.getMessage())  # type: ignore[method-assign]
    logger.addHandler(listener)
    try:
        with environment(), MemoryFile() as source, MemoryFile() as target:
            source.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8").close()
            driver = "COG" if settings.cog else "GTiff"
            rasterio.shutil.copy(source.name, target.name, driver=driver, **_options(settings, 1, BLOCK))
    except GDAL_ERRORS as error:
        complaints.append(root_cause(error))
    finally:
        logger.removeHandler(listener)
    if complaints:
        reason = complaints[0].split(" in ", 1)[-1].rstrip(".")
        raise UsageError(f"--co is not accepted: {reason}. See GDAL's creation options for {driver}.")


@contextmanager
def create(
    path: Path, grid: Grid, settings: Settings, threads: int, nodata: int, palette: np.ndarray | None = None
) -> Iterator[Write]:
    """Yield a function that writes one window. Overviews are added, and the file is checked, on leaving."""
    side = max(grid.height, grid.width)
    options = _options(settings, threads, side)
    # The COG driver would hold the whole raster in memory, so it copies from a plain file.
    first = path.with_suffix(".plain") if settings.cog else path
    plain = {"TILED": "YES", "BLOCKXSIZE": BLOCK, "BLOCKYSIZE": BLOCK, "BIGTIFF": "IF_SAFER"}
    profile = grid.profile() | {"count": 1, "dtype": "uint8", "nodata": nodata}
    creation = {key.lower(): value for key, value in (plain if settings.cog else options).items()}
    with write_errors():
        with rasterio.open(first, "w", driver="GTiff", **profile, **creation) as dataset:
            if palette is not None:
                dataset.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
            yield lambda window, values: dataset.write(values[None], [1], window=window.ranges)
            if factors := _overview_factors(side):
                with rasterio.Env(ZLEVEL_OVERVIEW=1, GDAL_NUM_THREADS=threads):
                    dataset.build_overviews(factors, Resampling.nearest)
        _check_whole(first, len(factors))
        if settings.cog:
            rasterio.shutil.copy(first, path, driver="COG", **options)
            rasterio.shutil.delete(first)
            _check_whole(path, 0)


def _overview_factors(side: int) -> list[int]:
    """A large raster skips the first halving, which would cost more than all the others together."""
    factors = [2**level for level in range(1, 24) if side / 2 ** (level - 1) > _SMALLEST_OVERVIEW]
    return factors[1:] if len(factors) > 3 else factors


def _check_whole(path: Path, overviews: int) -> None:
    """rasterio does not report a failure while closing, which is when a full disk often shows."""
    size = path.stat().st_size
    for level in range(overviews + 1):
        with rasterio.open(f"GTIFF_DIR:{level + 1}:{path}", driver="GTiff", GEOREF_SOURCES="NONE") as dataset:
            height, width = dataset.block_shapes[0]
            for row in range(-(-dataset.height // height)):
                for column in range(-(-dataset.width // width)):
                    start, length = (
                        dataset.get_tag_item(f"BLOCK_{key}_{column}_{row}", "TIFF", 1) for key in ("OFFSET", "SIZE")
                    )
                    if int(start or 0) + int(length or 0) > size or not length:
                        raise OSError(errno.ENOSPC, "the file was cut short")


@contextmanager
def spilled(
    path: Path, blocks: Iterable[tuple[Window, np.ndarray]], extent: Window, count: int
) -> Iterator[Callable[[int, Window], np.ndarray]]:
    """Put (layers, rows, columns) blocks in a scratch file, and yield a function that reads any window of a layer."""

    def place(window: Window) -> Any:
        return window.moved(-extent.top, -extent.left).ranges

    def read(layer: int, window: Window) -> np.ndarray:
        with handles.borrow(str(path)) as dataset:
            return np.asarray(dataset.read(layer, window=place(window)))

    layout = {"tiled": True, "interleave": "band", "bigtiff": "IF_SAFER", "photometric": "MINISBLACK"}
    with write_errors():
        with rasterio.open(path, "w", "GTiff", *extent.shape[::-1], count, dtype="uint8", **layout) as dataset:
            for window, layers in blocks:
                dataset.write(layers, window=place(window))
        _check_whole(path, 0)
    with closing(Handles()) as handles:
        yield read
    path.unlink()


def read_band(path: str) -> np.ndarray:
    with closing(Handles()) as handles, handles.borrow(path) as dataset:
        return np.asarray(dataset.read(1))
