"""Score the trials, choose K, and say how firm the choice is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.methods import INDICES
from segment.base.options import FitOptions
from segment.base.workers import Map
from segment.errors import InputError
from segment.fit.search import Trial, steps_of
from segment.indices import score
from segment.model.evidence import Curve, Evidence
from segment.points.points import Points

ALWAYS_SCORED = ("sym", "ps", "i", "fvq")

_SHOWN_POINTS = 1200  # for the curves that are only shown
_FREE_CLASSES = 5
_PARSIMONY = 0.3
_LEAST_PARSIMONY = 0.75
_RESAMPLES = 50
_SEARCHES_PER_RESAMPLE = 20


class Choice(NamedTuple):
    trials: dict[int, Trial]  # the best for each K, by rising K
    evidence: Evidence

    @property
    def best(self) -> Trial:
        return self.trials[self.evidence.ranking[0]]


@dataclass(frozen=True, kw_only=True)
class _Scored:
    """A trial with its scores. A cost is the deciding score, turned so that less is better, or infinite."""

    trial: Trial
    deciding: float
    published: dict[str, float]  # each index as its paper defines it
    cost: float
    resample_costs: np.ndarray


def choose_k(trials: Sequence[Trial], points: Points, options: FitOptions, map: Map, noise: float = 0.0) -> Choice:
    """Judge the trials by the index. `points` may be a first part of those that they divide.

    `noise` is how much another search would change a score, as a share of it.
    """
    index = options.index
    seed = options.seed
    plain_points = points
    if points.weighted or points.block is not None:
        plain_points = Points(points.X[:_SHOWN_POINTS])
    counts = _resample_counts(len(points), seed)
    best = _best_per_k(list(map(partial(_score, options, points, plain_points, counts), trials)))

    ranking = _ranking(best)
    if not ranking and len(best) > 1:
        title = INDICES[index].title
        raise InputError(f"{title} is undefined for every K on this scene. Give another `index`, or one `k`.")

    curves = {}
    for name in _shown_indices(index):
        curves[name] = _curve({k: scored.published[name] for k, scored in best.items()})
    deciding = _curve({k: scored.deciding for k, scored in best.items()})
    evidence = Evidence(
        index=index,
        scores=curves | {index: deciding},
        plain=curves[index],
        ranking=ranking or tuple(best),
        wins=_win_shares(best, noise, seed),
    )
    return Choice({k: scored.trial for k, scored in best.items()}, evidence)


def _shown_indices(index: str) -> list[str]:
    return list(dict.fromkeys((*ALWAYS_SCORED, index)))


def _resample_counts(point_count: int, seed: int) -> np.ndarray:
    """How often each point counts: once in the first row, and then in each resample."""
    # Doubling a random half varies a sum as much as a bootstrap does.
    halves = np.random.default_rng(seed).integers(0, 2, (1 + _RESAMPLES, point_count), np.uint8)
    counts = halves * 2.0
    counts[0] = 1
    return counts


def _parsimony(k: int, options: FitOptions) -> float:
    """What a score is multiplied by. Sym leaps whenever a small far cluster appears, and among many one soon does."""
    if options.index != "sym" or "parsimony" not in steps_of(options):
        return 1.0
    excess = max(math.log(k / max(_FREE_CLASSES, options.ks[0])), 0)
    return max(math.exp(-_PARSIMONY * excess**2), _LEAST_PARSIMONY)


def _score(options: FitOptions, points: Points, plain_points: Points, counts: np.ndarray, trial: Trial) -> _Scored:
    index = options.index
    labels = trial.partition.labels
    values = score(index, points, labels[: len(points)], counts)

    published: dict[str, float] = {}
    for name in _shown_indices(index):
        if name == index and plain_points is points:
            published[name] = values[0]
        else:
            published[name] = score(name, plain_points, labels[: len(plain_points)])[0]

    values = values * _parsimony(trial.k, options)
    costs = -values if INDICES[index].maximise else values
    costs = np.where(np.isnan(costs), math.inf, costs)
    return _Scored(trial=trial, deciding=values[0], published=published, cost=costs[0], resample_costs=costs[1:])


def _best_per_k(trials: list[_Scored]) -> dict[int, _Scored]:
    """The cheapest trial of each K, by rising K. A tie goes to the earlier algorithm."""
    best: dict[int, _Scored] = {}
    for scored in sorted(trials, key=lambda scored: (scored.trial.k, scored.cost)):
        best.setdefault(scored.trial.k, scored)
    return best


def _ranking(best: Mapping[int, _Scored]) -> tuple[int, ...]:
    """Each K whose score is defined, from the best. A tie goes to the smaller."""
    defined = [k for k, scored in best.items() if scored.cost < math.inf]
    return tuple(sorted(defined, key=lambda k: best[k].cost))


def _win_shares(best: Mapping[int, _Scored], noise: float, seed: int) -> dict[int, float]:
    """How often each K is best, when the sample is resampled and each score is moved as another search would."""
    costs = np.tile([scored.resample_costs for scored in best.values()], _SEARCHES_PER_RESAMPLE)
    costs = costs * np.random.default_rng(seed).lognormal(0, noise, costs.shape)
    winners = np.argmin(costs, axis=0)
    return {k: float(np.mean(winners == at)) for at, k in enumerate(best)}


def _curve(scores: Mapping[int, float]) -> Curve:
    curve: Curve = dict.fromkeys(scores)
    for k, value in scores.items():
        if math.isfinite(value):
            curve[k] = float(value)
    return curve
