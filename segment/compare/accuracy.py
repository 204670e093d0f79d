"""Assess a map against a reference raster, polygons or points."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare import measures
from segment.compare.assessment import Assessment
from segment.compare.class_names import numbers_first
from segment.compare.crosstab import NO_CLASS, check_class_count
from segment.compare.matching import Matching, match_classes
from segment.compare.references import Observations, ReadableMap, count_reference
from segment.errors import InputError
from segment.raster.access import Handles, environment
from segment.raster.attributes import read_class_names, without_numbered
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid, grid_of


@dataclass(frozen=True, eq=False)
class MapInMemory:
    """A map that has no file."""

    labels: np.ndarray  # (rows, columns), with 0 for nodata
    grid: Grid
    names: dict[int, str]  # by class value, without those that are only suggested

    def read(self, window: Window) -> np.ndarray:
        """The labels in a window, as floats like those read from a file."""
        return self.labels[window.within(self.grid.window)].astype(np.float32)


def assess(
    drawn: str | MapInMemory,
    reference: str,
    field: str | None,
    map: Map,
    *,
    match: str | None = None,
    nodata: float | str | None = None,
) -> Assessment:
    """Compare a map, or the label raster at a path, with a reference in any CRS.

    `field` names the column of classes in a vector reference, and `nodata` is what a raster leaves unlabelled.
    `match` is "name" or "overlap" to match all classes in that way.
    """
    with environment(), closing(Handles()) as handles:
        labels: ReadableMap
        if isinstance(drawn, MapInMemory):
            labels = drawn
            names = drawn.names
        else:
            labels = Overlaid.open(drawn, grid_of(drawn, handles), handles)
            names = read_class_names(drawn)
        counts = count_reference(labels, reference, field, nodata, handles, map)

    labelled = _on_labelled_pixels(counts.observations)
    if not labelled:
        raise InputError(_why_apart(redact(reference), labels.grid))
    notes = list(counts.notes)
    if left_out := counts.observations.total() - labelled.total():
        notes.append(f"{left_out:,} reference observations lie on nodata in the map, and are left out.")

    classes = sorted({name for name, _ in labelled}, key=numbers_first)
    values = sorted({value for _, value in labelled})
    check_class_count(max(len(classes), len(values)))
    # In floats, because products of pixel counts would overflow integers.
    table = np.zeros((len(classes), len(values)))
    for row, name in enumerate(classes):
        table[row] = [labelled[name, value] for value in values]
    matching = match_classes(table, classes, values, without_numbered(names), match)
    return _assessment(table, classes, matching, notes)


def _why_apart(reference: str, grid: Grid) -> str:
    if not grid.crs:
        return (
            f"The map has no CRS, so {reference} cannot be placed on it. "
            "Assign the map its CRS, or give a reference that overlaps it in its own coordinates."
        )
    return f"{reference} has no class on any labelled pixel of the map. Check that they overlap."


def _on_labelled_pixels(observations: Observations) -> Observations:
    labelled: Observations = Counter()
    for (name, value), count in observations.items():
        if value != NO_CLASS:
            labelled[name, value] = count
    return labelled


def _assessment(
    table: np.ndarray, reference_classes: list[str], matching: Matching, notes: Sequence[str]
) -> Assessment:
    """Take every measure of a table with a row for each reference class, and a column for each matched value."""
    classes = list(dict.fromkeys([*reference_classes, *matching.classes.values()]))
    confusion = np.zeros((len(classes), len(classes)))
    for counts, name in zip(table.T, matching.classes.values(), strict=True):
        confusion[: len(counts), classes.index(name)] += counts

    return Assessment(
        classes=classes,
        confusion=confusion.astype(np.int64).tolist(),
        overall_accuracy=measures.overall_accuracy(confusion),
        producers_accuracy=measures.producers_accuracy(confusion),
        users_accuracy=measures.users_accuracy(confusion),
        kappa=measures.kappa(confusion),
        ari=measures.adjusted_rand(table),
        nmi=measures.normalised_mutual_information(table),
        minkowski=measures.minkowski(table),
        matching=matching.classes,
        matched_by=matching.ways,
        observations=int(table.sum()),
        notes=[*notes, *matching.notes],
    )
