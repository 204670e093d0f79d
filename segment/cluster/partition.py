"""A sample divided into clusters."""

from dataclasses import dataclass

import numpy as np

from segment.cluster.assign import assign
from segment.model.rule import Rule
from segment.points.points import Points


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray  # (n,), the cluster that the rule gives each point, from 0; no cluster is empty
    rule: Rule


def partition_by(rule: Rule, points: Points) -> Partition | None:
    """None if the rule leaves a cluster empty."""
    labels = assign(rule, points.X)
    return Partition(labels, rule) if np.bincount(labels, minlength=rule.k).all() else None
