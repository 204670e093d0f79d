"""The figure and the report of a comparison."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from segment.base.spelling import with_flags
from segment.changes.change_map import ChangeMap, ChangeSummary
from segment.changes.kinds import UNCHANGED
from segment.changes.pair import AFTER
from segment.export import wording
from segment.export.map_figure import Panel, draw_panels
from segment.export.pages import render
from segment.export.report_views import View
from segment.model.legend import palette_of


def draw_change(path: Path, names: tuple[str, str], found: ChangeMap, summary: ChangeSummary) -> None:
    """Write a PNG of both dates beside the change."""
    colors = palette_of(found.kinds.legend)[found.previews[AFTER].labels]
    panels = [
        Panel(f"{title}: {name}", np.dstack([preview.rgb, colors[..., 3]]), is_scene=True)
        for title, name, preview in zip(("Before", "After"), names, found.previews, strict=True)
    ]
    panels.append(Panel("Kinds of change", colors, is_scene=False))
    kinds = [replace(kind, suggested=False) for kind in summary.kinds]  # Their names are long enough as they are.
    draw_panels(path, wording.change(kinds), panels, kinds, found.info.extent, found.info.grid)


def write_change_report(path: Path, names: tuple[str, str], found: ChangeMap, summary: ChangeSummary) -> None:
    """Write one offline page, with a swipe between the dates and the from-to table."""
    labels = found.previews[AFTER].labels
    before, after = (
        View(title="Both dates", grid=found.info.grid, extent=found.info.extent, labels=labels, rgb=preview.rgb)
        for preview in found.previews
    )
    view = before.for_the_viewer() | {"later": after.for_the_viewer()["picture"], "unchanged": UNCHANGED}
    legend = [{"value": kind.value, "title": kind.name, "color": kind.color} for kind in summary.kinds]
    steps = sorted(summary.transitions, key=lambda step: (step.from_ == step.to, -step.pixels))
    page = render(
        "change.html",
        names=names,
        headline=wording.change(summary.kinds),
        kinds=summary.kinds,
        classes=found.model.classes,
        steps=steps,
        area=wording.area,
        share=wording.share,
        notes=map(with_flags, summary.notes),
        printed_map=after.picture_of(palette_of(found.kinds.legend)),
        script_data={"classes": legend, "views": [view]},
    )
    path.write_text(page, encoding="utf-8")
