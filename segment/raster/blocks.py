"""The pieces in which a dataset is decoded."""

from rasterio.enums import Interleaving

from segment.base.kept_blocks import Blocks
from segment.base.urls import is_remote
from segment.base.window import Window, round_up
from segment.raster.access import Dataset

# Smaller blocks are joined, since each read has a cost of its own.
_LEAST_SHAPE = (64, 256)
_SLOW_DRIVERS = ("JP2OpenJPEG", "JP2KAK", "JP2ECW")


def blocks_of(path: str, dataset: Dataset, transposed: bool = False, cuts_strips: bool = False) -> Blocks | None:
    """A dataset's blocks, or None if a part of one is as quick to read again as to keep.

    Strips on disk are read whole, unless a mosaic `cuts_strips`.
    """
    height, width = dataset.block_shapes[0]
    is_fetched = is_remote(path)
    is_plain = dataset.driver in ("GTiff", "ENVI", "MEM") and not dataset.compression
    is_strip = height < _LEAST_SHAPE[0]
    if dataset.driver == "VRT" or (not is_fetched and (is_plain or (is_strip and not cuts_strips))):
        return None

    height = round_up(_LEAST_SHAPE[0], height)
    width = round_up(_LEAST_SHAPE[1], width)
    extent = Window(0, dataset.height, 0, dataset.width)
    return Blocks(
        extent=Window(0, dataset.width, 0, dataset.height) if transposed else extent,
        shape=(width, height) if transposed else (height, width),
        are_slow=dataset.driver in _SLOW_DRIVERS,
        are_fetched=is_fetched,
        hold_all_bands=dataset.interleaving == Interleaving.pixel,
    )
