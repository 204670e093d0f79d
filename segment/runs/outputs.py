"""Write the files of one scene's map into a stage."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segment.base.options import FinishOptions
from segment.base.raster_types import RASTER_TYPES
from segment.inputs.source import AnySource, Source
from segment.label.pieces import MapBlock
from segment.label.scene_map import SceneMap
from segment.label.summary import SceneSummary, misfit, poor_fit_note
from segment.raster import writing
from segment.raster.attributes import write_attribute_table
from segment.raster.grid import Grid
from segment.runs.provenance import commands_after
from segment.runs.request import Request

if TYPE_CHECKING:
    from segment.export.report import Example

# Pictures, polygons and the report import heavy libraries, so each function here imports only what it writes with.


def write_rasters(scene_map: SceneMap, paths: dict[str, Path]) -> None:
    """Label the scene, and write the labels and any confidence and objects as they come."""
    blocks = scene_map.blocks(scratch=paths["labels"].parent)
    palettes = {"labels": scene_map.model.palette}
    write_blocks(blocks, paths, palettes, scene_map.info.grid, scene_map.options, scene_map.workers.threads)
    write_attribute_table(paths["labels"], scene_map.model.classes, scene_map.areas.pixels[1:].tolist())


def write_blocks(
    blocks: Iterable[MapBlock],
    paths: dict[str, Path],
    palettes: dict[str, np.ndarray],
    grid: Grid,
    options: FinishOptions,
    threads: int,
) -> None:
    """Write each raster among the `paths` from its blocks, as they come."""
    with ExitStack() as stack:
        writers = {}
        for kind, (dtype, nodata) in RASTER_TYPES.items():
            if kind in paths:
                file = writing.create(paths[kind], grid, options, threads, nodata, palettes.get(kind), dtype)
                writers[kind] = stack.enter_context(file)
        for block in blocks:
            for kind, write in writers.items():
                write(block.window, block.rasters[kind])


def write_layers(scene_map: SceneMap, paths: dict[str, Path]) -> None:
    """Write the overlay and the polygons, if asked, from the finished labels."""
    grid = scene_map.info.grid
    if scene_map.preview:
        from segment.export.overlay import write_overlay

        write_overlay(paths["overlay"], scene_map.preview, scene_map.model.palette, grid)
    if "polygons" in paths:
        from segment.export.geopackage import write_object_polygons, write_polygons

        progress = scene_map.workers.progress
        if scene_map.objects and scene_map.objects.table:
            table = scene_map.objects.table
            write_object_polygons(paths["polygons"], paths["objects"], table, scene_map.model, grid, progress)
            table.path.unlink()
        else:
            write_polygons(paths["polygons"], paths["labels"], scene_map.model.classes, grid, progress)


def write_index_figure(scene_map: SceneMap, paths: dict[str, Path]) -> None:
    """Draw each index against K, if asked. It needs no labels, so it need not wait for them."""
    if "indices" in paths:
        from segment.export.index_figure import draw_indices

        draw_indices(paths["indices"], scene_map.info.name, scene_map.model)


def write_documents(
    source: AnySource, scene_map: SceneMap, summary: SceneSummary, paths: dict[str, Path], request: Request
) -> None:
    """Write the map figure, the table and the report, if asked."""
    if scene_map.preview is None:
        return
    from segment.export.map_figure import draw_map
    from segment.export.report import Report, write_report
    from segment.export.tables import class_table

    scene_map.workers.progress("Drawing", 0, 1)
    name = scene_map.info.name
    model = scene_map.model
    draw_map(paths["map"], name, model, summary.classes, scene_map.preview, scene_map.info.grid)
    with class_table(paths["classes"], model.band_names, by_tile=False) as add_rows:
        add_rows(name, summary.classes)
    example = example_of(scene_map, name)
    cause = misfit(summary.far_share, summary.drift)
    alerts = [poor_fit_note(name, cause)] if cause else []
    tile = source.arguments if request.batch and isinstance(source, Source) else ()
    report = Report(
        name=name,
        model=model,
        is_applied=request.model is not None,
        classes=summary.classes,
        views=[example.view],
        example=example,
        alerts=alerts,
        notes=[note for note in summary.notes if note not in alerts],
        commands=commands_after(request, paths["model"].name, paths["labels"].name, tile),
    )
    write_report(paths["report"], report)


def example_of(scene_map: SceneMap, title: str) -> "Example":
    """A finished map as the report shows it, with small maps of its runners-up."""
    from segment.export.report import Example
    from segment.export.report_views import View
    from segment.export.wording import runners_up

    preview = scene_map.preview
    assert preview is not None
    model = scene_map.model
    view = View(title=title, grid=scene_map.info.grid, extent=preview.extent, labels=preview.labels, rgb=preview.rgb)
    return Example(view, {k: scene_map.thumbnail.labels(model.with_k(k)) for k in runners_up(model)})
