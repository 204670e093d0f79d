"""GAK-means: a genetic search for the K centres with the least sum of unsquared distances to the points."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster.assign import Frame
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Plan, evolve, random_starts
from segment.indices.points import Points, lengths
from segment.kernels.centres import blocked, lloyd, padded, seed_centres
from segment.rule import Rule

POPULATION = 10
SEARCH = Plan(children=10, generations=40, patience=3, crossover=0.8, mutation=0.8, progress=1e-3)
FINALISTS = 4
POLISH = Plan(children=2, generations=10, patience=1, crossover=0.5, mutation=1.0, progress=1e-3)
SEARCH_POINTS = 2048
SEARCH_POINTS_A_CLUSTER = 64
SEEDING_TRIALS = 3
MOST_STEPS = 300


@dataclass(frozen=True)
class Sample:
    """Points as the kernels take them."""

    frame: Frame
    blocks: np.ndarray
    size: int

    @classmethod
    def of(cls, points: Points) -> "Sample":
        """The points are shuffled, so that any leading part of them is a fair subsample."""
        frame = Frame.around(points.X)
        return cls(frame, blocked(frame.into(np.random.default_rng(0).permutation(points.X))), len(points))

    def head(self, size: int) -> "Sample":
        size = min(size, self.size)
        return Sample(self.frame, self.blocks[: -(-size // self.blocks.shape[2])], size)

    def evaluate(
        self, population: np.ndarray, rng: Generator, steps: int = MOST_STEPS, settled: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Seed any NaN centres, then take k-means steps until at most the share `settled` of the points move."""
        centres = padded(self.frame.into(population))
        seed_centres(self.blocks, self.size, centres, rng.random((*centres.shape[:2], SEEDING_TRIALS)))
        costs = lloyd(self.blocks, self.size, centres, steps, int(settled * self.size))
        return self.frame.out_of(centres[..., : population.shape[2]]), costs


def gak_means(points: Points, k: int, rng: Generator, paper: bool) -> Rule:
    centres = _published_search(points, k, rng) if paper else search(points, k, rng)[0]
    return Rule(centres, np.arange(k))


def search(points: Points, k: int, rng: Generator) -> np.ndarray:
    """The best chromosomes, best first: evolved on a subsample, where that is cheap, and then on all the points."""
    whole = points.shared(Sample.of)
    part = whole.head(max(SEARCH_POINTS, SEARCH_POINTS_A_CLUSTER * k))
    starts = np.full((POPULATION, k, points.X.shape[1]), np.nan)
    starts[:, 0] = points.X[rng.integers(len(points), size=POPULATION)]
    found, costs = evolve(starts, partial(part.evaluate, rng=rng, settled=0.004), drop_centre, SEARCH, rng)
    if costs[0] == np.inf:  # The subsample has fewer than K distinct points.
        found = starts
    found, _ = evolve(found[:FINALISTS], partial(whole.evaluate, rng=rng, settled=0.001), drop_centre, POLISH, rng)
    found[:1] = whole.evaluate(found[:1], rng)[0]
    return found


def drop_centre(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """Blank one centre, most often a crowded one, for the evaluation to seed again where points are far from any."""
    members, k, _ = population.shape
    crowding = np.sort(lengths(population[:, :, None] - population[:, None]), axis=2)[:, :, min(1, k - 1)]
    dropped = (crowding * rng.random((members, k)) ** 0.5).argmin(axis=1)
    mutants = (rng.random(members) < rates) & (k > 1)
    population[mutants, dropped[mutants]] = np.nan
    return population


def _published_search(points: Points, k: int, rng: Generator) -> np.ndarray:
    starts = random_starts(points.distinct, PAPER_POPULATION, k, rng)
    evaluate = partial(points.shared(Sample.of).evaluate, rng=rng, steps=1)
    return evolve(starts, evaluate, scale_genes, PAPER_PLAN, rng)[0][0]


def scale_genes(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """The published mutation: a gene v becomes v(1 ± 2u), or ±2u if it is zero, with u uniform on [0, 1]."""
    steps = rng.uniform(-2, 2, population.shape) * np.where(population == 0, 1, population)
    return population + steps * (rng.random(population.shape) < rates[:, None, None])
