"""The genetic loop of GAK-means and GAPS, and its operators.

A chromosome is K centres, so a population is (members, K, features). Its fitness is the inverse of its cost.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

# Returns the chromosomes as their evaluation has moved them, and their costs: infinite if a cluster is empty.
Evaluate = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
# Takes chromosomes and a rate for each, and returns them changed.
Mutate = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]

PAPER_POPULATION = 100
SAME_COST = 1e-6


@dataclass(frozen=True)
class Plan:
    children: int  # in each generation
    generations: int
    crossover: float
    mutation: float
    patience: int = 1000  # generations without progress that end the search early
    progress: float = 0.0  # the least relative fall in cost that counts
    adaptive: bool = False  # the rates fall from their full values at the mean fitness to zero at the best
    published: bool = False  # children replace all but the best parent, and crossover does not line centres up


PAPER_PLAN = Plan(PAPER_POPULATION, generations=30, crossover=0.8, mutation=0.01, published=True)


def evolve(
    starts: np.ndarray, evaluate: Evaluate, mutate: Mutate, plan: Plan, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The last population and its costs, best first."""
    population, costs = _survivors(*evaluate(starts), len(starts), plan)
    stalled = 0
    for _ in range(plan.generations):
        if stalled == plan.patience or not 0 < costs[0] < np.inf:
            break
        children, child_costs = evaluate(_breed(population, costs, mutate, plan, rng))
        stalled = 0 if child_costs.min() < costs[0] * (1 - plan.progress) else stalled + 1
        kept = 1 if plan.published else len(population)
        population, costs = _survivors(
            np.concatenate([population[:kept], children]),
            np.concatenate([costs[:kept], child_costs]),
            len(starts),
            plan,
        )
    return population, costs


def random_starts(distinct: np.ndarray, members: int, k: int, rng: Generator) -> np.ndarray:
    """Chromosomes of K different points each."""
    return distinct[[rng.choice(len(distinct), k, replace=False) for _ in range(members)]]


def _survivors(population: np.ndarray, costs: np.ndarray, size: int, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(costs, kind="stable")
    if not plan.published:  # Copies of one solution would soon fill a small population.
        order = order[np.append(True, costs[order[1:]] > costs[order[:-1]] * (1 + SAME_COST))]
    return population[order[:size]], costs[order[:size]]


def _breed(population: np.ndarray, costs: np.ndarray, mutate: Mutate, plan: Plan, rng: Generator) -> np.ndarray:
    fitness = costs[0] / costs
    wheel = np.cumsum(fitness)
    parents = np.searchsorted(wheel, rng.random((2, plan.children // 2)) * wheel[-1])
    scale = adaptive_scale(fitness) if plan.adaptive else np.ones(len(fitness))
    pairs = population[parents]
    if not plan.published:
        pairs = _lined_up(pairs, rng)
    crossing = rng.random(parents.shape[1]) < plan.crossover * scale[parents].min(axis=0)
    return mutate(cross(pairs, crossing, rng), plan.mutation * scale[parents].ravel(), rng)


def adaptive_scale(fitness: np.ndarray) -> np.ndarray:
    """Srinivas and Patnaik's share of the full rates: 1 up to the mean fitness, falling to 0 at the best."""
    lead = fitness.max() - fitness.mean()
    return np.minimum((fitness.max() - fitness) / lead, 1) if lead > 0 else np.ones(len(fitness))


def _lined_up(pairs: np.ndarray, rng: Generator) -> np.ndarray:
    """Order both parents' centres along one random direction, so that a cut swaps a region and not a jumble."""
    heights = np.einsum("spkf,pf->spk", pairs, rng.standard_normal((pairs.shape[1], pairs.shape[3])))
    return np.take_along_axis(pairs, heights.argsort(axis=2)[..., None], axis=2)


def cross(pairs: np.ndarray, crossing: np.ndarray, rng: Generator) -> np.ndarray:
    """One-point crossover, between two centres, of (2, pairs, K, features). Each pair gives two children."""
    k = pairs.shape[2]
    cuts = np.where(crossing, rng.integers(1, k, len(crossing)), k)
    return np.where((np.arange(k) < cuts[:, None])[..., None], pairs, pairs[::-1]).reshape(-1, *pairs.shape[2:])
