"""The first stage of fuzzy dynamic clustering: a measure of fuzziness on a grid, its peaks and their regions."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from segment.errors import InputError
from segment.points.distances import lengths

MOST_NODES = 4_000_000
GENTLE_SLOPE = 0.05  # of the density at the seed
ROUNDING_SLACK = 1e-9  # in nodes, so that a side of a whole number of spacings gains no node by rounding
ALONG_ROW = np.array([0, 1])
ALONG_COLUMN = np.array([1, 0])


def _index_of_fuzziness(distance: np.ndarray) -> np.ndarray:
    return (1 - distance) ** 2


def _entropy(distance: np.ndarray) -> np.ndarray:
    membership = (1 - distance) ** 2 / 2
    remainder = 1 - membership
    return -membership * np.log2(membership) - remainder * np.log2(remainder)


def _pi_ness(distance: np.ndarray) -> np.ndarray:
    inner = 1 - 2 * distance**2
    outer = 2 * (1 - distance) ** 2
    return np.where(distance <= 0.5, inner, outer)


# What a point adds to a node's density, from their distance in radii, below 1.
MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "fuzziness": _index_of_fuzziness,
    "entropy": _entropy,
    "pi": _pi_ness,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class DensityGrid:
    """The density of points at nodes on a plane.

    A node is a pair of integers, and lies at `origin + spacing * node`. A place is any position in those units.
    """

    origin: np.ndarray
    spacing: float
    reach: int  # the radius, in nodes
    density: np.ndarray  # (rows, columns); the paper's z
    point_count: int

    @classmethod
    def over(cls, flat: np.ndarray, bounds: np.ndarray, spacing: float, radius: float, measure: str) -> Self:
        """Measure the density of (n, 2) points at nodes that span `bounds`, the low and the high corner."""
        low, high = bounds
        shape = _grid_shape(high - low, spacing)
        rows, columns = shape
        reach = math.ceil(radius / spacing)
        places = (flat - low) / spacing
        home_nodes = np.floor(places).astype(np.intp)
        totals = np.zeros(rows * columns)
        for offset in product(_offsets(reach, rows), _offsets(reach, columns)):
            nodes = home_nodes + offset
            distances = lengths(places - nodes) * spacing / radius
            near = (distances < 1) & _on_grid(nodes, shape)
            node_numbers = nodes[near, 0] * columns + nodes[near, 1]
            shares = MEASURES[measure](distances[near])
            totals += np.bincount(node_numbers, shares, len(totals))
        return cls(
            origin=low,
            spacing=spacing,
            reach=reach,
            density=totals.reshape(shape) / len(flat),
            point_count=len(flat),
        )

    def places(self, flat: np.ndarray) -> np.ndarray:
        """Return points on the plane in units of nodes."""
        return (flat - self.origin) / self.spacing

    def positions(self, nodes: np.ndarray) -> np.ndarray:
        """Return nodes as points on the plane."""
        return self.origin + self.spacing * nodes

    def nearest_nodes(self, places: np.ndarray) -> np.ndarray:
        """Return the node nearest to each place. Halves round up."""
        last_node = np.subtract(self.density.shape, 1)
        nodes = np.floor(places + 0.5)
        return nodes.clip(0, last_node).astype(np.intp)

    def seeds(self, support: float) -> np.ndarray:
        """Find the peaks that are worth at least `support` points and have no higher one in reach, highest first."""
        from scipy.ndimage import maximum_filter

        highest_in_reach = maximum_filter(self.density, 2 * self.reach + 1, mode="constant")
        is_peak = (self.density == highest_in_reach) & (self.density > 0)
        is_peak &= self.density * self.point_count >= support
        highest_first = np.argsort(-self.density[is_peak], kind="stable")
        peaks = np.argwhere(is_peak)[highest_first]

        # Every node of a plateau is a peak, and only the first is to be a seed.
        taken = np.zeros(self.density.shape, bool)
        seeds = []
        for row, column in peaks:
            if not taken[row, column]:
                seeds.append((row, column))
                taken[self._in_reach(row), self._in_reach(column)] = True
        return np.array(seeds, np.intp).reshape(-1, 2)

    def regions(self, seeds: np.ndarray) -> np.ndarray:
        """Mark the nodes of each seed's initial cluster, as (seeds, rows, columns). The clusters may overlap."""
        inside = np.zeros((len(seeds), *self.density.shape), bool)
        for number, seed in enumerate(seeds):
            for spine_node in self._spread(seed, ALONG_ROW, seeds, number):
                for row, column in self._spread(spine_node, ALONG_COLUMN, seeds, number):
                    inside[number, row, column] = True
        return inside

    def _in_reach(self, index: int) -> slice:
        return slice(max(index - self.reach, 0), index + self.reach + 1)

    def _spread(self, start: np.ndarray, axis: np.ndarray, seeds: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """Yield the nodes both ways from `start`, up to empty ground, or level ground as near to another seed."""
        yield start
        gentle_fall = GENTLE_SLOPE * self._density_at(seeds[number])
        for step in (axis, -axis):
            node = start
            while (ahead := self._density_at(node + step)) > 0:
                is_level = self._density_at(node) - ahead <= gentle_fall
                distances = lengths(seeds - node)
                seeds_as_near = np.count_nonzero(distances <= distances[number])
                if is_level and seeds_as_near > 1:
                    break
                node = node + step
                yield node

    def _density_at(self, node: np.ndarray) -> float:
        if _on_grid(node, self.density.shape):
            return self.density[tuple(node)]
        return 0.0


def _grid_shape(sides: np.ndarray, spacing: float) -> tuple[int, int]:
    """Count the rows and columns of nodes that span two sides, or refuse if they are too many."""
    rows, columns = (math.ceil(side / spacing - ROUNDING_SLACK) + 1 for side in sides)
    if rows * columns > MOST_NODES:
        raise InputError(
            f"A spacing of {spacing:g} makes {rows * columns:,} nodes, and the limit is {MOST_NODES:,}. Widen it."
        )
    return rows, columns


def _offsets(reach: int, side: int) -> range:
    """Return the steps along one axis from the node below a point to the nodes that it may reach."""
    farthest = min(reach, side)
    return range(1 - farthest, farthest + 1)


def _on_grid(nodes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    within = (nodes >= 0) & (nodes < shape)
    return np.asarray(within.all(axis=-1))
