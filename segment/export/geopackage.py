"""The patches or the objects of a map as polygons in a GeoPackage."""

import errno
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from segment.base.workers import Progress
from segment.export.shapes import shape_measures
from segment.model.legend import Legend
from segment.model.model import Model
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas
from segment.raster.pixel_sizes import pixel_sides
from segment.raster.point_files import UNDEFINED_CRS
from segment.raster.polygons import Outlines, trace

if TYPE_CHECKING:
    from segment.objects.table_file import TableFile


def write_polygons(
    path: Path, labels: Path, legend: Legend, grid: Grid, progress: Progress, background: int = 0
) -> None:
    """Write each patch of a label raster as a polygon, with its class and area. Values up to `background` have none."""
    areas = PixelAreas.of(grid)
    for outlines in trace(labels, background, progress):
        fields = _class_fields(outlines.values, legend, _hectares(outlines, areas))
        _append(path, _as_wkb(outlines, grid), fields, grid)
    if not path.exists():  # An empty layer says that there are none.
        no_fields = _class_fields(np.empty(0, np.int32), legend, np.empty(0))
        _append(path, np.empty(0, object), no_fields, grid)


def write_object_polygons(
    path: Path, objects: Path, table_file: "TableFile", model: Model, grid: Grid, progress: Progress
) -> None:
    """Write each object as a polygon, with its class, area, confidence and shape, and each band's mean and spread."""
    areas = PixelAreas.of(grid)
    sides = pixel_sides(grid)
    for outlines in trace(objects, progress=progress):
        numbers = outlines.values.astype(np.int32)
        table = table_file.read(numbers)
        fields = {
            "id": numbers,
            **_class_fields(table.labels, model.classes, _hectares(outlines, areas)),
            "confidence": table.confidence.astype(np.int32),
            **_shape_fields(outlines, sides),
        }
        for band, name in enumerate(_column_names(model.band_names)):
            fields[f"mean_{name}"] = table.means[:, band]
            fields[f"spread_{name}"] = table.spreads[:, band]
        _append(path, _as_wkb(outlines, grid), fields, grid)


def _class_fields(values: np.ndarray, legend: Legend, hectares: np.ndarray) -> dict[str, np.ndarray]:
    names = np.array([entry.name for entry in legend], object)
    suggested = np.array([entry.suggested for entry in legend], bool)
    return {
        "class": values.astype(np.int32),
        "name": names[values - 1],
        "area_ha": hectares,
        "suggested": suggested[values - 1],
    }


def _shape_fields(outlines: Outlines, sides: tuple[float, float] | None) -> dict[str, np.ndarray]:
    """Measure shapes on the ground, where a pixel has these `sides`. Without them it is a square of unknown size."""
    polygons = _polygons(outlines, np.ascontiguousarray(outlines.corners.T) * np.array(sides or (1.0, 1.0)))
    perimeters = np.full(len(polygons), np.nan)
    if sides:
        perimeters = shapely.length(polygons)
    return {"perimeter_m": perimeters, **shape_measures(polygons)}


def _column_names(band_names: Sequence[str]) -> list[str]:
    """The bands' names as plain words, or their positions if those words would not all differ."""
    words = [re.sub(r"\W+", "_", name).strip("_") for name in band_names]
    if all(words) and len({word.casefold() for word in words}) == len(words):
        return words
    return [f"band_{position}" for position in range(1, len(words) + 1)]


def _polygons(outlines: Outlines, points: np.ndarray) -> np.ndarray:
    """The patches as shapely polygons, with these (points, 2) for their corners."""
    offsets = (outlines.ring_starts, outlines.patch_starts)
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)


def _as_wkb(outlines: Outlines, grid: Grid) -> np.ndarray:
    return np.asarray(shapely.to_wkb(_polygons(outlines, grid.coordinates(*outlines.corners))))


def _hectares(outlines: Outlines, areas: PixelAreas | None) -> np.ndarray:
    """The sum of each patch's pixels. It is NaN, which is stored as null, where the grid is not on the ground."""
    outer = outlines.patch_starts[:-1]
    if areas is None:
        return np.full(len(outer), np.nan)
    columns, rows = outlines.corners
    signed = -areas.enclosed(columns, rows, outlines.ring_starts[:-1])
    signed[outer] *= -1  # All other rings are holes.
    return np.add.reduceat(signed, outer)


def _append(path: Path, wkb: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
    """Add polygons to the GeoPackage, which the first call creates."""
    try:
        pyogrio.raw.write(
            str(path),
            geometry=wkb,
            field_data=list(fields.values()),
            fields=list(fields),
            layer="classes",
            driver="GPKG",
            geometry_type="Polygon",
            crs=grid.crs.wkt if grid.crs else UNDEFINED_CRS,
            append=path.exists(),
        )
    except (DataSourceError, DataLayerError) as error:
        reason = str(error).splitlines()[0]
        raise OSError(errno.EIO, reason) from None
