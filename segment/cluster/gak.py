"""GAK-means: a genetic search for the K centres with the least sum of unsquared distances to the points."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Plan, evolve, random_starts
from segment.cluster.lloyd import MOST_STEPS, sample_blocks, summary_blocks, unseeded_starts
from segment.cluster.mutations import drop_centre, scale_genes
from segment.cluster.partition import nearest_centre_rule
from segment.model.rule import Rule
from segment.points.points import Points

SEARCH = Plan(children=20, generations=100, patience=2, crossover=0.8, mutation=0.8, progress=3e-4)
CENTRES_PER_PATIENCE = 3  # With more centres, fewer mutations hit the right one, so the search waits longer.

# A generation's work grows with the square of K, and what it gains falls. Beyond these the search is cut short.
FULL_SEARCH_K = 24
FULL_POPULATION_K = 50
MISSED_CLUSTER_GAIN = 0.2  # of one cluster's share of the cost
SUMMARY_GROUPS = 512
CENTRES_PER_SUMMARY = 24  # The summary grows by SUMMARY_GROUPS for each this many centres.

FINALIST_POINTS = 75_000  # a budget: the number of finalists times the number of points
FEWEST_FINALISTS = 3
MOST_FINALISTS = 10
FINALIST_WORK = 120_000_000  # another: one finalist's k-means steps, times the points, times K
FEWEST_STEPS = 10


def gak_means(points: Points, k: int, rng: Generator, paper: bool) -> Rule:
    """Fit K centres by GAK-means. A point joins the nearest."""
    if paper:
        return nearest_centre_rule(_published_search(points, k, rng))
    return nearest_centre_rule(_search(points, k, rng))


def _search(points: Points, k: int, rng: Generator) -> np.ndarray:
    """Evolve on a summary, where that is cheap, and let the best chromosomes compete on all the points."""
    groups = SUMMARY_GROUPS * (1 + k // CENTRES_PER_SUMMARY)
    summary = points.shared(summary_blocks, groups)
    plan = _plan_for(k)
    starts = unseeded_starts(points.X, plan.children, k, rng)
    evaluate = partial(summary.evaluate, rng=rng)
    population, costs = evolve(starts, evaluate, drop_centre, plan, rng)
    if costs[0] == np.inf:  # The summary has fewer than K points.
        population = starts

    finalist_count = np.clip(FINALIST_POINTS // len(points), FEWEST_FINALISTS, MOST_FINALISTS)
    steps = np.clip(FINALIST_WORK // (len(points) * k), FEWEST_STEPS, MOST_STEPS)
    finalists = points.shared(sample_blocks).evaluate(population[:finalist_count], rng, int(steps))
    return finalists.population[finalists.costs.argmin()]


def _plan_for(k: int) -> Plan:
    """Among many centres, go on only while mutations find clusters that were missed, and with fewer chromosomes."""
    plan = replace(SEARCH, patience=SEARCH.patience + min(k, FULL_POPULATION_K) // CENTRES_PER_PATIENCE)
    if k <= FULL_SEARCH_K:
        return plan
    pairs = math.ceil(SEARCH.children / 2 * min(FULL_POPULATION_K / k, 1) ** 2)
    return replace(plan, children=2 * pairs, progress=MISSED_CLUSTER_GAIN / k)


def _published_search(points: Points, k: int, rng: Generator) -> np.ndarray:
    """Evolve from random points, with one k-means step for each evaluation."""
    sample = points.shared(sample_blocks)
    starts = random_starts(points.distinct, PAPER_POPULATION, k, rng)
    evaluate = partial(sample.evaluate, rng=rng, steps=1)
    last = evolve(starts, evaluate, scale_genes, PAPER_PLAN, rng)
    return last.population[0]
