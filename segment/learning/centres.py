"""Turn a classifier's verdicts into a rule of nearest centres, which labels a scene as fast as any other rule."""

import numpy as np

from segment.cluster import assign
from segment.cluster.searches import MOST_SCANNED_CENTRES
from segment.learning.cells import typical_centres
from segment.model.rule import Rule
from segment.points.distances import many_distances

_FEWEST_CENTRES = 96  # Labelling takes time for each, and few answers draw simple borders.
_SPARE_CENTRES = 24  # for answers that the others would give to another class
_TUNING_ROUNDS = 20
_TUNING_PIXELS = 3000
_TUNING_RATE = 0.3
_BORDER_WIDTH = 0.3  # in relative differences between a pixel's two distances


def imitating_rule(points: np.ndarray, labels: np.ndarray, answered: np.ndarray) -> Rule:
    """A rule that gives most of the (pixels, features) their labels, above all those numbered in `answered`."""
    label_count = labels.max() + 1
    most = np.clip(len(answered), _FEWEST_CENTRES, MOST_SCANNED_CENTRES - _SPARE_CENTRES)
    most = max(most, label_count)
    centres, owners = typical_centres(points, labels, np.ones(len(points)), most)
    rng = np.random.default_rng(0)
    for done in range(_TUNING_ROUNDS):
        some = rng.integers(len(points), size=_TUNING_PIXELS)
        rate = _TUNING_RATE * (1 - done / _TUNING_ROUNDS)
        centres += rate * _pulls(centres, owners, points[some], labels[some])

    missed = answered[assign(Rule(centres, owners), points[answered]) != labels[answered]]
    missed = missed[: min(_SPARE_CENTRES, MOST_SCANNED_CENTRES - len(centres))]
    return Rule(np.vstack([centres, points[missed]]), np.concatenate([owners, labels[missed]]))


def _pulls(centres: np.ndarray, owners: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How to move each centre: a pixel near a border draws the nearest centre of its class, and pushes the rival.

    This is learning vector quantisation.
    """
    distances = many_distances(points, centres)
    is_own = labels[:, None] == owners
    own = np.where(is_own, distances, np.inf).argmin(axis=1)
    rival = np.where(is_own, np.inf, distances).argmin(axis=1)
    to_own, to_rival = np.take_along_axis(distances, np.column_stack([own, rival]), axis=1).T
    lead = (to_rival - to_own) / np.maximum(to_rival + to_own, np.finfo(float).tiny)
    strengths = np.exp(-np.square(3 * lead / _BORDER_WIDTH))

    pulls = np.zeros_like(centres)
    np.add.at(pulls, own, strengths[:, None] * (points - centres[own]))
    np.add.at(pulls, rival, strengths[:, None] * (centres[rival] - points))
    totals = np.bincount(own, strengths, len(centres)) + np.bincount(rival, strengths, len(centres))
    return np.asarray(pulls / (1 + totals[:, None]))
