"""One grid for scenes in any CRS, and where the pixels of each lie on it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.warp import calculate_default_transform, reproject, transform_bounds

from segment.base.window import Window
from segment.errors import InputError, UsageError
from segment.raster.access import GDAL_ERRORS, environment
from segment.raster.grid import Bounds, Grid

NOWHERE = -1

_SLACK = 1e-3  # of a pixel
_POINTS_PER_EDGE = 21


def parse_crs(text: str) -> CRS:
    """The CRS that a user names: by a code, or as WKT or a PROJ string."""
    try:
        if text.isdecimal():
            return CRS.from_epsg(int(text))
        if "://" not in text:  # GDAL would fetch that.
            return CRS.from_user_input(text)
    except CRSError:
        pass
    raise UsageError(f"`crs={text!r}` is no coordinate system that GDAL knows. Give one such as EPSG:32633.")


def common_grid(grids: Sequence[Grid], crs: CRS | None, resolution: float | None) -> Grid:
    """A north-up grid over all of some. By default it has their commonest CRS, and the finest one's pixels there."""
    if crs is None:
        votes = Counter(grid.crs.wkt if grid.crs else None for grid in grids)
        crs = max(grids, key=lambda grid: votes[grid.crs.wkt if grid.crs else None]).crs
    native = [grid for grid in grids if grid.crs == crs]
    anchor = min(native, key=lambda grid: round(math.log(grid.pixel_area), 3), default=None)
    if anchor:
        across, down = anchor.pixel_size
        x, y = anchor.affine.c, anchor.affine.f
    else:
        across = down = float(f"{min(pixel_side(grid, crs) for grid in grids):.3g}")
        x = y = 0.0
    if resolution:
        across = down = resolution
    lattice = Grid(1, 1, Affine(across, 0, x, 0, -down, y), crs)
    return lattice.part(Window.around(window_on(grid, lattice) for grid in grids))


def pixel_side(grid: Grid, crs: CRS | None) -> float:
    """The size of a grid's pixel in the units of a CRS."""
    if grid.crs == crs:
        return min(grid.pixel_size)
    _bounds_in(grid, crs)  # It has the better message.
    transform, _, _ = calculate_default_transform(grid.crs, crs, grid.width, grid.height, *grid.bounds)
    return float(transform.a)


def window_on(grid: Grid, other: Grid) -> Window:
    """The rows and columns of another grid that a grid may touch. They may lie beyond that one's edge."""
    west, south, east, north = _bounds_in(grid, other.crs)
    corners = [~other.affine @ (x, y) for x in (west, east) for y in (south, north)]
    (left, top), (right, bottom) = np.min(corners, axis=0), np.max(corners, axis=0)
    return Window(
        math.floor(top + _SLACK), math.ceil(bottom - _SLACK), math.floor(left + _SLACK), math.ceil(right - _SLACK)
    )


def offset_on(grid: Grid, other: Grid) -> tuple[int, int] | None:
    """The row and the column of another grid at which a grid starts, if its pixels are that one's, only shifted."""
    if grid.crs != other.crs:
        return None
    step = ~other.affine @ grid.affine
    corners = np.array([(0, 0), (grid.width, 0), (0, grid.height)])
    shifts = np.array([step @ tuple(corner) for corner in corners]) - corners
    if np.ptp(shifts, axis=0).max() > _SLACK:
        return None
    column, row = np.ceil(shifts[0] - 0.5 - _SLACK).astype(int).tolist()  # The nearest pixel is a whole shift too.
    return row, column


def nearest_pixels(grid: Grid, other: Grid, window: Window) -> tuple[Window, np.ndarray]:
    """The pixel of a grid under each of a window of another, by GDAL's warper.

    Return a window of the grid, and (rows, columns) of numbers counted along its rows, or `NOWHERE`.
    """
    target = other.part(window)
    under = window_on(target, grid).grow(2).clip(grid.window)
    found = np.full(window.shape, NOWHERE, np.int32)
    if under.size:
        any_crs = CRS.from_epsg(3857)  # The warper needs one.
        with environment():
            reproject(
                np.arange(under.size, dtype=np.int32).reshape(under.shape),
                found,
                src_transform=grid.part(under).affine,
                src_crs=grid.crs or any_crs,
                dst_transform=target.affine,
                dst_crs=other.crs or any_crs,
                dst_nodata=NOWHERE,
            )
    return under, found


def _bounds_in(grid: Grid, crs: CRS | None) -> Bounds:
    if grid.crs == crs:
        return grid.bounds
    try:
        with environment():
            west, south, east, north = transform_bounds(grid.crs, crs, *grid.bounds, densify_pts=_POINTS_PER_EDGE)
        if np.isfinite([west, south, east, north]).all() and west < east:
            return west, south, east, north
    except GDAL_ERRORS:
        pass
    raise InputError(f"The scenes cannot all be drawn in {crs}. Give a `crs` that suits the whole area.")
