"""Find, in one window, the values that may be undeclared fill, and count what tells fill from data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.scenes.census import BAND_SENTINELS, WHITE, FillCount
from segment.scenes.fringes import after_jpeg, beside, is_shadow_after_jpeg
from segment.scenes.scene import LATTICE

_HIGH_SENTINELS = (WHITE, 999.0, 9999.0, 32767.0, 65535.0, 99999.0, 999999.0)
_HUGE = 1e9  # From here on, any value that every band shares is a sentinel.
_HUGE_OVER_DATA = 1000
_FAR_QUANTILE = 0.9
_TINY = 1e-30
# Nearness is a pixel's distance from a suspect value, over the distance of the scene's farther pixels.
_NEAR_LOW = 0.03
_NEAR_HIGH = 0.25
_CLEAR_GAP = 0.1
_FILL_PER_NEAR_PIXEL = 3
_MOST_SHADOW = 0.25  # of a lattice cell
_FEW_VALUES = 16


class Suspect(NamedTuple):
    """A value that may be fill, and the pixels of a window that hold it."""

    value: float
    pixels: np.ndarray  # (rows, columns)

    @property
    def in_single_bands(self) -> bool:
        """Whether one band is enough to hold it. Other values must fill every band."""
        return self.value in BAND_SENTINELS


@dataclass(frozen=True, eq=False, kw_only=True)
class FillSearch:
    """Looks for undeclared fill, knowing roughly where the scene's data lie."""

    data: np.ndarray  # (bands, pixels) of surveyed values as they are stored, without any that may be fill
    lossy: bool
    scene_window: Window

    def shared_values(self, values: np.ndarray, usable: np.ndarray) -> Iterator[Suspect]:
        """Each value that may be fill and that some `usable` pixel of a window has in every band."""
        if self.lossy:
            yield from _lossy_suspects(values, usable)
            return
        first = values[0]
        if first.min() > 0 and first.max() < self._least_high_sentinel:  # as in most windows of most scenes
            return
        shared = (first <= 0) | (first >= self._least_high_sentinel)
        for band in values[1:]:
            if not shared.any():
                return
            shared &= band == first
        shared &= usable
        found = first[shared]
        found = found[self._is_suspect(found)]
        while found.size:  # There are one or two values, so this beats sorting.
            value = found[0]
            yield Suspect(float(value), shared & (first == value))
            found = found[found != value]

    def count(self, suspect: Suspect, values: np.ndarray, usable: np.ndarray, window: Window) -> FillCount:
        """Count a suspect's pixels. That goes by lattice cell, so that the counts add up alike at any file layout."""
        far = self._far_from(suspect.value)
        joined = 0
        apart = 0
        gradual = 0
        for cell in window.cut(*LATTICE):
            index = cell.within(window)
            held = suspect.pixels[index]
            count = int(np.count_nonzero(held))
            if not count:
                continue
            joined += int(np.count_nonzero(held[:, 1:] & held[:, :-1]))
            others = usable[index] & ~held
            if not others.any():
                continue
            if self.lossy and suspect.value == 0:
                is_gradual = is_shadow_after_jpeg(values[index], usable[index])
            else:
                is_gradual = _runs_up_to(Suspect(suspect.value, held), values[index], others, far)
            if is_gradual:
                gradual += count
            else:
                apart += count
        return FillCount(
            pixels=int(np.count_nonzero(suspect.pixels)),
            joined=joined,
            apart=apart,
            gradual=gradual,
            on_edge=count_on_edge(suspect.pixels, window, self.scene_window),
        )

    @cached_property
    def _least_high_sentinel(self) -> int:
        """A sentinel that lies among the data is a value like any other."""
        top = self._far_from(0).max()
        huge = max(_HUGE, _HUGE_OVER_DATA * top)
        return int(min((value for value in _HIGH_SENTINELS if value >= top), default=huge))

    def _is_suspect(self, found: np.ndarray) -> np.ndarray:
        suspect = _is_high_sentinel(found)
        if len(self.data) > 1 or self._zero_stands_apart:
            suspect |= found == 0
        if len(self.data) > 1 and not _is_grey(self.data):
            below_the_data = found < self.data.min(initial=0)
            suspect |= below_the_data & ~np.isin(found, BAND_SENTINELS)
        return suspect

    @cached_property
    def _zero_stands_apart(self) -> bool:
        """One band is 0 honestly so often that it takes a clear gap, below positive values that are no classes."""
        if len(np.unique(self.data)) <= _FEW_VALUES:
            return False
        return bool(self.data.min() > _CLEAR_GAP * self._far_from(0)[0])

    def _far_from(self, value: float) -> np.ndarray:
        """How far each band's farther pixels are from a value."""
        if not self.data.size:
            return np.full(len(self.data), _TINY)
        distances = np.abs(self.data - value)
        rank = int(_FAR_QUANTILE * (distances.shape[1] - 1))
        return np.maximum(np.partition(distances, rank)[:, rank], _TINY)


