"""Count how often the values of two rasters on one grid meet, a window at a time."""

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.errors import InputError

ReadClasses: TypeAlias = Callable[[Window], np.ndarray]  # whole numbers, and NaN where there is none
Crosstab: TypeAlias = Counter[tuple[int, int]]  # pixels by the first raster's value and the second's

WINDOW_SHAPE = (512, 2048)
NO_CLASS = 0
_MAX_CLASSES = 1024
_MAX_PAIRS = _MAX_CLASSES * 256
_VALUE_LIMIT = 2**31  # Two values below it fit in one 64-bit code.


def cross_tabulate(read_first: ReadClasses, read_second: ReadClasses, extent: Window, map: Map) -> Crosstab:
    """Count the pixels of an extent by their value in each of two rasters.

    A pixel without a value in the first raster is left out. One without a value in the second counts as `NO_CLASS`.
    """

    def count_window(window: Window) -> Crosstab:
        first = read_first(window)
        known = ~np.isnan(first)
        if not known.any():
            return Counter()
        second = np.nan_to_num(read_second(window)[known], nan=NO_CLASS)
        return _count_pairs(_as_integers(first[known]), _as_integers(second))

    total: Crosstab = Counter()
    if extent.size == 0:
        return total
    for counts in map(count_window, extent.cut(*WINDOW_SHAPE)):
        total.update(counts)
        check_class_count(len(total), _MAX_PAIRS)
    return total


def read_nothing(window: Window) -> np.ndarray:
    """A second raster without a value, against which `cross_tabulate` just counts the first."""
    return np.full(window.shape, np.nan, np.float32)


def values_at(read: ReadClasses, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The values of a raster at some of its pixels. Only the windows that hold any are read."""
    height, width = WINDOW_SHAPE
    values = np.full(len(rows), np.nan)
    if not len(rows):
        return values
    windows = rows // height * _VALUE_LIMIT + columns // width
    order = np.argsort(windows, kind="stable")
    for held in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1):
        top = int(rows[held].min())
        left = int(columns[held].min())
        box = Window(top, int(rows[held].max()) + 1, left, int(columns[held].max()) + 1)
        values[held] = read(box)[rows[held] - top, columns[held] - left]
    return values


def _count_pairs(first: np.ndarray, second: np.ndarray) -> Crosstab:
    """Count equal pairs. Each is coded as one number, since sorting those is far faster than sorting rows."""
    first_least = int(first.min())
    second_least = int(second.min())
    second_span = int(second.max()) - second_least + 1
    coded = (first - first_least) * second_span + (second - second_least)
    codes, counts = np.unique(coded, return_counts=True)
    check_class_count(len(codes), _MAX_PAIRS)

    pairs: Crosstab = Counter()
    for code, count in zip(codes.tolist(), counts.tolist(), strict=True):
        row, column = divmod(code, second_span)
        pairs[first_least + row, second_least + column] = count
    return pairs


def _as_integers(values: np.ndarray) -> np.ndarray:
    whole = np.array_equal(values, np.rint(values))
    if not whole or np.abs(values).max() >= _VALUE_LIMIT:
        raise InputError(
            "The map or the reference holds values that are no classes. "
            "Give rasters of whole numbers, and the reference's fill value as `nodata`."
        )
    return values.astype(np.int64)


def check_class_count(count: int, most: int = _MAX_CLASSES) -> None:
    """Refuse so many classes, or pairs of classes, that they must be measurements."""
    if count > most:
        raise InputError(
            f"The map or the reference has more than {_MAX_CLASSES} classes. Give classes, not measurements."
        )
