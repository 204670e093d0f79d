"""The figure of a map: the scene beside its classes, with a scale bar and a legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from PIL import Image

from segment.base.window import Window
from segment.export import figure_style as style
from segment.export import wording
from segment.export.frames import ScaleBar, north_up, scale_bar, sides
from segment.label.preview import Preview
from segment.label.summary import ClassSummary
from segment.model.model import Model
from segment.raster.grid import Grid

# Places and lengths are in pixels, from the top left of the page.
_MARGIN = 30
_TITLE_Y = 36

_PANEL_TOP = 100
_PANEL_SIDE = 680  # the longer one
_HEADING_ABOVE_PANEL = 18

_SCALE_BELOW_PANEL = 30
_SCALE_TICK_ABOVE = 6
_SCALE_LINE_BELOW = 4
_SCALE_TEXT_GAP = 10

_LEGEND_BELOW_PANEL = 70
_LEGEND_COLUMN = 490  # the least width of one
_LEGEND_ROW = 30
_LEGEND_INDENT = 34  # of the name, after the swatch
_LEGEND_AMOUNT = 190  # the room that an area and a share may need
_AMOUNT_GAP = 12
_SWATCH_WIDTH = 26
_SWATCH_HEIGHT = 20

# Outlines are in points.
_PANEL_OUTLINE = 0.6
_SWATCH_OUTLINE = 0.5

_BAND_LETTERS = 20


class Panel(NamedTuple):
    """One picture of a figure."""

    heading: str
    colors: np.ndarray  # (rows, columns, 4)
    is_scene: bool  # Classes must not be blended when they are reduced.


@dataclass(frozen=True)
class _Layout:
    """The sizes that follow from the shape of the ground and the number of classes."""

    ground_width: float  # in metres, where the grid has ground units
    ground_height: float
    class_count: int
    panel_count: int

    @property
    def ground_side(self) -> float:
        return max(self.ground_width, self.ground_height)

    def on_page(self, ground_length: float) -> float:
        return ground_length * _PANEL_SIDE / self.ground_side

    @property
    def panel_width(self) -> int:
        return max(round(self.on_page(self.ground_width)), 1)

    @property
    def panel_height(self) -> int:
        return max(round(self.on_page(self.ground_height)), 1)

    @property
    def panel_bottom(self) -> int:
        return _PANEL_TOP + self.panel_height

    @property
    def panel_step(self) -> int:
        """From the left of one panel to that of the next. A narrow panel still has room for a legend below it."""
        return max(self.panel_width, _LEGEND_COLUMN) + _MARGIN

    @property
    def legend_top(self) -> int:
        return self.panel_bottom + _LEGEND_BELOW_PANEL

    @property
    def legend_columns(self) -> int:
        return self.panel_count

    @property
    def legend_rows(self) -> int:
        return math.ceil(self.class_count / self.legend_columns)

    @property
    def legend_step(self) -> int:
        """From the left of one column of the legend to that of the next."""
        return (self.width - _MARGIN) // self.legend_columns

    @property
    def width(self) -> int:
        return _MARGIN + self.panel_count * self.panel_step

    @property
    def height(self) -> int:
        return self.legend_top + self.legend_rows * _LEGEND_ROW + _MARGIN // 2


class _Page:
    """A figure that is drawn on in pixels from its top left."""

    def __init__(self, figure: Figure, layout: _Layout) -> None:
        self.layout = layout
        self._figure = figure
        self._from_top_left = Affine2D().scale(1, -1).translate(0, layout.height)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: float = style.TEXT_SIZE,
        weight: str = "normal",
        room: float = math.inf,
    ) -> Text:
        """Write some words, cut short if they are wider than `room`."""
        text = self._figure.text(x, y, words, transform=self._from_top_left, va="center", size=size, weight=weight)
        letters = len(words)
        while letters > 1 and (width := text.get_window_extent().width) > room:
            letters = max(min(math.floor(letters * room / width), letters - 1), 1)
            text.set_text(style.shortened(words, letters))
        return text

    def box(self, left: float, top: float, width: float, height: float, *, outline: float, fill: str) -> None:
        rectangle = Rectangle(
            (left, top),
            width,
            height,
            transform=self._from_top_left,
            facecolor=fill,
            edgecolor=style.FAINT,
            linewidth=outline,
        )
        self._figure.add_artist(rectangle)

    def line(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        self._figure.add_artist(Line2D(xs, ys, transform=self._from_top_left, color=style.INK))

    def picture(self, left: int, top: int, picture: Image.Image) -> None:
        from_bottom = self.layout.height - top - picture.height
        self._figure.figimage(np.asarray(picture), left, from_bottom, origin="upper")


def draw_map(
    path: Path,
    name: str,
    model: Model,
    classes: Sequence[ClassSummary],
    preview: Preview,
    grid: Grid,
) -> None:
    """Write a PNG of the scene beside its classes."""
    colors = model.palette.take(preview.labels, axis=0)
    panels = [
        Panel(_scene_heading(model, preview), np.dstack([preview.rgb, colors[..., 3]]), is_scene=True),
        Panel(f"{model.k} classes", colors, is_scene=False),
    ]
    draw_panels(path, name, panels, classes, preview.extent, grid)


def draw_panels(
    path: Path, title: str, panels: Sequence[Panel], classes: Sequence[ClassSummary], extent: Window, grid: Grid
) -> None:
    """Write a PNG of some pictures of one extent side by side, in the proportions of the ground, over a legend."""
    across, down, _ = sides(grid, extent)
    layout = _Layout(
        ground_width=extent.width * across,
        ground_height=extent.height * down,
        class_count=len(classes),
        panel_count=len(panels),
    )
    pictures = [_picture(panel, grid, layout) for panel in panels]

    with style.saved_figure(path, layout.width, layout.height) as figure:
        page = _Page(figure, layout)
        page.text(_MARGIN, _TITLE_Y, title, style.TITLE_SIZE, "bold", room=layout.width - 2 * _MARGIN)
        for place, (panel, picture) in enumerate(zip(panels, pictures, strict=True)):
            _draw_panel(page, _MARGIN + place * layout.panel_step, panel.heading, picture)
        if bar := scale_bar(grid, extent):
            _draw_scale_bar(page, bar)
        _draw_legend(page, classes)


def _scene_heading(model: Model, preview: Preview) -> str:
    shown = dict.fromkeys(preview.bands)  # A band may fill more than one channel.
    names = [style.shortened(model.band_names[band], _BAND_LETTERS) for band in shown]
    return f"Scene ({', '.join(names)})"


def _picture(panel: Panel, grid: Grid, layout: _Layout) -> Image.Image:
    picture = Image.fromarray(north_up(panel.colors, grid))
    resampling = Image.Resampling.NEAREST
    if panel.is_scene and layout.panel_width < picture.width:
        resampling = Image.Resampling.BILINEAR
    return picture.resize((layout.panel_width, layout.panel_height), resampling)


def _draw_panel(page: _Page, left: int, heading: str, picture: Image.Image) -> None:
    page.picture(left, _PANEL_TOP, picture)
    page.box(left, _PANEL_TOP, picture.width, picture.height, outline=_PANEL_OUTLINE, fill="none")
    page.text(
        left, _PANEL_TOP - _HEADING_ABOVE_PANEL, heading, style.HEADING_SIZE, room=page.layout.panel_step - _MARGIN
    )


def _draw_scale_bar(page: _Page, bar: ScaleBar) -> None:
    layout = page.layout
    left = _MARGIN
    right = left + bar.share * layout.panel_width
    middle = layout.panel_bottom + _SCALE_BELOW_PANEL
    top = middle - _SCALE_TICK_ABOVE
    bottom = middle + _SCALE_LINE_BELOW
    page.line([left, left, right, right], [top, bottom, bottom, top])
    page.text(right + _SCALE_TEXT_GAP, middle, bar.label)


def _draw_legend(page: _Page, classes: Sequence[ClassSummary]) -> None:
    layout = page.layout
    name_room = layout.legend_step - _LEGEND_INDENT - _LEGEND_AMOUNT
    for place, entry in enumerate(classes):
        column, row = divmod(place, layout.legend_rows)
        left = _MARGIN + column * layout.legend_step
        middle = layout.legend_top + row * _LEGEND_ROW
        top = middle - _SWATCH_HEIGHT / 2

        amount = f"{wording.area(entry)} · {wording.share(entry, classes)}"
        page.box(left, top, _SWATCH_WIDTH, _SWATCH_HEIGHT, outline=_SWATCH_OUTLINE, fill=entry.color)
        name = page.text(
            left + _LEGEND_INDENT, middle, f"{entry.value}  {entry.title}", style.SMALL_SIZE, room=name_room
        )
        # An area follows its own name closely, so that it is not taken for the next column's.
        page.text(name.get_window_extent().x1 + _AMOUNT_GAP, middle, amount, style.SMALL_SIZE).set(color=style.FAINT)
