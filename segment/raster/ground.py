"""How much ground pixels cover, on the ellipsoid of their CRS.

Short steps are measured in space, from the centre of the planet, where neither a pole nor 180 degrees is special.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from segment.base.window import Window
from segment.raster.grid import Grid
from segment.raster.projection import full_turn, geocentric, is_on_a_globe, moved

_SQUARE_METRES_PER_HECTARE = 10_000
_STEP_METRES = 50  # Shorter steps would show PROJ's rounding, and longer ones the curve of the ground.
_STEP_RADIANS = 1e-6
_MOST_TURNS = 1.5  # Longitudes may run to 360, and a scene may reach beyond that.

_PLAIN_TOLERANCE = 0.002  # UTM stays within this inside its zone.
_REGION_UNITS = 20_000
_INTERPOLATION_ERROR = 1e-6
_STRIP_VARIATION = 2e-4
_FIRST_NODES = 5  # along each side
_MOST_NODES = 257
_MOST_STRIPS = 512


@dataclass(frozen=True, eq=False)
class PixelAreas:
    """The area of each pixel of a grid. In one row, the pixels of a narrow strip of columns count as equal."""

    edges: np.ndarray  # (strips + 1): the column at which each strip starts, and the grid's width
    hectares: np.ndarray  # (rows, strips), of one pixel

    @classmethod
    def of(cls, grid: Grid) -> "PixelAreas | None":
        """Measure a grid, or give None if it is not on the ground.

        A projection that is nearly true to area all over the grid keeps its plain pixel area, which analysts expect.
        """
        if not _is_on_the_ground(grid):
            return None
        plain = cls(np.array([0, grid.width]), np.full((grid.height, 1), _map_hectares(grid)))
        if _lies_in_plain_region(grid):
            return plain
        nodes = _node_hectares(grid, _FIRST_NODES, _FIRST_NODES)
        if _is_plain(grid, nodes):
            return plain
        nodes = _node_hectares(grid, _nodes_needed(nodes), _nodes_needed(nodes.T))
        if np.isnan(nodes).all():
            return None

        edges = _strip_edges(nodes, grid.width)
        middles = (edges[:-1] + edges[1:]) / 2
        by_strip = _interpolated(np.nan_to_num(nodes), grid.width, middles)
        by_row = _interpolated(by_strip.T, grid.height, np.arange(grid.height) + 0.5)
        return cls(edges, by_row.T)

    def strips(self, window: Window) -> Iterator[tuple[Window, np.ndarray]]:
        """The parts of a window that lie in one strip, each with the area of a pixel in each of its rows."""
        first = np.searchsorted(self.edges, window.left, side="right") - 1
        end = np.searchsorted(self.edges, window.right)
        for strip in range(first, end):
            left, right = self.edges[strip : strip + 2].tolist()
            part = window.clip(window._replace(left=left, right=right))
            yield part, self.hectares[window.top : window.bottom, strip]

    def enclosed(self, columns: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The sum of the pixels in each of some closed rings, whose corners follow each other from these `starts`.

        Each edge along a row adds or takes away the pixels above it.
        """
        to_end = self._above_and_left(rows[:-1], columns[1:])
        to_start = self._above_and_left(rows[:-1], columns[:-1])
        above = to_end - to_start
        above[starts[1:] - 1] = 0  # The step from one ring to the next is no edge.
        return np.abs(np.add.reduceat(above, starts))

    def _above_and_left(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The area of all pixels above and to the left of each of some pixel corners."""
        strips = np.searchsorted(self.edges[1:], columns)
        share = (columns - self.edges[strips]) / np.diff(self.edges)[strips]
        before = self._running_sums[rows, strips]
        after = self._running_sums[rows, strips + 1]
        return np.asarray(before + share * (after - before))

    @cached_property
    def _running_sums(self) -> np.ndarray:
        totals = self.hectares * np.diff(self.edges)
        sums = totals.cumsum(axis=0, dtype=np.longdouble).cumsum(axis=1)
        return np.pad(sums.astype(float), ((1, 0), (1, 0)))


def pixel_metres(grid: Grid) -> tuple[float, float] | None:
    """The ground width and height of a grid's middle pixel, or None if that is not on the ground."""
    if not _is_on_the_ground(grid):
        return None
    across, down = _pixel_sides(grid, np.array([grid.width / 2]), np.array([grid.height / 2]))
    width = float(np.linalg.norm(across))
    height = float(np.linalg.norm(down))
    if width > 0 and height > 0:
        return width, height
    return None


def _is_on_the_ground(grid: Grid) -> bool:
    """Whether a grid's coordinates are lengths, or angles that a globe has."""
    if not grid.transform or not grid.crs or not is_on_a_globe(grid.crs):
        return False
    if not grid.crs.is_geographic:
        return True
    turn = full_turn(grid.crs)
    west, south, east, north = grid.bounds
    overhang = min(max(grid.pixel_size), turn / 100)  # The last row of a worldwide grid may be centred on the pole.
    return max(-south, north) <= turn / 4 + overhang and max(-west, east) <= turn * _MOST_TURNS


def _pixel_sides(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two sides of the pixels at some places, each as (places, 3) metres in space. NaN off the globe."""
    assert grid.crs is not None
    affine = grid.affine
    x, y = grid.coordinates(columns, rows).T
    _, unit = grid.crs.units_factor
    step = _STEP_METRES / unit
    if grid.crs.is_geographic:
        step = _STEP_RADIANS / unit
        highest = full_turn(grid.crs) / 4 - step
        y = np.clip(y, -highest, highest)

    centres = np.column_stack([x, y, np.zeros_like(x)])
    offsets = step * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
    around = (centres + offsets[:, None]).reshape(-1, 3)
    east, west, north, south = np.split(moved(around, grid.crs, geocentric(grid.crs)), len(offsets))
    along_x = (east - west) / (2 * step)
    along_y = (north - south) / (2 * step)
    across = affine.a * along_x + affine.d * along_y
    down = affine.b * along_x + affine.e * along_y
    return across, down


def _node_hectares(grid: Grid, down: int, across: int) -> np.ndarray:
    """The area of a pixel at each node of a lattice of at most this many, from the first pixel to the last."""
    columns, rows = np.meshgrid(_node_places(grid.width, across), _node_places(grid.height, down))
    sides = _pixel_sides(grid, columns.ravel(), rows.ravel())
    square_metres = np.linalg.norm(np.cross(*sides), axis=1)
    return np.asarray(square_metres.reshape(rows.shape) / _SQUARE_METRES_PER_HECTARE)


def _node_places(pixels: int, nodes: int) -> np.ndarray:
    return np.linspace(0.5, pixels - 0.5, min(nodes, pixels))


def _map_hectares(grid: Grid) -> float:
    """A pixel's area on the map of a projected grid."""
    assert grid.crs is not None
    _, metres_per_unit = grid.crs.units_factor
    return float(abs(grid.affine.determinant) * metres_per_unit**2 / _SQUARE_METRES_PER_HECTARE)


def _is_plain(grid: Grid, nodes: np.ndarray) -> bool:
    """Whether a pixel's area on the map is close to that on the ground, at every node on the globe."""
    assert grid.crs is not None
    measured = nodes[~np.isnan(nodes)]
    if grid.crs.is_geographic or not measured.size:
        return False
    return bool(np.abs(measured / _map_hectares(grid) - 1).max() <= _PLAIN_TOLERANCE)


def _lies_in_plain_region(grid: Grid) -> bool:
    """Whether all the squares of a fixed lattice that a grid touches are plain. The tiles of a batch share those."""
    assert grid.crs is not None
    if grid.crs.is_geographic:
        return False
    west, south, east, north = (math.floor(side / _REGION_UNITS) for side in grid.bounds)
    return _is_plain_region(grid.crs, Window(top=south, bottom=north + 1, left=west, right=east + 1))


@lru_cache(maxsize=256)
def _is_plain_region(crs: CRS, squares: Window) -> bool:
    # Small pixels put the outer nodes at its very sides.
    pixels_per_square = 1000
    transform = Affine.scale(_REGION_UNITS) @ Affine.translation(squares.left, squares.top)
    transform = transform @ Affine.scale(1 / pixels_per_square)
    region = Grid(squares.height * pixels_per_square, squares.width * pixels_per_square, transform, crs)
    return _is_plain(region, _node_hectares(region, _FIRST_NODES, _FIRST_NODES))


def _nodes_needed(nodes: np.ndarray) -> int:
    """How many nodes down the first axis make straight lines between them accurate, going by these few."""
    if np.isnan(nodes).any():
        return _MOST_NODES
    bend = np.abs(np.diff(nodes, n=2, axis=0)).max(initial=0)
    error = bend / 8 / nodes.mean()  # It falls with the square of the spacing.
    steps = math.ceil((len(nodes) - 1) * math.sqrt(error / _INTERPOLATION_ERROR))
    return min(max(steps + 1, 2), _MOST_NODES)


def _strip_edges(nodes: np.ndarray, width: int) -> np.ndarray:
    """The edges of strips so narrow that a pixel's area hardly changes across one."""
    areas = np.nan_to_num(nodes)
    change = np.abs(np.diff(areas, axis=1)).sum(axis=1).max() / areas.mean()
    strips = min(math.floor(change / _STRIP_VARIATION) + 1, _MOST_STRIPS, width)
    return np.linspace(0, width, strips + 1).round().astype(int)


def _interpolated(nodes: np.ndarray, pixels: int, places: np.ndarray) -> np.ndarray:
    """Each row of nodes, which spans this many pixels, at some places along it."""
    known = _node_places(pixels, nodes.shape[1])
    return np.array([np.interp(places, known, row) for row in nodes])
