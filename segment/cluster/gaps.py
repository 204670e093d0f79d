"""GAPS: a genetic search for the K centres with the least sum of point-symmetry distances."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from segment.cluster.assign import assign
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Evaluated, Plan, evolve, random_starts
from segment.cluster.linkage import linkage_labels
from segment.cluster.lloyd import sample_blocks, unseeded_starts
from segment.cluster.mutations import drop_centre, laplace_mutation
from segment.cluster.partition import has_empty_cluster, nearest_centre_rule
from segment.cluster.searches import SymmetrySearch
from segment.model.rule import Rule
from segment.points.distances import lengths
from segment.points.points import Points, cluster_means

PAPER_KMEANS_STEPS = 5
PAPER_MUTATION_SCALE = 0.1  # of a feature's standard deviation

MOST_REFERENCE_POINTS = 4096
MUTATION_SCALE = 0.04
SCOUTS = 24
CENTRES_PER_SCOUTING_STEP = 4  # With few centres, more steps would lead every scout to the same k-means optimum.
FINALISTS = 8
HALVED_CLUSTERS = 3
SCOUTING = Plan(children=16, generations=5, crossover=0.8, mutation=0.8)
SEARCH = Plan(children=8, generations=5, crossover=1.0, mutation=0.5, adaptive=True)
TUNING = Plan(children=2, generations=30, crossover=0.0, mutation=0.5)
PLANNED_POINTS = 2000  # Fewer points buy more generations,
MOST_EFFORT = 4  # up to this many times as many.


def gaps(points: Points, k: int, rng: Generator, paper: bool) -> Rule | None:
    """Fit K centres by GAPS, or return None if every chromosome left a cluster empty."""
    if paper:
        judge = Judge(points)
        _published_search(judge, k, rng)
    else:
        judge = Judge(_reference_points(points, k))
        _search(judge, k, rng)
    if judge.best_centres is None:
        return None
    return Rule(
        centres=judge.best_centres,
        owners=np.arange(k),
        reference=judge.points.distinct,
        theta=judge.theta,
    )


class Judge:
    """Evaluates chromosomes by the point-symmetry rule, and remembers the centres whose partition cost least.

    Those are the centres before their move to the means, after which the rule would give another partition.
    """

    def __init__(self, points: Points) -> None:
        self.points = points
        self.theta = points.shared(_largest_gap)
        self.best_centres: np.ndarray | None = None
        self._least_cost = np.inf

    def evaluate(self, population: np.ndarray) -> Evaluated:
        """Assign the points by symmetry, and move each chromosome's centres to the means."""
        moved = []
        costs = []
        for centres in population:
            labels = self._assign(centres)
            cost = symmetry_cost(self.points, labels, len(centres))
            if cost < self._least_cost:
                self._least_cost = cost
                self.best_centres = centres
            if cost < np.inf:
                moved.append(cluster_means(self.points.X, labels))
            else:
                moved.append(centres)
            costs.append(cost)
        return Evaluated(np.array(moved), np.array(costs))

    def evaluate_unmoved(self, population: np.ndarray) -> Evaluated:
        """Find the same costs, but leave the centres where they are."""
        return Evaluated(population, self.evaluate(population).costs)

    def _assign(self, centres: np.ndarray) -> np.ndarray:
        tree = self.points.tree
        search = SymmetrySearch(tree, tree.rotate(centres), self.theta)
        return search.best_centres(self.points.rotated)


def symmetry_cost(points: Points, labels: np.ndarray, k: int) -> float:
    """Sum the point-symmetry distances to the means, with neighbours from all points.

    The cost is infinite if a cluster is empty.
    """
    if has_empty_cluster(labels, k):
        return np.inf
    rotated = points.rotated
    own_centres = cluster_means(rotated, labels)[labels]
    neighbours = points.tree.nodes.two_nearest(2 * own_centres - rotated)
    asymmetries = neighbours.distances.mean(axis=1)
    symmetry_distances = asymmetries * lengths(rotated - own_centres)
    return float(symmetry_distances.sum())


