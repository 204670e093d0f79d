"""The genetic loop and its operators."""

from dataclasses import replace

import numpy as np
import pytest

from segment.cluster import gak, gaps
from segment.cluster.genetic import PAPER_PLAN, Evaluated, Plan, adaptive_scale, cross, evolve
from segment.cluster.mutations import laplace_mutation, scale_genes
from segment.points.points import Points


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("plan", [PAPER_PLAN, gak.SEARCH, replace(gaps.SEARCH, generations=30)])
def test_evolution_improves_on_its_start_and_never_loses_its_best(plan, rng):
    least_costs = []

    def evaluate(population):
        costs = 1 + np.abs(population).sum(axis=(1, 2))
        least_costs.append(costs.min())
        return Evaluated(population, costs)

    starts = rng.normal(size=(20, 4, 2))
    mutate = laplace_mutation(Points(starts[:, 0]), scale=0.1)
    last = evolve(starts, evaluate, mutate, plan, rng)
    assert last.costs[0] == min(least_costs)
    assert last.costs[0] < 0.9 * least_costs[0]
    assert last.costs == pytest.approx(np.sort(evaluate(last.population).costs))


def test_a_plateau_ends_the_search(rng):
    sizes = []

    def evaluate(population):
        sizes.append(len(population))
        return Evaluated(population, np.ones(len(population)))

    plan = Plan(children=4, generations=50, crossover=1, mutation=1, patience=3)
    evolve(np.ones((6, 2, 2)), evaluate, scale_genes, plan, rng)
    assert sizes == [6, 4, 4, 4]


def test_crossover_swaps_the_tails_of_the_chosen_pairs(rng):
    zeros = np.zeros((60, 4, 2))
    pairs = np.stack([zeros, zeros + 1])
    crossing = np.arange(60) >= 10
    first, second = cross(pairs, crossing, rng).reshape(pairs.shape)
    assert np.all(first + second == 1)
    assert not first[~crossing].any()
    patterns = {tuple(child[:, 0]) for child in first[crossing]}
    assert patterns == {(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 1)}


def test_adaptive_rates_spare_the_fittest():
    fitness = np.arange(1.0, 6.0)
    assert adaptive_scale(fitness).tolist() == [1, 1, 1, 0.5, 0]


def test_the_published_mutation_scales_with_the_gene(rng):
    genes = np.tile([0.0, 10.0], (1, 20_000, 1))
    (mutated,) = scale_genes(genes, np.array([0.25]), rng)
    assert np.mean(mutated != genes) == pytest.approx(0.25, abs=0.01)
    assert mutated.min(axis=0) == pytest.approx([-2, -10], abs=0.05)
    assert mutated.max(axis=0) == pytest.approx([2, 30], abs=0.05)


def test_laplace_steps_follow_each_features_spread(rng):
    points = Points(np.array([[-1, -100], [1, 100]]))
    mutate = laplace_mutation(points, scale=0.1)
    (steps,) = mutate(np.zeros((1, 20_000, 2)), np.ones(1), rng)
    assert np.abs(steps).mean(axis=0) == pytest.approx([0.1, 10], rel=0.03)
