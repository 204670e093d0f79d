"""Predict a pixel's class from answered pixels, by kernel ridge regression, and check that by cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segment.learning.cells import typical_centres
from segment.points.distances import many_distances

_DECAY = 1.3  # An answer's pull falls by e to this power for each unit of distance.
_RIDGE = 0.1
_JITTER = 1e-7  # Two answers may have the very same features.
_MOST_LANDMARKS = 400
_PIXELS_AT_ONCE = 2048

_FOLDS = 10
_MOST_HELD_OUT_ALONE = 100  # pixels
_DOUBTFUL = 0.5  # An answer against which the others lean this much
_DOUBTFUL_WEIGHT = 0.25  # counts only so much.


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples:
    """Answered pixels."""

    points: np.ndarray  # (pixels, features)
    labels: np.ndarray  # (pixels,), classes from 0 with none missing
    groups: np.ndarray  # (pixels,), answers from 0 with none missing; a polygon is one answer
    stands_for: np.ndarray  # (pixels,), how many answered pixels each stands for, where those were thinned

    @property
    def group_labels(self) -> np.ndarray:
        """The class of each answer."""
        labels = np.zeros(self.groups.max() + 1, np.intp)
        labels[self.groups] = self.labels
        return labels

    @property
    def can_be_checked(self) -> np.ndarray:
        """For each answer, whether its class has another that could predict it."""
        labels = self.group_labels
        return np.asarray(np.bincount(labels)[labels] > 1)

    def group_means(self, values: np.ndarray) -> np.ndarray:
        """Each answer's mean of some (pixels, values)."""
        sums = [np.bincount(self.groups, column) for column in values.T]
        return np.transpose(sums / np.bincount(self.groups))


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores pixels by their likeness to some landmarks."""

    landmarks: np.ndarray  # (landmarks, features)
    coefficients: np.ndarray  # (landmarks, classes)

    def scores(self, points: np.ndarray) -> np.ndarray:
        """(pixels, classes): near 1 for a pixel's class where that is sure, and near 0 for the others."""
        parts = np.split(points, range(_PIXELS_AT_ONCE, len(points), _PIXELS_AT_ONCE))
        return np.vstack([_likeness(part, self.landmarks) @ self.coefficients for part in parts])


class Learnt(NamedTuple):
    """A classifier, and what it makes of each answer without that answer."""

    classifier: Classifier
    held_out_scores: np.ndarray  # (pixels, classes)
    doubts: np.ndarray  # (answers,), the lead of the best class over the one given, from 0 to about 1


def learn(examples: Examples) -> Learnt:
    """Fit a classifier, in which an answer that the others contradict counts less."""
    group_sizes = np.bincount(examples.groups)[examples.groups]
    weights = np.sqrt(examples.stands_for / group_sizes)  # A polygon says more than a point, but not by its area.
    landmarks = examples.points
    if len(landmarks) > _MOST_LANDMARKS:
        landmarks, _ = typical_centres(examples.points, examples.labels, weights, _MOST_LANDMARKS)
    likeness = _likeness(examples.points, landmarks)
    targets = np.eye(examples.labels.max() + 1)[examples.labels]
    penalty = _RIDGE * _likeness(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))

    def sums(pixels: np.ndarray) -> np.ndarray:
        """Both sides of the normal equations of some pixels, side by side."""
        return np.asarray(likeness[pixels].T * weights[pixels] @ np.hstack([likeness[pixels], targets[pixels]]))

    def solved(sums: np.ndarray) -> np.ndarray:
        left, right = np.hsplit(sums, [len(landmarks)])
        return np.linalg.solve(left + penalty, right)

    folds = _folds(examples)
    fold_sums = [sums(fold) for fold in folds]
    total = np.sum(fold_sums, axis=0)
    held_out_scores = np.empty_like(targets)
    for fold, own in zip(folds, fold_sums, strict=True):
        held_out_scores[fold] = likeness[fold] @ solved(total - own)

    doubts = _doubts(examples, held_out_scores)
    doubtful = np.flatnonzero(doubts[examples.groups] > _DOUBTFUL)
    coefficients = solved(total - (1 - _DOUBTFUL_WEIGHT) * sums(doubtful))
    return Learnt(Classifier(landmarks, coefficients), held_out_scores, doubts)


def margins(scores: np.ndarray) -> np.ndarray:
    """How far each pixel's best class leads the next, from 0 to 1. It is 0 where there is only one class."""
    if scores.shape[1] < 2:
        return np.zeros(len(scores))
    second, best = np.sort(scores, axis=1)[:, -2:].T
    return np.asarray(np.minimum(best - second, 1))


def _likeness(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-_DECAY * many_distances(points, landmarks)))


def _folds(examples: Examples) -> list[np.ndarray]:
    """The pixels to hold out in turn. An answer is never divided, and those of a class are dealt out evenly."""
    labels = examples.group_labels
    count = len(labels)
    if len(examples.labels) > _MOST_HELD_OUT_ALONE:
        count = min(count, _FOLDS)
    fold_of_group = np.empty(len(labels), np.intp)
    fold_of_group[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % count
    return [np.flatnonzero(fold_of_group[examples.groups] == fold) for fold in range(count)]


def _doubts(examples: Examples, held_out_scores: np.ndarray) -> np.ndarray:
    scores = examples.group_means(held_out_scores)
    given = scores[np.arange(len(scores)), examples.group_labels]
    return np.where(examples.can_be_checked, scores.max(axis=1) - given, 0)
