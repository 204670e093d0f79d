"""A partition for each K, by a named algorithm."""

import builtins
from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name

import numpy as np

from segment.base.methods import ALGORITHMS
from segment.cluster.partition import Partition, partition_by
from segment.errors import InputError
from segment.model.rule import Rule
from segment.points.points import Points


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
    if len(points) > method.max_points:
        raise InputError(
            f"The limit for {method.title} is {method.max_points:,} points, and the sample has {len(points):,}. "
            "Take a smaller sample."
        )
    fit = resolve_name(method.function)

    def partition(k: int) -> Partition | None:
        rule = fit(points, k, np.random.default_rng([seed, k]), paper) if k > 1 else _one_cluster(points)
        return partition_by(rule, points) if rule else None

    # The largest K takes longest, so starting with it lets the threads finish together.
    wanted = sorted({k for k in ks if k <= len(points.distinct)}, reverse=True)
    found = dict(zip(wanted, map(partition, wanted), strict=True))
    return {k: found[k] for k in reversed(wanted) if found[k] is not None}


def _one_cluster(points: Points) -> Rule:
    return Rule(points.X.mean(axis=0, keepdims=True), np.arange(1))
