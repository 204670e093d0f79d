"""The files that describe a batch as a whole: its mosaics, its table and its report."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segment.base.workers import Workers
from segment.errors import InputError
from segment.export.tables import class_table
from segment.inputs.source import Source
from segment.label.summary import ClassSummary
from segment.model.model import Model
from segment.raster.footprints import Footprint, any_overlap, by_crs
from segment.raster.vrt import write_mosaic
from segment.runs.drawing import Drawing
from segment.runs.request import Request
from segment.runs.result import Result
from segment.runs.scene import new_stage
from segment.scenes.cropped import middle_of
from segment.scenes.opening import open_scene

if TYPE_CHECKING:
    from segment.export.report import View

_EXAMPLES, _EXAMPLE_SIDE = 4, 1024
_LISTED_PROBLEMS = 200


class Mosaic:
    """Takes finished tiles one by one, and keeps of each only its name and place."""

    def __init__(self, stage: Path, model: Model, request: Request, notes: list[str], files: ExitStack) -> None:
        self._stage, self._model, self._request, self._files = stage, model, request, files
        self._add_rows: Callable[[str, Sequence[ClassSummary]], None] | None = None
        if not request.settings.labels_only:
            self._add_rows = files.enter_context(
                class_table(stage / "batch_classes.csv", model.band_names, by_tile=True)
            )
        self._sources: list[Source] = []
        self._placed: list[tuple[str, Footprint]] = []
        self._notes = notes
        self._decisions: Counter[str] = Counter()
        self._pixels, self._hectares = np.zeros(model.k, np.int64), np.zeros(model.k)
        self._moments = np.zeros((model.k, 3, len(model.band_names)))

    @classmethod
    @contextmanager
    def open(cls, staging: Path, model: Model, request: Request, notes: list[str]) -> Iterator["Mosaic"]:
        with new_stage(staging) as stage, ExitStack() as files:
            yield cls(stage, model, request, notes, files)

    def add(self, source: Source, result: Result, summary: dict[str, Any]) -> None:
        self._sources.append(source)
        if summary["footprint"]:
            height, width, transform, crs = summary["footprint"]
            self._placed.append((result.outputs["labels"], Footprint(height, width, tuple(transform), sys.intern(crs))))
        if self._add_rows:
            self._add_rows(source.name, result.classes)
        self._decisions.update(summary["decisions"])
        for at, entry in enumerate(result.classes):
            self._pixels[at] += entry.pixels
            self._hectares[at] += np.nan if entry.area_ha is None else entry.area_ha
            if entry.mean and entry.spread:
                mean, spread = np.array(entry.mean) - self._model.transform.origin, np.array(entry.spread)
                self._moments[at] += entry.pixels * np.array([np.ones_like(mean), mean, mean**2 + spread**2])

    def classes(self) -> Iterator[ClassSummary]:
        for entry, pixels, hectares, moments in zip(
            self._model.classes, self._pixels, self._hectares, self._moments, strict=True
        ):
            spectrum: Any = (None, None)
            if moments[0, 0]:
                _, mean, square = moments / moments[0]
                spectrum = (mean + self._model.transform.origin).tolist(), np.sqrt((square - mean**2).clip(0)).tolist()
            area = None if np.isnan(hectares) else float(hectares)
            yield ClassSummary(entry.value, entry.name, entry.color, int(pixels), area, *spectrum)

    def finish(self, problems: Sequence[Result]) -> tuple[Path, dict[str, Any]]:
        """Write the mosaics and the report. Return their stage, and a summary for the progress file."""
        self._files.close()
        groups, outputs = by_crs(self._placed), {}
        for code, tiles in groups.items():
            kind = "labels" if len(groups) == 1 else f"labels_{code}"
            outputs[kind] = f"batch_{kind}.vrt"
            write_mosaic(self._stage / outputs[kind], tiles, self._model.classes)
        overlap = any_overlap(list(groups.values()))
        notes = [
            *self._notes,
            *(f"In {count} of {len(self._sources)} tiles: {note}" for note, count in self._decisions.most_common(8)),
        ]
        if overlap:
            notes.append("Tiles overlap, so there are no total areas: they would count some ground twice.")
        if len(groups) > 1:
            notes.append(f"The tiles lie in {len(groups)} coordinate systems, so there is one mosaic for each.")
        if unplaced := len(self._sources) - len(self._placed):
            notes.append(f"{unplaced} tiles have no transform, so they are in no mosaic.")
        if self._add_rows:
            outputs["classes"] = "batch_classes.csv"
        if self._add_rows and self._sources:
            outputs["report"] = "batch_report.html"
            listed = [
                f"{tile.status}: {tile.error}" if tile.error else tile.notes[-1] for tile in problems[:_LISTED_PROBLEMS]
            ]
            listed += [f"{len(problems) - len(listed)} more tiles have problems; --json lists all."] * (
                len(problems) > len(listed)
            )
            self._write_report(self._stage / outputs["report"], notes + listed, totals=not overlap)
        return self._stage, {"outputs": outputs, "notes": notes, "overlap": overlap}

    def _write_report(self, path: Path, notes: list[str], totals: bool) -> None:
        from segment.export import index_figure, report

        name, indices = f"A batch of {len(self._sources):,} tiles", self._stage / "indices.png"
        index_figure.draw_indices(indices, name.lower(), self._model)
        classes, provenance = list(self.classes()), self._request.provenance()
        report.write_report(
            path,
            name=name,
            model=self._model,
            classes=classes,
            views=list(self._examples()),
            notes=notes,
            provenance=provenance,
            indices=indices,
            totals=totals,
        )
        indices.unlink()

    def _examples(self) -> Iterator["View"]:
        """The middles of a few tiles, labelled again: a resumed batch no longer has their pixels."""
        settings = replace(self._request.settings, polygons=False, confidence=False)
        for source in self._sources[:: -(-len(self._sources) // _EXAMPLES)]:
            with suppress(InputError), open_scene(source, settings, self._model.band_set) as whole:
                scene = middle_of(whole, _EXAMPLE_SIDE)
                drawing = Drawing(scene, self._model, settings, Workers())
                for _ in drawing.blocks(self._stage):
                    pass
                yield drawing.view(
                    f"{'Tile' if scene.info.extent == whole.info.extent else 'The middle of tile'} {source.name}"
                )
