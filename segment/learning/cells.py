"""A scene's sample in small cells of like pixels, which stand for the kinds of ground that it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segment.cluster.lloyd import group_labels
from segment.features.fitting import Features
from segment.points.distances import many_distances
from segment.points.points import Points

UNLIKE = 0.6  # Ground this far from every answer is other cover. The whole scene spreads about 0.8.

_STEPS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Cells:
    """Groups of a sample's pixels that are near in their features."""

    labels: np.ndarray  # (pixels,), the cell of each
    centres: np.ndarray  # (cells, features)
    shares: np.ndarray  # (cells,), of the pixels
    roughness: np.ndarray  # (cells,), the mean of their pixels'

    @classmethod
    def of(cls, ground: Features, count: int, steps: int = _STEPS) -> Self:
        """At most `count` cells. Pure pixels count most, so that mixed ones get few cells of their own."""
        points = Points(ground.sample.points.T, ground.purity)
        labels = group_labels(points, count, steps)
        sizes = np.bincount(labels)
        roughness = np.zeros(len(sizes))
        if ground.roughness is not None:
            roughness = np.bincount(labels, ground.roughness) / sizes
        return cls(labels=labels, centres=points.means(labels), shares=sizes / len(labels), roughness=roughness)

    def unlike(self, answered: np.ndarray) -> np.ndarray:
        """Mark the cells that are far from all of some (pixels, features).

        A mixed pixel lies between two covers, and so is far from both. Its roughness allows for that.
        """
        nearest = many_distances(self.centres, answered).min(axis=1)
        return np.asarray(nearest**2 > UNLIKE**2 + self.roughness)


def typical_centres(points: np.ndarray, labels: np.ndarray, weights: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """At most `most` centres for some (pixels, features), and the label of each. Every label gets one at least."""
    present, sizes = np.unique(labels, return_counts=True)
    roots = np.sqrt(sizes)
    counts = 1 + np.floor((most - len(present)) * roots / roots.sum()).astype(int)
    centres = []
    for label, count in zip(present, counts.tolist(), strict=True):
        own = Points(points[labels == label], weights[labels == label])
        centres.append(own.means(group_labels(own, count, _STEPS)))
    return np.vstack(centres), np.repeat(present, [len(own) for own in centres])
