"""The two figures for a report: the map with its legend, and each index against K."""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from PIL import Image

from segment.base.methods import INDICES
from segment.export import wording
from segment.export.overlay import save_png
from segment.label.preview import Preview
from segment.label.summary import ClassSummary
from segment.model.model import Curve, Model
from segment.raster.grid import Grid

_DPI, _INK, _FAINT, _ACCENT, _LINE = 130, "#1d2530", "#66707d", "#c8402f", "#2f62a8"
_PANEL, _MARGIN, _ROW, _LEGEND_WIDTH = 680, 30, 30, 470  # pixels
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9, "text.color": _INK}
_drawing = threading.Lock()  # matplotlib's settings and font cache are global.


@contextmanager
def _figure(path: Path, width: int, height: int) -> Iterator[Figure]:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width / _DPI, height / _DPI), _DPI, facecolor="white")
        canvas = FigureCanvasAgg(figure)
        yield figure
        canvas.draw()
    save_png(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), path)


def draw_map(
    path: Path, name: str, model: Model, classes: Sequence[ClassSummary], preview: Preview, grid: Grid
) -> None:
    across, down = grid.pixel_metres() or grid.pixel_size
    ground = np.multiply(preview.extent.shape[::-1], (across, down))
    width, height = (max(round(side * _PANEL / ground.max()), 1) for side in ground)
    column = max(width, _LEGEND_WIDTH)
    total_width = 2 * column + 3 * _MARGIN
    columns = (total_width - _MARGIN) // _LEGEND_WIDTH
    rows = math.ceil(len(classes) / columns)
    top, legend_top = 100, 100 + height + 70
    total_height = legend_top + rows * _ROW + _MARGIN // 2
    with _figure(path, total_width, total_height) as figure:
        page = Affine2D().scale(1, -1).translate(0, total_height)  # pixels from the top left

        def text(x: float, y: float, words: str, **style: Any) -> None:
            figure.text(x, y, words, transform=page, va="center", **style)

        text(_MARGIN, 36, _cut(name, 70), size=13, weight="bold")
        bands = ", ".join(_cut(model.band_names[at], 20) for at in dict.fromkeys(preview.bands))
        scene = np.dstack([preview.rgb, model.palette[preview.labels, 3]])
        panels = (
            (
                f"Scene ({bands})",
                scene,
                Image.Resampling.BILINEAR if width < scene.shape[1] else Image.Resampling.NEAREST,
            ),
            (f"{model.k} classes", model.palette.take(preview.labels, axis=0), Image.Resampling.NEAREST),
        )
        for at, (title, pixels, resampling) in enumerate(panels):
            left = _MARGIN + at * (column + _MARGIN)
            # Rows that run northwards are turned over, so that north is up.
            picture = Image.fromarray(pixels[:: -1 if grid.transform and grid.transform.e > 0 else 1])
            figure.figimage(
                np.asarray(picture.resize((width, height), resampling)),
                left,
                total_height - top - height,
                origin="upper",
            )
            figure.add_artist(Rectangle((left, top), width, height, transform=page, fill=False, ec=_FAINT, lw=0.6))
            text(left, top - 18, title, size=10)
        if grid.measurable:
            metres = _round_length(ground.max() / 4)
            end, y = _MARGIN + metres * _PANEL / ground.max(), top + height + 30
            figure.add_artist(
                Line2D([_MARGIN, _MARGIN, end, end], [y - 6, y + 4, y + 4, y - 6], transform=page, color=_INK)
            )
            text(end + 10, y, f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m")
        step = (total_width - _MARGIN) // columns
        for at, entry in enumerate(classes):
            x, y = _MARGIN + at // rows * step, legend_top + at % rows * _ROW
            figure.add_artist(Rectangle((x, y - 10), 26, 20, transform=page, fc=entry.color, ec=_FAINT, lw=0.5))
            amount = f"{wording.area(entry)} · {wording.share(entry, classes)}"
            text(x + 34, y, _cut(f"{entry.value}  {entry.name}", (step - 70) * 10 // 78 - len(amount)), size=8)
            text(x + step - _MARGIN, y, amount, ha="right", color=_FAINT, size=8)


def _cut(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"


def _round_length(most: float) -> float:
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most)


def draw_indices(path: Path, name: str, model: Model) -> None:
    evidence = model.evidence
    deciding = INDICES[evidence.index]
    others = {index: curve for index, curve in evidence.scores.items() if index != evidence.index}
    if evidence.plain != evidence.scores[evidence.index]:
        others = {evidence.index: evidence.plain} | others
    with _figure(path, 1400, 800) as figure:
        figure.text(0.02, 0.955, f"Choosing K for {_cut(name, 70)}", size=13, weight="bold")
        figure.text(0.02, 0.935, " ".join(wording.choice(model)), color=_FAINT, va="top", wrap=True)
        title = f"{deciding.title}{', adjusted' if evidence.index in others else ''}: decides"
        _plot(
            figure, (0.075, 0.47, 0.535, 0.35), title, evidence.scores[evidence.index], deciding.maximise, model.chosen
        )
        wins = _axes(figure, (0.68, 0.47, 0.3, 0.35), "Resamples won, %", list(evidence.wins), 12)
        colours = [_ACCENT if k == model.chosen else _LINE for k in evidence.wins]
        shares = 100 * np.array(list(evidence.wins.values()))
        wins.vlines(list(evidence.wins), 0, shares, colours, lw=min(150 / len(shares), 14))
        wins.set(ylim=(0, 100), yticks=(0, 50, 100))
        for at, (index, curve) in enumerate(others.items()):
            box = (0.075 + at * 0.97 / len(others), 0.08, 0.97 / len(others) - 0.065, 0.25)
            title = f"{INDICES[index].title}{', plain' if index == evidence.index else ''}"
            _plot(figure, box, title, curve, INDICES[index].maximise, model.chosen)


def _axes(figure: Figure, box: tuple[float, float, float, float], title: str, ks: list[int], ticks: int) -> Axes:
    axes = figure.add_axes(box, xlim=(min(ks) - 0.6, max(ks) + 0.6))
    figure.text(box[0], box[1] + box[3] + 0.025, title)
    figure.text(box[0] + box[2] / 2, box[1] - 0.065, "K", color=_FAINT)
    axes.set_title("", y=1)  # A fixed place spares matplotlib a costly search for one.
    axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True, min_n_ticks=1))
    axes.tick_params(labelsize=8, colors=_FAINT)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot(
    figure: Figure, box: tuple[float, float, float, float], title: str, curve: Curve, maximise: bool, chosen: int
) -> None:
    ks, values = list(curve), np.array(list(curve.values()), float)
    axes = _axes(figure, box, f"{title} ({'higher' if maximise else 'lower'} is better)", ks, 16 if box[2] > 0.5 else 4)
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}")
    axes.axvline(chosen, color=_ACCENT, lw=1, ls=":")
    axes.plot(ks, values, "o-", color=_LINE, ms=3, lw=1.3)
    if not np.isnan(values).all():
        best = (np.nanargmax if maximise else np.nanargmin)(values)
        axes.plot(ks[best], values[best], "o", color=_ACCENT if ks[best] == chosen else _LINE, ms=7)
