"""The masks that QA layers stand for: files, bands of a stack, and Sentinel-2's older polygons."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs.assets import Asset
from segment.inputs.description import MaskBand
from segment.inputs.metadata import product_text
from segment.inputs.quality import Codes, Quality
from segment.inputs.values import windows_of
from segment.raster.access import Handles
from segment.raster.burnt import PolygonStore
from segment.raster.grid import Grid
from segment.raster.header import read_header
from segment.raster.reading import StoredBand

_FEWEST_RING_POINTS = 4


def file_masks(asset: Asset, quality: Quality, grid: Grid, handles: Handles) -> list[MaskBand]:
    """The masks of a QA file, for bands on a grid."""
    if redact(asset.href).lower().endswith(".gml"):
        store = PolygonStore(_cloud_polygons(asset.href), grid)
        return [_mask(StoredBand(store, 1, np.dtype("uint8")), quality, asset.part)]

    masks = []
    for band in read_header(asset.href, handles).bands:
        stored = band.stored
        if stored.index in quality.bands and _holds_codes(stored, quality):
            masks.append(_mask(stored, quality, asset.part))
        elif stored.index == quality.fill_band:
            masks.append(_mask(stored, Quality(nodata=Codes(bits=(0,)), clouds=Codes()), asset.part))
    return masks


def band_mask(stored: StoredBand, quality: Quality, part: str) -> MaskBand | None:
    """The mask of a QA band in a stack. None if it is blank, as an export leaves a layer that its image lacks."""
    is_blank = all(quality.nodata.found_in(numbers).all() for numbers in windows_of(stored))
    if is_blank or quality.bands != (1,) or not _holds_codes(stored, quality):
        return None
    return replace(_mask(stored, quality, part), in_format_1=False)


def _holds_codes(stored: StoredBand, quality: Quality) -> bool:
    if quality.largest is None:
        return True
    numbers = next(windows_of(stored))
    return not (numbers[~np.isin(numbers, stored.nodata)] > quality.largest).any()


def _mask(stored: StoredBand, quality: Quality, part: str) -> MaskBand:
    return MaskBand(
        stored=replace(stored, nodata=()),
        is_nodata=quality.nodata.found_in,
        is_cloud=quality.clouds.found_in,
        part=part,
        in_format_1=quality.in_format_1,
    )


def _cloud_polygons(path: str) -> list[list[np.ndarray]]:
    """The rings of each opaque cloud and each patch of cirrus. A clear tile has none."""
    polygons = []
    try:
        for polygon in ElementTree.fromstring(product_text(path)).iterfind(".//{*}MaskFeature//{*}Polygon"):
            rings = [_ring(positions) for positions in polygon.iterfind(".//{*}posList")]
            if rings and min(map(len, rings)) >= _FEWEST_RING_POINTS:
                polygons.append(rings)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{redact(path)} is damaged ({error}). Download the product again.") from None
    return polygons


def _ring(positions: ElementTree.Element) -> np.ndarray:
    dimensions = int(positions.get("srsDimension", 2))
    numbers = np.array((positions.text or "").split(), float)
    return numbers.reshape(-1, dimensions)[:, :2]
