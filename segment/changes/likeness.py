"""Whether two dates have enough ground in common. If most of it differs, its differences would pass for noise."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter

from segment.base.workers import Map
from segment.changes.pair import by_date, some_bands
from segment.changes.scale import Scale
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import SceneInfo

_CELL_SIDE = 32
_LEAST_CORRELATION = 0.15  # of a cell's edges, for it to show the same ground
_LEAST_DIFFERENCE = 0.4  # spreads. Water has no edges, but differs little.


def unlike_share(info: SceneInfo, scale: Scale, squares: Sequence[HaloWindow], map: Map) -> float:
    """The share of some squares' valid pixels where the dates differ both in level and in their edges."""
    cells = [cell for found in map(partial(_judged_cells, info, scale), squares) for cell in found]
    unlike, pixels = zip(*cells, strict=True)
    return float(np.average(unlike, weights=pixels))


def _judged_cells(info: SceneInfo, scale: Scale, square: HaloWindow) -> list[tuple[bool, int]]:
    """Whether each cell of a square is unlike, and how many valid pixels it has."""
    bands = some_bands(info.band_count // 2)
    gains, offsets = (own[:, bands, None, None] for own in scale.standardising(info.scales, info.offsets))
    levels = np.where(square.valid, by_date(square.values)[:, bands] * gains + offsets, 0)
    levels = uniform_filter(levels, (1, 1, 3, 3))  # Speckle hides edges.

    judged = []
    for cell in square.window.cut(_CELL_SIDE, _CELL_SIDE):
        valid = square.valid[cell.within(square.window)]
        before, after = levels[cell.within(square.window)]
        if valid.any():
            differs = np.abs(after - before)[:, valid].mean() > _LEAST_DIFFERENCE
            judged.append((differs and _edge_correlation(before, after) < _LEAST_CORRELATION, int(valid.sum())))
    return judged


def _edge_correlation(before: np.ndarray, after: np.ndarray) -> float:
    first, second = _edges(before), _edges(after)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _edges(levels: np.ndarray) -> np.ndarray:
    """The steps down and across some (bands, rows, columns), in one row."""
    return np.append(np.diff(levels, axis=1), np.diff(levels, axis=2))
