"""The classes of many tiles, added up."""

from collections.abc import Sequence

import numpy as np

from segment.label.summary import ClassSummary
from segment.model.model import Model


class ClassTotals:
    """Adds up the areas and the spectra of tiles that share a model."""

    def __init__(self, model: Model) -> None:
        self._classes = model.classes
        self._origin = model.band_origins
        self._pixels = np.zeros(model.k, np.int64)
        self._hectares = np.zeros(model.k)  # NaN once a tile has no area
        self._measured_pixels = np.zeros(model.k)
        self._sums = np.zeros((model.k, len(self._origin)))
        self._squares = np.zeros_like(self._sums)

    def add(self, classes: Sequence[ClassSummary]) -> None:
        for at, entry in enumerate(classes):
            self._pixels[at] += entry.pixels
            self._hectares[at] += np.nan if entry.area_ha is None else entry.area_ha
            if entry.mean and entry.spread:
                mean = np.array(entry.mean) - self._origin
                self._measured_pixels[at] += entry.pixels
                self._sums[at] += entry.pixels * mean
                self._squares[at] += entry.pixels * (mean**2 + np.square(entry.spread))

    def classes(self) -> tuple[ClassSummary, ...]:
        return tuple(self._summary(at) for at in range(len(self._classes)))

    def _summary(self, at: int) -> ClassSummary:
        area = None if np.isnan(self._hectares[at]) else float(self._hectares[at])
        count = self._measured_pixels[at]
        if not count:
            return ClassSummary.of(self._classes[at], int(self._pixels[at]), area, mean=None, spread=None)
        mean = self._sums[at] / count
        spread = np.sqrt(np.maximum(self._squares[at] / count - mean**2, 0))
        true_mean = mean + self._origin
        return ClassSummary.of(self._classes[at], int(self._pixels[at]), area, true_mean.tolist(), spread.tolist())