def surely_data(values: np.ndarray) -> np.ndarray:
    """Which of (bands, pixels) hold nothing that may be fill."""
    first = values[0]
    doubtful = (values == first).all(axis=0)
    if _is_grey(values[:, ~doubtful]):  # Then only the value itself tells.
        doubtful &= (first == 0) | _is_high_sentinel(first)
    return ~doubtful & ~np.isin(values, BAND_SENTINELS).any(axis=0)


def count_on_edge(pixels: np.ndarray, window: Window, scene_window: Window) -> int:
    """How many marked pixels of a window lie along the sides of the scene."""
    sides = (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
    count = 0
    for side, position, limit in zip(sides, window, scene_window, strict=True):
        if position == limit:
            count += int(np.count_nonzero(side))
    return count


def _is_grey(values: np.ndarray) -> bool:
    """Whether all the bands of (bands, pixels) are the same."""
    return bool((values == values[0]).all())


def _is_high_sentinel(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _HIGH_SENTINELS) | (values >= np.float64(_HUGE))


def band_sentinels(values: np.ndarray, usable: np.ndarray) -> Iterator[Suspect]:
    """Each sentinel that some `usable` pixel of a window has in any band."""
    if values.dtype.kind == "u":
        return
    least = np.fmin.reduce(values, axis=None)  # Unlike min, this skips NaN.
    for sentinel in BAND_SENTINELS:
        if least <= sentinel:
            pixels = (values == sentinel).any(axis=0) & usable
            if pixels.any():
                yield Suspect(sentinel, pixels)


def _lossy_suspects(values: np.ndarray, usable: np.ndarray) -> Iterator[Suspect]:
    for value in (0.0, WHITE):
        pixels = after_jpeg(values, value) & usable
        if pixels.any():
            yield Suspect(value, pixels)


def _runs_up_to(suspect: Suspect, values: np.ndarray, others: np.ndarray, far: np.ndarray) -> bool:
    """Whether the other pixels of a lattice cell come so near a suspect value that it must be one of theirs."""
    rim = others & beside(suspect.pixels)
    if suspect.value > 0:
        return _most(_nearness(values[:, rim], suspect.value, far).mean(axis=0) < _NEAR_HIGH)

    nearness = _nearness(values[:, others], suspect.value, far)
    if suspect.in_single_bands:
        return bool((nearness < _NEAR_LOW).any())
    if len(values) == 1:
        return bool((nearness < _CLEAR_GAP).any())
    nearness = nearness.max(axis=0)
    if np.count_nonzero(nearness < _NEAR_LOW) * _FILL_PER_NEAR_PIXEL > np.count_nonzero(suspect.pixels):
        return True
    # A collar that was once a JPEG has a dark rim too, but it takes more of its cells than shadows do.
    return _most(nearness[rim[others]] < _CLEAR_GAP) and bool(suspect.pixels.mean() < _MOST_SHADOW)


def _most(marks: np.ndarray) -> bool:
    return bool(np.count_nonzero(marks) > len(marks) / 2)


def _nearness(values: np.ndarray, value: float, far: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.abs(values - np.float32(value)) / far[:, None].astype(np.float32)
