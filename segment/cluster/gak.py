"""GAK-means: a genetic search for the K centres with the least sum of unsquared distances to the points."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Plan, evolve, random_starts
from segment.cluster.lloyd import summary_cloud, unseeded, whole_cloud
from segment.model.rule import Rule
from segment.points.points import Points

POPULATION = 20
SEARCH = Plan(children=20, generations=100, patience=2, crossover=0.8, mutation=0.8, progress=3e-4)
FINALISTS = (3, 10)  # the fewest and the most; between these, as many as the budget of points allows
FINALIST_POINTS = 75_000
SUMMARY_GROUPS = 512


def gak_means(points: Points, k: int, rng: Generator, paper: bool) -> Rule:
    centres = _published_search(points, k, rng) if paper else _search(points, k, rng)
    return Rule(centres, np.arange(k))


def _search(points: Points, k: int, rng: Generator) -> np.ndarray:
    """Evolve on a summary, where that is cheap, and let the best chromosomes compete on all the points."""
    whole, summary = points.shared(whole_cloud), points.shared(summary_cloud, SUMMARY_GROUPS * (1 + k // 24))
    starts = unseeded(points.X, POPULATION, k, rng)
    plan = replace(SEARCH, patience=SEARCH.patience + k // 3)  # With more centres, fewer mutations hit the right one.
    found, costs = evolve(starts, partial(summary.evaluate, rng=rng), drop_centre, plan, rng)
    if costs[0] == np.inf:  # The summary has fewer than K points.
        found = starts
    found, costs = whole.evaluate(found[: np.clip(FINALIST_POINTS // len(points), *FINALISTS)], rng)
    return found[costs.argmin()]


def drop_centre(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """Blank one centre, most often a crowded one, for the evaluation to seed again where points are far from any."""
    members, k, _ = population.shape
    squares = sum((genes[:, :, None] - genes[:, None]) ** 2 for genes in population.transpose(2, 0, 1))
    dropped = (np.sort(squares, axis=2)[:, :, 1] * rng.random((members, k))).argmin(axis=1)
    mutants = rng.random(members) < rates
    population[mutants, dropped[mutants]] = np.nan
    return population


def _published_search(points: Points, k: int, rng: Generator) -> np.ndarray:
    starts = random_starts(points.distinct, PAPER_POPULATION, k, rng)
    evaluate = partial(points.shared(whole_cloud).evaluate, rng=rng, steps=1)
    return evolve(starts, evaluate, scale_genes, PAPER_PLAN, rng)[0][0]


def scale_genes(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """The published mutation: a gene v becomes v(1 ± 2u), or ±2u if it is zero, with u uniform on [0, 1]."""
    steps = rng.uniform(-2, 2, population.shape) * np.where(population == 0, 1, population)
    return population + steps * (rng.random(population.shape) < rates[:, None, None])
