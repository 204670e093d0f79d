"""A second raster, such as a mask or a reference, brought onto a scene's grid."""

from dataclasses import dataclass, replace

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform_bounds

from segment.base.urls import redact
from segment.base.window import Window
from segment.errors import InputError
from segment.raster.access import GDAL_ERRORS, Handles
from segment.raster.grid import Bounds, Grid
from segment.raster.header import Header, read_header
from segment.raster.projection import HALF_TURN, full_turn, geographic, is_on_a_globe, moved
from segment.raster.reading import DatasetStore, StoredBand, Warp, read_onto

_POINTS_PER_EDGE = 64
_WINDOW_SHAPE = (512, 2048)


def grid_of(path: str, handles: Handles) -> Grid:
    """The grid of a raster."""
    return _header(path, handles).bands[0].stored.grid


@dataclass(frozen=True)
class Overlaid:
    """The first band of a raster in any CRS, read onto `grid` by nearest neighbour.

    The values are the stored numbers, without scaling or a palette's colours, because they are classes.
    """

    band: StoredBand
    grid: Grid
    extent: Window  # the part of `grid` that the raster may cover
    has_mask_band: bool = False
    shifts: tuple[float, ...] = ()  # whole turns of the globe, by which a raster in degrees must also be moved east

    @classmethod
    def open(cls, path: str, grid: Grid, handles: Handles) -> "Overlaid":
        """Place a raster on a grid. Without georeferencing on both sides, the two must be of one size."""
        header = _header(path, handles)
        band = header.bands[0].stored
        if band.grid.transform and grid.transform:
            shifts = _shifts(band.grid, grid)
            extent = grid.window if shifts else _covered(band.grid, grid)
            return cls(band=band, grid=grid, extent=extent, has_mask_band=header.has_mask_band, shifts=shifts)
        if band.grid.window != grid.window:
            raise InputError(
                f"{redact(path)} and the scene differ in size, and one has no georeferencing to align them by. "
                "Give a raster on the scene's grid."
            )
        on_grid = replace(band, store=DatasetStore(path, grid, handles))
        return cls(on_grid, grid, grid.window, header.has_mask_band)

    @property
    def nodata(self) -> float | None:
        """The value that the raster declares as nodata, if it does."""
        return next(iter(self.band.nodata), None)

    def with_nodata(self, value: float | None) -> "Overlaid":
        """The raster with this as its nodata, in place of what it declares."""
        nodata = () if value is None else (value,)
        return replace(self, band=replace(self.band, nodata=nodata))

    def marks_gaps(self) -> bool:
        """Whether a mask band or NaN marks gaps in the raster itself. `read` also gives NaN beyond its edge."""
        if self.has_mask_band:
            return True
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
        if self.has_mask_band:
            values[self._mask(window) == 0] = np.nan
        for shift in self.shifts:
            np.copyto(values, self._read_shifted(window, shift, dtype), where=np.isnan(values))
        if self.nodata is not None:
            values[values == np.array(self.nodata).astype(dtype)] = np.nan
        return values

    def _mask(self, window: Window) -> np.ndarray:
        """A window of the mask band, which is 0 for nodata."""
        mask = np.empty(window.shape, np.float32)
        read_onto(self.grid, window, [replace(self.band, is_mask=True)], mask[None])
        return mask

    def _read_shifted(self, window: Window, shift: float, dtype: np.dtype) -> np.ndarray:
        options: dict[str, object] = {
            "src_transform": Affine.translation(shift, 0) @ self.band.grid.affine,
            "src_nodata": self.nodata,
            "nodata": np.nan,
            "dtype": dtype.name,
        }
        values = np.empty(window.shape, dtype)
        self.band.store.read([self.band], window, values[None], Warp(self.grid, options))
        return values


def _header(path: str, handles: Handles) -> Header:
    header = read_header(path, handles)
    if not header.bands:
        raise InputError(f"{redact(path)} has no band of its own. Give a raster of one band, such as a GeoTIFF.")
    return header


def _shifts(own: Grid, grid: Grid) -> tuple[float, ...]:
    """The turns of the globe that bring a raster in degrees onto a grid. GDAL does not take 190 to be -170."""
    if not own.crs or not own.crs.is_geographic or not grid.crs:
        return ()
    longitudes = _longitudes(grid, own.crs)
    if not longitudes.size:
        return ()
    west, _, east, _ = own.bounds
    turn = full_turn(own.crs)
    shifts = []
    for shift in (-turn, turn):
        if west + shift < longitudes.max() and east + shift > longitudes.min():
            shifts.append(shift)
    return tuple(shifts)


def _longitudes(grid: Grid, crs: CRS) -> np.ndarray:
    """The longitudes of the corners of a grid and of the middles of its sides, as PROJ gives them."""
    columns, rows = np.meshgrid(np.linspace(0, grid.width, 3), np.linspace(0, grid.height, 3))
    longitudes = moved(grid.coordinates(columns.ravel(), rows.ravel()), grid.crs, crs)[:, 0]
    return longitudes[~np.isnan(longitudes)]


def _passes_180_degrees(grid: Grid) -> bool:
    if not is_on_a_globe(grid.crs):
        return False
    longitudes = _longitudes(grid, geographic(grid.crs))
    if not longitudes.size:
        return False
    return bool(np.ptp(longitudes) > HALF_TURN or np.abs(longitudes).max() > HALF_TURN)


def _covered(own: Grid, grid: Grid) -> Window:
    """The pixels of `grid` that a raster on its `own` grid may cover."""
    if own.crs_agrees(grid):
        return grid.covering(own.bounds)
    if _passes_180_degrees(grid):  # Boxes in two CRSs cannot be compared there.
        return grid.window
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
