"""The XML and text that GDAL reads beside a raster: attribute tables, a picture's place, and mosaics."""

import html
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.warp import transform_bounds

from segment.base.window import Window
from segment.model.legend import Legend
from segment.raster.access import GDAL_ERRORS
from segment.raster.grid import Grid, overlaps

_INTEGER, _REAL, _STRING = 0, 1, 2
# Name, type, and GDAL's code for what the column means.
_COLUMNS = (
    ("Value", _INTEGER, 5),
    ("Name", _STRING, 2),
    ("Red", _INTEGER, 6),
    ("Green", _INTEGER, 7),
    ("Blue", _INTEGER, 8),
)
_COUNT = ("Count", _REAL, 1)


def _aux(path: str | Path) -> Path:
    return Path(f"{path}.aux.xml")


def _add(parent: Element, tag: str, text: object = None, **attributes: object) -> Element:
    element = SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})
    element.text = None if text is None else str(text)
    return element


def _table(legend: Legend, counts: Sequence[int] = ()) -> str:
    """As text, since a batch writes one for every tile and building elements takes ten times as long."""
    fields = "".join(
        f'<FieldDefn index="{at}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for at, (name, kind, usage) in enumerate((*_COLUMNS, _COUNT) if counts else _COLUMNS)
    )
    cells = ((x.value, html.escape(x.name, quote=False), *x.rgb, *counts[at : at + 1]) for at, x in enumerate(legend))
    rows = "".join(f'<Row index="{at}"><F>{"</F><F>".join(map(str, row))}</F></Row>' for at, row in enumerate(cells))
    return f'<GDALRasterAttributeTable tableType="thematic">{fields}{rows}</GDALRasterAttributeTable>'


def write_attribute_table(labels: Path, legend: Legend, counts: Sequence[int]) -> None:
    """With this table QGIS lists K named classes, and with only a colour table 256 numbers."""
    # GDAL keeps a CRS that GeoTIFF keys cannot express in the same file.
    aux = _aux(labels)
    head = aux.read_text("utf-8").rpartition("</PAMDataset>")[0] if aux.exists() else "<PAMDataset>"
    aux.write_text(f'{head}<PAMRasterBand band="1">{_table(legend, counts)}</PAMRasterBand></PAMDataset>', "utf-8")


def read_class_names(labels: str) -> dict[int, str]:
    """The names in a raster's attribute table, if it has one."""
    try:
        root = ElementTree.parse(_aux(labels) if _aux(labels).exists() else labels).getroot()
        usages = [usage.text for usage in root.iterfind(".//FieldDefn/Usage")]
        value, name = usages.index("5"), usages.index("2")
        return {int(row[value].text or ""): row[name].text or "" for row in root.iterfind(".//Row")}
    except (OSError, ElementTree.ParseError, ValueError):
        return {}


def write_placement(picture: Path, grid: Grid, extent: Window, height: int, width: int) -> None:
    """Georeference a PNG that shows an extent of `grid` at `height` by `width`."""
    across, down = extent.shape[1] / width, extent.shape[0] / height
    root = Element("PAMDataset")
    points, points_crs = grid.gcps
    if grid.transform:
        centred = grid.part(extent).affine @ Affine.scale(across, down) @ Affine.translation(0.5, 0.5)
        terms = (centred.a, centred.d, centred.b, centred.e, centred.c, centred.f)
        picture.with_suffix(".pgw").write_text("".join(f"{term!r}\n" for term in terms))
        if grid.crs:
            _add(root, "SRS", grid.crs.wkt)
    elif points:
        listed = _add(root, "GCPList", Projection=points_crs.wkt if points_crs else "")
        for point in points:
            column, row = (point.col - extent.left) / across, (point.row - extent.top) / down
            _add(listed, "GCP", Id=point.id, Pixel=column, Line=row, X=point.x, Y=point.y)
    if len(root):
        _aux(picture).write_text(ElementTree.tostring(root, "unicode"), encoding="utf-8")


class Footprint(NamedTuple):
    """As much of a tile's grid as a mosaic needs, in plain values."""

    height: int
    width: int
    transform: tuple[float, ...]
    crs: str  # as WKT, or empty

    @classmethod
    def of(cls, grid: Grid) -> "Footprint | None":
        return grid.transform and cls(grid.height, grid.width, grid.transform[:6], grid.crs.wkt if grid.crs else "")

    @property
    def grid(self) -> Grid:
        return Grid(self.height, self.width, Affine(*self.transform))


