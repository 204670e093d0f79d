"""The figure of the evidence for K: each validity index against K, and how often each K wins."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from segment.base.spelling import with_flags
from segment.export import figure_style as style
from segment.export import wording
from segment.export.index_series import (
    CHOSEN_COLOR,
    OTHER_COLOR,
    WINS_TITLE,
    Series,
    color_of,
    deciding_series,
    other_series,
)
from segment.model.model import Model


class _Box(NamedTuple):
    """Where a chart lies, as shares of the figure from its bottom left."""

    left: float
    bottom: float
    width: float
    height: float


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


def draw_indices(path: Path, name: str, model: Model) -> None:
    """Write a PNG that shows why the model has its K: the deciding index above, and the others below."""
    title = f"Choosing K for {style.shortened(name, style.NAME_LETTERS)}"
    sentences = with_flags(" ".join(wording.choice(model)))
    others = other_series(model.evidence)

    with style.saved_figure(path, _WIDTH, _HEIGHT) as figure:
        figure.text(_TEXT_LEFT, _TITLE_Y, title, size=style.TITLE_SIZE, weight="bold")
        figure.text(_TEXT_LEFT, _SENTENCES_TOP, sentences, color=style.FAINT, va="top", wrap=True)
        if len(model.evidence.wins) == 1:
            _list_scores(figure, [deciding_series(model.evidence), *others])
            return
        _draw_series(figure, _DECIDING_BOX, deciding_series(model.evidence), model.chosen)
        _draw_wins(figure, model)
        for place, series in enumerate(others):
            _draw_series(figure, _box_in_row(place, len(others)), series, model.chosen)


def _list_scores(figure: Figure, all_series: Sequence[Series]) -> None:
    """With one K there is no curve to draw."""
    lines = [f"{series.heading}: {series.scores[0]:.3g}" for series in all_series]
    figure.text(_TEXT_LEFT, _DECIDING_BOX.bottom + _DECIDING_BOX.height, "\n".join(lines), va="top", linespacing=2)


def _box_in_row(place: int, count: int) -> _Box:
    row = _OTHERS_ROW
    left = row.left + place * row.width / count
    width = row.width / count - _CHART_GAP
    return row._replace(left=left, width=width)


def _draw_series(figure: Figure, box: _Box, series: Series, chosen: int) -> None:
    ks = list(series.curve)
    scores = series.scores  # NaN leaves a gap.
    k_ticks = _WIDE_K_TICKS if box.width > _WIDE_CHART else _NARROW_K_TICKS

    axes = _chart(figure, box, series.heading, ks, k_ticks)
    axes.yaxis.set_major_locator(MaxNLocator(_SCORE_TICKS))
    axes.yaxis.set_major_formatter(lambda score, _: f"{score:.3g}")
    axes.axvline(chosen, color=CHOSEN_COLOR, linewidth=1, linestyle=":")
    axes.plot(ks, scores, "o-", color=OTHER_COLOR, markersize=_DOT_SIZE, linewidth=_CURVE_WIDTH)

    if np.isnan(scores).all():
        return
    best = np.nanargmax(scores) if series.maximise else np.nanargmin(scores)
    colour = color_of(ks[best], chosen)
    axes.plot(ks[best], scores[best], "o", color=colour, markersize=_BEST_DOT_SIZE)


def _draw_wins(figure: Figure, model: Model) -> None:
    wins = model.evidence.wins
    ks = list(wins)
    percentages = [100 * share for share in wins.values()]
    colours = [color_of(k, model.chosen) for k in ks]
    bar_width = min(_ALL_BARS_WIDTH / len(ks), _WIDEST_BAR)

    axes = _chart(figure, _WINS_BOX, WINS_TITLE, ks, _WINS_K_TICKS)
    axes.vlines(ks, 0, percentages, colours, linewidth=bar_width)
    axes.set(ylim=(0, 100), yticks=(0, 50, 100))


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
