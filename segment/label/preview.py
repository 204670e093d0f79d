"""The reduced copy of a scene and its labels that pictures are drawn from."""

import math
from collections.abc import Sequence

import numpy as np

from segment.base.bands import Band
from segment.base.window import Window
from segment.model.model import Model

LONGEST_SIDE = 1400
_COMPOSITES = (("red", "green", "blue"), ("nir", "red", "green"), ("swir1", "nir", "red"))


class Reduction:
    """An even choice of the rows and columns of an extent. Labels must not be averaged."""

    def __init__(self, extent: Window, longest: int) -> None:
        step = math.ceil(max(extent.shape) / longest)
        self.shape = (math.ceil(extent.shape[0] / step), math.ceil(extent.shape[1] / step))
        self._rows, self._columns = (
            start + ((np.arange(count) + 0.5) * size / count).astype(np.intp)
            for start, size, count in zip((extent.top, extent.left), extent.shape, self.shape, strict=True)
        )

    def pick(self, area: Window, values: np.ndarray) -> tuple[Window, np.ndarray]:
        """The chosen pixels among `values`, which cover `area`, and where they lie in the reduction."""
        top, bottom = self._rows.searchsorted((area.top, area.bottom))
        left, right = self._columns.searchsorted((area.left, area.right))
        rows, columns = self._rows[top:bottom] - area.top, self._columns[left:right] - area.left
        return Window(top, bottom, left, right), values[..., rows, :].take(columns, axis=-1)

    def copy(self, area: Window, values: np.ndarray, target: np.ndarray) -> None:
        place, picked = self.pick(area, values)
        target[..., place.top : place.bottom, place.left : place.right] = picked


class Preview:
    """Threads may fill different areas at once."""

    def __init__(self, extent: Window, model: Model, scales: np.ndarray, offsets: np.ndarray) -> None:
        self.extent = extent
        self._reduction = Reduction(extent, LONGEST_SIDE)
        self.rgb = np.zeros((*self._reduction.shape, 3), np.uint8)
        self.labels = np.zeros(self._reduction.shape, np.uint8)
        self.bands = composite(model.band_set.bands, model.stretch)
        # The model's stretch, not the scene's own, so that the overlays of a batch match at their edges.
        self._black, self._white = (model.stretch - offsets) / scales

    def add_pixels(self, area: Window, values: np.ndarray) -> None:
        for channel, band in enumerate(self.bands):
            place, picked = self._reduction.pick(area, values[band])
            level = (picked - self._black[band]) / (self._white[band] - self._black[band] or 1)
            shown = 255 * np.fmin(np.fmax(level, 0), 1).astype(np.float32) ** 0.75  # fmax also drops NaN
            self.rgb[place.top : place.bottom, place.left : place.right, channel] = shown

    def add_labels(self, area: Window, labels: np.ndarray) -> None:
        self._reduction.copy(area, labels, self.labels)


def composite(bands: Sequence[Band], stretch: np.ndarray) -> list[int]:
    """The bands to show as red, green and blue."""
    roles = [band.role for band in bands]
    for wanted in _COMPOSITES:
        if set(wanted) <= set(roles):
            return [roles.index(role) for role in wanted]
    if len(bands) < 3:
        return [0, len(bands) - 1, len(bands) - 1]
    if len(bands) > 24:  # Where red, green and blue lie in a spectrometer that spans 400 to 2500 nm.
        return [round(share * len(bands)) for share in (0.14, 0.09, 0.04)]
    # Cameras store red first, in bytes; satellites store blue first.
    return [0, 1, 2] if len(bands) <= 4 and 1.5 < stretch.max() <= 255 else [2, 1, 0]
