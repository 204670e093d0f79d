"""The reduced copy of a scene and its labels that pictures are drawn from."""

from typing import TYPE_CHECKING

import numpy as np

from segment.base.composite import composite_bands, stretched
from segment.label.pieces import Piece
from segment.label.reduction import Picked, Reduction
from segment.model.model import Model
from segment.scenes.scene import SceneInfo

if TYPE_CHECKING:
    from segment.label.labeller import LabelBlock

LONGEST_SIDE = 1400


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
            channels.append(Picked(place, stretched(values, self._black[band], self._white[band])))
        return channels

    def add(self, channels: list[Picked]) -> None:
        for at, channel in enumerate(channels):
            channel.paste_into(self.rgb[:, :, at])

    def add_labels(self, piece: Piece) -> None:
        """Take finished labels, which a sieve may have changed since their block was measured."""
        self._reduction.pick(piece.window, piece.labels).paste_into(self.labels)
