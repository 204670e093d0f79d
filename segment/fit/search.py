"""Cluster the sample for each K, by each algorithm."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, get_args

from segment.base.methods import ALGORITHMS, StepName
from segment.base.options import FitOptions
from segment.base.workers import Workers
from segment.cluster import Partition, assign, partitions
from segment.fit.weights import resample
from segment.points.points import Points


class Trial(NamedTuple):
    """What one algorithm found for one K."""

    k: int
    algorithm: str
    partition: Partition  # of all the points


def steps_of(options: FitOptions) -> set[str]:
    """The steps of the default method that a fit takes."""
    if options.paper:
        return set()
    return set(get_args(StepName)) - set(options.without)


def search(points: Points, options: FitOptions, workers: Workers) -> list[Trial]:
    """A trial for each algorithm and each K that it can reach."""
    searching = workers.reporting("Searching")

    def on_all_points(partition: Partition) -> Partition:
        return replace(partition, labels=assign(partition.rule, points.X))

    trials = []
    for algorithm in options.algorithms:
        searched = _points_for(algorithm, points, options)
        by_k = partitions(searched, options.ks, algorithm, seed=options.seed, paper=options.paper, map=searching)
        found: Iterable[Partition] = by_k.values()
        if searched is not points:
            found = workers.map(on_all_points, found)
        for k, partition in zip(by_k, found, strict=True):
            trials.append(Trial(k, algorithm, partition))
    return trials


def _points_for(algorithm: str, points: Points, options: FitOptions) -> Points:
    """The points themselves for an algorithm that heeds their weights, and else a resample drawn by them."""
    method = ALGORITHMS[algorithm]
    if method.weighted:
        return points
    size = len(points)
    if options.sample is None:
        size = min(method.sample, size)
    return Points(points.X[resample(points.weights, size)])
