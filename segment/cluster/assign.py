"""Applying a rule to points."""

from dataclasses import dataclass

import numpy as np

from segment.kernels.centres import label_nearest, padded
from segment.rule import Rule

NO_SQUARES = np.empty(0, np.float32)


@dataclass(frozen=True)
class Frame:
    """A shift and a scale that bring values of any size within the precision and range of float32."""

    origin: np.ndarray
    scale: float

    @classmethod
    def around(cls, X: np.ndarray) -> "Frame":
        origin = np.median(X, axis=0)
        return cls(origin, float(np.abs(X - origin).max()) or 1.0)

    def into(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) / self.scale

    def out_of(self, X: np.ndarray) -> np.ndarray:
        return X.astype(np.float64) * self.scale + self.origin


class Assigner:
    """Labels pixels by a rule. Build it once, and call it from any number of threads."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._centres = padded(rule.centres)

    def __call__(
        self, features: np.ndarray, values: np.ndarray, out: np.ndarray, confidence: np.ndarray | None = None
    ) -> None:
        values = values[self._rule.owners]
        label_nearest(features, self._centres, values, out, NO_SQUARES if confidence is None else confidence)
        if confidence is not None:
            rival = np.full(len(out), np.inf, np.float32)
            squares, unused = np.empty_like(rival), np.empty_like(out)
            for value in np.unique(values):
                label_nearest(features, self._centres[values == value], values, unused, squares)
                np.minimum(rival, squares, out=rival, where=out != value)
            confidence[:] = 1 - np.sqrt(np.divide(confidence, rival, out=np.ones_like(rival), where=rival > 0))


def assign(rule: Rule, X: np.ndarray) -> np.ndarray:
    """The cluster of each row of X."""
    frame = Frame.around(rule.centres)
    out = np.empty(len(X), np.uint8)
    features = np.ascontiguousarray(frame.into(X).T, np.float32)
    Assigner(Rule(frame.into(rule.centres), rule.owners))(features, np.arange(rule.k, dtype=np.uint8), out)
    return out.astype(np.intp)
