"""Class tables as CSV."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from segment.label.summary import ClassSummary


def _text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


@contextmanager
def class_table(
    path: Path, bands: Sequence[str], by_tile: bool
) -> Iterator[Callable[[str, Sequence[ClassSummary]], None]]:
    """Yield a function that adds the classes of one scene."""

    def add(tile: str, classes: Sequence[ClassSummary]) -> None:
        total = sum(entry.pixels for entry in classes)
        for entry in classes:
            counts = [entry.pixels, entry.area_ha and round(entry.area_ha, 6), round(100 * entry.pixels / total, 4)]
            means = [f"{mean:.9g}" for mean in entry.mean] if entry.mean else [""] * len(bands)
            writer.writerow([_text(tile)] * by_tile + [entry.value, _text(entry.name), entry.color, *counts, *means])

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        columns = ["value", "name", "color", "pixels", "area_ha", "percent", *(f"mean_{band}" for band in bands)]
        writer.writerow(["tile"] * by_tile + columns)
        yield add
