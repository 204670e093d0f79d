"""The one labelling path: a model and a scene give labels, window by window."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map, Progress
from segment.cluster import Assigner
from segment.features.chain import FeatureMaker
from segment.kernels.tally import add_moments, count_rows
from segment.label.preview import Preview, Reduction
from segment.model.model import Model
from segment.points.distances import squared_distances
from segment.runs.result import NO_CONFIDENCE
from segment.scenes.scene import Pixels, Scene
from segment.scenes.walk import walk
from segment.scenes.windows import plan_windows

_CHUNK, _CHUNK_WIDTH = 2**15, 1024  # pixels whose features fit in a core's cache
_MOMENT_VALUES = 2**22  # Class means take every row of a scene up to this size, and evenly spaced rows beyond.


@dataclass(frozen=True)
class _Piece:
    area: Window
    layers: np.ndarray
    moments: np.ndarray
    cloudy: int
    partial: int


def warm_up() -> None:
    """Call one kernel: numba loads most of itself only then."""
    count_rows(np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.int64))


class Labelling:
    """One pass over a scene. Besides labels it gathers what would otherwise cost a second pass."""

    def __init__(self, reader: Scene, model: Model, confidence: bool, preview: Preview | None, thumbnail: int) -> None:
        self.reader, scene = reader, reader.info
        self.scene, self.model, self.preview = scene, model, preview
        self.cloudy = self.partial = 0
        self._features = FeatureMaker(model.transform, scene.scales, scene.offsets)
        self._assign, self._values = Assigner(model.candidate.rule), model.cluster_values
        self._confidence = confidence
        self._moments = np.zeros((model.k + 1, scene.band_count, 3))
        self._row_step = math.ceil(scene.extent.size * scene.band_count / _MOMENT_VALUES)
        self._thumbnail = Reduction(scene.extent, thumbnail)
        self._thumbnail_features = np.zeros((len(model.transform.matrix), *self._thumbnail.shape), np.float32)
        self._thumbnail_valid = np.zeros(self._thumbnail.shape, bool)

    def pieces(self, mapped: Map, threads: int, progress: Progress) -> Iterator[tuple[Window, np.ndarray]]:
        """Areas that tile the scene, each with (1, rows, columns) labels, and confidence as a second layer if asked."""
        reader = self.reader
        windows = plan_windows(reader.info, threads)
        for done, piece in enumerate(walk(reader, windows, self.model.transform.reach, self._label, mapped), 1):
            self._moments += piece.moments
            self.cloudy += piece.cloudy
            self.partial += piece.partial
            progress("Labelling", done, len(windows))
            yield piece.area, piece.layers

    def _label(self, area: Window, pixels: Pixels) -> _Piece:
        reach = self.model.transform.reach
        held = area.grow(reach)
        layers = np.zeros((1 + self._confidence, *area.shape), np.uint8)
        layers[1:] = NO_CONFIDENCE
        for chunk in area.split(_CHUNK // min(area.shape[1], _CHUNK_WIDTH), _CHUNK_WIDTH):
            valid = pixels.valid[chunk.within(held)]
            if not valid.any():
                continue
            features = self._features(pixels.values, pixels.valid, chunk.moved(-held.top, -held.left))
            labels = np.empty(chunk.size, np.uint8)
            confidence = np.empty(chunk.size, np.float32) if self._confidence else None
            self._assign(features.reshape(len(features), -1), self._values, labels, confidence)
            np.multiply(labels.reshape(chunk.shape), valid, out=layers[0][chunk.within(area)])
            if confidence is not None:
                percent = confidence.reshape(chunk.shape) * 100 + 0.5
                np.copyto(layers[1][chunk.within(area)], percent, casting="unsafe", where=valid)
            self._thumbnail.copy(chunk, features, self._thumbnail_features)
        valid = pixels.valid[area.within(held)]
        self._thumbnail.copy(area, valid, self._thumbnail_valid)
        if self.preview:
            self.preview.add_pixels(area, pixels.values[area.within(held)])
        moments = np.zeros_like(self._moments)
        rows = np.arange(-area.top % self._row_step, area.shape[0], self._row_step)
        add_moments(pixels.values, reach, reach, layers[0], rows, self._features.origin, moments)
        return _Piece(area, layers, moments, pixels.cloudy, pixels.partial)

    def spectrum(self, value: int) -> tuple[list[float], list[float]] | tuple[None, None]:
        """The mean and standard deviation of a class in each band, after scale and offset."""
        count, total, squares = self._moments[value].T
        if not count[0]:
            return None, None
        mean, scales = total / count, self.scene.scales
        deviation = np.sqrt(np.maximum(squares / count - mean**2, 0)) * np.abs(scales)
        return ((mean + self._features.origin) * scales + self.scene.offsets).tolist(), deviation.tolist()

    def far_share(self) -> float:
        """The share of the thumbnail's pixels that are unlike anything the model was fitted on."""
        features, candidate = self._thumbnail_features[:, self._thumbnail_valid], self.model.candidate
        far = squared_distances(candidate.means, features.T).min(axis=0) > candidate.radius**2
        return float(far.mean()) if far.size else 0.0

    def thumbnail(self, model: Model) -> np.ndarray:
        """A small RGBA map by the model at any K of its sweep."""
        features = self._thumbnail_features.reshape(len(self._thumbnail_features), -1)
        labels = np.empty(features.shape[1], np.uint8)
        Assigner(model.candidate.rule)(features, model.cluster_values, labels)
        return model.palette[labels.reshape(self._thumbnail.shape) * self._thumbnail_valid]
