"""A result as a notebook shows it."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from segment.export.pages import render
from segment.export.pictures import png_uri
from segment.label.summary import ClassSummary
from segment.model.model import Model

_LONGEST_SIDE = 640  # in pixels; a notebook stores the picture with the cell


def result_html(name: str, labels: np.ndarray, model: Model, classes: Sequence[ClassSummary]) -> str:
    """HTML that shows a reduced map of (rows, columns) labels beside its class table."""
    step = math.ceil(max(labels.shape) / _LONGEST_SIDE)
    reduced = np.asarray(labels[::step, ::step])
    picture = Image.fromarray(model.palette[reduced])
    return render("notebook.html", name=name, picture=png_uri(picture), classes=classes)
