"""GAPS: a genetic search for the K centres with the least sum of point-symmetry distances."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster.assign import SymmetrySearch, assign
from segment.cluster.gak import drop_centre
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Mutate, Plan, evolve, random_starts
from segment.cluster.linkage import cut
from segment.cluster.lloyd import unseeded, whole_cloud
from segment.kernels.tree import two_nearest
from segment.model.rule import Rule
from segment.points.distances import lengths
from segment.points.points import Points, cluster_means

MOST_REFERENCE_POINTS = 4096
PAPER_KMEANS_STEPS = 5
PAPER_MUTATION_SCALE = 0.1  # of a feature's standard deviation
MUTATION_SCALE = 0.04
SCOUTS, FINALISTS = 24, 8
HALVED_CLUSTERS = 3
SCOUTING = Plan(children=16, generations=5, crossover=0.8, mutation=0.8)
SEARCH = Plan(children=8, generations=5, crossover=1.0, mutation=0.5, adaptive=True)
TUNING = Plan(children=2, generations=30, crossover=0.0, mutation=0.5)
PLANNED_POINTS = 2000  # Fewer points buy more generations,
MOST_EFFORT = 4  # up to this many times as many.


def gaps(points: Points, k: int, rng: Generator, paper: bool) -> Rule | None:
    if not paper and len(points.shared(_thinned).distinct) >= k:
        points = points.shared(_thinned)
    judge = Judge(points)
    (_published_search if paper else _search)(judge, k, rng)
    return None if judge.best is None else Rule(judge.best, np.arange(k), points.distinct, judge.theta)


class Judge:
    """Evaluates chromosomes, and remembers the centres whose partition cost least."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.theta = points.shared(_theta)
        self.best: np.ndarray | None = None
        self._least = np.inf

    def __call__(self, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Assign by point symmetry, and move the centres to the means."""
        moved, costs = zip(*map(self._evaluate, population), strict=True)
        return np.array(moved), np.array(costs)

    def in_place(self, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return population, self(population)[1]

    def _evaluate(self, centres: np.ndarray) -> tuple[np.ndarray, float]:
        tree = self.points.tree
        labels = SymmetrySearch(tree, tree.turn(centres), self.theta).best(self.points.turned)
        cost = symmetry_cost(self.points, labels, len(centres))
        if cost < self._least:
            self._least, self.best = cost, centres
        return cluster_means(self.points.X, labels) if cost < np.inf else centres, cost


def symmetry_cost(points: Points, labels: np.ndarray, k: int) -> float:
    """The sum of point-symmetry distances to the means, with neighbours from all points. Infinite if one is empty."""
    if not np.bincount(labels, minlength=k).all():
        return np.inf
    own = cluster_means(points.turned, labels)[labels]
    neighbours, _ = two_nearest(*points.tree.arrays, 2 * own - points.turned)
    return float((neighbours.mean(axis=1) * lengths(points.turned - own)).sum())


def laplace(points: Points, scale: float) -> Mutate:
    """A mutation that redraws genes from a Laplace distribution around them, scaled by their feature's spread."""
    scales = scale * points.X.std(axis=0)

    def mutate(population: np.ndarray, rates: np.ndarray, rng: Generator) -> np.ndarray:
        steps = rng.laplace(0, scales, population.shape)
        return population + steps * (rng.random(population.shape) < rates[:, None, None])

    return mutate


def _published_search(judge: Judge, k: int, rng: Generator) -> None:
    starts = random_starts(judge.points.distinct, PAPER_POPULATION, k, rng)
    starts, _ = judge.points.shared(whole_cloud).evaluate(starts, rng, PAPER_KMEANS_STEPS)
    evolve(starts, judge, laplace(judge.points, PAPER_MUTATION_SCALE), PAPER_PLAN, rng)


def _search(judge: Judge, k: int, rng: Generator) -> None:
    """Scout for good regions cheaply, evolve the best finds by the full rule, and tune the winner."""
    points, mutate = judge.points, laplace(judge.points, MUTATION_SCALE)
    effort = min(max(PLANNED_POINTS // len(points), 1), MOST_EFFORT)
    scouting, search, tuning = (replace(p, generations=p.generations * effort) for p in (SCOUTING, SEARCH, TUNING))
    scouts, _ = evolve(unseeded(points.X, SCOUTS, k, rng), partial(_scout, points, rng), drop_centre, scouting, rng)
    evolve(np.concatenate([scouts[:FINALISTS], _connected_starts(points, k)]), judge, mutate, search, rng)
    if judge.best is not None:
        # Moving to the means shakes the cost by a few percent, so the last gains come from nudging a centre or two.
        evolve(judge.best[None], judge.in_place, mutate, replace(tuning, mutation=min(tuning.mutation, 1 / k)), rng)


def _scout(points: Points, rng: Generator, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cost of nearest-centre partitions, which takes one search a point where the full rule takes K + 1."""
    k = population.shape[1]
    # With few centres, more steps would lead every scout to the same k-means optimum.
    population, _ = points.shared(whole_cloud).evaluate(population, rng, steps=max(k // 4, 1))
    labellings = (assign(Rule(centres, np.arange(k)), points.X) for centres in population)
    return population, np.array([symmetry_cost(points, labels, k) for labels in labellings])


def _connected_starts(points: Points, k: int) -> np.ndarray:
    """Centres from single linkage, since k-means never finds the middle of a ring.

    They are the means of the K largest clusters at a few cuts, and those of K - 1 clusters with a large one halved.
    """
    labellings = [cut(points, "single", min(count, len(points.distinct))) for count in (k, k + 2, 2 * k + 4)]
    fewer = cut(points, "single", k - 1)
    for cluster in _largest(fewer, HALVED_CLUSTERS):
        inside = points.X[fewer == cluster]
        widest = inside.var(axis=0).argmax()
        half = (fewer == cluster) & (points.X[:, widest] > inside[:, widest].mean())
        if 0 < half.sum() < len(inside):
            labellings.append(np.where(half, k - 1, fewer))
    return np.array([cluster_means(points.X, labels)[_largest(labels, k)] for labels in labellings])


def _largest(labels: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-np.bincount(labels), kind="stable")[:count]


def _theta(points: Points) -> float:
    return points.tree.largest_gap()


def _thinned(points: Points) -> Points:
    if len(points) <= MOST_REFERENCE_POINTS:
        return points
    pool = points.X[np.random.default_rng(0).choice(len(points), MOST_REFERENCE_POINTS, replace=False)]
    return Points(pool)