def _published_search(judge: Judge, k: int, rng: Generator) -> None:
    """Evolve from random points that a few k-means steps have moved."""
    points = judge.points
    starts = random_starts(points.distinct, PAPER_POPULATION, k, rng)
    moved = points.shared(sample_blocks).evaluate(starts, rng, PAPER_KMEANS_STEPS)
    mutate = laplace_mutation(points, PAPER_MUTATION_SCALE)
    evolve(moved.population, judge.evaluate, mutate, PAPER_PLAN, rng)


def _search(judge: Judge, k: int, rng: Generator) -> None:
    """Scout for good regions cheaply, evolve the best finds by the full rule, and tune the winner."""
    points = judge.points
    mutate = laplace_mutation(points, MUTATION_SCALE)

    starts = unseeded_starts(points.X, SCOUTS, k, rng)
    scout = partial(_evaluate_by_nearest, points, rng)
    scouts = evolve(starts, scout, drop_centre, _lengthened(SCOUTING, points), rng)

    finalists = np.concatenate([scouts.population[:FINALISTS], _connected_starts(points, k)])
    evolve(finalists, judge.evaluate, mutate, _lengthened(SEARCH, points), rng)
    if judge.best_centres is None:
        return

    # Moving to the means shakes the cost by a few percent, so the last gains come from nudging a centre or two.
    tuning = replace(TUNING, mutation=min(TUNING.mutation, 1 / k))
    winner = judge.best_centres[None]
    evolve(winner, judge.evaluate_unmoved, mutate, _lengthened(tuning, points), rng)


def _lengthened(plan: Plan, points: Points) -> Plan:
    """Give a plan more generations where there are few points."""
    effort = max(PLANNED_POINTS // len(points), 1)
    effort = min(effort, MOST_EFFORT)
    return replace(plan, generations=plan.generations * effort)


def _evaluate_by_nearest(points: Points, rng: Generator, population: np.ndarray) -> Evaluated:
    """Evaluate nearest-centre partitions, which takes one search a point where the full rule takes K + 1."""
    k = population.shape[1]
    steps = max(k // CENTRES_PER_SCOUTING_STEP, 1)
    moved, _ = points.shared(sample_blocks).evaluate(population, rng, steps)
    costs = []
    for centres in moved:
        labels = assign(nearest_centre_rule(centres), points.X)
        costs.append(symmetry_cost(points, labels, k))
    return Evaluated(moved, np.array(costs))


def _connected_starts(points: Points, k: int) -> np.ndarray:
    """Make chromosomes from single linkage, since k-means never finds the middle of a ring.

    They are the means of the K largest clusters at a few cuts, and those of K - 1 clusters with a large one halved.
    """
    labellings = []
    for count in (k, k + 2, 2 * k + 4):
        reachable = min(count, len(points.distinct))
        labellings.append(linkage_labels(points, "single", reachable))
    labellings += _halved_labellings(points, k)

    starts = []
    for labels in labellings:
        means = cluster_means(points.X, labels)
        starts.append(means[_largest_clusters(labels, k)])
    return np.array(starts)


def _halved_labellings(points: Points, k: int) -> list[np.ndarray]:
    """Make K clusters of the K - 1 of single linkage, by halving each large one in turn across its widest feature."""
    labels = linkage_labels(points, "single", k - 1)
    new_cluster = k - 1
    labellings = []
    for cluster in _largest_clusters(labels, HALVED_CLUSTERS):
        inside = labels == cluster
        members = points.X[inside]
        widest = members.var(axis=0).argmax()
        middle = members[:, widest].mean()
        upper_half = inside & (points.X[:, widest] > middle)
        if 0 < upper_half.sum() < len(members):
            labellings.append(np.where(upper_half, new_cluster, labels))
    return labellings


def _largest_clusters(labels: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(labels)
    return np.argsort(-sizes, kind="stable")[:count]


def _largest_gap(points: Points) -> float:
    return points.tree.largest_gap()


def _reference_points(points: Points, k: int) -> Points:
    """Choose the points to fit on, which the rule keeps: a bounded number, unless those cannot make K clusters."""
    thinned = points.shared(_thinned)
    if len(thinned.distinct) >= k:
        return thinned
    return points


def _thinned(points: Points) -> Points:
    if len(points) <= MOST_REFERENCE_POINTS:
        return points
    rng = np.random.default_rng(0)
    rows = rng.choice(len(points), MOST_REFERENCE_POINTS, replace=False)
    return Points(points.X[rows])
