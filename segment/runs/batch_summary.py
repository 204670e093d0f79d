"""The files that describe a batch as a whole: its mosaics, its table and its report."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from segment.base.workers import ONE_THREAD
from segment.errors import InputError
from segment.export.tables import class_table
from segment.inputs.source import Source
from segment.label.scene_map import SceneMap
from segment.label.summary import ClassSummary, SceneSummary, poor_fit_note
from segment.model.model import Model
from segment.raster.footprints import Footprint, any_overlap, by_crs
from segment.raster.vrt import write_mosaic
from segment.runs.outputs import report_view
from segment.runs.pooling import settled_validity
from segment.runs.provenance import provenance
from segment.runs.request import Request
from segment.runs.result import Result
from segment.runs.totals import ClassTotals
from segment.scenes.cropped import middle_of
from segment.scenes.opening import open_scene

if TYPE_CHECKING:
    from segment.export.report import View

TABLE_FILE = "batch_classes.csv"
REPORT_FILE = "batch_report.html"
MOSAIC_FILES = "batch_labels*.vrt"

_EXAMPLES = 4
_EXAMPLE_SIDE = 1024
_LISTED_DECISIONS = 8
_LISTED_PROBLEMS = 200


@dataclass(frozen=True)
class BatchOutputs:
    """What the progress file keeps of a batch's own files."""

    outputs: dict[str, str]  # their names, by kind
    notes: tuple[str, ...]
    overlap: bool


class BatchSummary:
    """Takes finished tiles one by one, keeping of each only its name and place, and writes into a stage."""

    def __init__(self, stage: Path, model: Model, request: Request, notes: Sequence[str]) -> None:
        self.stage = stage
        self.totals = ClassTotals(model)
        self._model = model
        self._request = request
        self._notes = notes
        self._sources: list[Source] = []
        self._placed: list[tuple[str, Footprint]] = []  # each tile's labels, and where they lie
        self._decisions: Counter[str] = Counter()
        self._open_files = ExitStack()
        self._add_rows: Callable[[str, Sequence[ClassSummary]], None] | None = None
        if not request.options.finish.labels_only:
            table = class_table(stage / TABLE_FILE, model.band_names, by_tile=True)
            self._add_rows = self._open_files.enter_context(table)

    def close(self) -> None:
        self._open_files.close()

    def add(self, source: Source, labels: str, summary: SceneSummary) -> None:
        self._sources.append(source)
        self._decisions.update(summary.decisions)
        self.totals.add(summary.classes)
        if summary.footprint:
            crs = sys.intern(summary.footprint.crs)  # Many tiles have the same long text.
            self._placed.append((labels, summary.footprint._replace(crs=crs)))
        if self._add_rows:
            self._add_rows(source.name, summary.classes)

    def finish(self, problems: Sequence[Result]) -> BatchOutputs:
        """Write the mosaics and the report."""
        self.close()
        groups = by_crs(self._placed)
        outputs = {}
        for crs_code, tiles in groups.items():
            kind = "labels" if len(groups) == 1 else f"labels_{crs_code}"
            outputs[kind] = f"batch_{kind}.vrt"
            write_mosaic(self.stage / outputs[kind], tiles, self._model.classes)

        overlap = any_overlap(list(groups.values()))
        notes = [*self._notes, *self._notes_on_tiles(overlap, len(groups))]
        if not self._request.options.finish.labels_only:
            outputs["classes"] = TABLE_FILE
            if self._sources:
                outputs["report"] = REPORT_FILE
                self._write_report([*notes, *_notes_on_problems(problems)], totals=not overlap)
        return BatchOutputs(outputs, tuple(notes), overlap)

    def _notes_on_tiles(self, overlap: bool, mosaic_count: int) -> Iterator[str]:
        for decision, count in self._decisions.most_common(_LISTED_DECISIONS):
            yield f"In {count} of {len(self._sources)} tiles: {decision}"
        if overlap:
            yield "Tiles overlap, so there are no total areas: they would count some ground twice."
        if mosaic_count > 1:
            yield f"The tiles lie in {mosaic_count} coordinate systems, so there is one mosaic for each."
        unplaced = len(self._sources) - len(self._placed)
        if unplaced:
            yield f"{unplaced} tiles have no transform, so they are in no mosaic."

    def _write_report(self, notes: list[str], totals: bool) -> None:
        from segment.export.index_figure import draw_indices
        from segment.export.report import write_report

        name = f"A batch of {len(self._sources):,} tiles"
        indices = None
        if not self._model.lesson:
            indices = self.stage / "indices.png"
            draw_indices(indices, name.lower(), self._model)
        write_report(
            self.stage / REPORT_FILE,
            name=name,
            model=self._model,
            classes=self.totals.classes(),
            views=self._example_views(),
            notes=notes,
            provenance=provenance(self._request),
            indices=indices,
            totals=totals,
        )
        if indices:
            indices.unlink()

    def _example_views(self) -> list["View"]:
        views = []
        step = math.ceil(len(self._sources) / _EXAMPLES)
        for source in self._sources[::step]:
            with suppress(InputError):  # Its middle may be all nodata.
                views.append(self._example_view(source))
        return views

    def _example_view(self, source: Source) -> "View":
        """The middle of a tile, labelled again: a resumed batch no longer has its pixels."""
        options = self._request.options
        finish = replace(options.finish, polygons=False, confidence=False)
        with open_scene(
            source, options.read, self._model.band_set, validity=settled_validity(self._model.fills)
        ) as whole:
            middle = middle_of(whole, _EXAMPLE_SIDE)
            scene_map = SceneMap(middle, self._model, finish, ONE_THREAD)
            for _ in scene_map.blocks(scratch=self.stage):
                pass
            scene_map.check_not_empty()
        if middle.info.extent == whole.info.extent:
            return report_view(scene_map, f"Tile {source.name}")
        return report_view(scene_map, f"The middle of tile {source.name}")


def _notes_on_problems(problems: Sequence[Result]) -> Iterator[str]:
    for tile in problems[:_LISTED_PROBLEMS]:
        if tile.far_share is None:
            yield f"{tile.status}: {tile.error}"
        else:
            yield poor_fit_note(tile.name, tile.far_share)
    unlisted = len(problems) - _LISTED_PROBLEMS
    if unlisted > 0:
        yield f"{unlisted} more tiles have problems; `json=True` lists all."
