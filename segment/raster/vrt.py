"""A VRT that shows the label tiles of a batch as one raster.

It is written as text, one tile at a time, so that memory does not grow with a tree of 100,000 elements.
"""

import html
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from segment.model.legend import Legend
from segment.raster.access import environment, open_dataset
from segment.raster.attributes import table_xml
from segment.raster.footprints import Footprint, PlacedTile, pixel_boxes
from segment.raster.grid import Grid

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
    grid, boxes = mosaic_layout(tiles)
    head = _HEAD.format(
        width=grid.width,
        height=grid.height,
        crs=_crs_xml(_finest(tiles).crs),
        transform=", ".join(map(repr, grid.affine.to_gdal())),
        colours=_colours_xml(legend),
        attribute_table=table_xml(legend),
    )
    with path.open("w", encoding="utf-8") as file:
        file.write(head)
        for tile, box in zip(tiles, boxes, strict=True):
            file.write(_source_xml(tile, corner=box[:2], size=box[2:] - box[:2]))
        file.write(_TAIL)


def mosaic_layout(tiles: Sequence[PlacedTile]) -> tuple[Grid, np.ndarray]:
    """The grid of a mosaic, and the (tiles, 4) left, top, right and bottom of each tile in its pixels."""
    finest = _finest(tiles)
    boxes = pixel_boxes(tiles, finest).round(_PIXEL_DECIMALS)
    origin = boxes[:, :2].min(axis=0)
    width, height = np.ceil(boxes[:, 2:].max(axis=0) - origin - _SLIVER).astype(int).tolist()
    transform = finest.grid.affine @ Affine.translation(*origin.tolist())
    crs = CRS.from_wkt(finest.crs) if finest.crs else None
    return Grid(height, width, transform, crs), boxes - np.tile(origin, 2)


def reduced_mosaic(tiles: Sequence[PlacedTile], longest_side: int) -> np.ndarray:
    """The (rows, columns) labels of a mosaic, with at most so many a side. Each tile gets a pixel at least."""
    grid, boxes = mosaic_layout(tiles)
    step = math.ceil(max(grid.height, grid.width) / longest_side)
    labels = np.zeros((math.ceil(grid.height / step), math.ceil(grid.width / step)), np.uint8)
    scale = np.tile(np.divide(labels.shape, grid.window.shape)[::-1], 2)
    with environment():
        for (path, _), box in zip(tiles, np.rint(boxes * scale).astype(int).tolist(), strict=True):
            left, top, right, bottom = box
            part = labels[top : max(bottom, top + 1), left : max(right, left + 1)]
            if part.size:
                with open_dataset(path) as dataset:
                    own = dataset.read(1, out_shape=part.shape)
                np.copyto(part, own, where=own > 0)
    return labels


def _finest(tiles: Sequence[PlacedTile]) -> Footprint:
    return min((footprint for _, footprint in tiles), key=lambda footprint: abs(footprint.grid.affine.determinant))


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
