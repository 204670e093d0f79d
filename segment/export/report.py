"""One HTML file that works offline."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from segment.export import wording
from segment.export.overlay import save_png
from segment.label.preview import Preview
from segment.label.summary import ClassSummary
from segment.model.model import Model

HARD_TO_SEPARATE = 1.7  # Jeffries-Matusita distance. The two halves of one Gaussian come out at about 1.2.
_LARGEST_MATRIX = 40
_CHART = (60, 10, 820, 270)  # left, top, width, height


@dataclass(frozen=True)
class View:
    """A scene, or one tile of a batch, to look at."""

    name: str
    preview: Preview
    thumbnails: Mapping[int, np.ndarray]  # RGBA maps by K


def write_report(
    path: Path,
    name: str,
    model: Model,
    classes: Sequence[ClassSummary],
    views: Sequence[View],
    notes: Sequence[str],
    provenance: Mapping[str, str],
    indices: Path,
    totals: bool = True,
) -> None:
    """`totals` is False when the classes' areas count some ground twice."""
    distances = _separability(model)
    close = sorted((distances[a.value - 1, b.value - 1], a.value, b.value) for a, b in combinations(model.classes, 2))
    page = _template().render(
        name=name,
        model=model,
        classes=classes,
        totals=totals,
        wording=wording,
        views=[_view(view) for view in views],
        palette=model.palette.tolist(),
        thumbnails={k: _uri(Image.fromarray(pixels)) for k, pixels in views[0].thumbnails.items()} if views else {},
        indices=f"data:image/png;base64,{base64.b64encode(indices.read_bytes()).decode()}",
        chart=_signatures(model, classes),
        distances=distances if model.k <= _LARGEST_MATRIX else None,
        merges=[pair for pair in close if pair[0] < HARD_TO_SEPARATE][:10],
        threshold=HARD_TO_SEPARATE,
        notes=notes,
        provenance=provenance,
    )
    path.write_text(page, encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html")


def _uri(picture: Image.Image, photo: bool = False) -> str:
    data = io.BytesIO()
    if photo:
        picture.save(data, "JPEG", quality=88, subsampling=0)
    else:
        save_png(picture, data)
    return f"data:image/{'jpeg' if photo else 'png'};base64,{base64.b64encode(data.getbuffer()).decode()}"


def _view(view: View) -> dict[str, Any]:
    labels = view.preview.labels
    scene = Image.fromarray(view.preview.rgb)
    if not labels.all():
        scene.paste((238, 240, 243), mask=Image.fromarray(labels == 0))
    return {"name": view.name, "scene": _uri(scene, photo=True), "labels": _uri(Image.fromarray(labels))}


def _separability(model: Model) -> np.ndarray:
    """Between classes. A merged class is as close to another as the closest of its clusters."""
    between = model.candidate.separability
    rows = np.array([between[list(entry.clusters)].min(axis=0) for entry in model.classes])
    return np.array([rows[:, list(entry.clusters)].min(axis=1) for entry in model.classes])


def _signatures(model: Model, classes: Sequence[ClassSummary]) -> dict[str, Any]:
    """The geometry of an SVG chart: each class's mean in each band, in a ribbon of one standard deviation."""
    left, top, width, height = _CHART
    known = [entry for entry in classes if entry.mean is not None]
    bands = model.band_set.bands
    order = (
        np.argsort([band.wavelength or 0 for band in bands], kind="stable")
        if all(x.wavelength for x in bands)
        else np.arange(len(bands))
    )
    means, spreads = (
        np.array([getattr(entry, key) for entry in known]).reshape(-1, len(bands))[:, order]
        for key in ("mean", "spread")
    )
    low, high = ((means - spreads).min(), (means + spreads).max()) if known else (0, 1)
    xs = left + (np.arange(len(bands)) + 0.5) * width / len(bands)
    along = xs if len(bands) > 1 else xs + np.array([-100, 100])

    def y(values: np.ndarray) -> np.ndarray:
        return top + height * (1 - (values - low) / (high - low or 1))

    def points(xs: np.ndarray, values: np.ndarray) -> str:
        return " ".join(f"{x:.1f},{level:.1f}" for x, level in np.broadcast(xs, y(values)))

    lines = [
        (entry, points(along, mean), f"{points(along, mean + spread)} {points(along[::-1], (mean - spread)[::-1])}")
        for entry, mean, spread in zip(known, means, spreads, strict=True)
    ]
    levels, every = np.asarray(MaxNLocator(6).tick_values(low, high)), -(-len(bands) // 12)
    levels = levels[(levels >= low) & (levels <= high)]
    return {
        "lines": lines,
        "levels": list(zip(y(levels), (f"{level:.6g}" for level in levels), strict=True)),
        "bands": [(x, bands[at].name[-12:]) for x, at in zip(xs[::every], order[::every], strict=True)],
    }
