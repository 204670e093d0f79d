"""Fitting values of any size into float32, which the nearest-centre kernels work in."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Frame:
    """A shift and a scale that bring values within the precision and range of float32."""

    origin: np.ndarray
    scale: float

    @classmethod
    def around(cls, X: np.ndarray) -> Self:
        """Make the frame in which these points lie between -1 and 1."""
        origin = np.median(X, axis=0)
        scale = float(np.abs(X - origin).max())
        if scale == 0:
            scale = 1.0
        return cls(origin, scale)

    def normalise(self, X: np.ndarray) -> np.ndarray:
        """Return points in the frame."""
        return (X - self.origin) / self.scale

    def restore(self, X: np.ndarray) -> np.ndarray:
        """Return normalised points in their own units."""
        return X.astype(np.float64) * self.scale + self.origin
