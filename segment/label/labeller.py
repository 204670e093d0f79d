"""The one labelling path: a model and the pixels of one window give that window's labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segment.base.raster_types import NO_CONFIDENCE
from segment.base.window import Window
from segment.cluster.splits import ClassAssigner
from segment.features.chain import FeatureChain
from segment.label.reduction import Picked, Reduction
from segment.model.model import Model
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import SceneInfo


class Probed(NamedTuple):
    """Some pixels of a window, each with a key, and their features. Those of invalid pixels mean nothing."""

    rows: np.ndarray
    columns: np.ndarray
    keys: np.ndarray
    features: np.ndarray  # (features, pixels)

    def take_from(self, window: Window, features: np.ndarray) -> None:
        """Fill in the features of those pixels that lie in a window."""
        inside = np.flatnonzero(window.holds(self.rows, self.columns))
        self.features[:, inside] = features[:, self.rows[inside] - window.top, self.columns[inside] - window.left]


# Chooses the rows, the columns and the keys of some pixels of a window.
Probe = Callable[[Window], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class LabelBlock:
    """The labels of one window, with the pixels that they came from."""

    source: HaloWindow
    planes: np.ndarray  # (1, rows, columns) bytes of labels, with confidence as a second plane if it was asked for
    reduced_features: list[Picked]  # the features at the pixels of the labeller's reduction, if it has one
    probed: Probed | None = None  # the features at the places that the labeller's probe chose, if it has one

    @property
    def window(self) -> Window:
        return self.source.window

    @property
    def labels(self) -> np.ndarray:
        return self.planes[0]


def blank_planes(shape: tuple[int, int], confidence: bool) -> np.ndarray:
    """The planes of a window that is all nodata."""
    if not confidence:
        return np.zeros((1, *shape), np.uint8)
    planes = np.zeros((2, *shape), np.uint8)
    planes[1] = NO_CONFIDENCE
    return planes


class Labeller:
    """Labels the windows of a scene by a model. It keeps no state, so any thread may ask for any window."""

    def __init__(
        self,
        model: Model,
        info: SceneInfo,
        *,
        confidence: bool = False,
        reduction: Reduction | None = None,
        probe: Probe | None = None,
    ) -> None:
        self.halo = model.recipe.halo
        self._features = FeatureChain.of(model.recipe, info)
        self._assign = ClassAssigner(model)
        self._confidence = confidence
        self._reduction = reduction
        self._probe = probe
        self._feature_count = model.recipe.feature_count

    def label(self, source: HaloWindow) -> LabelBlock:
        """Label a window that was read with this labeller's halo."""
        planes = blank_planes(source.window.shape, self._confidence)
        reduced_features = []
        probed = None
        if self._probe:
            rows, columns, keys = self._probe(source.window)
            probed = Probed(rows, columns, keys, np.zeros((self._feature_count, len(keys)), np.float32))
        for chunk in self._features.chunks(source.window):
            valid = source.pixels.valid[chunk.within(source.held)]
            if not valid.any():
                continue
            features = self._features(source, chunk)
            self._label_chunk(features, valid, planes[chunk.within(source.window)])
            if self._reduction:
                reduced_features.append(self._reduction.pick(chunk, features))
            if probed:
                probed.take_from(chunk, features)
        return LabelBlock(source, planes, reduced_features, probed)

    def _label_chunk(self, features: np.ndarray, valid: np.ndarray, planes: np.ndarray) -> None:
        labels = np.empty(valid.size, np.uint8)
        confidence = np.empty(valid.size, np.float32) if self._confidence else None
        self._assign(features.reshape(len(features), -1), labels, confidence)
        np.multiply(labels.reshape(valid.shape), valid, out=planes[0])
        if confidence is not None:
            percent = confidence.reshape(valid.shape) * 100 + 0.5  # The cast rounds down.
            np.copyto(planes[1], percent, casting="unsafe", where=valid)
