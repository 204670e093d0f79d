"""The geometry of the report's charts, which `templates/chart.html` draws.

Places are percentages of a chart's width and height, so that it fits any screen while its text keeps its size.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from segment.base.bands import Band
from segment.base.days import day_number
from segment.export import index_series
from segment.export.index_series import OTHER_COLOR, Series, color_of
from segment.label.summary import ClassSummary
from segment.model.model import Model

_LONE_BAND_REACH = 12  # A single band is drawn as a level line, this far to each side.
_LEVEL_TICKS = 6
_SCORE_TICKS = 4
_LEAST_NAME_GAP = 8.3  # as a percentage of the width
_MOST_SIGNATURE_CHARTS = 16
_BAND_LETTERS = 10  # The last ones are kept, since the names of band files differ at the end.
_MARGIN = 0.05  # above and below the values, as a share of their range


class Tick(NamedTuple):
    """A label at a place along one axis."""

    place: float
    label: str


class Stroke(NamedTuple):
    """An SVG path, and the kind that the style sheet knows it as."""

    kind: str
    path: str
    color: str
    value: int | None = None  # of the class that it belongs to


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    strokes: list[Stroke]
    levels: list[Tick]
    places: list[Tick]


class _Scale(NamedTuple):
    """The values at the bottom of a chart and at its top."""

    low: float
    high: float

    @classmethod
    def around(cls, values: np.ndarray) -> Self:
        known = values[np.isfinite(values)]
        if not known.size:
            return cls(0, 1)
        margin = _MARGIN * (np.ptp(known) or abs(known[0]) or 1)
        return cls(known.min() - margin, known.max() + margin)

    def y(self, values: np.ndarray) -> np.ndarray:
        return 100 * (self.high - values) / (self.high - self.low)

    def ticks(self, most: int) -> list[Tick]:
        levels = np.asarray(MaxNLocator(most).tick_values(self.low, self.high))
        levels = levels[(self.low <= levels) & (levels <= self.high)]
        return [Tick(y, f"{level:.6g}") for level, y in zip(levels, self.y(levels), strict=True)]


def signature_charts(bands: Sequence[Band], classes: Sequence[ClassSummary]) -> list[Chart]:
    """One chart across the bands or, for a time series, one of each band against time. A layer has its own."""
    groups = defaultdict(list)
    for at, band in enumerate(bands):
        if band.layer or band.date:
            groups[band.undated.name].append(at)
        else:
            groups[""].append(at)

    charts = []
    for title, places in list(groups.items())[:_MOST_SIGNATURE_CHARTS]:
        own = [bands[at] for at in places]
        if own[0].date:
            names = [str(band.date) for band in own]
            charts.append(_signature_chart(title, places, names, _in_time(names), classes))
        else:
            places = [places[at] for at in _band_order(own)]
            names = [bands[at].name[-_BAND_LETTERS:] for at in places]
            charts.append(_signature_chart(title, places, names, _spread_out(len(places)), classes))
    return charts


def _signature_chart(
    title: str, places: Sequence[int], names: Sequence[str], xs: np.ndarray, classes: Sequence[ClassSummary]
) -> Chart:
    """Each class's mean in some bands, in a ribbon of one standard deviation."""
    ticks = _named_places(names, xs)
    measured = [entry for entry in classes if entry.mean is not None]
    shape = (len(measured), -1 if measured else max(places) + 1)
    means = np.array([entry.mean for entry in measured]).reshape(shape)[:, places]
    spreads = np.array([entry.spread for entry in measured]).reshape(shape)[:, places]
    scale = _Scale.around(np.array([means - spreads, means + spreads]))

    if len(places) == 1:
        xs = xs + np.array([-_LONE_BAND_REACH, _LONE_BAND_REACH])
        means = means.repeat(2, axis=1)
        spreads = spreads.repeat(2, axis=1)

    ribbons = []
    lines = []
    for entry, mean, spread in zip(measured, means, spreads, strict=True):
        upper = scale.y(mean + spread)
        lower = scale.y(mean - spread)
        outline = _line(np.append(xs, xs[::-1]), np.append(upper, lower[::-1]))  # there and back
        ribbons.append(Stroke("ribbon", outline, entry.color, entry.value))
        line = _line(xs, scale.y(mean))
        lines += [Stroke(kind, line, entry.color, entry.value) for kind in ("casing", "signature")]

    return Chart(title=title, strokes=ribbons + lines, levels=scale.ticks(_LEVEL_TICKS), places=ticks)


def index_charts(model: Model) -> list[Chart]:
    """The deciding index against K, how often each K wins, and the other indices. One K gives nothing to compare."""
    evidence = model.evidence
    if model.lesson or len(evidence.wins) == 1:
        return []
    others = [_index_chart(series, model.chosen) for series in index_series.other_series(evidence)]
    return [_index_chart(index_series.deciding_series(evidence), model.chosen), _wins_chart(model), *others]


def _index_chart(series: Series, chosen: int) -> Chart:
    scale = _Scale.around(series.scores)
    xs = _spread_out(len(series.curve))
    ys = scale.y(series.scores)
    is_defined = np.isfinite(ys)
    strokes = [Stroke("curve", _line(xs[is_defined], ys[is_defined]), OTHER_COLOR)]
    for k, x, y in zip(series.curve, xs, ys, strict=True):
        if np.isfinite(y):
            strokes.append(Stroke("dot", f"M{x:.2f},{y:.2f}h0.001", color_of(k, chosen)))
    places = _named_places([str(k) for k in series.curve], xs)
    return Chart(title=series.heading, strokes=strokes, levels=scale.ticks(_SCORE_TICKS), places=places)


def _wins_chart(model: Model) -> Chart:
    wins = model.evidence.wins
    strokes = []
    for (k, share), x in zip(wins.items(), _spread_out(len(wins)), strict=True):
        strokes.append(Stroke("bar", f"M{x:.2f},100v{-100 * share:.1f}", color_of(k, model.chosen)))
    places = _named_places([str(k) for k in wins], _spread_out(len(wins)))
    return Chart(title=index_series.WINS_TITLE, strokes=strokes, levels=_Scale(0, 100).ticks(2), places=places)


def _band_order(bands: Sequence[Band]) -> list[int]:
    """The bands from left to right: by wavelength if all have one, and otherwise as they are."""
    wavelengths = [band.wavelength for band in bands if band.wavelength]
    order = list(range(len(bands)))
    if len(wavelengths) == len(bands):
        order.sort(key=lambda band: wavelengths[band])
    return order


def _spread_out(count: int) -> np.ndarray:
    return 100 * (np.arange(count) + 0.5) / count


def _in_time(dates: Sequence[str]) -> np.ndarray:
    """Places in proportion to the days, where those are known."""
    xs = _spread_out(len(dates))
    days = np.array([day_number(date) for date in dates], float)
    if len(dates) == 1 or np.isnan(days).any():
        return xs
    return np.asarray(np.interp(days, days[[0, -1]], xs[[0, -1]]))


def _named_places(names: Sequence[str], xs: np.ndarray) -> list[Tick]:
    ticks = [Tick(xs[0], names[0])]
    for x, name in zip(xs, names, strict=True):
        if x - ticks[-1].place >= _LEAST_NAME_GAP:
            ticks.append(Tick(x, name))
    return ticks


def _line(xs: np.ndarray, ys: np.ndarray) -> str:
    points = [f"{x:.2f},{y:.2f}" for x, y in zip(xs, ys, strict=True)]
    return "M" + " ".join(points) if points else ""
