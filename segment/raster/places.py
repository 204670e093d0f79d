"""Between the places that people give and the pixels of a grid, however that is georeferenced."""

from collections.abc import Sequence

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.transform import GCPTransformer, RPCTransformer

from segment.errors import InputError
from segment.raster.access import GDAL_ERRORS, environment
from segment.raster.grid import Grid
from segment.raster.projection import is_on_a_globe, moved
from segment.raster.reprojection import points_on_grid

DEGREES = "OGC:CRS84"
MOST_DEGREES = (360, 90)

_REFINEMENTS = 4
_LEAST_CONTROL_POINTS = 3


def map_crs(grid: Grid) -> CRS | None:
    """The CRS of a grid's map coordinates. Without a transform those are pixels, whatever CRS it names."""
    if not grid.transform:
        return None
    return grid.crs or None


def control_crs(grid: Grid) -> CRS | None:
    """The CRS in which control points or RPCs place a grid that has no transform."""
    if grid.transform:
        return None
    points, crs = grid.gcps
    if len(points) >= _LEAST_CONTROL_POINTS and crs and is_on_a_globe(crs):
        return crs
    if grid.rpcs and not points:
        return CRS.from_user_input(DEGREES)
    return None


def regridded(pixels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """(places, 2): columns and rows of one grid as those of another, with their fractions."""
    return to_pixels(source.coordinates(*pixels.T), map_crs(source), target)


def stored_grid(transform: Sequence[float], wkt: str | None) -> Grid:
    """The first pixel of a grid that was stored as plain values."""
    crs = CRS.from_wkt(wkt) if wkt else None
    return Grid(1, 1, Affine(*transform), crs)


def to_degrees(pixels: np.ndarray, grid: Grid) -> np.ndarray:
    """(places, 2): the longitude and latitude of columns and rows, or NaN where they are not known."""
    degrees = CRS.from_user_input(DEGREES)
    if crs := control_crs(grid):
        return moved(_to_ground(pixels, grid), crs, degrees)
    crs = map_crs(grid)
    if crs is None or not is_on_a_globe(crs):
        return np.full(pixels.shape, np.nan)
    return moved(grid.coordinates(*pixels.T), crs, degrees)


def to_pixels(points: np.ndarray, crs: CRS | None, grid: Grid) -> np.ndarray:
    """(places, 2): the columns and rows, with their fractions, of points in a CRS or else in the grid's coordinates."""
    if crs and (map_crs(grid) or control_crs(grid)):
        if crs.is_geographic:
            are_degrees = (np.abs(points) <= MOST_DEGREES).all(axis=1, keepdims=True)
            points = np.where(are_degrees, points, np.nan)
        if ground_crs := control_crs(grid):
            return _by_control(moved(points, crs, ground_crs), grid, to_ground=False)
        points = points_on_grid(points, crs, grid)
    if not grid.transform and not (points[:, 1] > 0).any():
        return points * (1, -1)  # QGIS draws a picture without georeferencing downwards from y = 0.
    return np.column_stack(~grid.affine @ tuple(points.T))


def count_on_grid(points: np.ndarray, crs: CRS | None, grid: Grid) -> int:
    """How many of some (points, 2) lie on a grid."""
    columns, rows = to_pixels(points, crs, grid).T
    return int(np.count_nonzero(grid.window.holds(rows, columns)))


def fitting_crs(points: np.ndarray, choices: Sequence[CRS | None], grid: Grid, name: str, remedy: str) -> CRS | None:
    """The first of some CRSs that puts the most points of the file `name` on a grid.

    Points that lie on it only with their coordinates swapped are refused. So are points that all miss it, with the
    rest of the sentence in `remedy`.
    """
    counts = [count_on_grid(points, crs, grid) for crs in choices]
    as_given = max(counts)
    if 2 * as_given < len(points):
        swapped = max(count_on_grid(points[:, ::-1], crs, grid) for crs in choices)
        # Of points from all over the world, a few may fall on the grid either way.
        if swapped > 2 * as_given and (not as_given or 2 * swapped > len(points)):
            raise InputError(
                f"{name} has longitude and latitude, or x and y, swapped: its points lie on the map only the other "
                "way round. Exchange the two."
            )
    if as_given:
        return choices[counts.index(as_given)]

    x, y = points[0]
    if not map_crs(grid) and not control_crs(grid):
        remedy = ", which has no CRS. Assign the map its CRS, or give points that overlap it in its own coordinates."
    raise InputError(f"No point of {name}, such as ({x:.10g}, {y:.10g}), lies on the map{remedy}")


def _to_ground(pixels: np.ndarray, grid: Grid) -> np.ndarray:
    """The places that lead back to these very pixels. GDAL fits the way there apart from the way back."""
    aims = pixels.astype(float)
    for _ in range(_REFINEMENTS):
        ground = _by_control(aims, grid, to_ground=True)
        aims = aims + pixels - _by_control(ground, grid, to_ground=False)
    return ground


def _by_control(places: np.ndarray, grid: Grid, to_ground: bool) -> np.ndarray:
    """Take (places, 2) from pixels to the ground, or back, by a grid's control points or RPCs. NaN where that fails."""
    result = np.full(places.shape, np.nan)
    known = np.isfinite(places).all(axis=1)
    if not known.any():
        return result
    across, down = places[known].T
    try:
        with environment(), _transformer(grid) as transformer:
            if to_ground:
                result[known] = np.column_stack(transformer.xy(down, across, offset="ul"))
            else:
                rows, columns = transformer.rowcol(across, down, op=np.positive)
                result[known] = np.column_stack([columns, rows])
    except GDAL_ERRORS:  # Control points in one line place nothing.
        return result
    return np.where(np.isfinite(result), result, np.nan)


def _transformer(grid: Grid) -> GCPTransformer | RPCTransformer:
    points, _ = grid.gcps
    if points:
        return GCPTransformer(list(points))
    assert grid.rpcs is not None
    return RPCTransformer(grid.rpcs, RPC_HEIGHT=grid.rpcs.height_off)
