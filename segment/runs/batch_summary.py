"""The files that describe a batch as a whole: its mosaics, its table and its report."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from segment.export.tables import class_table
from segment.inputs.source import Source
from segment.label.summary import ClassSummary, SceneSummary
from segment.model.model import Model
from segment.raster.footprints import Footprint, any_overlap, by_crs
from segment.raster.vrt import write_mosaic
from segment.runs.request import Request
from segment.runs.result import Result
from segment.runs.totals import ClassTotals

if TYPE_CHECKING:
    from segment.runs.batch_report import BatchReport

TABLE_FILE = "batch_classes.csv"
OVERLAPPING_TABLE_FILE = "batch_overlapping_tiles.csv"
REPORT_FILE = "batch_report.html"
MOSAIC_FILES = "batch_labels*.vrt"

_LISTED_DECISIONS = 8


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
        self._notes = notes
        self._sources: list[Source] = []
        self._placed: list[tuple[str, Footprint]] = []  # each tile's labels, and where they lie
        self._decisions: Counter[str] = Counter()
        self._open_files = ExitStack()
        self._add_rows: Callable[[str, Sequence[ClassSummary]], None] | None = None
        self._report: BatchReport | None = None
        if not request.options.finish.labels_only:
            from segment.runs import batch_report  # It imports matplotlib.

            self._report = batch_report.BatchReport(model, request)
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
        if self._report:
            self._report.add(source.name, summary)

    def finish(self, problems: Sequence[Result]) -> BatchOutputs:
        """Write the mosaics and the report."""
        self.close()
        groups = by_crs(self._placed)
        outputs = {}
        mosaics = {}
        for crs_code, tiles in groups.items():
            kind = "labels" if len(groups) == 1 else f"labels_{crs_code}"
            outputs[kind] = f"batch_{kind}.vrt"
            mosaics[outputs[kind]] = tiles
            write_mosaic(self.stage / outputs[kind], tiles, self._model.classes)

        overlap = any_overlap(list(groups.values()))
        notes = [*self._notes, *self._notes_on_tiles(overlap, len(groups))]
        if self._report:
            if overlap:  # Under its usual name, someone would add the rows up.
                (self.stage / TABLE_FILE).rename(self.stage / OVERLAPPING_TABLE_FILE)
                outputs["overlapping_tiles"] = OVERLAPPING_TABLE_FILE
            else:
                outputs["classes"] = TABLE_FILE
            if self._sources:
                outputs["report"] = REPORT_FILE
                self._report.write(
                    self.stage / REPORT_FILE,
                    sources=self._sources,
                    problems=problems,
                    mosaics=mosaics,
                    classes=self.totals.classes(),
                    has_totals=not overlap,
                    notes=notes,
                )
        return BatchOutputs(outputs, tuple(notes), overlap)

    def _notes_on_tiles(self, overlap: bool, mosaic_count: int) -> Iterator[str]:
        for decision, count in self._decisions.most_common(_LISTED_DECISIONS):
            yield f"In {count} of {len(self._sources)} tiles: {decision}"
        if overlap:
            yield "Tiles overlap, so there are no total areas, which would count ground twice. `mosaic=True` has them."
        if mosaic_count > 1:
            yield f"The tiles lie in {mosaic_count} coordinate systems, so there is one mosaic for each."
        unplaced = len(self._sources) - len(self._placed)
        if unplaced:
            yield f"{unplaced} tiles have no transform, so they are in no mosaic."
