"""Facts about a dataset that the user has open."""

import hashlib
from contextlib import closing

from rasterio.enums import ColorInterp
from rasterio.vrt import WarpedVRT

from segment.base.window import Window
from segment.raster.access import Dataset, Handles

_WINDOW_SIDE = 512


def underlying_path(dataset: Dataset) -> str | None:
    """The path or URL of the file behind a dataset, or None if that lies in memory."""
    while isinstance(dataset, WarpedVRT):
        dataset = dataset.src_dataset
    if dataset.name.startswith("/vsimem/") or dataset.driver == "MEM":
        return None
    return str(dataset.name)


def dataset_fingerprint(dataset: Dataset) -> str:
    """A digest of a dataset's header, values and mask.

    Its file cannot speak for it: the handle may warp it, read an overview, or hold changes that are not saved.
    """
    with closing(Handles()) as handles, handles.borrow(handles.adopt(dataset)):
        digest = hashlib.sha256(repr(_header_facts(dataset)).encode())
        # rasterio reads bands together only if they are of one type.
        groups = [dataset.indexes] if len(set(dataset.dtypes)) == 1 else dataset.indexes
        for window in _windows(dataset):
            for indexes in groups:
                digest.update(dataset.read(indexes, window=window.ranges).tobytes())
            digest.update(dataset.read_masks(1, window=window.ranges).tobytes())
    return digest.hexdigest()


def _windows(dataset: Dataset) -> list[Window]:
    """Windows of whole blocks: squares in a tiled dataset, and a few rows in a striped one."""
    block_height, block_width = dataset.block_shapes[0]
    width = max(block_width, _WINDOW_SIDE)
    height = max(block_height, _WINDOW_SIDE**2 // width)
    return list(Window(0, dataset.height, 0, dataset.width).cut(height, width))


def _header_facts(dataset: Dataset) -> list[object]:
    points, points_crs = dataset.gcps
    facts = [
        dataset.shape,
        tuple(dataset.transform),
        str(dataset.crs),
        [(point.row, point.col, point.x, point.y) for point in points],
        str(points_crs),
        dataset.dtypes,
        dataset.nodatavals,
        dataset.scales,
        dataset.offsets,
        dataset.descriptions,
        dataset.colorinterp,
        dataset.tags(ns="ENVI"),
        [dataset.tags(index) for index in dataset.indexes],
    ]
    if dataset.colorinterp == (ColorInterp.palette,):
        facts.append(dataset.colormap(1))
    return facts
