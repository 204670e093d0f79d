"""A VRT that shows the label tiles of a batch as one raster.

It is written as text, one tile at a time, so that memory does not grow with a tree of 100,000 elements.
"""

import html
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rasterio.transform import Affine

from segment.model.legend import Legend
from segment.raster.attributes import table_xml
from segment.raster.footprints import Footprint, PlacedTile, pixel_boxes

_PIXEL_DECIMALS = 5  # Rounding puts tiles that share a lattice on whole pixels.
_SLIVER = 1e-4  # of a pixel; too little to add a row or a column for

_HEAD = """\
<VRTDataset rasterXSize="{width}" rasterYSize="{height}">
{crs}<GeoTransform>{transform}</GeoTransform>
<VRTRasterBand dataType="Byte" band="1">
<NoDataValue>0</NoDataValue>
<ColorInterp>Palette</ColorInterp>
<ColorTable>{colours}</ColorTable>
{attribute_table}
"""
_SOURCE = (
    "<ComplexSource>"
    '<SourceFilename relativeToVRT="1">{name}</SourceFilename>'
    "<SourceBand>1</SourceBand>"
    '<SourceProperties RasterXSize="{width}" RasterYSize="{height}" DataType="Byte" />'
    '<SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}" />'
    '<DstRect xOff="{left}" yOff="{top}" xSize="{across}" ySize="{down}" />'
    "<NODATA>0</NODATA>"
    "</ComplexSource>\n"
)
_TAIL = "</VRTRasterBand></VRTDataset>\n"


def write_mosaic(path: Path, tiles: Sequence[PlacedTile], legend: Legend) -> None:
    """Write a VRT of label tiles that lie beside it, on the grid of the finest."""
    finest = min((footprint for _, footprint in tiles), key=_pixel_area)
    boxes = pixel_boxes(tiles, finest).round(_PIXEL_DECIMALS)
    starts = boxes[:, :2]
    ends = boxes[:, 2:]
    origin = starts.min(axis=0)
    width, height = np.ceil(ends.max(axis=0) - origin - _SLIVER).astype(int)
    transform = finest.grid.affine @ Affine.translation(*origin.tolist())

    head = _HEAD.format(
        width=width,
        height=height,
        crs=_crs_xml(finest.crs),
        transform=", ".join(map(repr, transform.to_gdal())),
        colours=_colours_xml(legend),
        attribute_table=table_xml(legend),
    )
    with path.open("w", encoding="utf-8") as file:
        file.write(head)
        for tile, start, end in zip(tiles, starts, ends, strict=True):
            file.write(_source_xml(tile, corner=start - origin, size=end - start))
        file.write(_TAIL)


def _pixel_area(footprint: Footprint) -> float:
    return abs(footprint.grid.affine.determinant)


def _crs_xml(wkt: str) -> str:
    if not wkt:
        return ""
    return f"<SRS>{html.escape(wkt, quote=False)}</SRS>"


def _colours_xml(legend: Legend) -> str:
    entries = ['<Entry c1="0" c2="0" c3="0" c4="0" />']  # Nodata is transparent.
    for entry in legend:
        red, green, blue = entry.rgb
        entries.append(f'<Entry c1="{red}" c2="{green}" c3="{blue}" c4="255" />')
    return "".join(entries)


def _source_xml(tile: PlacedTile, corner: np.ndarray, size: np.ndarray) -> str:
    """The element that draws a tile at this top left corner and size, in the mosaic's pixels."""
    labels, footprint = tile
    left, top = corner
    across, down = size
    return _SOURCE.format(
        name=html.escape(os.path.basename(labels), quote=False),
        width=footprint.width,
        height=footprint.height,
        left=left,
        top=top,
        across=across,
        down=down,
    )
