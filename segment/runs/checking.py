"""Checking a map: the files of its sample, and of its assessment."""

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from segment.base.options import RunOptions
from segment.base.parsing import parse_path
from segment.base.urls import redact
from segment.base.workers import Map
from segment.compare.assessment import Assessment
from segment.compare.maps import MapInMemory
from segment.compare.statement import estimate_rows
from segment.compare.stratified import draw_sample
from segment.errors import InputError
from segment.export.accuracy_report import csv_table, markdown_page
from segment.model.model import Model
from segment.runs.change_result import ChangeResult, change_to_assess
from segment.runs.keeping import Keeper
from segment.runs.points import PointsResult, write_points
from segment.runs.result import Result, map_to_assess
from segment.runs.staging import writing_to

_LABELS_NAME = re.compile(r"(?P<stem>.+)_labels(?P<crs>_\w+)?")  # A batch has a mosaic for each CRS.
_BATCH_STEM = "batch"


class CheckedMap(NamedTuple):
    """A map, with the stem of the files about it."""

    labels: str | MapInMemory
    stem: str
    given_model: Model | None = None

    @classmethod
    def of(cls, labels: object) -> "CheckedMap":
        """The map of a result, or at a path."""
        if isinstance(labels, Result):
            return cls(map_to_assess(labels), labels.name, labels.model)
        if isinstance(labels, ChangeResult):
            return cls(change_to_assess(labels), f"{labels.name}_change")
        path = parse_path("labels", labels)
        name = Path(redact(path)).stem
        if ours := _LABELS_NAME.fullmatch(name):
            name = ours["stem"] + (ours["crs"] or "")
        return cls(path, name)

    def model(self) -> Model | None:
        """The model that drew it: that of its result, or the one beside its file, or beside its batch's mosaic."""
        if self.given_model or not isinstance(self.labels, str):
            return self.given_model
        for stem in (self.stem, _BATCH_STEM):
            path = Path(self.labels).with_name(f"{stem}_model.json")
            if path.is_file():
                try:
                    return Model.load(path)
                except InputError:  # A map can be assessed without it.
                    return None
        return None


def draw_check_points(checked: CheckedMap, count: int, seed: int, options: RunOptions, map: Map) -> PointsResult:
    """Draw a stratified sample of a map, and write it if there is a folder to write to."""
    sample = draw_sample(checked.labels, count, seed, map)
    path = None
    if options.output is not None:
        path = Path(options.output, f"{checked.stem}_check_points.csv")
    return write_points(
        sample.grid,
        sample.rows,
        sample.columns,
        path,
        overwrite=options.overwrite,
        notes=sample.notes,
        strata=sample.strata,
    )


def write_assessment(result: Assessment, stem: str, options: RunOptions) -> Assessment:
    """Write an assessment for a report, if there is a folder to write to, and give it with its `outputs`."""
    if options.output is None:
        return result
    folder = Path(options.output)
    page = folder / f"{stem}_accuracy.md"
    table = folder / f"{stem}_accuracy.csv"
    rows: list[list[object]] = [list(result.areas[0])]
    rows.extend(list(entry.values()) for entry in result.areas)
    contents = {page: _page(result).encode(), table: csv_table(rows).encode()}
    keeper = Keeper(folder)
    with writing_to(folder):
        _write_keeping(contents, keeper, options.overwrite)
    outputs = {"statement": os.fspath(page), "areas": os.fspath(table)}
    return replace(result, outputs=outputs, notes=[*result.notes, *keeper.notes()])


def _page(result: Assessment) -> str:
    tables = {}
    if result.weighted_accuracy is not None:
        tables["Areas and accuracies, weighted by area"] = estimate_rows(result.areas)
    matrix = [["Reference (rows) and map (columns)", *result.classes]]
    for name, counts in zip(result.classes, result.confusion, strict=True):
        matrix.append([name, *(f"{count:,}" for count in counts)])
    tables["Counts of observations"] = matrix
    return markdown_page(result.statement, tables)


def _write_keeping(contents: dict[Path, bytes], keeper: Keeper, overwrite: bool) -> None:
    """Write files whole. Others in their way are set aside, since a report's text may have been edited."""
    in_the_way = []
    for path, content in contents.items():
        if path.is_dir():
            raise InputError(f"{path} is a folder. Move it, or give another `output`.")
        if path.exists() and path.read_bytes() != content:
            in_the_way.append(path)
    if in_the_way and not overwrite:
        raise InputError(f"{in_the_way[0]} exists. Give `overwrite=True` to set it aside, or another `output`.")

    keeper.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=keeper.folder) as stage:
        for path, content in contents.items():
            Path(stage, path.name).write_bytes(content)
        for path in in_the_way:
            keeper.set_aside(path)
        for path in contents:
            os.replace(Path(stage, path.name), path)
