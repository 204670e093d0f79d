"""Telling an array of (row, column, band) from one of (band, row, column)."""

import math

import numpy as np

from segment.errors import InputError

_FEW_BANDS = 16
_ROWS_PER_BAND = 4
_LINES = 48  # how many places to look at along each of the other axes
_LEAST_AGREEMENT = 0.1
_CLEARLY_MORE = 3


def check_bands_first(array: np.ndarray) -> None:
    """Refuse an array whose bands are its last axis."""
    if array.ndim == 3 and _has_bands_last(array):
        raise InputError(
            f"The array's shape {array.shape} looks like (row, column, band). Give (band, row, column): "
            "np.moveaxis(array, -1, 0). If it is that already, give a DataArray with the dimensions band, y and x."
        )


def _has_bands_last(array: np.ndarray) -> bool:
    """Decide by the values where they are clear, since (145, 145, 200) and (200, 400, 30) could each be either."""
    first, middle, last = array.shape
    if first <= min(_FEW_BANDS, last):
        return False
    if last == 1:
        return True
    by_first, by_middle, by_last = (_step_agreement(array, axis) for axis in range(3))
    if by_last > max(_LEAST_AGREEMENT, _CLEARLY_MORE * by_first, _CLEARLY_MORE * by_middle):
        return True
    if by_first > max(_LEAST_AGREEMENT, _CLEARLY_MORE * by_last):
        return False
    if middle == last:
        return False
    return last * _ROWS_PER_BAND < min(first, middle) or (first == middle and last < first)


def _step_agreement(array: np.ndarray, axis: int) -> float:
    """How far the whole array rises and falls together along an axis, from 0 to 1.

    From one band to the next most pixels move the same way. From one row to the next, as many rise as fall.
    """
    lines = np.moveaxis(array, axis, 0)
    _, height, width = lines.shape
    some = lines[:, :: math.ceil(height / _LINES), :: math.ceil(width / _LINES)].real
    rises = np.ma.filled(some[1:] > some[:-1], False).sum(axis=(1, 2))
    falls = np.ma.filled(some[1:] < some[:-1], False).sum(axis=(1, 2))
    moves = rises + falls
    agreeing = (rises - falls) ** 2 / np.maximum(moves, 1)
    return float(agreeing.sum() / max(moves.sum(), 1))
