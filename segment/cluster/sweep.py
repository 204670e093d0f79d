"""A partition for each K, by a named algorithm."""

import builtins
from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name

import numpy as np

from segment.base.methods import ALGORITHMS
from segment.cluster.partition import Partition, nearest_centre_rule, partition_by
from segment.errors import InputError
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
    """Partition the points for each K that can be reached, and return the partitions by rising K.

    Each depends only on the points, its K and the seed, so `map` may run them on threads.
    `paper` asks for the algorithm's published procedure.
    """
    method = ALGORITHMS[algorithm]
    if len(points) > method.max_points:
        raise InputError(
            f"The limit for {method.title} is {method.max_points:,} points, and the sample has {len(points):,}. "
            "Take a smaller sample."
        )
    fit_rule = resolve_name(method.function)

    def partition_into(k: int) -> Partition | None:
        if k > 1:
            rng = np.random.default_rng([seed, k])
            rule = fit_rule(points, k, rng, paper)
        else:
            rule = nearest_centre_rule(points.X.mean(axis=0, keepdims=True))
        if rule is None:
            return None
        return partition_by(rule, points)

    possible = {k for k in ks if k <= len(points.distinct)}
    # The largest K takes longest, so starting with it lets the threads finish together.
    falling = sorted(possible, reverse=True)
    found = dict(zip(falling, map(partition_into, falling), strict=True))
    return {k: found[k] for k in sorted(found) if found[k] is not None}
