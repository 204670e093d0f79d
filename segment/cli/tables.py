"""Results as lines of text."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from segment.export import wording
from segment.label.summary import ClassSummary
from segment.model.model import Model

if TYPE_CHECKING:
    from segment.compare.assessment import Assessment
    from segment.runs.change_result import ChangeResult

_LONGEST_HEADING = 12
_LINE_WIDTH = 100
_MOST_STEPS = 10


def class_lines(model: Model, classes: Sequence[ClassSummary] = ()) -> list[str]:
    """A table of the classes with their areas or, where those are not known, with their colours."""
    rows: list[Sequence[object]]
    if not any(entry.pixels for entry in classes):
        rows = [(entry.value, entry.title, entry.color) for entry in model.classes]
        return _aligned([("Class", "Name", "Colour"), *rows], text_columns=(1, 2))

    rows = [("Class", "Name", "Pixels", "Area", "Share")]
    for entry in classes:
        area = "-" if entry.area_ha is None else wording.area(entry)
        rows.append((entry.value, entry.title, f"{entry.pixels:,}", area, wording.share(entry, classes)))
    return _aligned(rows, text_columns=(1,))


def change_lines(result: ChangeResult) -> list[str]:
    """How much changed, its kinds, and the largest steps from one class to another."""
    lines = [f"{wording.change(result.kinds)}."]
    if result.changed_pixels:
        kinds = [
            (kind.value, kind.name, wording.area(kind), wording.share(kind, result.kinds)) for kind in result.kinds
        ]
        lines += ["", *_aligned([("Value", "Kind", "Area", "Share"), *kinds], text_columns=(1,))]
    titles = {entry.value: f"{entry.value} {entry.title}" for entry in result.model.classes}
    steps = sorted((step for step in result.transitions if step.from_ != step.to), key=lambda step: -step.pixels)
    if steps:
        rows = [(titles[step.from_], titles[step.to], wording.area(step)) for step in steps[:_MOST_STEPS]]
        lines += ["", *_aligned([("From", "To", "Area"), *rows], text_columns=(0, 1))]
    if len(steps) > _MOST_STEPS:
        lines.append(f"  The table of transitions has {len(steps) - _MOST_STEPS:,} more.")
    return lines


def assessment_lines(result: Assessment) -> list[str]:
    """How classes were matched, the confusion matrix, the measures, and what to report."""
    measures = {"Kappa": result.kappa, "ARI": result.ari, "NMI": result.nmi, "Minkowski score": result.minkowski}
    scores = [f"{name} {_score(value)}" for name, value in measures.items()]
    return [
        *_matching_lines(result),
        "",
        *_confusion_lines(result),
        "",
        f"Overall accuracy {result.overall_accuracy:.1%} on {result.observations:,} observations, unweighted.",
        f"{', '.join(scores)}.",
        "",
        *_weighted_lines(result),
        *textwrap.wrap(result.statement, _LINE_WIDTH, break_on_hyphens=False),
    ]


def _weighted_lines(result: Assessment) -> list[str]:
    from segment.compare.statement import estimate_rows  # It imports shapely, which a map need not wait for.

    if result.weighted_accuracy is None:
        return []
    return ["Weighted by area:", *_aligned(estimate_rows(result.areas), text_columns=(0,)), ""]


def _matching_lines(result: Assessment) -> list[str]:
    matches = defaultdict(list)
    for value, name in result.matching.items():
        matches[result.matched_by[value]].append(f"{value} as {name}")
    return [f"Matched by {way}: {'; '.join(found)}" for way, found in sorted(matches.items())]


def _confusion_lines(result: Assessment) -> list[str]:
    headings = [name[:_LONGEST_HEADING] for name in result.classes]
    rows = [["Reference \\ map", *headings, "Producer's"]]
    for name, counts, accuracy in zip(result.classes, result.confusion, result.producers_accuracy, strict=True):
        cells = [f"{count:,}" for count in counts]
        rows.append([name, *cells, _percent(accuracy)])
    rows.append(["User's", *map(_percent, result.users_accuracy), ""])
    return _aligned(rows, text_columns=(0,))


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.1%}"


def _score(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}"


def _aligned(rows: Sequence[Sequence[object]], text_columns: Collection[int]) -> list[str]:
    """Rows as lines, with text to the left of its column and numbers to the right."""
    columns = []
    for at, column in enumerate(zip(*rows, strict=True)):
        cells = [str(cell) for cell in column]
        width = max(map(len, cells))
        pad = str.ljust if at in text_columns else str.rjust
        columns.append([pad(cell, width) for cell in cells])
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True)]
