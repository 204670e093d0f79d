"""The second and third stages of fuzzy dynamic clustering: memberships with updating, and merging."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segment.cluster.fuzzy.density import DensityGrid
from segment.points.distances import closeness, squared_distances

# The paper gives no values. These are fitted to its tables.
DENSITY_POWER = 0.3  # beta: the weight of a difference in density
SHARPNESS = 2  # delta: how fast memberships fall with distance
UPDATE_POWER = 2  # w: the power of memberships in an update
ALPHA_CUT = 0.3  # the membership above which a node counts towards a cluster's size

LEAST_DIFFERENCE = 1e-9  # in density, as a share of the greatest


@dataclass(frozen=True, eq=False)
class MergeLevel:
    """The clusters at one k, on the way from one for each seed down to one."""

    centres: np.ndarray  # (k, 2) nodes
    psi: float  # their separability


class Field:
    """Fuzzy clusters over the occupied nodes of a grid, which count alike or, if `weighted`, by their density."""

    def __init__(self, grid: DensityGrid, weighted: bool) -> None:
        occupied = grid.density > 0
        self.grid = grid
        self.nodes = np.argwhere(occupied)
        self._node_density = grid.density[occupied]
        self._neighbour_density = _mean_of_neighbours(grid.density)
        if weighted:
            self._node_shares = self._node_density / self._node_density.sum()
        else:
            self._node_shares = np.full(len(self.nodes), 1 / len(self.nodes))

    def memberships(self, centres: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return how far each place belongs to each cluster, as (k, places), summing to 1 over the clusters."""
        distances = np.sqrt(squared_distances(centres, places))
        distances *= self._density_differences(centres, places) ** DENSITY_POWER
        pulls = closeness(distances) ** SHARPNESS
        return pulls / pulls.sum(axis=0)

    def psi(self, memberships: np.ndarray) -> float:
        """Return the separability: 1 for crisp clusters, 0 where every node belongs to all of them equally."""
        k = len(memberships)
        rising = np.sort(memberships, axis=0)
        # A node's r-th lowest membership is the lesser one in k - 1 - r pairs.
        pair_counts = np.arange(k - 1.0, -1, -1)
        overlap = np.einsum("r,rn,n->", pair_counts, rising, self._node_shares)
        return float(1 - 2 * overlap / max(k - 1, 1))

    def merge_levels(self, seeds: np.ndarray) -> Iterator[MergeLevel]:
        """Yield the updated clusters at each k, from one for each seed down to one."""
        level, memberships = self._update(seeds)
        yield level
        while len(level.centres) > 1:
            centres = self._merge_one_pair(level.centres, memberships)
            level, memberships = self._update(centres)
            yield level

    def _density_differences(self, centres: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return the positive (k, places) differences in density. A place has that of its nearest node."""
        rows, columns = self.grid.nearest_nodes(places).T
        density = self.grid.density[rows, columns]
        centre_density = self.grid.density[tuple(centres.T)][:, None]
        least = LEAST_DIFFERENCE * self._node_density.max()
        # A place as dense as a centre would belong to it wholly, however far away, so it takes its neighbours' density.
        like_a_centre = (np.abs(density - centre_density) < least).any(axis=0)
        density = np.where(like_a_centre, self._neighbour_density[rows, columns], density)
        return np.maximum(np.abs(density - centre_density), least)

    def _update(self, centres: np.ndarray) -> tuple[MergeLevel, np.ndarray]:
        """Move the centres to their fuzzy means while psi rises. Return the best level and its memberships."""
        memberships = self.memberships(centres, self.nodes)
        level = MergeLevel(centres, self.psi(memberships))
        while True:
            moved_centres = self._fuzzy_means(memberships)
            moved_memberships = self.memberships(moved_centres, self.nodes)
            psi = self.psi(moved_memberships)
            if not psi > level.psi:  # NaN too
                return level, memberships
            level = MergeLevel(moved_centres, psi)
            memberships = moved_memberships

    def _fuzzy_means(self, memberships: np.ndarray) -> np.ndarray:
        """Return the node nearest to each cluster's mean."""
        pulls = memberships**UPDATE_POWER * self._node_shares
        sums = np.einsum("kn,nf->kf", pulls, self.nodes)
        means = sums / pulls.sum(axis=1)[:, None]
        return self.grid.nearest_nodes(means)

    def _merge_one_pair(self, centres: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """Replace the pair of centres with the best score, or failing any the nearest pair, by their midpoint."""
        scores = self._merge_scores(memberships)
        if not scores.any():
            scores = -squared_distances(centres, centres)
            np.fill_diagonal(scores, -np.inf)
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        midpoint = (centres[first] + centres[second]) / 2
        merged = np.delete(centres, second, axis=0)
        merged[first] = self.grid.nearest_nodes(midpoint)
        return merged

    def _merge_scores(self, memberships: np.ndarray) -> np.ndarray:
        """Score each pair, above the diagonal: its overlap, times its shared density, times its disparity in size."""
        inside = memberships > ALPHA_CUT
        shared_density = np.einsum("in,jn->ij", inside * self._node_density, inside)
        sizes = shared_density.diagonal()
        scores = np.zeros_like(shared_density)
        for first, second in np.argwhere(np.triu(shared_density, 1)):
            lesser = np.minimum(memberships[first], memberships[second])
            overlap = (lesser * self._node_shares).sum()
            disparity = abs(sizes[first] - sizes[second])
            scores[first, second] = overlap * shared_density[first, second] * disparity
        return scores


def _mean_of_neighbours(density: np.ndarray) -> np.ndarray:
    """Return the mean of the four nodes beside each node. Beyond the grid the density is zero."""
    padded = np.pad(density, 1)
    above = padded[:-2, 1:-1]
    below = padded[2:, 1:-1]
    left = padded[1:-1, :-2]
    right = padded[1:-1, 2:]
    return (above + below + left + right) / 4
