"""The dates of one place as the bands of one scene, with each gap filled from the dates around it.

A straight line between two dates misses a crop's peak, and would make the ground under a cloud a class of its own. So a
gap follows the course of like ground that was seen on that date.
"""

import math
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.days import day_number
from segment.base.waiting import do_each
from segment.base.window import Window
from segment.cluster.lloyd import group_labels
from segment.kernels.dates import fill_gaps
from segment.points.points import Points
from segment.scenes.converted import Unscaled
from segment.scenes.scene import Pixels, Scene

_LOOKED_AT = 16  # squares, in which the courses are found
_SQUARE_SIDE = 256
_MOST_PIXELS = 8000
_FEWEST_PIXELS = 500
_COURSE_COUNTS = (1, 8, 64)  # Each round fills the gaps for the next.
_GROUPING_STEPS = 6


class _Courses(NamedTuple):
    """The usual ways in which a scene's pixels go through its dates."""

    values: np.ndarray  # (dates, bands, courses)
    gains: np.ndarray  # (bands,), which put the bands on one scale


class Series:
    """Scenes on one grid, by their dates in order. A date without a clear pixel is None."""

    def __init__(self, dates: Mapping[str, Scene | None], band_set: BandSet, looked_at: Window) -> None:
        """`band_set` has the bands to give, each at its date's place among the model's dates."""
        self._dates = [scene and Unscaled(scene) for scene in dates.values()]
        numbers = [day_number(label) for label in dates]
        self._days = np.array(range(len(numbers)) if None in numbers else numbers, np.float64)
        self._looked_at = looked_at
        self._courses: _Courses | None = None
        self._lock = threading.Lock()

        first = next(scene for scene in self._dates if scene).info
        self._date_bands = first.band_count
        names = [band.name for band in band_set.of_one_date().bands]
        self._given = [
            band_set.dates.index(str(band.date)) * len(names) + names.index(band.undated.name)
            for band in band_set.bands
        ]
        count = len(self._given)
        self.info = replace(
            first,
            band_set=band_set,
            scales=np.ones(count),
            offsets=np.zeros(count),
            fetched_bytes=sum(scene.info.fetched_bytes for scene in self._dates if scene),
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        values, valid = self._read_dates(window)
        seen = np.asarray(valid.any(axis=0))
        if (seen & ~valid.all(axis=0)).any():
            fill_gaps(values, valid, self._days, *self._found_courses())
        if out is None:
            out = np.empty((len(self._given), *window.shape), self.info.dtype)
        for target, band in zip(out, self._given, strict=True):
            target[:] = values.reshape(-1, *window.shape)[band]
        return Pixels.counted(out, seen.reshape(window.shape), within)

    def _read_dates(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The (dates, bands, pixels) of a window, and which (dates, pixels) are valid."""
        values = np.zeros((len(self._dates), self._date_bands, *window.shape), np.float32)
        valid = np.zeros((len(self._dates), window.size), bool)

        def read_date(at: int) -> None:
            if scene := self._dates[at]:
                valid[at] = scene.read(window, values[at]).valid.ravel()

        do_each(read_date, range(len(self._dates)), waits=self.info.fetched_bytes > 0)
        return values.reshape(*values.shape[:2], -1), valid

    def _found_courses(self) -> _Courses:
        """The courses, which are looked for when the first gap is met. They do not depend on where that is."""
        with self._lock:
            if self._courses is None:
                self._courses = _courses_of(*self._sample(), self._days)
            return self._courses

    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Some pixels that were seen on one date at least, from squares all over the scene."""
        squares = list(self._looked_at.cut(_SQUARE_SIDE, _SQUARE_SIDE))
        share = _MOST_PIXELS / min(len(squares), _LOOKED_AT)
        found = []
        for at in np.random.default_rng(0).permutation(len(squares)):
            values, valid = self._read_dates(squares[at])
            seen = np.flatnonzero(valid.any(axis=0))
            if seen.size:
                seen = seen[:: math.ceil(seen.size / share) | 1]  # An even step could keep to a few columns.
                found.append((values[..., seen], valid[:, seen]))
            if len(found) == _LOOKED_AT:
                break
        if not found:
            return self._read_dates(Window(0, 1, 0, 1))
        all_values, all_valid = zip(*found, strict=True)
        return np.concatenate(all_values, axis=-1), np.concatenate(all_valid, axis=-1)


def _courses_of(values: np.ndarray, valid: np.ndarray, days: np.ndarray) -> _Courses:
    """Group the best seen of some (dates, bands, pixels) by k-means."""
    clear_dates = valid.sum(axis=0)
    enough = np.sort(clear_dates)[-min(max(_FEWEST_PIXELS, len(clear_dates) // 4), len(clear_dates))]
    values = np.ascontiguousarray(values[..., clear_dates >= enough])
    valid = np.ascontiguousarray(valid[:, clear_dates >= enough])

    dates, bands, pixels = values.shape
    fill_gaps(values, valid, days, np.zeros((dates, bands, 1), np.float32), np.ones(bands, np.float32))
    spreads = values.std(axis=(0, 2))
    gains = (1 / np.where(spreads > 0, spreads, 1)).astype(np.float32)
    for count in _COURSE_COUNTS:
        labels = np.zeros(pixels, np.intp)
        if count > 1:
            labels = group_labels(Points((values * gains[:, None]).reshape(-1, pixels).T), count, _GROUPING_STEPS)
        # A value that was filled in counts only where none was seen.
        weights = np.where(valid, 1, 1e-6)[:, :, None] * np.eye(labels.max() + 1)[labels]
        courses = (values @ weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        fill_gaps(values, valid, days, courses, gains)
    return _Courses(courses, gains)
