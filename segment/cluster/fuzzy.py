"""Fuzzy dynamic clustering (Pal and Mitra), on a plane through the points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segment.cluster.density import Grid
from segment.cluster.merging import Field, Stage
from segment.cluster.partition import partition_by
from segment.model.rule import Rule
from segment.points.points import Points

TRIMMED_SHARE = 0.001  # at each end of each axis
RADII = 14  # from a quarter of the longest side, each smaller than the last by the root of 2
SEED_SUPPORT = 2.0  # points
SPARE_SEEDS = 8


@dataclass(frozen=True, eq=False)
class Plane:
    """The features themselves if there are at most two, and otherwise their first two principal components."""

    origin: np.ndarray
    axes: np.ndarray  # (2, features)

    @classmethod
    def through(cls, points: Points) -> "Plane":
        features = points.X.shape[1]
        if features <= 2:
            return cls(np.zeros(features), np.eye(2, features))
        origin = points.X.mean(axis=0)
        centred = points.X - origin
        axes = np.linalg.eigh(np.einsum("nf,ng->fg", centred, centred))[1].T[:-3:-1]
        # The sign of an eigenvector depends on the library, and would move the grid.
        return cls(origin, axes * np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None])

    def onto(self, X: np.ndarray) -> np.ndarray:
        return np.einsum("nf,af->na", X - self.origin, self.axes)

    def lifted(self, flat: np.ndarray) -> np.ndarray:
        return self.origin + np.einsum("na,af->nf", flat, self.axes)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """One run: the seeds, and the clusters at each k as they are merged."""

    plane: Plane
    field: Field
    seeds: np.ndarray
    stages: dict[int, Stage]

    def positions(self, nodes: np.ndarray) -> np.ndarray:
        """Nodes as points in the features."""
        return self.plane.lifted(self.field.grid.origin + self.field.grid.spacing * nodes)

    def places(self, X: np.ndarray) -> np.ndarray:
        """Points in units of nodes."""
        return self.field.grid.places(self.plane.onto(X))

    def rule(self, k: int) -> Rule:
        """The nearest centre: the density term of the memberships would speckle a map."""
        return Rule(self.positions(self.stages[k].centres), np.arange(k))


@dataclass(frozen=True, eq=False)
class Fuzzy:
    """The algorithm's settings."""

    paper: bool = False  # span every point, and count all occupied nodes alike
    measure: str = "fuzziness"
    radius: float | None = None  # lambda; by default the largest that gives enough seeds
    spacing: float | None = None  # d; by default half the radius
    seeds: np.ndarray | None = None  # (seeds, features), in place of the peaks

    def reaching(self, points: Points, k: int) -> Hierarchy | None:
        """The first run whose K centres are each the nearest to some point."""
        for run in self.runs(points, k):
            if k in run.stages and partition_by(run.rule(k), points):
                return run
        return None

    def runs(self, points: Points, k: int) -> Iterator[Hierarchy]:
        """Runs from the coarsest grid to the finest. Without a given radius or seeds, each has K seeds or more."""
        plane = points.shared(Plane.through)
        automatic = self.radius is None and self.seeds is None
        # As a last resort, for a handful of points, any peak is a seed.
        for support in (SEED_SUPPORT, 0.0) if automatic else (SEED_SUPPORT,):
            for level in range(RADII if self.radius is None else 1):
                grid = points.shared(_grid, self.paper, self.measure, self.radius, self.spacing, level)
                if self.seeds is None:
                    seeds = grid.seeds(support)[: k + SPARE_SEEDS if automatic else None]
                else:
                    seeds = grid.nearest_nodes(grid.places(plane.onto(self.seeds)))
                if len(seeds) >= (k if automatic else 1) and grid.z.any():
                    field = Field(grid, weighted=not self.paper)
                    yield Hierarchy(plane, field, seeds, {len(stage.centres): stage for stage in field.stages(seeds)})


def fuzzy_dynamic(points: Points, k: int, rng: Generator, paper: bool) -> Rule | None:
    run = Fuzzy(paper).reaching(points, k)
    return run.rule(k) if run else None


def _grid(points: Points, paper: bool, measure: str, radius: float | None, spacing: float | None, level: int) -> Grid:
    flat = points.shared(Plane.through).onto(points.X)
    ordered, trimmed = np.sort(flat, axis=0), 0 if paper else int(TRIMMED_SHARE * len(flat))
    bounds = ordered[[trimmed, -1 - trimmed]]
    if (bounds[0] == bounds[1]).all():  # Nearly all the points are one.
        bounds = ordered[[0, -1]]
    radius = radius or (float(np.ptp(bounds, axis=0).max()) or 1.0) / 4 / 2 ** (level / 2)
    return Grid.over(flat, bounds, spacing or radius / 2, radius, measure)
