"""The patches or the objects of a map as polygons in a GeoPackage."""

import errno
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from segment.export.shapes import shape_measures
from segment.model.legend import Legend
from segment.model.model import Model
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas
from segment.raster.pixel_sizes import pixel_sides
from segment.raster.point_files import UNDEFINED_CRS
from segment.raster.polygons import Patch, trace, trace_objects

if TYPE_CHECKING:
    from segment.objects.table_file import TableFile

_POINTS_AT_ONCE = 300_000


def write_polygons(path: Path, labels: Path, legend: Legend, grid: Grid, background: int = 0) -> None:
    """Write each patch of a label raster as a polygon, with its class and area. Values up to `background` have none."""
    areas = PixelAreas.of(grid)
    for values, outlines in _in_batches(trace(labels, background)):
        fields = _class_fields(values, legend, outlines.hectares(areas, grid))
        _append(path, outlines.polygons(), fields, grid)
    if not path.exists():  # An empty layer says that there are none.
        no_fields = _class_fields(np.empty(0, np.int32), legend, np.empty(0))
        _append(path, np.empty(0, object), no_fields, grid)


def write_object_polygons(path: Path, objects: Path, table_file: "TableFile", model: Model, grid: Grid) -> None:
    """Write each object as a polygon, with its class, area, confidence and shape, and each band's mean and spread."""
    areas = PixelAreas.of(grid)
    sides = pixel_sides(grid)
    for numbers, outlines in _in_batches(trace_objects(objects)):
        table = table_file.read(numbers)
        fields = {
            "id": numbers,
            **_class_fields(table.labels, model.classes, outlines.hectares(areas, grid)),
            "confidence": table.confidence.astype(np.int32),
            **_shape_fields(outlines, sides, grid),
        }
        for band, name in enumerate(_column_names(model.band_names)):
            fields[f"mean_{name}"] = table.means[:, band]
            fields[f"spread_{name}"] = table.spreads[:, band]
        _append(path, outlines.polygons(), fields, grid)


def _in_batches(traced: Iterator[Patch]) -> Iterator[tuple[np.ndarray, "_Outlines"]]:
    """The values and the outlines of many patches at a time."""
    while patches := list(_next_batch(traced)):
        yield np.array([patch.value for patch in patches], np.int32), _Outlines.of(patches)


def _next_batch(traced: Iterator[Patch]) -> Iterator[Patch]:
    """Count points and not patches, since an object may have thousands."""
    point_count = 0
    for patch in traced:
        yield patch
        point_count += sum(len(ring) for ring in patch.rings)
        if point_count >= _POINTS_AT_ONCE:
            return


def _class_fields(values: np.ndarray, legend: Legend, hectares: np.ndarray) -> dict[str, np.ndarray]:
    names = np.array([entry.name for entry in legend], object)
    suggested = np.array([entry.suggested for entry in legend], bool)
    return {
        "class": values.astype(np.int32),
        "name": names[values - 1],
        "area_ha": hectares,
        "suggested": suggested[values - 1],
    }


def _shape_fields(outlines: "_Outlines", sides: tuple[float, float] | None, grid: Grid) -> dict[str, np.ndarray]:
    """Measure shapes on the ground, where a pixel has these `sides`. Without them it is a square of unknown size."""
    corners = np.ascontiguousarray(outlines.pixel_corners(grid).T)
    polygons = outlines._replace(points=corners * np.array(sides or (1.0, 1.0))).polygons()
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


class _Outlines(NamedTuple):
    """The rings of many patches, end to end."""

    points: np.ndarray
    ring_starts: np.ndarray  # in `points`, with the end of the last
    patch_starts: np.ndarray  # in the rings, with the end of the last

    @classmethod
    def of(cls, patches: Sequence[Patch]) -> "_Outlines":
        rings = []
        for patch in patches:
            rings.extend(patch.rings)
        points_per_ring = [len(ring) for ring in rings]
        rings_per_patch = [len(patch.rings) for patch in patches]
        return cls(np.concatenate(rings), np.cumsum([0, *points_per_ring]), np.cumsum([0, *rings_per_patch]))

    def polygons(self) -> np.ndarray:
        """The patches as shapely polygons, all made in one call."""
        offsets = (self.ring_starts, self.patch_starts)
        return shapely.from_ragged_array(shapely.GeometryType.POLYGON, self.points, offsets)

    def pixel_corners(self, grid: Grid) -> np.ndarray:
        """The (2, points) columns and rows of the points."""
        return np.rint(~grid.affine @ tuple(self.points.T)).astype(int)

    def hectares(self, areas: PixelAreas | None, grid: Grid) -> np.ndarray:
        """The sum of each patch's pixels. It is NaN, which is stored as null, where the grid is not on the ground."""
        outer = self.patch_starts[:-1]
        if areas is None:
            return np.full(len(outer), np.nan)
        columns, rows = self.pixel_corners(grid)
        signed = -areas.enclosed(columns, rows, self.ring_starts[:-1])
        signed[outer] *= -1  # All other rings are holes.
        return np.add.reduceat(signed, outer)


def _append(path: Path, polygons: np.ndarray, fields: dict[str, np.ndarray], grid: Grid) -> None:
    """Add polygons to the GeoPackage, which the first call creates."""
    try:
        pyogrio.raw.write(
            str(path),
            geometry=shapely.to_wkb(polygons),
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
