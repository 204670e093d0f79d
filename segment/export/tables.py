"""Class tables as CSV."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from segment.base.spreadsheets import as_text
from segment.label.summary import ClassSummary
from segment.model.legend import Legend

if TYPE_CHECKING:
    from segment.changes.tallies import Transition

AddClasses: TypeAlias = Callable[[str, Sequence[ClassSummary]], None]  # takes a scene's name, and its classes

_AREA_DECIMALS = 6
_PERCENT_DECIMALS = 4


@contextmanager
def class_table(path: Path, bands: Sequence[str], by_tile: bool) -> Iterator[AddClasses]:
    """Create a CSV file of classes, and yield a function that adds those of one scene.

    With `by_tile`, a first column holds the name of each row's scene.
    """

    def add(tile: str, classes: Sequence[ClassSummary]) -> None:
        total = sum(entry.pixels for entry in classes)
        for entry in classes:
            row = _row(entry, total, len(bands))
            if by_tile:
                row.insert(0, as_text(tile))
            writer.writerow(row)

    means = [f"mean_{band}" for band in bands]
    header = ["value", "name", "color", "pixels", "area_ha", "percent", *means, "suggested"]
    if by_tile:
        header.insert(0, "tile")
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        yield add


def write_transitions(path: Path, transitions: "Sequence[Transition]", legend: Legend) -> None:
    """Write a CSV file with a row for each step from one class to another, or to the same."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["from", "from_name", "to", "to_name", "pixels", "area_ha"])
        for start, end, pixels, area in transitions:
            hectares = None if area is None else round(area, _AREA_DECIMALS)
            writer.writerow(
                [start, as_text(legend[start - 1].name), end, as_text(legend[end - 1].name), pixels, hectares]
            )


def _row(entry: ClassSummary, total_pixels: int, band_count: int) -> list[object]:
    hectares = None
    if entry.area_ha is not None:
        hectares = round(entry.area_ha, _AREA_DECIMALS)
    percent = round(100 * entry.pixels / total_pixels, _PERCENT_DECIMALS)
    means = [""] * band_count
    if entry.mean:
        means = [f"{mean:.9g}" for mean in entry.mean]
    return [
        entry.value,
        as_text(entry.name),
        entry.color,
        entry.pixels,
        hectares,
        percent,
        *means,
        "true" if entry.suggested else "false",
    ]
