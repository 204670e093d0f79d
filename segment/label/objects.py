"""Label a scene by objects: hand over the labelled pixels, and take back the blocks of the finished map."""

from collections.abc import Iterator

import numpy as np

from segment.base.raster_types import NO_CONFIDENCE
from segment.base.window import Window
from segment.base.workers import Workers
from segment.label.labeller import LabelBlock
from segment.label.pieces import MapBlock, Piece, regroup
from segment.objects.cutting import SceneObjects
from segment.raster.writing import BLOCK


class ObjectFeed:
    """The consumer that gives each labelled window to the scene's objects."""

    def __init__(self, objects: SceneObjects) -> None:
        self._objects = objects

    def measure(self, block: LabelBlock) -> None:
        """Each window has a place of its own in the scratch file, so their order does not matter."""
        confidence = 0
        if len(block.planes) > 1:
            confidence = block.planes[1]
        self._objects.add(block.window, block.source.values, block.labels, confidence)

    def add(self, measurement: None) -> None:
        """Nothing is left to keep."""


def object_blocks(objects: SceneObjects, extent: Window, with_confidence: bool, workers: Workers) -> Iterator[MapBlock]:
    """Yield the blocks of a map in which every pixel has its object's class and confidence."""
    pieces = (Piece(cell.window, cell.planes) for cell in objects.cells(workers))
    for block in regroup(pieces, extent, BLOCK):
        labels, confidence, numbers = block.planes
        rasters = {"labels": labels.astype(np.uint8), "objects": numbers}
        if with_confidence:
            rasters["confidence"] = np.where(labels > 0, confidence, NO_CONFIDENCE).astype(np.uint8)
        yield MapBlock(block.window, rasters)
