"""Scoring a partition by a named index, and the choice that scores make."""

import math
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TypeVar

import numpy as np

from segment.base.methods import INDICES
from segment.points.points import Points, without_gaps

Key = TypeVar("Key", bound=int | str | tuple)


def score(index: str, points: Points, labels: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Score a partition by a named index, once for each resample of the points.

    Unlike `sym` and the others, this does not check its input, and reuses what was built for the same `points`.

    Parameters
    ----------
    index : {"sym", "ps", "i", "fvq", "xb", "hcvi"}
        The index.
    points : Points
        The n points.
    labels : ndarray of shape (n,)
        Integers from 0, which may skip some.
    counts : ndarray of shape (resamples, n), optional
        How often each point counts in each resample. One row of ones, the default, gives the exact index.
        Other rows reweight the points' terms, with the centres and neighbours held fixed.

    Returns
    -------
    ndarray of shape (resamples,)
        The values, NaN where the index is undefined.

    Examples
    --------
    >>> points = Points(np.array([[0.0], [2.0], [10.0], [12.0]]))
    >>> score("xb", points, np.array([0, 0, 1, 1]))
    array([0.01])
    """
    if counts is None:
        counts = np.ones((1, len(points)))
    clusters = without_gaps(labels)
    if not clusters.any():  # There is only one.
        return np.full(len(counts), np.nan)
    compute = resolve_name(INDICES[index].function)
    return compute(points, clusters, counts)


def best_key(scores: Mapping[Key, float], maximise: bool) -> Key | None:
    """Find the key of the best score. Ties go to the smaller key.

    Parameters
    ----------
    scores : mapping
        A score for each key, such as K or (K, algorithm). NaN is never the best.
    maximise : bool
        Whether a higher score is better.

    Returns
    -------
    key or None
        None if every score is NaN.

    Examples
    --------
    >>> best_key({2: 0.4, 3: 0.9, 4: 0.9}, maximise=True)
    3
    """
    defined = sorted(key for key, value in scores.items() if not math.isnan(value))
    if not defined:
        return None
    if maximise:
        return max(defined, key=lambda key: scores[key])
    return min(defined, key=lambda key: scores[key])
