"""Find rare cover that stands apart from the rest of a scene, and that a partition gives no cluster of its own.

An index weighs clusters by their pixels, so a lake on a thousandth of a scene hardly moves it. docs/choosing-k.md
gives the rule.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from segment.cluster import assign
from segment.features.fitting import projected_patches
from segment.model.model import Model
from segment.model.recipe import Recipe
from segment.model.rule import Rule
from segment.points.distances import lengths, squared_distances
from segment.scenes.sample import Sample

# Of the sample. Both are under a thousandth, since a cover's count varies: much in a random sample, little in a grid.
_LEAST_SHARE = 0.0004
_LEAST_MISSED_SHARE = 0.0007
_FEWEST_PIXELS = 5
_OWN_CLUSTER = 0.75  # A cover that makes up this share of its cluster has that to itself.
_UNSEEN = 3  # A sample with this many times too few of a cover's pixels has not seen it.
_OUTLYING_SHARE = 0.05
_MOST_OUTLYING = 1200
_MOST_SEEDS = 400
_MOST_TRIES = 8
_REACHES = (0.1, 0.2, 0.3)  # of a cover, as shares of its distance from the mean of its cluster
_MOAT = 0.2  # the width of the ring around a cover, in the same measure
_MOST_IN_MOAT = 0.3  # pixels for each of the cover's own
_LEAST_CHANCE = 0.05
_LEAST_ALIKE_NEIGHBOURS = 0.6
_COMMON_SHARE = 0.01
_LEAST_GAP = 1.0  # in standard deviations of the whole scene


class RareCover(NamedTuple):
    """Some pixels of a sample that lie close together, with few others around them."""

    members: np.ndarray  # their numbers
    centre: np.ndarray  # (features,)
    radius: float  # out to the middle of the empty ring around them
    chance: float  # that another sample would find the ring nearly empty

    @property
    def is_apart(self) -> bool:
        return self.chance >= 0.5


def find_rare_covers(sample: Sample, recipe: Recipe, rule: Rule) -> list[RareCover]:
    """The covers that a rule merges with other pixels, from the largest, with those that only nearly stand apart."""
    points = sample.points.T.astype(np.float64)
    labels = assign(rule, points)
    sizes = np.bincount(labels, minlength=rule.k)
    sums = [np.bincount(labels, feature, rule.k) for feature in points.T]
    means = np.stack(sums, axis=1) / np.maximum(sizes, 1)[:, None]
    distances = lengths(points - means[labels])
    fewest = max(_LEAST_SHARE * len(points), _FEWEST_PIXELS)

    covers: list[RareCover] = []
    tried = np.zeros(len(points), bool)
    tries = 0
    for seed, reach in _seeds(points, distances, fewest):
        if tried[seed]:
            continue
        cover = _cover_around(points, seed, reach * distances[seed], _MOAT * distances[seed])
        is_new = not tried[cover.members].any()
        tried[cover.members] = True
        host = np.flatnonzero(labels == labels[seed])
        is_merged = len(cover.members) < _OWN_CLUSTER * len(host)
        is_large = len(cover.members) >= fewest
        may_be_apart = cover.chance >= _LEAST_CHANCE
        if may_be_apart and recipe.halo > 1:
            may_be_apart = _is_far_from_common_ground(points, cover)
        if is_new and may_be_apart and is_large and is_merged and _is_in_patches(sample, recipe, cover.members, host):
            covers.append(cover)
        tries += 1
        if tries == _MOST_TRIES:
            break
    return sorted(covers, key=lambda cover: -len(cover.members))


def has_missed_cover(model: Model, fitted_on: Sample, whole: Sample, *, can_add_class: bool) -> bool:
    """Whether a sample of the whole scene shows a cover that a fit on it would do more for.

    Where no class can be added, as with a fixed K, that is only a cover which the first sample did not see.
    """
    for cover in find_rare_covers(whole, model.recipe, model.candidate.rule):
        share = len(cover.members) / len(whole)
        if share < _LEAST_MISSED_SHARE or not cover.is_apart:
            continue
        if can_add_class:
            return True
        distances = lengths(fitted_on.points.T - cover.centre)
        if _UNSEEN * np.mean(distances <= cover.radius) < share:
            return True
    return False


def _seeds(points: np.ndarray, distances: np.ndarray, fewest: float) -> list[tuple[int, float]]:
    """Points that seem to lie in a cover, each with the cover's reach, from the likeliest.

    To be quick, it looks only among the points that are farthest from their cluster's mean.
    """
    count = max(int(_OUTLYING_SHARE * len(points)), 1)
    outlying = np.sort(np.argpartition(distances, -count)[-count:])
    kept_share = min(_MOST_OUTLYING / count, 1)
    outlying = outlying[:_MOST_OUTLYING]  # The sample is in random order.
    seeds = outlying[:_MOST_SEEDS]
    squares = squared_distances(points[seeds], points[outlying])
    squares /= np.maximum(distances[seeds, None], 1e-12) ** 2

    found = []
    for reach in _REACHES:
        inner = np.count_nonzero(squares <= reach**2, axis=1)
        moat = np.count_nonzero(squares <= (reach + _MOAT) ** 2, axis=1) - inner
        likely = (inner >= fewest * kept_share / 2) & (moat <= 3 * _MOST_IN_MOAT * inner)
        for at in np.flatnonzero(likely):
            found.append(((moat[at] + 1) / inner[at], int(seeds[at]), reach))
    return [(seed, reach) for _, seed, reach in sorted(found)]


def _cover_around(points: np.ndarray, seed: int, reach: float, moat: float) -> RareCover:
    """The points around the centre of those near a seed."""
    centre = points[lengths(points - points[seed]) <= reach].mean(axis=0)
    distances = lengths(points - centre)
    inner = np.count_nonzero(distances <= reach)
    in_moat = np.count_nonzero(distances <= reach + moat) - inner
    radius = reach + moat / 2
    # Both counts vary from sample to sample about as Poisson counts do.
    deviation = math.sqrt(in_moat + _MOST_IN_MOAT**2 * inner + 1)
    chance = NormalDist(int(in_moat), deviation).cdf(_MOST_IN_MOAT * inner)
    return RareCover(np.flatnonzero(distances <= radius), centre, radius, chance)


def _is_far_from_common_ground(points: np.ndarray, cover: RareCover) -> bool:
    """Wide smoothing draws each single roof or field together, so an empty ring is then too little to go by."""
    others = np.delete(points, cover.members, axis=0)
    return bool(np.quantile(lengths(others - cover.centre), _COMMON_SHARE) >= _LEAST_GAP)


def _is_in_patches(sample: Sample, recipe: Recipe, members: np.ndarray, host: np.ndarray) -> bool:
    """Whether the members' neighbours are like them, as those of hot pixels and of a dead detector's line are not."""
    host_patches = projected_patches(sample.take(host[:200]), recipe.spectral)
    host_mean = np.median(host_patches[:, 1, :, 1], axis=1)
    own = sample.take(members)
    patches = projected_patches(own, recipe.spectral)
    centres = patches[:, 1:2, :, 1:2]
    to_neighbours = np.linalg.norm(patches - centres, axis=0)
    to_host = np.linalg.norm(centres - host_mean[:, None, None, None], axis=0)
    # Each patch holds its own centre, which is no neighbour.
    alike = np.count_nonzero((to_neighbours < to_host / 2) & own.valid) - len(own)
    neighbours = np.count_nonzero(own.valid) - len(own)
    return bool(alike > _LEAST_ALIKE_NEIGHBOURS * neighbours)
