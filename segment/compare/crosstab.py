"""Count how often the values of two rasters on one grid meet, a window at a time."""

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.errors import InputError

ReadClasses: TypeAlias = Callable[[Window], np.ndarray]  # whole numbers, and NaN where there is none
ReadWeights: TypeAlias = Callable[[Window], np.ndarray]
Key = TypeVar("Key")
Crosstab: TypeAlias = Counter[tuple[int, int]]  # pixels by the first raster's value and the second's

WINDOW_SHAPE = (512, 2048)
NO_CLASS = 0
_MAX_CLASSES = 1024
_MAX_PAIRS = _MAX_CLASSES * 256
_VALUE_LIMIT = 2**31  # Two values below it fit in one 64-bit code.


def cross_tabulate(
    read_first: ReadClasses, read_second: ReadClasses, extent: Window, map: Map, weigh: ReadWeights | None = None
) -> Crosstab:
    """Count the pixels of an extent by their value in each of two rasters, or with `weigh` add up their weights.

    A pixel without a value in the first raster is left out. One without a value in the second counts as `NO_CLASS`.
    """

    def count_window(window: Window) -> Crosstab:
        first = read_first(window)
        known = ~np.isnan(first)
        if not known.any():
            return Counter()
        second = np.nan_to_num(read_second(window)[known], nan=NO_CLASS)
        weights = weigh(window)[known] if weigh else None
        return _count_pairs(_as_integers(first[known]), _as_integers(second), weights)

    return _summed(count_window, extent, map)


def count_values(read: ReadClasses, extent: Window, map: Map, weigh: ReadWeights | None = None) -> Counter[int]:
    """Count the pixels of an extent by their value, or with `weigh` add up their weights."""

    def count_window(window: Window) -> Counter[int]:
        values = read(window)
        known = ~np.isnan(values)
        if not known.any():
            return Counter()
        weights = weigh(window)[known] if weigh else None
        return _count_codes(_as_integers(values[known]), weights)

    return _summed(count_window, extent, map)


def _summed(count_window: Callable[[Window], Counter[Key]], extent: Window, map: Map) -> Counter[Key]:
    total: Counter[Key] = Counter()
    if extent.size == 0:
        return total
    for counts in map(count_window, extent.cut(*WINDOW_SHAPE)):
        total.update(counts)
        check_class_count(len(total), _MAX_PAIRS)
    return total


def values_at(read: ReadClasses, extent: Window, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The values of a raster at some places, with NaN outside its extent. Only the windows that hold any are read."""
    values = np.full(len(rows), np.nan)
    inside = np.flatnonzero(extent.holds(rows, columns))
    if not inside.size:
        return values
    rows = rows[inside].astype(np.int64)
    columns = columns[inside].astype(np.int64)

    height, width = WINDOW_SHAPE
    windows = rows // height * _VALUE_LIMIT + columns // width
    order = np.argsort(windows, kind="stable")
    for held in np.split(order, np.flatnonzero(np.diff(windows[order])) + 1):
        top = int(rows[held].min())
        left = int(columns[held].min())
        box = Window(top, int(rows[held].max()) + 1, left, int(columns[held].max()) + 1)
        values[inside[held]] = read(box)[rows[held] - top, columns[held] - left]
    return values


def _count_pairs(first: np.ndarray, second: np.ndarray, weights: np.ndarray | None) -> Crosstab:
    """Count equal pairs. Each is coded as one number, since counting those is far faster than sorting rows."""
    first_least = int(first.min())
    second_least = int(second.min())
    second_span = int(second.max()) - second_least + 1
    coded = (first - first_least) * second_span + (second - second_least)

    pairs: Crosstab = Counter()
    for code, count in _count_codes(coded, weights).items():
        row, column = divmod(code, second_span)
        pairs[first_least + row, second_least + column] = count
    return pairs


def _count_codes(codes: np.ndarray, weights: np.ndarray | None) -> Counter[int]:
    if codes.min() >= 0 and codes.max() < _MAX_PAIRS:  # Then no sorting is needed.
        counts = np.bincount(codes, weights)
        found = np.flatnonzero(counts)
        counts = counts[found]
    else:
        found, places = np.unique(codes, return_inverse=True)
        counts = np.bincount(places, weights)
    check_class_count(len(found), _MAX_PAIRS)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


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
