"""The genetic loop of GAK-means and GAPS: selection, crossover and survival.

A chromosome is K centres, so a population is (members, K, features). Its fitness is the inverse of its cost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

PAPER_POPULATION = 100
SAME_COST = 1e-6  # Chromosomes whose costs differ by a smaller share count as copies.


class Evaluated(NamedTuple):
    """Chromosomes as their evaluation has moved them, with their costs."""

    population: np.ndarray
    costs: np.ndarray  # infinite where a cluster is empty


Evaluate = Callable[[np.ndarray], Evaluated]
# Takes chromosomes and a rate for each, and returns them changed.
Mutate = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The settings of one genetic search."""

    children: int  # in each generation
    generations: int
    crossover: float  # the rate
    mutation: float  # the rate
    patience: int = 1000  # generations without progress that end the search early
    progress: float = 0.0  # the least relative fall in cost that counts
    adaptive: bool = False  # the rates fall from their full values at the mean fitness to zero at the best
    published: bool = False  # children replace all but the best parent, and crossover does not line centres up


PAPER_PLAN = Plan(children=PAPER_POPULATION, generations=30, crossover=0.8, mutation=0.01, published=True)


def evolve(starts: np.ndarray, evaluate: Evaluate, mutate: Mutate, plan: Plan, rng: Generator) -> Evaluated:
    """Breed from the starting chromosomes, and return the last population, best first."""
    size = len(starts)
    parents = _fittest(evaluate(starts), size, plan)
    stalled = 0
    for _ in range(plan.generations):
        least_cost = parents.costs[0]
        # Fitness is undefined at a cost of zero or infinity.
        if stalled == plan.patience or not 0 < least_cost < np.inf:
            break
        children = evaluate(_breed(parents, mutate, plan, rng))
        if children.costs.min() < least_cost * (1 - plan.progress):
            stalled = 0
        else:
            stalled += 1
        parents = _fittest(_contenders(parents, children, plan), size, plan)
    return parents


def random_starts(distinct: np.ndarray, members: int, k: int, rng: Generator) -> np.ndarray:
    """Draw chromosomes of K different points each."""
    rows = [rng.choice(len(distinct), k, replace=False) for _ in range(members)]
    return distinct[rows]


def adaptive_scale(fitness: np.ndarray) -> np.ndarray:
    """Return Srinivas and Patnaik's share of the full rates: 1 up to the mean fitness, falling to 0 at the best."""
    lead = fitness.max() - fitness.mean()
    if lead > 0:
        return np.minimum((fitness.max() - fitness) / lead, 1)
    return np.ones(len(fitness))


def cross(pairs: np.ndarray, crossing: np.ndarray, rng: Generator) -> np.ndarray:
    """Return two children for each of (2, pairs, K, features) parents.

    A pair that is `crossing` swaps its centres after a random cut. The children of any other are its copies.
    """
    _, pair_count, k, features = pairs.shape
    random_cuts = rng.integers(1, k, pair_count)
    cuts = np.where(crossing, random_cuts, k)
    before_cut = np.arange(k) < cuts[:, None]
    children = np.where(before_cut[..., None], pairs, pairs[::-1])
    return children.reshape(-1, k, features)


def _contenders(parents: Evaluated, children: Evaluated, plan: Plan) -> Evaluated:
    """Join the children to those parents that may survive."""
    kept = len(parents.population)
    if plan.published:
        kept = 1
    return Evaluated(
        population=np.concatenate([parents.population[:kept], children.population]),
        costs=np.concatenate([parents.costs[:kept], children.costs]),
    )


def _fittest(contenders: Evaluated, size: int, plan: Plan) -> Evaluated:
    """Keep at most `size` chromosomes, best first."""
    order = np.argsort(contenders.costs, kind="stable")
    if not plan.published:  # Copies of one solution would soon fill a small population.
        costs = contenders.costs[order]
        differs_from_previous = costs[1:] > costs[:-1] * (1 + SAME_COST)
        order = order[np.append(True, differs_from_previous)]
    kept = order[:size]
    return Evaluated(contenders.population[kept], contenders.costs[kept])


def _breed(parents: Evaluated, mutate: Mutate, plan: Plan, rng: Generator) -> np.ndarray:
    """Make one generation's children, from parents that are ordered best first."""
    fitness = parents.costs[0] / parents.costs
    pair_count = plan.children // 2
    chosen = _spin_roulette(fitness, pair_count, rng)
    rate_shares = np.ones(chosen.shape)
    if plan.adaptive:
        rate_shares = adaptive_scale(fitness)[chosen]

    pairs = parents.population[chosen]
    if not plan.published:
        pairs = _line_up(pairs, rng)
    crossover_rates = plan.crossover * rate_shares.min(axis=0)
    crossing = rng.random(pair_count) < crossover_rates
    children = cross(pairs, crossing, rng)
    return mutate(children, plan.mutation * rate_shares.ravel(), rng)


def _spin_roulette(fitness: np.ndarray, pair_count: int, rng: Generator) -> np.ndarray:
    """Draw (2, pairs) members, each with a chance in proportion to its fitness."""
    wheel = np.cumsum(fitness)
    spins = rng.random((2, pair_count)) * wheel[-1]
    return np.searchsorted(wheel, spins)


def _line_up(pairs: np.ndarray, rng: Generator) -> np.ndarray:
    """Order both parents' centres along one random direction, so that a cut swaps a region and not a jumble."""
    _, pair_count, _, features = pairs.shape
    directions = rng.standard_normal((pair_count, features))
    heights = np.einsum("spkf,pf->spk", pairs, directions)
    order = heights.argsort(axis=2)
    return np.take_along_axis(pairs, order[..., None], axis=2)
