"""Pieces of a label raster, and putting them together into the blocks of a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from segment.base.window import Window


class Piece(NamedTuple):
    window: Window
    planes: np.ndarray  # (1, rows, columns) bytes of labels, with confidence as a second plane if it was asked for

    @property
    def labels(self) -> np.ndarray:
        return self.planes[0]


class MapBlock(NamedTuple):
    """One block of each raster of a finished map."""

    window: Window
    rasters: dict[str, np.ndarray]  # (rows, columns) by kind: labels, and any confidence and objects


def regroup(pieces: Iterable[Piece], extent: Window, side: int) -> Iterator[Piece]:
    """Reassemble pieces that tile `extent` into square blocks, each as soon as it is whole."""
    unfinished: dict[Window, np.ndarray] = {}
    filled: Counter[Window] = Counter()
    for window, planes in pieces:
        if not window.size:
            continue
        for part in window.cut(side, side):
            block = part.snap(side, side).clip(extent)
            if block not in unfinished:
                unfinished[block] = np.empty((len(planes), *block.shape), planes.dtype)
            unfinished[block][part.within(block)] = planes[part.within(window)]
            filled[block] += part.size
            if filled[block] == block.size:
                del filled[block]
                yield Piece(block, unfinished.pop(block))
