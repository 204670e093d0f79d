"""Georeference a PNG with the files that GDAL reads beside it."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from rasterio.transform import Affine

from segment.base.window import Window
from segment.raster.attributes import aux_path
from segment.raster.grid import Grid


def write_placement(picture: Path, grid: Grid, extent: Window, height: int, width: int) -> None:
    """Georeference a PNG that shows an extent of `grid` at `height` by `width`.

    Nothing is written for a grid that has neither a transform nor control points.
    """
    across = extent.width / width
    down = extent.height / height
    points, _ = grid.gcps
    if grid.transform:
        transform = grid.part(extent).affine @ Affine.scale(across, down)
        _write_world_file(picture, transform)
        if grid.crs:
            crs = Element("SRS")
            crs.text = grid.crs.wkt
            _write_aux(picture, crs)
    elif points:
        _write_aux(picture, _control_points(grid, extent, across, down))


def _write_world_file(picture: Path, transform: Affine) -> None:
    # A world file places the centre of the first pixel, where a transform places its corner.
    centred = transform @ Affine.translation(0.5, 0.5)
    terms = (centred.a, centred.d, centred.b, centred.e, centred.c, centred.f)
    lines = [f"{term!r}\n" for term in terms]
    picture.with_suffix(".pgw").write_text("".join(lines))


def _control_points(grid: Grid, extent: Window, across: float, down: float) -> Element:
    """The grid's control points on a picture of `extent` whose pixels are `across` by `down` of the grid's."""
    points, crs = grid.gcps
    listing = Element("GCPList", Projection=crs.wkt if crs else "")
    for point in points:
        column = (point.col - extent.left) / across
        row = (point.row - extent.top) / down
        SubElement(
            listing,
            "GCP",
            Id=str(point.id),
            Pixel=str(column),
            Line=str(row),
            X=str(point.x),
            Y=str(point.y),
        )
    return listing


def _write_aux(picture: Path, content: Element) -> None:
    root = Element("PAMDataset")
    root.append(content)
    ElementTree(root).write(aux_path(picture), encoding="utf-8")
