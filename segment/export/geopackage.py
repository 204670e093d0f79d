"""The patches of a map as polygons in a GeoPackage."""

import errno
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from segment.model.legend import Legend
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas
from segment.raster.polygons import Patch, trace

_POLYGONS_AT_ONCE = 50_000
# GDAL's way to say that a layer has no CRS. pyogrio warns if it is given none at all.
_UNDEFINED_CRS = 'LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0]]'


def write_polygons(path: Path, labels: Path, legend: Legend, grid: Grid) -> None:
    """Write each patch of a label raster as a polygon, with its class and area."""
    names = np.array([entry.name for entry in legend], object)
    suggested = np.array([entry.suggested for entry in legend], bool)
    areas = PixelAreas.of(grid)
    traced = trace(labels)
    while patches := list(islice(traced, _POLYGONS_AT_ONCE)):
        values = np.array([patch.value for patch in patches], np.int32)
        outlines = _Outlines.of(patches)
        fields = {
            "class": values,
            "name": names[values - 1],
            "area_ha": outlines.hectares(areas, grid),
            "suggested": suggested[values - 1],
        }
        _append(path, outlines.polygons(), fields, grid)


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

    def hectares(self, areas: PixelAreas | None, grid: Grid) -> np.ndarray:
        """The sum of each patch's pixels. It is NaN, which is stored as null, where the grid is not on the ground."""
        outer = self.patch_starts[:-1]
        if areas is None:
            return np.full(len(outer), np.nan)
        columns, rows = np.rint(~grid.affine @ tuple(self.points.T)).astype(int)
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
            crs=grid.crs.wkt if grid.crs else _UNDEFINED_CRS,
            append=path.exists(),
        )
    except (DataSourceError, DataLayerError) as error:
        reason = str(error).splitlines()[0]
        raise OSError(errno.EIO, reason) from None
