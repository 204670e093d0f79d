"""Whether two dates have enough ground in common. If most of it differs, its differences would pass for noise."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter

from segment.base.window import Window
from segment.base.workers import Map
from segment.changes.pair import Pair, by_date, some_bands
from segment.changes.scale import Scale

_CELL_SIDE = 32
_LEAST_CORRELATION = 0.15  # of a cell's edges, for it to show the same ground
_LEAST_DIFFERENCE = 0.4  # spreads. Water has no edges, but differs little.


def unlike_share(pair: Pair, scale: Scale, squares: Sequence[Window], map: Map) -> float:
    """The share of some squares' valid pixels where the dates differ both in level and in their edges."""
    cells = [cell for found in map(partial(_judged_cells, pair, scale), squares) for cell in found]
    unlike, pixels = zip(*cells, strict=True)
    return float(np.average(unlike, weights=pixels))


def _judged_cells(pair: Pair, scale: Scale, square: Window) -> list[tuple[bool, int]]:
    """Whether each cell of a square is unlike, and how many valid pixels it has."""
    pixels = pair.read(square)
    bands = some_bands(pair.info.band_count // 2)
    gains, offsets = (own[:, bands, None, None] for own in scale.standardising(pair.info.scales, pair.info.offsets))
    levels = np.where(pixels.valid, by_date(pixels.values)[:, bands], 0) * gains + offsets
    levels = uniform_filter(np.where(pixels.valid, levels, 0), (1, 1, 3, 3))  # Speckle hides edges.

    def judged() -> Iterator[tuple[bool, int]]:
        for cell in square.cut(_CELL_SIDE, _CELL_SIDE):
            valid = pixels.valid[cell.within(square)]
            before, after = levels[cell.within(square)]
            if valid.any():
                differs = np.abs(after - before)[:, valid].mean() > _LEAST_DIFFERENCE
                yield differs and _edge_correlation(before, after) < _LEAST_CORRELATION, int(valid.sum())

    return list(judged())


def _edge_correlation(before: np.ndarray, after: np.ndarray) -> float:
    first, second = (np.append(np.diff(date, axis=1), np.diff(date, axis=2)) for date in (before, after))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))
