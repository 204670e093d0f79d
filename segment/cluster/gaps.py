"""GAPS: a genetic search for the K centres with the least sum of point-symmetry distances."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster import gak
from segment.cluster.assign import SymmetrySearch
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Plan, evolve, random_starts
from segment.cluster.linkage import cut
from segment.cluster.lloyd import whole_cloud, unseeded
from segment.indices.points import Points, cluster_means, lengths
from segment.kernels.tree import two_nearest
from segment.rule import Rule

MOST_REFERENCE_POINTS = 4096
PAPER_KMEANS_STEPS = 5
SEARCH = Plan(children=8, generations=12, patience=12, crossover=1.0, mutation=0.5, adaptive=True)
STEP = 0.1
NS = 12


class Judge:
    """Evaluates chromosomes, and remembers the centres that gave the best partition."""

    def __init__(self, points: Points) -> None:
        self._points = points
        self._turned = points.tree.points[points.slots]
        self.theta = points.shared(_theta)
        self.least = np.inf
        self.best: np.ndarray | None = None

    def __call__(self, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved, costs = zip(*map(self._evaluate, population), strict=True)
        return np.array(moved), np.array(costs)

    def _evaluate(self, centres: np.ndarray) -> tuple[np.ndarray, float]:
        tree = self._points.tree
        labels = SymmetrySearch(tree, tree.turn(centres), self.theta).best(self._turned)
        if not np.bincount(labels, minlength=len(centres)).all():
            return centres, np.inf
        cost = symmetry_cost(self._points, labels)
        if cost < self.least:
            self.least, self.best = cost, centres
        return cluster_means(self._points.X, labels), cost


def symmetry_cost(points: Points, labels: np.ndarray) -> float:
    """The sum of point-symmetry distances to the cluster means, with neighbours from all the points."""
    turned = points.tree.points[points.slots]
    own = cluster_means(turned, labels)[labels]
    neighbours, _ = two_nearest(*points.tree.arrays, 2 * own - turned)
    return float((neighbours.mean(axis=1) * lengths(turned - own)).sum())


def gaps(points: Points, k: int, rng: Generator, paper: bool) -> Rule | None:
    if not paper:
        points = points.shared(_thinned)
    judge = Judge(points)
    if paper:
        starts = random_starts(points.distinct, PAPER_POPULATION, k, rng)
        starts, _ = points.shared(whole_cloud).evaluate(starts, rng, PAPER_KMEANS_STEPS)
    else:
        starts = _starts(points, k, rng)
    mutate = partial(laplace, scales=STEP * points.X.std(axis=0))
    evolve(starts, judge, mutate, PAPER_PLAN if paper else SEARCH, rng)
    return None if judge.best is None else Rule(judge.best, np.arange(k), points.distinct, judge.theta)


def laplace(population: np.ndarray, rates: np.ndarray, rng: Generator, scales: np.ndarray) -> np.ndarray:
    """Redraw genes from a Laplace distribution around them, with a scale for each feature."""
    steps = rng.laplace(0, scales, population.shape)
    return population + steps * (rng.random(population.shape) < rates[:, None, None])


def _starts(points: Points, k: int, rng: Generator) -> np.ndarray:
    compact = points.shared(whole_cloud).evaluate(unseeded(points.X, NS, k, rng), rng, 5)[0]
    return np.concatenate([compact, cluster_means(points.X, cut(points, "single", k))[None]])


def _theta(points: Points) -> float:
    return points.tree.largest_gap()


def _thinned(points: Points) -> Points:
    if len(points) <= MOST_REFERENCE_POINTS:
        return points
    return Points(points.X[np.random.default_rng(0).choice(len(points), MOST_REFERENCE_POINTS, replace=False)])
