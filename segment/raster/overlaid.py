"""A second raster, such as a mask or a reference, brought onto a scene's grid."""

from dataclasses import dataclass, replace

import numpy as np
from rasterio.crs import CRS
from rasterio.warp import transform_bounds

from segment.base.urls import redact
from segment.base.window import Window
from segment.errors import InputError
from segment.raster.access import GDAL_ERRORS, Handles
from segment.raster.grid import Bounds, Grid
from segment.raster.header import read_header
from segment.raster.reading import DatasetStore, StoredBand, read_onto

_POINTS_PER_EDGE = 64
_WINDOW_SHAPE = (512, 2048)


def grid_of(path: str, handles: Handles) -> Grid:
    """The grid of a raster."""
    return _first_band(path, handles).grid


@dataclass(frozen=True)
class Overlaid:
    """The first band of a raster in any CRS, read onto `grid` by nearest neighbour.

    The values are the stored numbers, without scaling or a palette's colours, because they are classes.
    """

    band: StoredBand
    grid: Grid
    extent: Window  # the part of `grid` that the raster may cover

    @classmethod
    def open(cls, path: str, grid: Grid, handles: Handles) -> "Overlaid":
        """Place a raster on a grid. Without georeferencing on both sides, the two must be of one size."""
        band = _first_band(path, handles)
        if band.grid.transform and grid.transform:
            return cls(band, grid, _covered(band.grid, grid))
        if band.grid.window != grid.window:
            raise InputError(
                f"{redact(path)} and the scene differ in size, and one has no georeferencing to align them by. "
                "Give a raster on the scene's grid."
            )
        on_grid = replace(band, store=DatasetStore(path, grid, handles))
        return cls(on_grid, grid, grid.window)

    @property
    def nodata(self) -> float | None:
        """The value that the raster declares as nodata, if it does."""
        return next(iter(self.band.nodata), None)

    def with_nodata(self, value: float | None) -> "Overlaid":
        """The raster with this as its nodata, in place of what it declares."""
        nodata = () if value is None else (value,)
        return replace(self, band=replace(self.band, nodata=nodata))

    def holds_nan(self) -> bool:
        """Whether the raster itself has NaN under the grid. `read` also gives NaN beyond the raster's edge."""
        if self.band.dtype.kind != "f":
            return False
        own = self.band.grid
        under_grid = _covered(self.grid, own)
        stored = Overlaid(self.band, own, under_grid)
        return any(np.isnan(stored.read(window)).any() for window in under_grid.cut(*_WINDOW_SHAPE))

    def read(self, window: Window) -> np.ndarray:
        """A window of the grid as floats, NaN where there is no value."""
        dtype = np.result_type(self.band.dtype, np.float32)
        values = np.empty(window.shape, dtype)
        read_onto(self.grid, window, [self.band], values[None])
        if self.nodata is not None:
            values[values == np.array(self.nodata).astype(dtype)] = np.nan
        return values


def _first_band(path: str, handles: Handles) -> StoredBand:
    header = read_header(path, handles)
    if not header.bands:
        raise InputError(f"{redact(path)} has no band of its own. Give a raster of one band, such as a GeoTIFF.")
    return header.bands[0].stored


def _covered(own: Grid, grid: Grid) -> Window:
    """The pixels of `grid` that a raster on its `own` grid may cover."""
    if own.crs_agrees(grid):
        return grid.covering(own.bounds)
    # Only the part under the grid is projected, since a worldwide raster has no image in a local CRS.
    grid_bounds = _bounds_in(grid.bounds, grid.crs, own.crs)
    shared = own.part(own.covering(grid_bounds or own.bounds))
    shared_bounds = _bounds_in(shared.bounds, own.crs, grid.crs)
    return grid.covering(shared_bounds or grid.bounds)


def _bounds_in(bounds: Bounds, source: CRS, target: CRS) -> Bounds | None:
    """A box in another CRS, or None where it has no simple image there, as across the antimeridian."""
    try:
        west, south, east, north = transform_bounds(source, target, *bounds, densify_pts=_POINTS_PER_EDGE)
    except GDAL_ERRORS:
        return None
    moved = (west, south, east, north)
    if not np.isfinite(moved).all() or west > east:
        return None
    return moved
