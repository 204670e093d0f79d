"""Statistics of the pixels, gathered while they are labelled."""

import math
from typing import NamedTuple

import numpy as np

from segment.kernels.tally import add_moments
from segment.label.labeller import LabelBlock
from segment.model.model import Model
from segment.scenes.census import Census
from segment.scenes.scene import SceneInfo

_MOST_VALUES = 2**22  # Class means take every row of a scene up to this size, and evenly spaced rows beyond.


class Spectrum(NamedTuple):
    """The mean and the standard deviation of a class in each band, after scale and offset. None without pixels."""

    mean: list[float] | None = None
    spread: list[float] | None = None


class ClassSpectra:
    """Gathers the spectrum of each class."""

    def __init__(self, info: SceneInfo, model: Model) -> None:
        self._info = info
        self._origin = (model.band_origins - info.offsets) / info.scales
        self._row_step = math.ceil(info.extent.size * info.band_count / _MOST_VALUES)
        self._moments = np.zeros((model.k + 1, info.band_count, 3))  # count, sum and sum of squares

    def measure(self, block: LabelBlock) -> np.ndarray:
        window = block.window
        held = block.source.held
        first_row = -window.top % self._row_step
        rows = np.arange(first_row, window.height, self._row_step)
        moments = np.zeros_like(self._moments)
        top = window.top - held.top
        left = window.left - held.left
        add_moments(block.source.pixels.values, top, left, block.labels, rows, self._origin, moments)
        return moments

    def add(self, moments: np.ndarray) -> None:
        self._moments += moments

    def spectrum(self, value: int) -> Spectrum:
        count, total, squares = self._moments[value].T
        if not count[0]:
            return Spectrum()
        mean = total / count
        deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
        scales = self._info.scales
        true_mean = (mean + self._origin) * scales + self._info.offsets
        return Spectrum(true_mean.tolist(), (deviation * np.abs(scales)).tolist())


class LeftOut:
    """Counts the pixels that are not labelled, and takes the census that says whether that was right."""

    def __init__(self) -> None:
        self.cloudy = 0
        self.partial = 0
        self.unseen = 0
        self.census = Census()

    def measure(self, block: LabelBlock) -> tuple[int, int, int, Census]:
        pixels = block.source.pixels
        return pixels.cloudy, pixels.partial, pixels.unseen, pixels.census

    def add(self, counts: tuple[int, int, int, Census]) -> None:
        cloudy, partial, unseen, census = counts
        self.cloudy += cloudy
        self.partial += partial
        self.unseen += unseen
        self.census.add(census)
