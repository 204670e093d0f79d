"""The report: one HTML file that works offline, and prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.spelling import with_flags
from segment.export import wording
from segment.export.charts import index_charts, signature_charts
from segment.export.commands import Commands
from segment.export.frames import scale_bar
from segment.export.pages import render
from segment.export.report_views import Still, View
from segment.label.scene_map import THUMBNAIL_SIDE
from segment.label.summary import ClassSummary
from segment.model.model import Model

_HARD_TO_SEPARATE = 1.7  # Jeffries-Matusita distance. The two halves of one Gaussian come out at about 1.2.
_LARGEST_MATRIX = 40  # classes
_MOST_MERGES = 100


class Example(NamedTuple):
    """A view, with its labels at other values of K."""

    view: View
    runners_up: Mapping[int, np.ndarray]


class TileRow(NamedTuple):
    """One tile of a batch. It has either a map or a problem, or with a poor fit both."""

    name: str
    problem: str = ""
    area: str = ""
    commonest: str = ""


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that a report says of a scene or a batch."""

    name: str
    model: Model
    is_applied: bool  # whether the model was given, and so may be of another scene
    classes: Sequence[ClassSummary]
    has_totals: bool = True  # False when the classes' areas count some ground twice
    views: Sequence[View]  # The first is the whole map.
    example: Example | None
    alerts: Sequence[str]  # failures and poor fits
    notes: Sequence[str]
    tiles: Sequence[TileRow] = ()
    unlisted_tiles: int = 0
    commands: Commands


class _Merge(NamedTuple):
    """Two classes that are hard to tell apart."""

    one: ClassSummary
    other: ClassSummary
    distance: float


def write_report(path: Path, report: Report) -> None:
    model = report.model
    distances = model.separability
    merges = _suggested_merges(report.classes, distances)
    whole = report.views[0] if report.views else None
    alerts = [*report.alerts, *wording.cautions(model, is_own_fit=not report.is_applied)]
    legend = [{"value": entry.value, "title": entry.title, "color": entry.color} for entry in report.classes]
    page = render(
        "report.html",
        report=report,
        model=model,
        commands=report.commands,
        area=wording.area,
        share=wording.share,
        alerts=map(with_flags, alerts) if alerts else None,
        choice=" ".join(map(with_flags, wording.choice(model))),
        notes=map(with_flags, report.notes),
        script_data={"classes": legend, "views": [view.for_the_viewer() for view in report.views]},
        printed_map=whole and whole.still(model),
        printed_scale=whole and scale_bar(whole.grid, whole.extent),
        other_maps=_other_maps(model, report.example),
        index_charts=index_charts(model),
        signatures=signature_charts(model.band_set.bands, report.classes),
        distances=distances if model.k <= _LARGEST_MATRIX else None,
        merges=merges[:_MOST_MERGES],
        merge_count=len(merges),
        hard_to_separate=_HARD_TO_SEPARATE,
    )
    path.write_text(page, encoding="utf-8")


def _other_maps(model: Model, example: Example | None) -> list[Still]:
    """The finished map, and then its runners-up, if it has any."""
    if example is None or not example.runners_up:
        return []
    view, runners_up = example
    others = [view.still(model.with_k(k), labels) for k, labels in runners_up.items()]
    return [view.still(model, longest_side=THUMBNAIL_SIDE), *others]


def _suggested_merges(classes: Sequence[ClassSummary], distances: np.ndarray) -> list[_Merge]:
    """The pairs of classes that are hard to separate, the closest first."""
    merges = []
    for one, other in combinations(classes, 2):
        distance = distances[one.value - 1, other.value - 1]
        if distance < _HARD_TO_SEPARATE:
            merges.append(_Merge(one, other, distance))
    return sorted(merges, key=lambda merge: merge.distance)
