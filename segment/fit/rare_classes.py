"""Give each rare cover a class of its own, and let the search and the index divide the rest."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.options import FitOptions
from segment.cluster import Partition, assign
from segment.fit.choose_k import Choice
from segment.fit.rare import RareCover, find_rare_covers
from segment.fit.search import Trial, steps_of
from segment.model.evidence import Curve, Evidence
from segment.model.recipe import Recipe
from segment.model.rule import Enclave, Rule
from segment.points.distances import lengths
from segment.points.points import Points
from segment.scenes.sample import Sample

Search = Callable[[Points, FitOptions], Choice | None]

MOST_COVERS = 4

_FEWEST_COMMON_CLUSTERS = 2  # An index cannot score fewer.
_ROUNDS = 2  # The second search may merge a cover that the first kept apart.


class Divided(NamedTuple):
    """A sample, its features, and trials that label those."""

    sample: Sample
    points: Points
    choice: Choice


def has_room_for_rare_cover(options: FitOptions, enclave_count: int) -> bool:
    """Whether a fit may add one more class. It may not where the user has fixed K."""
    return "rare" in steps_of(options) and len(options.ks) > 1 and enclave_count < _most_covers(options)


def _most_covers(options: FitOptions) -> int:
    return min(options.ks[-1] - _FEWEST_COMMON_CLUSTERS, MOST_COVERS)


def with_rare_classes(first: Divided, sample: Sample, recipe: Recipe, options: FitOptions, search: Search) -> Divided:
    """The division with a class for each rare cover that the first one merged.

    `sample` still has the outliers that the first division left out, since a cover may be among them.
    """
    divided = first
    covers: list[RareCover] = []
    for _ in range(_ROUNDS):
        room = _most_covers(options) - len(covers)
        found = find_rare_covers(sample, recipe, divided.choice.best.partition.rule)
        apart = [cover for cover in found if cover.is_apart][:room]
        near_misses = [cover for cover in found if not cover.is_apart]
        if not apart:
            break
        covers += apart
        divided = _divided_around(covers, first, sample, options, search) or divided

    evidence = _with_doubt(divided.choice.evidence, covers, near_misses)
    return divided._replace(choice=divided.choice._replace(evidence=evidence))


def _with_doubt(evidence: Evidence, covers: list[RareCover], near_misses: list[RareCover]) -> Evidence:
    """Pass wins on to the next K down and up, as often as another sample would lose a cover or find one more."""
    all_kept = math.prod(cover.chance for cover in covers)
    none_added = math.prod(1 - cover.chance for cover in near_misses)
    one_fewer = (1 - all_kept) * none_added
    one_more = all_kept * (1 - none_added)
    chances = {-1: one_fewer, 0: 1 - one_fewer - one_more, 1: one_more}

    wins = dict.fromkeys(evidence.wins, 0.0)
    for k, share in evidence.wins.items():
        for step, chance in chances.items():
            gaining = k + step if k + step in evidence.ranking else k
            wins[gaining] += share * chance
    return replace(evidence, wins=wins)


def _divided_around(
    covers: list[RareCover], first: Divided, sample: Sample, options: FitOptions, search: Search
) -> Divided | None:
    """Search again without the covers, for as many fewer clusters, and add the covers to each trial."""
    is_common = np.ones(len(first.points), bool)
    for cover in covers:
        is_common &= lengths(first.points.X - cover.centre) > cover.radius
    common = Points(first.points.X[is_common], first.points.weights[is_common])
    fewest = max(options.ks[0] - len(covers), _FEWEST_COMMON_CLUSTERS)
    choice = search(common, replace(options, k=(fewest, options.ks[-1] - len(covers))))
    if choice is None:
        return None

    rare = sample.take(np.unique(np.concatenate([cover.members for cover in covers])))
    points = Points(np.vstack([common.X, rare.points.T]))
    # A K too small for the covers keeps its first trial, so that `apply` can still take it.
    rules = {k: trial.partition.rule for k, trial in first.choice.trials.items() if k < fewest + len(covers)}
    algorithms = {k: first.choice.trials[k].algorithm for k in rules}
    for k, trial in choice.trials.items():
        rules[k + len(covers)] = _with_enclaves(trial.partition.rule, covers)
        algorithms[k + len(covers)] = trial.algorithm

    trials = {}
    for k, rule in rules.items():
        labels = assign(rule, points.X)
        if not np.bincount(labels, minlength=k).all():  # One cover lies within another.
            return None
        trials[k] = Trial(k, algorithms[k], Partition(labels, rule))
    evidence = _shifted(choice.evidence, len(covers), list(trials))
    return Divided(
        Sample.joined([first.sample.take(np.flatnonzero(is_common)), rare]), points, Choice(trials, evidence)
    )


def _with_enclaves(rule: Rule, covers: list[RareCover]) -> Rule:
    enclaves = [Enclave(cover.centre, cover.radius, owner) for owner, cover in enumerate(covers, rule.k)]
    return replace(rule, enclaves=tuple(enclaves))


def _shifted(evidence: Evidence, added: int, ks: list[int]) -> Evidence:
    """The evidence on the common clusters, under the K that each has with the covers. Other K have no score."""

    def shifted_curve(curve: Curve) -> Curve:
        return {k: curve.get(k - added) for k in ks}

    return replace(
        evidence,
        scores={name: shifted_curve(curve) for name, curve in evidence.scores.items()},
        plain=shifted_curve(evidence.plain),
        ranking=tuple(k + added for k in evidence.ranking),
        wins={k: evidence.wins.get(k - added, 0.0) for k in ks},
    )
