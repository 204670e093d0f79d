"""Write the files of a comparison into a stage."""

from pathlib import Path

import numpy as np

from segment.base.workers import Workers
from segment.changes.change_map import LABEL_RASTERS, ChangeMap, ChangeSummary
from segment.changes.kinds import UNCHANGED
from segment.export.tables import write_transitions
from segment.model.legend import palette_of
from segment.raster.attributes import write_attribute_table
from segment.runs.outputs import write_blocks
from segment.runs.request import Request


def change_paths(request: Request, folder: Path, name: str) -> dict[str, Path]:
    """The files that the comparison called `name` gets, by kind."""
    finish = request.options.finish
    suffixes = dict.fromkeys(LABEL_RASTERS, "tif")
    if finish.confidence:
        suffixes["confidence"] = "tif"
    if finish.polygons:
        suffixes["polygons"] = "gpkg"
    suffixes["transitions"] = "csv"
    if not finish.labels_only:
        suffixes |= {"map": "png", "report": "html"}
    suffixes["model"] = "json"
    return {kind: folder / f"{name}_{kind}.{suffix}" for kind, suffix in suffixes.items()}


def write_change(
    found: ChangeMap, names: tuple[str, str], paths: dict[str, Path], request: Request, workers: Workers
) -> ChangeSummary:
    """Finish a comparison of the scenes with these names, and write all that is asked for."""
    palettes = {kind: palette_of(legend) for kind, legend in found.legends.items()}
    write_blocks(found.blocks(), paths, palettes, found.info.grid, request.options.finish, workers.threads)
    summary = found.summary()
    _write_attribute_tables(found, summary, paths)
    write_transitions(paths["transitions"], summary.transitions, found.model.classes)
    paths["model"].write_text(found.model.to_json(), encoding="utf-8")
    if "polygons" in paths:
        from segment.export.geopackage import write_polygons

        legend = found.kinds.legend
        write_polygons(paths["polygons"], paths["change"], legend, found.info.grid, workers.progress, UNCHANGED)
    if "report" in paths:
        from segment.export.change_report import draw_change, write_change_report

        workers.progress("Drawing", 0, 1)
        draw_change(paths["map"], names, found, summary)
        write_change_report(paths["report"], names, found, summary)
    return summary


def _write_attribute_tables(found: ChangeMap, summary: ChangeSummary, paths: dict[str, Path]) -> None:
    starts, ends, pixels, _ = zip(*summary.transitions, strict=True)
    counts = {
        "change": found.areas.pixels,
        "before": np.bincount(starts, pixels, found.model.k + 1),
        "after": np.bincount(ends, pixels, found.model.k + 1),
    }
    for kind, legend in found.legends.items():
        write_attribute_table(paths[kind], legend, counts[kind][1:].astype(np.int64).tolist())
