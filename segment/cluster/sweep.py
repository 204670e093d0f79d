"""The algorithms by name, and a partition for each K."""

import builtins
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segment.cluster.fuzzy import fuzzy_dynamic
from segment.cluster.gak import gak_means
from segment.cluster.gaps import gaps
from segment.cluster.linkage import average_linkage
from segment.cluster.partition import Partition, partition_by
from segment.errors import InputError
from segment.indices import Points
from segment.rule import Rule


@dataclass(frozen=True)
class Algorithm:
    title: str
    fit: Callable[[Points, int, Generator, bool], Rule | None]  # from the points, K, a generator and `paper`
    sample: int  # how many pixels to fit on by default
    max_points: int

    def check_size(self, count: int) -> None:
        """Refuse a sample that would not fit in memory or finish."""
        if count > self.max_points:
            raise InputError(
                f"The limit for {self.title} is {self.max_points:,} points, and the sample has {count:,}. "
                "Take a smaller sample."
            )


ALGORITHMS = {
    "gak": Algorithm("GAK-means", gak_means, sample=10_000, max_points=10_000_000),
    "gaps": Algorithm("GAPS", gaps, sample=2_000, max_points=1_000_000),
    "fuzzy": Algorithm("fuzzy dynamic clustering", fuzzy_dynamic, sample=10_000, max_points=10_000_000),
    "average": Algorithm("average linkage", average_linkage, sample=3_000, max_points=10_000),
}


def partitions(
    points: Points,
    ks: Sequence[int],
    algorithm: str,
    *,
    seed: int,
    paper: bool = False,
    map: Callable[..., Iterable] = builtins.map,
) -> dict[int, Partition]:
    """A partition for each K that can be reached, by rising K. Each depends only on the points, its K and the seed."""
    method = ALGORITHMS[algorithm]
    method.check_size(len(points))

    def partition(k: int) -> Partition | None:
        rule = method.fit(points, k, np.random.default_rng([seed, k]), paper) if k > 1 else _one_cluster(points)
        return partition_by(rule, points) if rule else None

    # The largest K takes longest, so starting with it lets the threads finish together.
    wanted = sorted({k for k in ks if k <= len(points.distinct)}, reverse=True)
    found = dict(zip(wanted, map(partition, wanted), strict=True))
    return {k: found[k] for k in reversed(wanted) if found[k] is not None}


def _one_cluster(points: Points) -> Rule:
    return Rule(points.X.mean(axis=0, keepdims=True), np.arange(1))
