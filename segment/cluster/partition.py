"""A sample divided into clusters."""

from dataclasses import dataclass

import numpy as np

from segment.cluster.assign import assign
from segment.model.rule import Rule
from segment.points.points import Points


@dataclass(frozen=True, eq=False)
class Partition:
    """A rule, and the clusters that it makes of a sample. None of them is empty."""

    labels: np.ndarray  # (n,), the cluster of each point, from 0
    rule: Rule


def partition_by(rule: Rule, points: Points) -> Partition | None:
    """Divide the points by a rule, or return None if that leaves a cluster empty."""
    labels = assign(rule, points.X)
    if has_empty_cluster(labels, rule.k):
        return None
    return Partition(labels, rule)


def has_empty_cluster(labels: np.ndarray, k: int) -> bool:
    """Tell whether one of K clusters has no point."""
    return not np.bincount(labels, minlength=k).all()


def nearest_centre_rule(centres: np.ndarray) -> Rule:
    """Make the rule in which each centre is a cluster, and a point joins the nearest."""
    return Rule(centres, owners=np.arange(len(centres)))
