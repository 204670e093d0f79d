"""The figure of the evidence for K: each validity index against K, and how often each K wins."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from segment.base.methods import INDICES
from segment.base.spelling import with_flags
from segment.export import figure_style as style
from segment.export import wording
from segment.model.evidence import Curve
from segment.model.model import Model


class _Box(NamedTuple):
    """Where a chart lies, as shares of the figure from its bottom left."""

    left: float
    bottom: float
    width: float
    height: float


class _Series(NamedTuple):
    """One index against K."""

    title: str
    curve: Curve
    maximise: bool


# In pixels.
_WIDTH = 1400
_HEIGHT = 800

# As shares of the figure.
_TEXT_LEFT = 0.02
_TITLE_Y = 0.955
_SENTENCES_TOP = 0.935
_DECIDING_BOX = _Box(left=0.075, bottom=0.47, width=0.535, height=0.35)
_WINS_BOX = _Box(left=0.68, bottom=0.47, width=0.3, height=0.35)
_OTHERS_ROW = _Box(left=0.075, bottom=0.08, width=0.97, height=0.25)  # with a gap after each chart
_CHART_GAP = 0.065
_HEADING_ABOVE_CHART = 0.025
_AXIS_NAME_BELOW_CHART = 0.065
_WIDE_CHART = 0.5

# The most intervals between ticks.
_WIDE_K_TICKS = 16
_NARROW_K_TICKS = 4
_WINS_K_TICKS = 12
_SCORE_TICKS = 3

# In points.
_CURVE_WIDTH = 1.3
_DOT_SIZE = 3
_BEST_DOT_SIZE = 7
_ALL_BARS_WIDTH = 150
_WIDEST_BAR = 14

_K_PADDING = 0.6  # at each end of the axis
_CHOSEN_COLOUR = "#c8402f"
_OTHER_COLOUR = "#2f62a8"


def draw_indices(path: Path, name: str, model: Model) -> None:
    """Write a PNG that shows why the model has its K: the deciding index above, and the others below."""
    title = f"Choosing K for {style.shortened(name, style.NAME_LETTERS)}"
    sentences = with_flags(" ".join(wording.choice(model)))
    others = _other_series(model)

    with style.saved_figure(path, _WIDTH, _HEIGHT) as figure:
        figure.text(_TEXT_LEFT, _TITLE_Y, title, size=style.TITLE_SIZE, weight="bold")
        figure.text(_TEXT_LEFT, _SENTENCES_TOP, sentences, color=style.FAINT, va="top", wrap=True)
        _draw_series(figure, _DECIDING_BOX, _deciding_series(model), model.chosen)
        _draw_wins(figure, model)
        for place, series in enumerate(others):
            _draw_series(figure, _box_in_row(place, len(others)), series, model.chosen)


def _is_adjusted(model: Model) -> bool:
    """Whether the curve that decides differs from the index as published."""
    evidence = model.evidence
    return evidence.plain != evidence.scores[evidence.index]


def _deciding_series(model: Model) -> _Series:
    evidence = model.evidence
    index = INDICES[evidence.index]
    title = index.title
    if _is_adjusted(model):
        title += ", adjusted"
    return _Series(f"{title}: decides", evidence.scores[evidence.index], index.maximise)


def _other_series(model: Model) -> list[_Series]:
    """The deciding index as published, if it was adjusted, and then each index that did not decide."""
    evidence = model.evidence
    others = []
    if _is_adjusted(model):
        index = INDICES[evidence.index]
        others.append(_Series(f"{index.title}, plain", evidence.plain, index.maximise))
    for name, curve in evidence.scores.items():
        if name != evidence.index:
            index = INDICES[name]
            others.append(_Series(index.title, curve, index.maximise))
    return others


def _box_in_row(place: int, count: int) -> _Box:
    row = _OTHERS_ROW
    left = row.left + place * row.width / count
    width = row.width / count - _CHART_GAP
    return row._replace(left=left, width=width)


def _draw_series(figure: Figure, box: _Box, series: _Series, chosen: int) -> None:
    ks = list(series.curve)
    scores = np.array(list(series.curve.values()), float)  # None becomes NaN, which leaves a gap.
    better = "higher" if series.maximise else "lower"
    k_ticks = _WIDE_K_TICKS if box.width > _WIDE_CHART else _NARROW_K_TICKS

    axes = _chart(figure, box, f"{series.title} ({better} is better)", ks, k_ticks)
    axes.yaxis.set_major_locator(MaxNLocator(_SCORE_TICKS))
    axes.yaxis.set_major_formatter(lambda score, _: f"{score:.3g}")
    axes.axvline(chosen, color=_CHOSEN_COLOUR, linewidth=1, linestyle=":")
    axes.plot(ks, scores, "o-", color=_OTHER_COLOUR, markersize=_DOT_SIZE, linewidth=_CURVE_WIDTH)

    if np.isnan(scores).all():
        return
    best = np.nanargmax(scores) if series.maximise else np.nanargmin(scores)
    colour = _colour_of(ks[best], chosen)
    axes.plot(ks[best], scores[best], "o", color=colour, markersize=_BEST_DOT_SIZE)


def _draw_wins(figure: Figure, model: Model) -> None:
    wins = model.evidence.wins
    ks = list(wins)
    percentages = [100 * share for share in wins.values()]
    colours = [_colour_of(k, model.chosen) for k in ks]
    bar_width = min(_ALL_BARS_WIDTH / len(ks), _WIDEST_BAR)

    axes = _chart(figure, _WINS_BOX, "Resamples won, %", ks, _WINS_K_TICKS)
    axes.vlines(ks, 0, percentages, colours, linewidth=bar_width)
    axes.set(ylim=(0, 100), yticks=(0, 50, 100))


def _colour_of(k: int, chosen: int) -> str:
    if k == chosen:
        return _CHOSEN_COLOUR
    return _OTHER_COLOUR


def _chart(figure: Figure, box: _Box, heading: str, ks: Sequence[int], k_ticks: int) -> Axes:
    """Add empty axes with K along the bottom."""
    k_range = (min(ks) - _K_PADDING, max(ks) + _K_PADDING)
    axes = figure.add_axes(box, xlim=k_range)
    axes.xaxis.set_major_locator(MaxNLocator(k_ticks, integer=True, min_n_ticks=1))
    axes.tick_params(labelsize=style.SMALL_SIZE, colors=style.FAINT)
    axes.spines[["top", "right"]].set_visible(False)

    # Text at fixed places spares matplotlib a costly search for room.
    axes.set_title("", y=1)
    top = box.bottom + box.height
    middle = box.left + box.width / 2
    figure.text(box.left, top + _HEADING_ABOVE_CHART, heading)
    figure.text(middle, box.bottom - _AXIS_NAME_BELOW_CHART, "K", color=style.FAINT)
    return axes
