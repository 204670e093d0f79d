"""How far one date is displaced from the other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from skimage.registration import phase_cross_correlation

from segment.base.window import Window
from segment.base.workers import Map
from segment.changes.pair import by_date, some_bands
from segment.scenes.halo import HaloWindow

_SQUARES = 8
_CANDIDATES = 3
_LEAST_SIDE = 16
_CLIPPED_AT = 3  # standard deviations, so that one cloud does not outweigh the ground
# Between two whole shifts the dates agree about equally, and the map should then stay where it is.
_LEAST_GAIN = 1.05

Shift = tuple[int, int]


def find_shift(squares: Sequence[HaloWindow], map: Map) -> Shift:
    """The whole rows and columns by which the later date lies further on, judged on some squares of the pair."""
    usable = [square for square in squares if min(square.window.shape) >= _LEAST_SIDE]
    pictures = list(map(_grey_pictures, usable[:_SQUARES]))
    votes = Counter(map(_proposed_shift, pictures))
    agreements = {shift: _agreement(pictures, shift) for shift, _ in votes.most_common(_CANDIDATES)}
    best = max(agreements, key=lambda shift: agreements[shift], default=(0, 0))
    if best == (0, 0) or agreements[best] <= _LEAST_GAIN * abs(_agreement(pictures, (0, 0))):
        return 0, 0
    return best


def _grey_pictures(square: HaloWindow) -> np.ndarray:
    """The (dates, rows, columns) of a square, as the mean of some standardised bands. Invalid pixels are 0."""
    pictures = np.zeros((2, *square.window.shape), np.float32)
    if not square.valid.any():
        return pictures
    for picture, bands in zip(pictures, by_date(square.values), strict=True):
        for band in bands[some_bands(len(bands))]:
            values = band[square.valid].astype(np.float32)
            standardised = (values - values.mean()) / (values.std() or 1)
            picture[square.valid] += np.clip(standardised, -_CLIPPED_AT, _CLIPPED_AT)
    return pictures


def _proposed_shift(pictures: np.ndarray) -> Shift:
    if not pictures.any(axis=(1, 2)).all():
        return 0, 0
    height, width = pictures.shape[1:]
    # The square's own sides would otherwise match best where they are.
    before, after = pictures * np.outer(np.hanning(height), np.hanning(width)).astype(np.float32)
    (down, across), *_ = phase_cross_correlation(after, before)
    return round(down), round(across)


def _agreement(pictures: Sequence[np.ndarray], shift: Shift) -> float:
    """How well the dates' edges lie on each other after a shift. Smooth ground agrees at any."""
    total = 0.0
    for before, after in pictures:
        whole = Window(0, before.shape[0], 0, before.shape[1])
        moved = whole.moved(*shift).clip(whole)
        earlier = before[moved.moved(-shift[0], -shift[1]).within(whole)]
        later = after[moved.within(whole)]
        for axis in (0, 1):
            total += float(np.sum(np.diff(earlier, axis=axis) * np.diff(later, axis=axis)))
    return total
