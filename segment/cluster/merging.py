"""The second and third stages of fuzzy dynamic clustering: memberships with updating, and merging."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segment.cluster.density import Grid
from segment.points.distances import squared_distances

# The paper gives no values. These are fitted to its tables.
BETA = 0.3  # the weight of a difference in density
DELTA = 2  # the sharpness of memberships
W = 2  # the power of memberships in an update
ALPHA = 0.3  # the cut that gives a cluster's size when merging
LEAST_DIFFERENCE = 1e-9  # in density, as a share of the greatest


@dataclass(frozen=True, eq=False)
class Stage:
    centres: np.ndarray  # (k, 2) nodes
    psi: float


class Field:
    """Fuzzy clusters over the occupied nodes of a grid, which count alike or, if `weighted`, by their measure."""

    def __init__(self, grid: Grid, weighted: bool) -> None:
        self.grid = grid
        self.nodes = np.argwhere(grid.z > 0)
        self._z = grid.z[grid.z > 0]
        self._shares = self._z / self._z.sum() if weighted else np.full(len(self._z), 1 / len(self._z))
        around = np.pad(grid.z, 1)
        self._neighbour_z = (around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]) / 4

    def memberships(self, centres: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(k, places), summing to 1 over the clusters. A place has the density of its nearest node."""
        at = tuple(self.grid.nearest_nodes(places).T)
        z, centre_z = self.grid.z[at], self.grid.z[tuple(centres.T)][:, None]
        least = LEAST_DIFFERENCE * self._z.max()
        z = np.where((np.abs(z - centre_z) < least).any(axis=0), self._neighbour_z[at], z)
        distances = np.sqrt(squared_distances(centres, places)) * np.maximum(np.abs(z - centre_z), least) ** BETA
        pulls = np.divide(distances.min(axis=0), distances, out=np.ones_like(distances), where=distances > 0) ** DELTA
        return pulls / pulls.sum(axis=0)

    def psi(self, memberships: np.ndarray) -> float:
        """Separability: 1 for crisp clusters, 0 where every node belongs to all of them equally."""
        k = len(memberships)
        # A node's r-th lowest membership is the lesser one in k - 1 - r pairs.
        overlap = np.einsum("r,rn,n->", np.arange(k - 1.0, -1, -1), np.sort(memberships, axis=0), self._shares)
        return float(1 - 2 * overlap / max(k - 1, 1))

    def stages(self, seeds: np.ndarray) -> Iterator[Stage]:
        """The updated clusters at each k, from one for each seed down to one."""
        stage, memberships = self._updated(seeds)
        yield stage
        while len(stage.centres) > 1:
            stage, memberships = self._updated(self._merged(stage.centres, memberships))
            yield stage

    def _updated(self, centres: np.ndarray) -> tuple[Stage, np.ndarray]:
        memberships = self.memberships(centres, self.nodes)
        stage = Stage(centres, self.psi(memberships))
        while True:
            pulls = memberships**W * self._shares
            centres = self.grid.nearest_nodes(np.einsum("kn,nf->kf", pulls, self.nodes) / pulls.sum(axis=1)[:, None])
            moved = self.memberships(centres, self.nodes)
            if not (psi := self.psi(moved)) > stage.psi:
                return stage, memberships
            stage, memberships = Stage(centres, psi), moved

    def _merged(self, centres: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """Join the pair with the most overlap, shared density and disparity in size. Failing any, the nearest."""
        cuts = memberships > ALPHA
        shared = np.einsum("in,jn->ij", cuts * self._z, cuts)
        sizes = shared.diagonal()
        scores = np.zeros_like(shared)
        for i, j in np.argwhere(np.triu(shared, 1)):
            overlap = (np.minimum(memberships[i], memberships[j]) * self._shares).sum()
            scores[i, j] = overlap * shared[i, j] * abs(sizes[i] - sizes[j])
        if not scores.any():
            scores = -squared_distances(centres, centres)
            np.fill_diagonal(scores, -np.inf)
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        merged = np.delete(centres, second, axis=0)
        merged[first] = self.grid.nearest_nodes((centres[first] + centres[second]) / 2)
        return merged
