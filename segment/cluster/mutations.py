"""The ways to mutate a population. Each takes (members, K, features) chromosomes and a rate for each member."""

import numpy as np
from numpy.random import Generator

from segment.cluster.genetic import Mutate
from segment.points.points import Points


def drop_centre(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """Blank one centre, most often a crowded one, for the evaluation to seed again where points are far from any."""
    members, k, _ = population.shape
    squares = np.zeros((members, k, k))
    for genes in population.transpose(2, 0, 1):
        squares += (genes[:, :, None] - genes[:, None]) ** 2
    # The nearest centre to each is itself.
    room = np.sort(squares, axis=2)[:, :, 1]
    dropped = (room * rng.random((members, k))).argmin(axis=1)
    mutants = rng.random(members) < rates
    population[mutants, dropped[mutants]] = np.nan
    return population


def scale_genes(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """Mutate as published for GAK-means: a gene v becomes v(1 ± 2u), or ±2u if it is zero, with u uniform on [0, 1]."""
    sizes = np.where(population == 0, 1, population)
    steps = rng.uniform(-2, 2, population.shape) * sizes
    return _step_some_genes(population, steps, rates, rng)


def laplace_mutation(points: Points, scale: float) -> Mutate:
    """Make a mutation that redraws genes from a Laplace distribution around them, scaled by their feature's spread."""
    scales = scale * points.X.std(axis=0)

    def mutate(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
        steps = rng.laplace(0, scales, population.shape)
        return _step_some_genes(population, steps, rates, rng)

    return mutate


def _step_some_genes(population: np.ndarray, steps: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
    """Add its step to each gene, with the chance that is its member's rate."""
    mutating = rng.random(population.shape) < rates[:, None, None]
    return population + steps * mutating
