"""The reduced copy of a scene and its labels that pictures are drawn from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from segment.base.bands import Band
from segment.label.pieces import Piece
from segment.label.reduction import Picked, Reduction
from segment.model.model import Model
from segment.scenes.scene import SceneInfo

if TYPE_CHECKING:
    from segment.label.labeller import LabelBlock

LONGEST_SIDE = 1400

_GAMMA = 0.75
_COMPOSITES = (("red", "green", "blue"), ("nir", "red", "green"), ("swir1", "nir", "red"))
_SPECTROMETER_BANDS = 24
_SPECTROMETER_RGB = (0.14, 0.09, 0.04)  # how far along its bands these lie, if it spans 400 to 2500 nm
_BRIGHTEST_FRACTION = 1.5


class Preview:
    """A colour picture of the scene, gathered while it is labelled, and the finished labels at the same size."""

    def __init__(self, info: SceneInfo, model: Model) -> None:
        self.extent = info.extent
        self._reduction = Reduction(info.extent, LONGEST_SIDE)
        self.rgb = np.zeros((*self._reduction.shape, 3), np.uint8)
        self.labels = np.zeros(self._reduction.shape, np.uint8)
        self.bands = composite_bands(model.band_set.bands, model.stretch)
        # The model's stretch, not the scene's own, so that the overlays of a batch match at their edges.
        self._black, self._white = (model.stretch - info.offsets) / info.scales

    def measure(self, block: "LabelBlock") -> list[Picked]:
        """The block's red, green and blue."""
        channels = []
        for band in self.bands:
            place, values = self._reduction.pick(block.window, block.source.values[band])
            levels = (values - self._black[band]) / (self._white[band] - self._black[band] or 1)
            levels = np.fmin(np.fmax(levels, 0), 1)  # Unlike clip, these also drop NaN.
            channels.append(Picked(place, 255 * levels.astype(np.float32) ** _GAMMA))
        return channels

    def add(self, channels: list[Picked]) -> None:
        for at, channel in enumerate(channels):
            channel.paste_into(self.rgb[:, :, at])

    def add_labels(self, piece: Piece) -> None:
        """Take finished labels, which a sieve may have changed since their block was measured."""
        self._reduction.pick(piece.window, piece.labels).paste_into(self.labels)


def composite_bands(bands: Sequence[Band], stretch: np.ndarray) -> list[int]:
    """The bands to show as red, green and blue."""
    roles = [band.role for band in bands]
    for wanted in _COMPOSITES:
        if set(wanted) <= set(roles):
            return [roles.index(role) for role in wanted]

    count = len(bands)
    if count < 3:
        return [0, count - 1, count - 1]
    if count > _SPECTROMETER_BANDS:
        return [round(share * count) for share in _SPECTROMETER_RGB]
    # Cameras store red first, in bytes; satellites store blue first.
    if count <= 4 and _BRIGHTEST_FRACTION < stretch.max() <= 255:
        return [0, 1, 2]
    return [2, 1, 0]
