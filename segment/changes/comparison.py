"""All that is settled about two dates before they are gone through: their shift, their scale and the threshold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segment.base.bands import listing
from segment.base.options import FitOptions
from segment.base.window import Window
from segment.base.workers import Map, Workers
from segment.changes.detector import HALO, Detector, find_threshold
from segment.changes.likeness import unlike_share
from segment.changes.pair import Pair, by_date
from segment.changes.scale import Scale, fit_scale
from segment.changes.shift import find_shift
from segment.errors import InputError
from segment.fit.sample_size import sample_size
from segment.scenes.halo import HaloWindow, read_padded
from segment.scenes.sample import Sample
from segment.scenes.sampling import sample_scene

_SQUARE_SIDE = 256
_SQUARES = 24
_FEWEST_SQUARES = 4
_MOST_SQUARE_BYTES = 2**27
_FEWEST_PIXELS = 100
_MOST_UNLIKE = 0.5  # of the ground


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two dates that lie on each other, and how to tell change between them."""

    pair: Pair
    sample: Sample  # of the pair
    scale: Scale
    detector: Detector
    threshold: float

    def notes(self) -> Iterator[str]:
        """What was decided while opening the dates, and moving one."""
        before, after = (scene.info for scene in self.pair.dates)
        for title, info in (("Before", before), ("After", after)):
            yield from (f"{title}: {note}" for note in info.notes)
        yield f"The dates are compared in {listing([band.name for band in before.band_set.bands])}."
        down, across = self.pair.shift
        if down or across:
            yield f"The later date was shifted by {down:+} rows and {across:+} columns, and is moved back."


def compare(pair: Pair, options: FitOptions, strictness: float, workers: Workers) -> Comparison:
    """Look at a sample of a pair, and settle how to compare all of it."""
    workers.progress("Sampling", 0, 1)
    sample = _sample(pair, options, workers)
    squares = _squares(pair, sample, workers.map)
    shift = find_shift(squares, workers.map)
    if shift != (0, 0):
        pair = Pair(*pair.dates, shift)
        sample = _sample(pair, options, workers)
        squares.clear()
        squares += _squares(pair, sample, workers.map)

    scale, noise = fit_scale(by_date(sample.pixels).astype(np.float64))
    if unlike_share(pair.info, scale, squares, workers.map) > _MOST_UNLIKE:
        before, after = (scene.info.name for scene in pair.dates)
        raise InputError(
            f"Most of the ground differs between {before} and {after}, so there is too little unchanged ground to "
            "compare them on. Give clear dates of one place and season, or a wider area."
        )
    detector = Detector(pair, scale, noise)
    threshold = strictness * find_threshold(detector, squares, workers.map)
    return Comparison(pair=pair, sample=sample, scale=scale, detector=detector, threshold=threshold)


def _sample(pair: Pair, options: FitOptions, workers: Workers) -> Sample:
    size = sample_size(options, pair.info.band_count)
    sample = sample_scene(pair, size, options.seed, workers).sample
    if sample is None or len(sample) < _FEWEST_PIXELS:
        before, after = (scene.info.name for scene in pair.dates)
        raise InputError(
            f"{before} and {after} have fewer than {_FEWEST_PIXELS} pixels that are clear on both dates. "
            "Check that they overlap, and any `mask`."
        )
    return sample


def _squares(pair: Pair, sample: Sample, map: Map) -> list[HaloWindow]:
    """Read some squares of a pair that have valid pixels, in a random order. Nothing around them is valid."""

    def read(corner: tuple[int, int]) -> HaloWindow:
        top, left = corner
        square = Window(top, top + _SQUARE_SIDE, left, left + _SQUARE_SIDE).clip(pair.info.extent)
        held = square.grow(HALO)
        return HaloWindow(square, held, read_padded(pair, square, held))

    tops, lefts = (sample.places[1:] // _SQUARE_SIDE * _SQUARE_SIDE).tolist()
    corners = list(dict.fromkeys(zip(tops, lefts, strict=True)))
    square_bytes = _SQUARE_SIDE**2 * pair.info.band_count * pair.info.dtype.itemsize
    count = min(_SQUARES, max(_MOST_SQUARE_BYTES // square_bytes, _FEWEST_SQUARES))
    return list(map(read, corners[:count]))
