"""How a picture lies on the ground, for the figures and for the viewer in a browser."""

import math
from typing import Any, NamedTuple

import numpy as np

from segment.base.window import Window
from segment.raster.grid import Grid
from segment.raster.ground import pixel_metres
from segment.raster.places import to_degrees

_NODES = 17  # a side. Between those of a Sentinel-2 tile, a straight line is about a metre out.
_DEGREE_DECIMALS = 7
_SCALE_SHARE = 0.25  # A scale bar is at most this share of a picture's width.
_METRES_PER_KILOMETRE = 1000


class Sides(NamedTuple):
    """The width and the height of a pixel."""

    across: float
    down: float
    in_metres: bool


class ScaleBar(NamedTuple):
    label: str
    share: float  # of the picture's width


def sides(grid: Grid, extent: Window) -> Sides:
    """The sides of an extent's middle pixel, on the ground if it lies there."""
    if grid.transform and (metres := pixel_metres(grid.part(extent))):
        return Sides(*metres, in_metres=True)
    return Sides(*grid.pixel_size, in_metres=False)


def scale_bar(grid: Grid, extent: Window) -> ScaleBar | None:
    """A bar of 1, 2 or 5 times a power of ten metres, or None for a picture that is not on the ground."""
    across, _, in_metres = sides(grid, extent)
    if not in_metres:
        return None
    width = across * extent.width
    most = _SCALE_SHARE * width
    power = 10.0 ** math.floor(math.log10(most))
    metres = max(length for length in (power, 2 * power, 5 * power) if length <= most)
    if metres >= _METRES_PER_KILOMETRE:
        return ScaleBar(f"{metres / _METRES_PER_KILOMETRE:g} km", metres / width)
    return ScaleBar(f"{metres:g} m", metres / width)


def north_up(pixels: np.ndarray, grid: Grid) -> np.ndarray:
    """A picture of a grid, turned over if its rows run northwards."""
    if _is_south_up(grid):
        return pixels[::-1]
    return pixels


def frame(grid: Grid, extent: Window) -> dict[str, Any]:
    """The size, shape and place of an extent of a grid, for camera.js."""
    across, down, in_metres = sides(grid, extent)
    return {
        "top": extent.top,
        "left": extent.left,
        "height": extent.height,
        "width": extent.width,
        "aspect": down / across,
        "southUp": _is_south_up(grid),
        "metres": across if in_metres else None,
        "transform": grid.transform and grid.transform[:6],
        "degrees": _degrees(grid, extent),
    }


def _is_south_up(grid: Grid) -> bool:
    return bool(grid.transform and grid.transform.e > 0)


def _degrees(grid: Grid, extent: Window) -> list[list[list[float]]] | None:
    """The longitude and the latitude at rows of nodes that span the extent, or None unless all are on the globe."""
    columns = np.linspace(extent.left, extent.right, _NODES)
    rows = np.linspace(extent.top, extent.bottom, _NODES)
    nodes = to_degrees(np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2), grid)
    if not np.isfinite(nodes).all():
        return None
    nodes = nodes.reshape(_NODES, _NODES, 2)
    for axis in (0, 1):  # No step may jump at 180 degrees.
        nodes[..., 0] = np.unwrap(nodes[..., 0], period=360, axis=axis)
    return list(nodes.round(_DEGREE_DECIMALS).tolist())
