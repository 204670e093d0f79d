"""The report: one HTML file that works offline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from segment.base.spelling import with_flags
from segment.export import wording
from segment.export.pages import render
from segment.export.pictures import data_uri, jpeg_uri, png_uri
from segment.export.signatures import signature_chart
from segment.label.preview import Preview
from segment.label.summary import ClassSummary
from segment.model.model import Model

_HARD_TO_SEPARATE = 1.7  # Jeffries-Matusita distance. The two halves of one Gaussian come out at about 1.2.
_LARGEST_MATRIX = 40  # classes
_MOST_MERGES = 10
_NODATA_COLOUR = (238, 240, 243)  # the background of `.view` in report.css


@dataclass(frozen=True)
class View:
    """A scene, or one tile of a batch, to look at."""

    name: str
    preview: Preview
    thumbnails: Mapping[int, np.ndarray]  # RGBA maps by K


class _EncodedView(NamedTuple):
    """A view whose pictures are addresses that the page holds."""

    name: str
    scene: str
    labels: str  # class values as grey levels, which the page's script colours


class _Merge(NamedTuple):
    """Two classes that are hard to tell apart."""

    one: ClassSummary
    other: ClassSummary
    distance: float


def write_report(
    path: Path,
    *,
    name: str,
    model: Model,
    classes: Sequence[ClassSummary],
    views: Sequence[View],
    notes: Sequence[str],
    provenance: Mapping[str, str],
    indices: Path | None,
    totals: bool = True,
) -> None:
    """Write the report of a scene or a batch.

    `provenance` holds the headings and text of what reproduces the run, and `indices` is the figure that
    `draw_indices` wrote, which a taught model lacks. `totals` is False when the classes' areas count some ground twice.
    """
    distances = model.separability
    page = render(
        "report.html",
        name=name,
        model=model,
        classes=classes,
        totals=totals,
        area=wording.area,
        share=wording.share,
        choice=[with_flags(sentence) for sentence in wording.choice(model)],
        views=[_encoded(view) for view in views],
        palette=model.palette.tolist(),
        thumbnails=_thumbnail_uris(views),
        indices=indices and data_uri(indices.read_bytes(), "image/png"),
        chart=signature_chart(model.band_set.bands, classes),
        distances=distances,
        show_distances=model.k <= _LARGEST_MATRIX,
        merges=_suggested_merges(classes, distances),
        hard_to_separate=_HARD_TO_SEPARATE,
        notes=[with_flags(note) for note in notes],
        provenance=provenance,
    )
    path.write_text(page, encoding="utf-8")


def _encoded(view: View) -> _EncodedView:
    labels = view.preview.labels
    scene = Image.fromarray(view.preview.rgb)
    if not labels.all():
        # A JPEG has no transparency.
        scene.paste(_NODATA_COLOUR, mask=Image.fromarray(labels == 0))
    return _EncodedView(
        name=view.name,
        scene=jpeg_uri(scene),
        labels=png_uri(Image.fromarray(labels)),
    )


def _thumbnail_uris(views: Sequence[View]) -> dict[int, str]:
    """The first view's map at each K."""
    if not views:
        return {}
    thumbnails = views[0].thumbnails
    return {k: png_uri(Image.fromarray(pixels)) for k, pixels in thumbnails.items()}


def _suggested_merges(classes: Sequence[ClassSummary], distances: np.ndarray) -> list[_Merge]:
    """The pairs of classes that are hardest to separate, the closest first."""
    merges = []
    for one, other in combinations(classes, 2):
        distance = distances[one.value - 1, other.value - 1]
        if distance < _HARD_TO_SEPARATE:
            merges.append(_Merge(one, other, distance))
    merges.sort(key=lambda merge: merge.distance)
    return merges[:_MOST_MERGES]