def by_crs(tiles: Iterable[tuple[str, Footprint]]) -> dict[str, list[tuple[str, Footprint]]]:
    """Group tiles that one mosaic can hold: the same CRS, and axes that point the same way."""
    codes: dict[str, str] = {"": "no_crs"}
    groups = defaultdict(list)
    for path, footprint in tiles:
        if footprint.crs not in codes:
            codes[footprint.crs] = "".join(CRS.from_wkt(footprint.crs).to_authority() or (f"crs{len(codes)}",))
        a, b, _, d, e, _ = footprint.transform
        heading = tuple(round(float(np.arctan2(y, x)), 7) for x, y in ((a, d + 0.0), (b + 0.0, e)))
        groups[codes[footprint.crs], heading].append((path, footprint))
    named: dict[str, list[tuple[str, Footprint]]] = {}
    for at, ((code, _), group) in enumerate(groups.items()):
        named[f"{code}_{at + 1}" if code in named else code] = group
    return named


def any_overlap(groups: Sequence[Sequence[tuple[str, Footprint]]]) -> bool:
    """Whether two tiles cover the same ground. Between CRSs it compares boxes in degrees, and errs towards yes."""
    for group in groups:
        frame = ~group[0][1].grid.affine
        boxes = np.array([Grid(tile.height, tile.width, frame @ tile.grid.affine).bounds for _, tile in group])
        if any(len(met) for _, met, _ in overlaps(boxes)):
            return True
    placed = [(at, tile) for at, group in enumerate(groups) for _, tile in group if tile.crs and len(groups) > 1]
    if not placed:
        return False
    try:
        boxes = np.array([transform_bounds(tile.crs, "EPSG:4326", *tile.grid.bounds) for _, tile in placed])
    except GDAL_ERRORS:
        return True
    boxes[boxes[:, 0] > boxes[:, 2], ::2] = -180, 180
    owners = np.array([at for at, _ in placed])
    return any((owners[met] != owners[at]).any() for at, met, _ in overlaps(boxes))


def write_mosaic(path: Path, tiles: Sequence[tuple[str, Footprint]], legend: Legend) -> None:
    """A VRT of label tiles that lie beside it, on the grid of the finest."""
    finest = min((tile for _, tile in tiles), key=lambda tile: abs(tile.grid.affine.determinant))
    frame = ~finest.grid.affine
    boxes = np.array([Grid(tile.height, tile.width, frame @ tile.grid.affine).bounds for _, tile in tiles]).round(5)
    origin = boxes[:, :2].min(axis=0)
    width, height = np.ceil(boxes[:, 2:].max(axis=0) - origin - 1e-4).astype(int)
    root = Element("VRTDataset", rasterXSize=str(width), rasterYSize=str(height))
    if finest.crs:
        _add(root, "SRS", finest.crs)
    _add(
        root,
        "GeoTransform",
        ", ".join(map(repr, (finest.grid.affine @ Affine.translation(*origin.tolist())).to_gdal())),
    )
    band = _add(root, "VRTRasterBand", dataType="Byte", band=1)
    _add(band, "NoDataValue", 0)
    _add(band, "ColorInterp", "Palette")
    colours = _add(band, "ColorTable")
    for red, green, blue, alpha in [(0, 0, 0, 0), *((*entry.rgb, 255) for entry in legend)]:
        _add(colours, "Entry", c1=red, c2=green, c3=blue, c4=alpha)
    head, closing, tail = ElementTree.tostring(root, "unicode").rpartition("</VRTRasterBand>")
    with path.open("w", encoding="utf-8") as file:  # One source at a time, so that memory does not grow with them.
        file.write(head + _table(legend) + "\n")
        for (labels, tile), box in zip(tiles, boxes, strict=True):
            (left, top), (across, down) = box[:2] - origin, box[2:] - box[:2]
            source = Element("ComplexSource")
            _add(source, "SourceFilename", os.path.basename(labels), relativeToVRT=1)
            _add(source, "SourceBand", 1)
            _add(source, "SourceProperties", RasterXSize=tile.width, RasterYSize=tile.height, DataType="Byte")
            _add(source, "SrcRect", xOff=0, yOff=0, xSize=tile.width, ySize=tile.height)
            _add(source, "DstRect", xOff=left, yOff=top, xSize=across, ySize=down)
            _add(source, "NODATA", 0)
            file.write(ElementTree.tostring(source, "unicode") + "\n")
        file.write(closing + tail + "\n")
