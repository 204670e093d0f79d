"""The geometry of the report's chart of spectral signatures, which `templates/signatures.svg` draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from segment.base.bands import Band
from segment.label.summary import ClassSummary

# The area that is plotted in, in the units of the SVG.
_LEFT = 60
_TOP = 10
_WIDTH = 820
_HEIGHT = 270
_LONE_BAND_REACH = 100  # A single band is drawn as a level line, this far to each side.

_LEVEL_TICKS = 6
_BAND_TICKS = 12
_BAND_LETTERS = 12  # The last ones are kept, since the names of band files differ at the end.


class Tick(NamedTuple):
    """A label at a place along one axis."""

    place: float
    label: str


class Signature(NamedTuple):
    """One class's mean in each band, in a ribbon of one standard deviation. Both are lists of SVG points."""

    entry: ClassSummary
    line: str
    ribbon: str


@dataclass(frozen=True)
class SignatureChart:
    """All that the template needs to draw the chart."""

    signatures: list[Signature]
    levels: list[Tick]
    bands: list[Tick]
    left: int = _LEFT
    right: int = _LEFT + _WIDTH


class _Scale(NamedTuple):
    """The band values at the bottom of the chart and at its top."""

    low: float
    high: float

    def y(self, values: np.ndarray) -> np.ndarray:
        span = self.high - self.low or 1
        return _TOP + _HEIGHT * (1 - (values - self.low) / span)


def signature_chart(bands: Sequence[Band], classes: Sequence[ClassSummary]) -> SignatureChart:
    """Lay out the signature of each class that has one."""
    order = _band_order(bands)
    measured = [entry for entry in classes if entry.mean is not None]
    shape = (len(measured), len(bands))
    means = np.array([entry.mean for entry in measured]).reshape(shape)[:, order]
    spreads = np.array([entry.spread for entry in measured]).reshape(shape)[:, order]

    scale = _Scale(low=0, high=1)
    if measured:
        scale = _Scale(low=np.min(means - spreads), high=np.max(means + spreads))
    xs = _LEFT + (np.arange(len(bands)) + 0.5) * _WIDTH / len(bands)

    signatures = []
    for entry, mean, spread in zip(measured, means, spreads, strict=True):
        line = _points(xs, scale.y(mean))
        upper = _points(xs, scale.y(mean + spread))
        lower = _points(xs, scale.y(mean - spread))
        ribbon = [*upper, *reversed(lower)]
        signatures.append(Signature(entry, " ".join(line), " ".join(ribbon)))

    names = [bands[band].name for band in order]
    return SignatureChart(signatures=signatures, levels=_level_ticks(scale), bands=_band_ticks(xs, names))


def _band_order(bands: Sequence[Band]) -> list[int]:
    """The bands from left to right: by wavelength if all have one, and otherwise as they are."""
    wavelengths = [band.wavelength for band in bands if band.wavelength]
    order = list(range(len(bands)))
    if len(wavelengths) == len(bands):
        order.sort(key=lambda band: wavelengths[band])
    return order


def _points(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    if len(xs) == 1:
        xs = xs + np.array([-_LONE_BAND_REACH, _LONE_BAND_REACH])
        ys = ys.repeat(2)
    return [f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)]


def _level_ticks(scale: _Scale) -> list[Tick]:
    ticks = []
    for level in MaxNLocator(_LEVEL_TICKS).tick_values(scale.low, scale.high):
        if scale.low <= level <= scale.high:
            y = scale.y(np.array(level))
            ticks.append(Tick(float(y), f"{level:.6g}"))
    return ticks


def _band_ticks(xs: np.ndarray, names: Sequence[str]) -> list[Tick]:
    step = math.ceil(len(names) / _BAND_TICKS)
    ticks = []
    for band in range(0, len(names), step):
        label = names[band][-_BAND_LETTERS:]
        ticks.append(Tick(xs[band], label))
    return ticks
