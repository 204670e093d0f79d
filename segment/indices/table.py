"""The validity indices by name, and the choice that their scores make."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from segment.indices import balls, centroid
from segment.indices.points import Points

Key = TypeVar("Key", bound=Any)


@dataclass(frozen=True)
class Index:
    title: str
    maximise: bool
    formula: Callable[[Points, np.ndarray, np.ndarray], np.ndarray]

    def score(self, points: Points, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """A value for each row of `weights`, (resamples, n) counts of each point. NaN where undefined.

        A row of ones, the default, gives the exact index. Other rows reweight the points' terms, with the centres
        and neighbours held fixed. Labels are integers from 0, and may skip some.
        """
        weights = np.ones((1, len(points))) if weights is None else weights
        present = np.bincount(labels) > 0
        if present.sum() < 2:
            return np.full(len(weights), np.nan)
        return self.formula(points, (np.cumsum(present) - 1)[labels], weights)


INDICES = {
    "sym": Index("Sym", True, centroid.sym),
    "ps": Index("PS", False, centroid.ps),
    "i": Index("I", True, centroid.i_index),
    "fvq": Index("FVQ", False, centroid.fvq),
    "xb": Index("Xie-Beni", False, centroid.xie_beni),
    "hcvi": Index("HCVI", False, balls.hcvi),
}


def best_key(scores: Mapping[Key, float], maximise: bool) -> Key | None:
    """The key of the best score, or None if all are NaN. Ties go to the smaller key, such as K or (K, algorithm)."""
    defined = sorted(key for key, score in scores.items() if not math.isnan(score))
    return (max if maximise else min)(defined, key=scores.__getitem__, default=None)
