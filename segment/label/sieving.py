"""Sieve a stream of labelled pieces."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from segment.base.window import Window
from segment.base.workers import Workers
from segment.label.pieces import Piece, regroup
from segment.label.sieve import sieved
from segment.raster import writing

_WINDOW_SIDE = 1024
_LABELS_BAND = 1
_CONFIDENCE_BAND = 2


def sieve_pieces(
    pieces: Iterable[Piece], extent: Window, size: int, with_confidence: bool, scratch: Path, workers: Workers
) -> Iterator[Piece]:
    """Yield the pieces' labels without small patches. A patch may cross any piece, so they go through a file first."""
    plane_count = 2 if with_confidence else 1
    blocks = regroup(pieces, extent, writing.BLOCK)
    with writing.spilled(scratch / "unsieved.tif", blocks, extent, plane_count) as read:
        read_labels = partial(read, _LABELS_BAND)

        def sieve(window: Window) -> Piece:
            labels = sieved(read_labels, window, extent, size)
            if not with_confidence:
                return Piece(window, labels[None])
            # A pixel that changed class does not belong to it by its spectrum.
            unchanged = labels == read_labels(window)
            return Piece(window, np.stack([labels, read(_CONFIDENCE_BAND, window) * unchanged]))

        windows = list(extent.cut(_WINDOW_SIDE, _WINDOW_SIDE))
        for done, piece in enumerate(workers.map(sieve, windows), 1):
            workers.progress("Sieving", done, len(windows))
            yield piece
