"""A small image of a scene's features, from which its map by any K or legend can be drawn without reading it again."""

from typing import NamedTuple

import numpy as np

from segment.cluster.assign import assign
from segment.cluster.searches import squares_from_nearest
from segment.cluster.splits import ClassAssigner
from segment.label.labeller import LabelBlock
from segment.label.reduction import Picked, Reduction
from segment.model.model import Model
from segment.model.rule import Rule
from segment.points.distances import lengths, squared_distances


class ThumbnailPart(NamedTuple):
    features: list[Picked]
    valid: Picked


class FeatureThumbnail:
    """Gathers the features that a labeller with the same reduction puts in its blocks."""

    def __init__(self, reduction: Reduction, feature_count: int) -> None:
        self._reduction = reduction
        self._features = np.zeros((feature_count, *reduction.shape), np.float32)
        self._valid = np.zeros(reduction.shape, bool)

    def measure(self, block: LabelBlock) -> ThumbnailPart:
        return ThumbnailPart(block.reduced_features, self._reduction.pick(block.window, block.source.valid))

    def add(self, part: ThumbnailPart) -> None:
        for features in part.features:
            features.paste_into(self._features)
        part.valid.paste_into(self._valid)

    def far_share(self, model: Model) -> float:
        """The share of the valid pixels that are unlike anything the model was fitted on."""
        if not self._valid.any():
            return 0.0
        candidate = model.candidate
        nearest = squares_from_nearest(candidate.means, np.ascontiguousarray(self._features[:, self._valid]))
        return float(np.mean(nearest > candidate.radius**2))

    def drift(self, model: Model) -> float:
        """How far the clusters' means lie from the fitted ones, as a share of the way to the next, over the pixels."""
        if model.lesson or not self._valid.any():  # A taught model's means are so many that `far_share` tells as much.
            return 0.0
        means = model.candidate.means
        points = self._features[:, self._valid].T
        nearest = assign(Rule(means, np.arange(len(means))), points)
        moves = np.array([np.bincount(nearest, values, len(means)) for values in (points - means[nearest]).T]).T
        gaps = np.sqrt(np.sort(squared_distances(means, means), axis=1)[:, 1])
        return float(np.sum(lengths(moves)[gaps > 0] / gaps[gaps > 0]) / len(points))

    def labels(self, model: Model) -> np.ndarray:
        """The (rows, columns) of a small map by a model with these features."""
        labels = np.empty(self._valid.size, np.uint8)
        ClassAssigner(model)(self._features.reshape(len(self._features), -1), labels)
        return labels.reshape(self._valid.shape) * self._valid
