"""The first stage of fuzzy dynamic clustering: a measure of fuzziness on a grid, its peaks and their regions."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from segment.errors import InputError
from segment.points.distances import lengths

MOST_NODES = 4_000_000
GENTLE_SLOPE = 0.05  # of the seed's measure


def _index_of_fuzziness(t: np.ndarray) -> np.ndarray:
    return (1 - t) ** 2


def _entropy(t: np.ndarray) -> np.ndarray:
    s = (1 - t) ** 2 / 2
    return -s * np.log2(s) - (1 - s) * np.log2(1 - s)


def _pi_ness(t: np.ndarray) -> np.ndarray:
    return np.where(t <= 0.5, 1 - 2 * t**2, 2 * (1 - t) ** 2)


# What a point adds to a node's measure, from their distance in radii, below 1.
MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "fuzziness": _index_of_fuzziness,
    "entropy": _entropy,
    "pi": _pi_ness,
}


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes on a plane. A node is a pair of integers, and lies at `origin + spacing * node`."""

    origin: np.ndarray
    spacing: float
    window: int  # the radius, in nodes
    z: np.ndarray  # the measure at each node
    count: int  # of the points

    @classmethod
    def over(cls, plane: np.ndarray, bounds: np.ndarray, spacing: float, radius: float, measure: str) -> "Grid":
        """The measure of (n, 2) points on nodes that span `bounds`, the low and the high corner."""
        rows, columns = (math.ceil(side / spacing - 1e-9) + 1 for side in bounds[1] - bounds[0])
        if rows * columns > MOST_NODES:
            raise InputError(
                f"A spacing of {spacing:g} makes {rows * columns:,} nodes, and the limit is {MOST_NODES:,}. Widen it."
            )
        window = math.ceil(radius / spacing)
        places = (plane - bounds[0]) / spacing
        homes = np.floor(places).astype(np.intp)
        z = np.zeros(rows * columns)
        for offset in product(*(range(1 - min(window, side), min(window, side) + 1) for side in (rows, columns))):
            nodes = homes + offset
            t = lengths(places - nodes) * spacing / radius
            near = (t < 1) & (nodes >= 0).all(axis=1) & (nodes < (rows, columns)).all(axis=1)
            z += np.bincount(nodes[near, 0] * columns + nodes[near, 1], MEASURES[measure](t[near]), len(z))
        return cls(bounds[0], spacing, window, z.reshape(rows, columns) / len(plane), len(plane))

    def places(self, plane: np.ndarray) -> np.ndarray:
        """Points in units of nodes."""
        return (plane - self.origin) / self.spacing

    def nearest_nodes(self, places: np.ndarray) -> np.ndarray:
        """Halves round up."""
        return np.floor(places + 0.5).clip(0, np.subtract(self.z.shape, 1)).astype(np.intp)

    def seeds(self, support: float) -> np.ndarray:
        """The peaks that are worth at least `support` points and have no higher one in their window, highest first."""
        from scipy.ndimage import maximum_filter

        highest = maximum_filter(self.z, 2 * self.window + 1, mode="constant")
        peaks = np.argwhere((self.z == highest) & (self.z > 0) & (self.z * self.count >= support))
        taken, seeds = np.zeros(self.z.shape, bool), []
        for peak in peaks[np.argsort(-self.z[tuple(peaks.T)], kind="stable")]:
            if not taken[tuple(peak)]:
                seeds.append(peak)
                taken[tuple(slice(max(at - self.window, 0), at + self.window + 1) for at in peak)] = True
        return np.array(seeds, np.intp).reshape(-1, 2)

    def regions(self, seeds: np.ndarray) -> np.ndarray:
        """(seeds, rows, columns): the nodes of each seed's initial cluster. The clusters may overlap."""
        inside = np.zeros((len(seeds), *self.z.shape), bool)
        for number, seed in enumerate(seeds):
            for spine in self._line(seed, np.array([0, 1]), seeds, number):
                for row, column in self._line(spine, np.array([1, 0]), seeds, number):
                    inside[number, row, column] = True
        return inside

    def _line(self, start: np.ndarray, axis: np.ndarray, seeds: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """The nodes both ways from `start`, as far as empty ground or level ground that another seed is as near to."""
        yield start
        gentle = GENTLE_SLOPE * self._at(seeds[number])
        for step in (axis, -axis):
            node = start
            while (ahead := self._at(node + step)) > 0:
                distances = lengths(seeds - node)
                if self._at(node) - ahead <= gentle and (distances <= distances[number]).sum() > 1:
                    break
                node = node + step
                yield node

    def _at(self, node: np.ndarray) -> float:
        return self.z[tuple(node)] if (node >= 0).all() and (node < self.z.shape).all() else 0.0
