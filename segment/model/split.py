"""The division of one class into parts, after a rule has assigned a pixel."""

from dataclasses import dataclass

import numpy as np

from segment.model.checks import require
from segment.model.evidence import Evidence
from segment.model.rule import Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """Joins the clusters so far into the classes that they then were, and divides one of those by a rule of its own.

    The first part keeps the number of the whole, and the others are numbered after all the rest.
    """

    joined: tuple[int, ...]  # the new number of each earlier cluster, from 0
    divided: int  # which of the new ones is divided
    rule: Rule
    evidence: Evidence  # for the number of parts

    def __post_init__(self) -> None:
        require(set(self.joined) == set(range(len(set(self.joined)))), "a split skips a cluster")
        require(self.divided in self.joined, "a split divides no cluster")
        require(self.rule.clusters == set(range(self.rule.k)), "a split skips a part")

    @property
    def parts(self) -> np.ndarray:
        """The number that each cluster of the rule gets."""
        first_new = max(self.joined) + 1
        return np.array([self.divided, *range(first_new, first_new + self.rule.k - 1)])

    @property
    def cluster_count(self) -> int:
        """How many clusters there are after it."""
        return max(self.joined) + self.rule.k
