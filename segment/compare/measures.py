"""Measures of agreement, each from a table of counts with the reference classes as rows.

scikit-learn has most of these, but takes one label for each observation, and a whole map has too many to hold.
The accuracies and kappa need a square confusion matrix. The others take any classes of the map as columns.
"""

import math

import numpy as np

from segment.indices import minkowski_from_counts


def overall_accuracy(confusion: np.ndarray) -> float:
    """The share of observations that are mapped as their reference class."""
    return float(confusion.trace() / confusion.sum())


def producers_accuracy(confusion: np.ndarray) -> list[float | None]:
    """For each class, the share of its reference observations that are mapped as it."""
    return _shares_correct(confusion, totals=confusion.sum(axis=1))


def users_accuracy(confusion: np.ndarray) -> list[float | None]:
    """For each class, the share of the observations mapped as it that truly are it."""
    return _shares_correct(confusion, totals=confusion.sum(axis=0))


def kappa(confusion: np.ndarray) -> float | None:
    """Cohen's kappa, or None where chance alone would agree everywhere."""
    reference_totals = confusion.sum(axis=1)
    mapped_totals = confusion.sum(axis=0)
    chance = mapped_totals @ reference_totals / confusion.sum() ** 2
    return _ratio(overall_accuracy(confusion) - chance, 1 - chance)


def adjusted_rand(table: np.ndarray) -> float:
    """The adjusted Rand index: how much more often than by chance both put two observations in one class."""
    in_both = _ordered_pairs(table)
    in_reference = _ordered_pairs(table.sum(axis=1))
    in_map = _ordered_pairs(table.sum(axis=0))
    if in_both == in_reference == in_map:
        return 1.0
    expected = in_reference * in_map / _ordered_pairs(table.sum())
    most = (in_reference + in_map) / 2
    return (in_both - expected) / (most - expected)


def normalised_mutual_information(table: np.ndarray) -> float:
    """The information that the map and the reference share, over the mean of their entropies."""
    entropies = _entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0))
    if entropies == 0:  # Each has a single class.
        return 1.0
    shared = entropies - _entropy(table)
    return max(2 * shared / entropies, 0.0)  # Rounding may leave it just below 0.


def minkowski(table: np.ndarray) -> float | None:
    """The Minkowski score, or None where it is undefined."""
    score = minkowski_from_counts(table)
    if not math.isfinite(score):
        return None
    return score


def _shares_correct(confusion: np.ndarray, totals: np.ndarray) -> list[float | None]:
    correct = confusion.diagonal()
    return [_ratio(part, whole) for part, whole in zip(correct, totals, strict=True)]


def _ratio(part: float, whole: float) -> float | None:
    if whole == 0:
        return None
    return float(part / whole)


def _ordered_pairs(sizes: np.ndarray) -> float:
    """The number of ordered pairs that lie within one group, for groups of these sizes."""
    return float(np.sum(sizes * (sizes - 1)))


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-np.sum(shares * np.log(shares)))
