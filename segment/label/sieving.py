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


def sieve_pieces(
    pieces: Iterable[Piece],
    extent: Window,
    size: int,
    with_confidence: bool,
    scratch: Path,
    workers: Workers,
    label_planes: int = 1,
) -> Iterator[Piece]:
    """Yield the pieces' labels without small patches. A patch may cross any piece, so they go through a file first.

    Each plane of labels is sieved alone. Any confidence follows them, and is that of the first.
    """
    plane_count = label_planes + with_confidence
    blocks = regroup(pieces, extent, writing.BLOCK)
    with writing.spilled(scratch / "unsieved.tif", blocks, extent, plane_count) as read:

        def sieve(window: Window) -> Piece:
            planes = [sieved(partial(read, band), window, extent, size) for band in range(1, label_planes + 1)]
            if with_confidence:
                # A pixel that changed class does not belong to it by its spectrum.
                unchanged = planes[0] == read(1, window)
                planes.append(read(plane_count, window) * unchanged)
            return Piece(window, np.stack(planes))

        windows = list(extent.cut(_WINDOW_SIDE, _WINDOW_SIDE))
        for done, piece in enumerate(workers.map(sieve, windows), 1):
            workers.progress("Sieving", done, len(windows))
            yield piece
