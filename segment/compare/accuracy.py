"""Assess a map against a reference raster, polygons or points."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare import measures
from segment.compare.assessment import Assessment
from segment.compare.crosstab import NO_CLASS, check_class_count
from segment.compare.references import Observations, ReadableMap, count_reference
from segment.errors import InputError
from segment.raster.access import Handles, environment
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid, grid_of

_MATCHED_BY_NAME = "Each class of the map is matched to the reference class with the same name."
_MATCHED_BY_OVERLAP = (
    "Each class of the map is matched to the reference class that it overlaps most. A match made on the same "
    "pixels flatters the accuracy and kappa; ARI, NMI and the Minkowski score need no match."
)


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

    `field` names the column of classes in a vector reference.
    """
    with environment(), closing(Handles()) as handles:
        labels: ReadableMap
        if isinstance(drawn, MapInMemory):
            labels = drawn
            names = drawn.names
        else:
            labels = Overlaid.open(drawn, grid_of(drawn, handles), handles)
            names = read_class_names(drawn)
        observations, notes = count_reference(labels, reference, field, handles, map)

    labelled = _on_labelled_pixels(observations)
    if not labelled:
        raise InputError(f"{redact(reference)} has no class on any labelled pixel of the map. Check that they overlap.")
    if left_out := observations.total() - labelled.total():
        notes.append(f"{left_out:,} reference observations lie on nodata in the map, and are left out.")
    return _assessment(labelled, names, notes)


def _on_labelled_pixels(observations: Observations) -> Observations:
    labelled: Observations = Counter()
    for (name, value), count in observations.items():
        if value != NO_CLASS:
            labelled[name, value] = count
    return labelled


def _assessment(observations: Observations, names: Mapping[int, str], notes: Sequence[str]) -> Assessment:
    """Match the map's classes, which have these `names`, to those of the reference, and take every measure."""
    classes = sorted({name for name, _ in observations}, key=_numbers_first)
    values = sorted({value for _, value in observations})
    check_class_count(max(len(classes), len(values)))

    # In floats, because products of pixel counts would overflow integers.
    table = np.zeros((len(classes), len(values)))
    for row, name in enumerate(classes):
        table[row] = [observations[name, value] for value in values]

    matches = _matches_by_name(classes, values, names)
    how_matched = _MATCHED_BY_NAME
    if matches is None:
        matches = table.argmax(axis=0).tolist()
        how_matched = _MATCHED_BY_OVERLAP

    confusion = np.zeros((len(classes), len(classes)))
    matching = {}
    for column, match in enumerate(matches):
        confusion[:, match] += table[:, column]
        matching[values[column]] = classes[match]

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
        matching=matching,
        observations=observations.total(),
        notes=[*notes, how_matched],
    )


def _numbers_first(name: str) -> tuple[float, str]:
    """A key that sorts whole numbers by size, and other names after them."""
    if name.isdigit():
        return len(name), name
    return math.inf, name


def _matches_by_name(classes: Sequence[str], values: Sequence[int], names: Mapping[int, str]) -> list[int] | None:
    """For each value of the map, the place of the reference class of the same name. None unless all have one."""
    places = {name.casefold(): place for place, name in enumerate(classes)}
    matches = []
    for value in values:
        name = names.get(value, "").casefold()
        if name not in places:
            return None
        matches.append(places[name])
    return matches
