"""Scoring a partition by a named index, and the choice that scores make."""

import math
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

from segment.base.methods import INDICES
from segment.points.points import Points

Key = TypeVar("Key", bound=Any)


def score(index: str, points: Points, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A value for each row of `weights`, (resamples, n) counts of each point. NaN where undefined.

    A row of ones, the default, gives the exact index. Other rows reweight the points' terms, with the centres
    and neighbours held fixed. Labels are integers from 0, and may skip some.
    """
    weights = np.ones((1, len(points))) if weights is None else weights
    present = np.bincount(labels) > 0
    if present.sum() < 2:
        return np.full(len(weights), np.nan)
    return resolve_name(INDICES[index].function)(points, (np.cumsum(present) - 1)[labels], weights)


def best_key(scores: Mapping[Key, float], maximise: bool) -> Key | None:
    """The key of the best score, or None if all are NaN. Ties go to the smaller key, such as K or (K, algorithm)."""
    defined = sorted(key for key, value in scores.items() if not math.isnan(value))
    return (max if maximise else min)(defined, key=scores.__getitem__, default=None)
