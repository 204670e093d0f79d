"""What a dataset says of itself, as plain values."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from segment.base.limits import MAX_BANDS, MAX_PIXELS, MAX_SIDE
from segment.base.urls import redact
from segment.errors import InputError
from segment.raster.access import Dataset, Handles, environment, open_dataset
from segment.raster.blocks import blocks_of
from segment.raster.grid import Grid
from segment.raster.pasted import PastedStore
from segment.raster.reading import DatasetStore, Layout, StoredBand
from segment.raster.times import step_of
from segment.raster.variables import Placed, placed, subdataset_paths

_MAX_BLOCK_BYTES = 2**31
_GLIMPSE = 256  # pixels a side


@dataclass(frozen=True)
class BandHeader:
    """What a dataset says of one band."""

    stored: StoredBand
    description: str
    colour: str  # GDAL's colour interpretation, such as red or alpha
    tags: dict[str, str]
    marked_bad: bool  # in an ENVI header
    date: str | None  # its step on a time axis


@dataclass(frozen=True)
class Header:
    """What a dataset says of itself. One without bands may hold other datasets, as a NetCDF file does."""

    bands: tuple[BandHeader, ...] = ()
    subdatasets: tuple[str, ...] = ()
    palette: dict[int, tuple[int, ...]] | None = None  # the RGBA colour of each number in a lone band
    has_mask_band: bool = False


def read_header(path: str, handles: Handles) -> Header:
    """Read the header of a dataset, and refuse one that is past the limits."""
    return handles.use(path, partial(_header, path, handles))


def _header(path: str, handles: Handles, dataset: Dataset) -> Header:
    check_size(redact(path), dataset.height, dataset.width, dataset.count)
    if not dataset.count:
        return Header(subdatasets=tuple(subdataset_paths(dataset)))
    is_lent = path.endswith(f" {dataset.name}")  # The user's own handle is read as it is.
    grid, layout = Placed(Grid.of(dataset), Layout()) if is_lent else placed(path, dataset)
    store = DatasetStore(path, grid, handles, layout, blocks_of(path, dataset, layout.transposed))
    stored = _stored_bands(dataset, store)
    if dataset.driver == "VRT" and not is_lent and (pasted := PastedStore.of(store, dataset)):
        stored = [replace(band, store=pasted, block_shape=pasted.block_shape) for band in stored]
    bands = _band_headers(dataset, stored)
    if dataset.colorinterp == (ColorInterp.palette,):
        return Header(bands, palette=dataset.colormap(1))
    return Header(bands, has_mask_band=_has_mask_band(dataset))


def _has_mask_band(dataset: Dataset) -> bool:
    """Whether GDAL has a mask that the bands' own nodata and alpha do not give: a stored one, or by NODATA_VALUES."""
    flags = set(dataset.mask_flag_enums[0])
    return not flags or (MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags)


@dataclass(frozen=True)
class Outline:
    """The little of a header that tells which files belong together."""

    band_count: int
    band_names: tuple[str | None, ...]
    grid: Grid
    vrt_files: tuple[str, ...]  # the files behind a VRT
    dtype: str | None  # of its first band
    subdatasets: tuple[str, ...]


def read_outline(path: str) -> Outline | None:
    """Read the outline of a dataset and close it again. None if it cannot be opened."""
    try:
        with environment(), open_dataset(path) as dataset:
            vrt_files = dataset.files if dataset.driver == "VRT" else ()
            return Outline(
                band_count=dataset.count,
                band_names=dataset.descriptions,
                grid=placed(path, dataset).grid,
                vrt_files=tuple(vrt_files),
                dtype=next(iter(dataset.dtypes), None),
                subdatasets=tuple(subdataset_paths(dataset)),
            )
    except InputError:
        return None


def ends_with_mask(path: str) -> bool:
    """Whether the middle of a dataset's last band holds only 0 and one other value, as a mask of its data does."""
    try:
        with closing(Handles()) as handles, handles.borrow(path) as dataset:
            top = max(dataset.height - _GLIMPSE, 0) // 2
            left = max(dataset.width - _GLIMPSE, 0) // 2
            values = dataset.read(dataset.count, window=((top, top + _GLIMPSE), (left, left + _GLIMPSE)))
    except InputError:
        return False
    return len(np.unique(values[values > 0])) <= 1


def check_size(name: str, height: int, width: int, band_count: int) -> None:
    """Refuse a raster with too many bands or pixels."""
    if band_count > MAX_BANDS:
        raise InputError(f"{name} has {band_count:,} bands, past the limit of {MAX_BANDS:,}. Save a subset of them.")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise InputError(
            f"{name} is {width:,} by {height:,} pixels, past the limit of {MAX_PIXELS:,} pixels and {MAX_SIDE:,} a "
            "side. Cut it into tiles and run them as a batch."
        )


def _band_headers(dataset: Dataset, stored_bands: list[StoredBand]) -> tuple[BandHeader, ...]:
    # rasterio works some of these out for all bands at every use, and there may be thousands.
    descriptions = dataset.descriptions
    colours = dataset.colorinterp
    bad_bands = _bad_bands(dataset)
    tags = {index: _band_tags(dataset, index) for index in dataset.indexes}
    dataset_tags = dataset.tags()
    return tuple(
        BandHeader(
            stored=stored,
            description=(description or "").strip(),
            colour=colour.name,
            tags=tags[stored.index],
            date=step_of(tags[stored.index], dataset_tags),
            marked_bad=stored.index in bad_bands,
        )
        for stored, description, colour in zip(stored_bands, descriptions, colours, strict=True)
    )


def _band_tags(dataset: Dataset, index: int) -> dict[str, str]:
    """A band's tags, with the wavelength that GDAL keeps in another domain."""
    tags: dict[str, str] = dataset.tags(index)
    if micrometres := dataset.tags(index, ns="IMAGERY").get("CENTRAL_WAVELENGTH_UM"):
        tags.setdefault("central_wavelength", micrometres)
    return tags


def _stored_bands(dataset: Dataset, store: DatasetStore) -> list[StoredBand]:
    compression = dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")
    lossy = dataset.driver == "JPEG" or "JPEG" in compression
    columns = (dataset.dtypes, dataset.block_shapes, dataset.nodatavals, dataset.scales, dataset.offsets)
    bands = []
    for index, (type_name, block_shape, nodata, scale, offset) in enumerate(zip(*columns, strict=True), 1):
        dtype = np.dtype(type_name.replace("complex_int16", "complex64"))
        block_height, block_width = block_shape
        if block_height * block_width * dtype.itemsize > _MAX_BLOCK_BYTES:
            raise InputError(f"{redact(store.path)} has blocks past the limit of 2 GiB. Save it with TILED=YES.")
        band = StoredBand(
            store=store,
            index=index,
            dtype=dtype,
            block_shape=block_shape[::-1] if store.layout.transposed else block_shape,
            nodata=() if nodata is None else (nodata,),
            scale=scale or 1.0,
            offset=offset,
            lossy=lossy,
        )
        bands.append(band)
    return bands


def _bad_bands(dataset: Dataset) -> set[int]:
    """The bands that an ENVI header's bad-band list marks with a 0."""
    marks = re.findall(r"[\d.]+", dataset.tags(ns="ENVI").get("bbl", ""))
    return {index for index, mark in enumerate(marks, 1) if float(mark) == 0}
