"""Running the stages of fuzzy dynamic clustering, on ever finer grids until one gives K clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segment.cluster.fuzzy.density import DensityGrid
from segment.cluster.fuzzy.merging import Field, MergeLevel
from segment.cluster.fuzzy.plane import Plane
from segment.cluster.partition import nearest_centre_rule, partition_by
from segment.model.rule import Rule
from segment.points.points import Points

TRIMMED_SHARE = 0.001  # at each end of each axis
FIRST_RADIUS = 0.25  # of the longest side
RADII = 14  # each smaller than the last by the root of 2
SEED_SUPPORT = 2.0  # points
SPARE_SEEDS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Hierarchy:
    """The result on one grid: the seeds, and the clusters at each k as they are merged."""

    plane: Plane
    field: Field
    seeds: np.ndarray  # (seeds, 2) nodes
    levels: dict[int, MergeLevel]  # by falling k

    def positions(self, nodes: np.ndarray) -> np.ndarray:
        """Return nodes as points in the features."""
        return self.plane.lift(self.field.grid.positions(nodes))

    def places(self, X: np.ndarray) -> np.ndarray:
        """Return points in units of nodes."""
        return self.field.grid.places(self.plane.project(X))

    def rule(self, k: int) -> Rule:
        """Make the rule for K clusters. It takes the nearest centre: the memberships' density would speckle a map."""
        return nearest_centre_rule(self.positions(self.levels[k].centres))


@dataclass(frozen=True, eq=False, kw_only=True)
class Fuzzy:
    """Fuzzy dynamic clustering with given settings."""

    paper: bool = False  # span every point, and count all occupied nodes alike
    measure: str = "fuzziness"
    radius: float | None = None  # lambda; by default the largest that gives enough seeds
    spacing: float | None = None  # d; by default half the radius
    seeds: np.ndarray | None = None  # (seeds, features), in place of the peaks

    def hierarchy_reaching(self, points: Points, k: int) -> Hierarchy | None:
        """Find the first hierarchy whose K centres are each the nearest to some point, if there is one."""
        for hierarchy in self.hierarchies(points, k):
            if k in hierarchy.levels and partition_by(hierarchy.rule(k), points):
                return hierarchy
        return None

    def hierarchies(self, points: Points, k: int) -> Iterator[Hierarchy]:
        """Yield a hierarchy for each grid that has seeds enough, from the coarsest to the finest."""
        plane = points.shared(Plane.through)
        for grid, seeds in self._seeded_grids(points, plane, k):
            if not len(seeds) or not grid.density.any():
                continue
            field = Field(grid, weighted=not self.paper)
            levels = {len(level.centres): level for level in field.merge_levels(seeds)}
            yield Hierarchy(plane=plane, field=field, seeds=seeds, levels=levels)

    def _seeded_grids(self, points: Points, plane: Plane, k: int) -> Iterator[tuple[DensityGrid, np.ndarray]]:
        """Yield grids with their seeds. Without a given radius or seeds, each has K seeds or more."""
        if self.seeds is not None:
            for grid in self._grids(points):
                places = grid.places(plane.project(self.seeds))
                yield grid, grid.nearest_nodes(places)
        elif self.radius is not None:
            for grid in self._grids(points):
                yield grid, grid.seeds(SEED_SUPPORT)
        else:
            # As a last resort, for a handful of points, any peak is a seed.
            for support in (SEED_SUPPORT, 0.0):
                for grid in self._grids(points):
                    seeds = grid.seeds(support)
                    if len(seeds) >= k:
                        yield grid, seeds[: k + SPARE_SEEDS]

    def _grids(self, points: Points) -> Iterator[DensityGrid]:
        """Yield the grid of the given radius, or else grids of ever smaller radii. Every K shares them."""
        if self.radius is None:
            bounds = points.shared(_bounds, self.paper)
            radii = _shrinking_radii(bounds)
        else:
            radii = [self.radius]
        for radius in radii:
            spacing = self.spacing
            if spacing is None:
                spacing = radius / 2
            yield points.shared(_density_grid, self.paper, self.measure, radius, spacing)


def fuzzy_dynamic(points: Points, k: int, rng: Generator, paper: bool) -> Rule | None:
    """Fit K centres by fuzzy dynamic clustering, or return None if no grid gives K clusters. Nothing is random."""
    hierarchy = Fuzzy(paper=paper).hierarchy_reaching(points, k)
    if hierarchy is None:
        return None
    return hierarchy.rule(k)


def _density_grid(points: Points, paper: bool, measure: str, radius: float, spacing: float) -> DensityGrid:
    flat = points.shared(_projected)
    bounds = points.shared(_bounds, paper)
    return DensityGrid.over(flat, bounds, spacing=spacing, radius=radius, measure=measure)


def _projected(points: Points) -> np.ndarray:
    return points.shared(Plane.through).project(points.X)


def _bounds(points: Points, paper: bool) -> np.ndarray:
    """Return the low and the high corner of the grid. Unless `paper`, a few outliers do not stretch it."""
    ordered = np.sort(points.shared(_projected), axis=0)
    full_bounds = ordered[[0, -1]]
    if paper:
        return full_bounds
    trimmed = int(TRIMMED_SHARE * len(ordered))
    low = ordered[trimmed]
    high = ordered[-1 - trimmed]
    if (low == high).all():  # Nearly all the points are one.
        return full_bounds
    return np.array([low, high])


def _shrinking_radii(bounds: np.ndarray) -> list[float]:
    longest_side = float(np.ptp(bounds, axis=0).max())
    if longest_side == 0:
        longest_side = 1.0
    first = longest_side * FIRST_RADIUS
    return [first / 2 ** (step / 2) for step in range(RADII)]
