"""What the figures share: their colours, their type, and the way they are drawn and saved."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from segment.base.quiet import ignoring
from segment.export.pictures import save_png

INK = "#1d2530"
FAINT = "#66707d"

# Type sizes, in points.
TITLE_SIZE = 13
HEADING_SIZE = 10
TEXT_SIZE = 9
SMALL_SIZE = 8

NAME_LETTERS = 70  # of a scene's name, in a title

_DPI = 130
# A name in a script that the font lacks is drawn as boxes, and the user can do nothing about it.
_FONT_WARNINGS = "Glyph .* missing|Matplotlib currently does not support"
_one_at_a_time = threading.Lock()  # matplotlib's settings and font cache are global.


@contextmanager
def saved_figure(path: Path, width: int, height: int) -> Iterator[Figure]:
    """Yield an empty figure of this size in pixels, and save it as a PNG on leaving."""
    with _one_at_a_time, _house_style(), ignoring(UserWarning, _FONT_WARNINGS):
        figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI, facecolor="white")
        canvas = FigureCanvasAgg(figure)
        yield figure
        canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    save_png(Image.fromarray(pixels).convert("RGB"), path)


def _house_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(
        {
            # Users' names stay text, even with a dollar sign in them.
            "text.parse_math": False,
            "text.usetex": False,
            "font.size": TEXT_SIZE,
            "text.color": INK,
        }
    )


def shortened(text: str, letters: int) -> str:
    """The text, cut to this many letters with an ellipsis if it is longer."""
    if len(text) <= letters:
        return text
    return text[: letters - 1] + "…"
