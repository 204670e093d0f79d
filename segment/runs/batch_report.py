"""What a batch's report says: its problems, a picture of its whole area, a table of its tiles, and some examples."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segment.base.bands import listing
from segment.base.workers import ONE_THREAD
from segment.errors import InputError
from segment.export import wording
from segment.export.report import Example, Report, TileRow, write_report
from segment.export.report_views import Outline, View
from segment.inputs.source import Source
from segment.label.preview import LONGEST_SIDE
from segment.label.scene_map import SceneMap
from segment.label.summary import ClassSummary, SceneSummary, misfit
from segment.model.model import Model
from segment.raster.footprints import PlacedTile
from segment.raster.vrt import mosaic_layout, reduced_mosaic
from segment.runs.batch_model import MODEL_FILE
from segment.runs.outputs import example_of
from segment.runs.pooling import settled_validity
from segment.runs.provenance import commands_after
from segment.runs.request import Request
from segment.runs.result import Result
from segment.scenes.cropped import middle_of
from segment.scenes.opening import open_scene

_EXAMPLES = 4
_EXAMPLE_SIDE = 1024
_MOST_ROWS = 1000
_MOST_MOSAICS = 12
_NAMED_IN_AN_ALERT = 5
_LABELS_ENDING = "_labels.tif"


class BatchReport:
    """Takes finished tiles one by one, and keeps little of each."""

    def __init__(self, model: Model, request: Request) -> None:
        self._model = model
        self._request = request
        self._rows: list[TileRow] = []
        self._poor_rows: list[TileRow] = []

    def add(self, name: str, summary: SceneSummary) -> None:
        commonest = max(summary.classes, key=lambda entry: entry.pixels)
        row = TileRow(
            name=name,
            area=wording.total_area(summary.classes),
            commonest=f"{commonest.value} · {commonest.title}, {wording.share(commonest, summary.classes)}",
        )
        if cause := misfit(summary.far_share, summary.drift):
            self._poor_rows.append(row._replace(problem=f"A poor fit: {cause}."))
        elif len(self._rows) < _MOST_ROWS:
            self._rows.append(row)

    def write(
        self,
        path: Path,
        *,
        sources: Sequence[Source],
        problems: Sequence[Result],
        mosaics: Mapping[str, Sequence[PlacedTile]],
        classes: Sequence[ClassSummary],
        has_totals: bool,
        notes: Sequence[str],
    ) -> None:
        """Write it. `sources` are the tiles that were mapped, and `mosaics` holds them by the name of their VRT."""
        unmapped = [tile for tile in problems if tile.status != "done"]
        count = len(sources) + len(unmapped)
        by_status = sorted(unmapped, key=lambda tile: tile.status)
        rows = [TileRow(tile.name, f"{tile.status.title()}: {tile.error}") for tile in by_status]
        rows = [*rows, *self._poor_rows, *self._rows][:_MOST_ROWS]

        wholes = [self._whole_view(name, tiles, len(mosaics)) for name, tiles in list(mosaics.items())[:_MOST_MOSAICS]]
        examples = list(self._examples(sources, path.parent))
        labels_file = next(iter(mosaics)) if len(mosaics) == 1 else None
        report = Report(
            name=f"A batch of {count:,} tiles",
            model=self._model,
            is_applied=self._request.model is not None,
            classes=classes,
            has_totals=has_totals,
            views=[*wholes, *(example.view for example in examples)],
            example=examples[0] if examples else None,
            alerts=list(self._alerts(unmapped, count)),
            notes=notes,
            tiles=rows,
            unlisted_tiles=count - len(rows),
            commands=commands_after(self._request, MODEL_FILE, labels_file, tile=sources[0].arguments),
        )
        write_report(path, report)

    def _alerts(self, unmapped: Sequence[Result], count: int) -> Iterator[str]:
        outcomes = {"failed": "failed, so the map and the areas lack that ground", "skipped": "had no valid pixel"}
        for status, number in sorted(Counter(tile.status for tile in unmapped).items()):
            names = listing([tile.name for tile in unmapped if tile.status == status], _NAMED_IN_AN_ALERT)
            yield f"{number:,} of {count:,} tiles {outcomes[status]}: {names}. The table of tiles says why."
        if self._poor_rows:
            names = listing([row.name for row in self._poor_rows], _NAMED_IN_AN_ALERT)
            yield f"The model fits {len(self._poor_rows):,} of {count:,} tiles badly, so do not trust them: {names}."

    def _whole_view(self, file: str, tiles: Sequence[PlacedTile], mosaic_count: int) -> View:
        grid, boxes = mosaic_layout(tiles)
        poor = {row.name for row in self._poor_rows}
        names = [os.path.basename(labels).removesuffix(_LABELS_ENDING) for labels, _ in tiles]
        corners = boxes.round(1).tolist()
        outlines = [Outline(name, box, flagged=name in poor) for name, box in zip(names, corners, strict=True)]
        return View(
            title="The whole area" if mosaic_count == 1 else f"The area of {file}",
            grid=grid,
            extent=grid.window,
            labels=reduced_mosaic(tiles, LONGEST_SIDE),
            outlines=tuple(sorted(outlines, key=lambda outline: outline.flagged)),
        )

    def _examples(self, sources: Sequence[Source], scratch: Path) -> Iterator[Example]:
        for source in sources[:: math.ceil(len(sources) / _EXAMPLES)]:
            with suppress(InputError):  # Its middle may be all nodata.
                yield self._example(source, scratch)

    def _example(self, source: Source, scratch: Path) -> Example:
        """The middle of a tile, labelled again: a resumed batch no longer has its pixels."""
        options = self._request.options
        finish = replace(options.finish, polygons=False, confidence=False)
        validity = settled_validity(self._model.fills)
        with open_scene(source, options.read, self._model.band_set, validity=validity) as whole:
            middle = middle_of(whole, _EXAMPLE_SIDE)
            scene_map = SceneMap(middle, self._model, finish, ONE_THREAD)
            for _ in scene_map.blocks(scratch):
                pass
            scene_map.check_not_empty()
        if middle.info.extent == whole.info.extent:
            return example_of(scene_map, f"Tile {source.name}")
        return example_of(scene_map, f"The middle of tile {source.name}")
