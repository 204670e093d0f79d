"""The record of how K was chosen."""

from dataclasses import dataclass

from segment.base.methods import INDICES
from segment.model.checks import Finite, require

Curve = dict[int, Finite | None]  # by K; None where undefined


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Why this K: each index's curve, and how firm the choice is."""

    index: str
    scores: dict[str, Curve]  # `scores[index]` is the curve that decides
    plain: Curve  # the deciding index as published, before any penalty
    ranking: tuple[int, ...]  # from the best K to the worst
    wins: dict[int, Finite]  # the share of resamples in which each K is best
    clear: bool = True  # False when the scene has no clear classes
    sample: int = 0  # how many pixels the model was fitted on

    def __post_init__(self) -> None:
        require(self.index in self.scores, "the deciding index has no scores")
        require(self.scores.keys() <= INDICES.keys(), "an index is unknown")
        for curve in (self.plain, *self.scores.values()):
            require(curve.keys() == self.wins.keys(), "the curves are of different K")
        require(self.ranking, "the ranking is empty")
        require(set(self.ranking) <= self.wins.keys(), "the ranking names other K")
