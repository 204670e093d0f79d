"""The plane through the points on which fuzzy dynamic clustering lays its grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segment.points.kdtree import principal_axes
from segment.points.points import Points


@dataclass(frozen=True, eq=False)
class Plane:
    """The features themselves if there are at most two, and otherwise their first two principal components."""

    origin: np.ndarray
    axes: np.ndarray  # (2, features)

    @classmethod
    def through(cls, points: Points) -> Self:
        """Find the plane that holds most of the points' spread."""
        features = points.X.shape[1]
        if features <= 2:
            return cls(np.zeros(features), np.eye(2, features))
        origin = points.X.mean(axis=0)
        by_falling_variance = principal_axes(points.X - origin).T[::-1]
        axes = by_falling_variance[:2]
        # The sign of an eigenvector depends on the library, and would move the grid.
        largest = np.abs(axes).argmax(axis=1, keepdims=True)
        signs = np.sign(np.take_along_axis(axes, largest, axis=1))
        return cls(origin, axes * signs)

    def project(self, X: np.ndarray) -> np.ndarray:
        """Return (n, features) points as (n, 2) points on the plane."""
        return np.einsum("nf,af->na", X - self.origin, self.axes)

    def lift(self, flat: np.ndarray) -> np.ndarray:
        """Return (n, 2) points on the plane as (n, features) points."""
        return self.origin + np.einsum("na,af->nf", flat, self.axes)
