"""The ground around a grid, as boxes in another CRS."""

import math
from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS

from segment.raster.grid import Bounds, Grid
from segment.raster.projection import full_turn, moved

_STEPS = 16  # along each side of the lattice that is projected
_MARGIN = 2 / _STEPS  # of a box's size; enough for whatever lies between the lattice's points
_EDGE_ERROR = 0.002  # in pixels
_MOST_PIECES_PER_ROOT_PIXEL = 32  # This keeps even a circle round a pole within that error.


class Surroundings(NamedTuple):
    """Boxes that together hold a grid, and how finely to cut an edge in one so that it can bend onto the grid."""

    boxes: list[Bounds]
    pieces: int  # for an edge as long as a side of its box


def surroundings(grid: Grid, crs: CRS) -> Surroundings:
    """Where a grid lies in a CRS. It takes several boxes where the CRS ends or repeats, as at 180 degrees."""
    assert grid.crs is not None
    columns, rows = np.meshgrid(np.linspace(0, grid.width, _STEPS + 1), np.linspace(0, grid.height, _STEPS + 1))
    points = moved(grid.coordinates(columns.ravel(), rows.ravel()), grid.crs, crs)
    found = points[~np.isnan(points[:, 0])]
    if not found.size:
        return Surroundings([], 1)

    if crs.is_geographic:
        turn = full_turn(crs)
        points[:, 0] = gathered(points[:, 0], turn)
        boxes = _boxes_of_angles(points, turn)
    else:
        boxes = [_box_around(side) for side in _sides_of_cut(found)]
    lattice = points.reshape(*rows.shape, 2)
    return Surroundings(boxes, _pieces(lattice, max(grid.height, grid.width)))


def gathered(x: np.ndarray, period: float) -> np.ndarray:
    """Values on a circle, moved by whole periods to lie as close together as they can."""
    ordered = np.sort(x[~np.isnan(x)] % period)
    gaps = np.diff(ordered, append=ordered[0] + period)
    cut = ordered[gaps.argmax()] + gaps.max() / 2
    return np.asarray(x - period * np.floor((x - cut) / period + 1))


def _box_around(points: np.ndarray) -> Bounds:
    low = np.nanmin(points, axis=0)
    high = np.nanmax(points, axis=0)
    margin = (high - low) * _MARGIN
    if np.isnan(points).any():  # Towards the edge of the globe, the lattice's points lie far apart.
        margin = high - low
    west, south = (low - margin).tolist()
    east, north = (high + margin).tolist()
    return west, south, east, north


def _boxes_of_angles(points: np.ndarray, turn: float) -> list[Bounds]:
    """The box around some longitudes and latitudes, at each turn of the globe that a file may use."""
    west, south, east, north = _box_around(points)
    south = max(south, -turn / 4)
    north = min(north, turn / 4)
    if east - west > turn / 2:  # It may hold a pole.
        west = -turn / 2
        east = turn / 2
    return [(west + turns * turn, south, east + turns * turn, north) for turns in (-2, -1, 0, 1)]


def _sides_of_cut(points: np.ndarray) -> list[np.ndarray]:
    """Projected points as two groups if they lie at the two ends of the map, and otherwise as one."""
    ordered = points[points[:, 0].argsort()]
    gaps = np.diff(ordered[:, 0])
    if not gaps.size or gaps.max() <= gaps.sum() / 2:
        return [points]
    sides = np.split(ordered, [gaps.argmax() + 1])
    # A side may hold a single column of the lattice, so each is given the width of both.
    reach = np.array([gaps.sum() - gaps.max(), 0])
    return [np.vstack([side - reach, side + reach]) for side in sides]


def _pieces(lattice: np.ndarray, pixels: int) -> int:
    """Into how many straight pieces a line across a grid must be cut, going by how its projected lattice bends."""
    most = math.ceil(_MOST_PIECES_PER_ROOT_PIXEL * math.sqrt(pixels))
    spans = np.ptp(lattice, axis=(0, 1))
    if not (spans > 0).all():
        return most
    scaled = lattice / spans
    down = np.diff(scaled, axis=0)
    across = np.diff(scaled, axis=1)
    twist = np.diff(down, axis=1)
    bends = [np.diff(down, axis=0), np.diff(across, axis=1), twist]
    error = pixels * sum(np.abs(bend).max() for bend in bends) / 4  # It falls with the square of a piece's length.
    return min(math.ceil(_STEPS * math.sqrt(error / _EDGE_ERROR)) + 1, most)
