"""Count a reference, whether a raster, polygons or points, against the classes of a map."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.class_names import common_spellings
from segment.compare.class_shapes import ClassShapes
from segment.compare.crosstab import (
    NO_CLASS,
    Crosstab,
    ReadClasses,
    ReadWeights,
    check_class_count,
    cross_tabulate,
)
from segment.compare.maps import ReadableMap, labels_at
from segment.compare.unlabelled import Unlabelled, unlabelled_values
from segment.errors import InputError
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.overlaid import Overlaid
from segment.raster.vector_files import is_vector

Observations: TypeAlias = Counter[tuple[str, int]]  # by the name of the reference class, and the map's value


class ReferencePoints(NamedTuple):
    """The points that have a class and lie on labelled pixels of the map."""

    rows: np.ndarray  # with their fractions
    columns: np.ndarray
    values: np.ndarray  # of the map
    names: list[str]


_NO_POINTS = ReferencePoints(rows=np.empty(0), columns=np.empty(0), values=np.empty(0, int), names=[])


class ReferenceCounts(NamedTuple):
    """What a reference says of a map, and notes on how it was read."""

    observations: Observations  # of points and of areas
    points: ReferencePoints
    read_areas: ReadClasses  # NaN outside its polygons, or where its raster is unlabelled
    notes: list[str]
    blank: int = 0  # how many features have no class


def count_reference(
    drawn: ReadableMap,
    path: str,
    field: str | None,
    nodata: float | str | None,
    handles: Handles,
    map: Map,
    weigh: ReadWeights | None = None,
) -> ReferenceCounts:
    """Count how often each class of the reference at `path` meets each value of a map.

    `field` names the column of classes in a vector file, and `nodata` replaces that of a raster. The map's own nodata
    counts as `NO_CLASS`. With `weigh`, the pixels of polygons and rasters count by their weights.
    """
    if is_vector(path):
        if nodata is not None:
            raise InputError(f"`nodata` is a value of a raster, and {redact(path)} holds shapes. Leave it out.")
        return _count_shapes(drawn, ClassShapes.read(path, drawn.grid, field), map, weigh)
    if field:
        raise InputError(f"`field` names a column, and {redact(path)} is a raster. Leave it out.")

    reference = Overlaid.open(path, drawn.grid, handles)
    if nodata is not None:
        reference = reference.with_nodata(None if isinstance(nodata, str) else nodata)
    names = read_class_names(path)
    counts = cross_tabulate(reference.read, drawn.read, reference.extent, map, weigh)
    unlabelled = Unlabelled(set(), [])
    if nodata is None and reference.nodata is None:
        unlabelled = unlabelled_values(counts, names, reference.marks_gaps)
    return _without_unlabelled(counts, names, reference.read, unlabelled)


def _without_unlabelled(
    counts: Crosstab, names: Mapping[int, str], read: ReadClasses, unlabelled: Unlabelled
) -> ReferenceCounts:
    def read_labelled(window: Window) -> np.ndarray:
        numbers = read(window)
        return np.where(np.isin(numbers, list(unlabelled.values)), np.nan, numbers)

    counts = Counter({pair: count for pair, count in counts.items() if pair[0] not in unlabelled.values})
    all_names = {number: names.get(number, "").strip() or str(number) for number, _ in counts}
    observations = _by_name(counts, all_names)
    return ReferenceCounts(
        observations=observations, points=_NO_POINTS, read_areas=read_labelled, notes=unlabelled.notes
    )


def _count_shapes(drawn: ReadableMap, reference: ClassShapes, map: Map, weigh: ReadWeights | None) -> ReferenceCounts:
    """Count each pixel whose centre is in a polygon, and each point, even where two share a pixel."""
    spellings = common_spellings(reference.names)
    names = [spellings[name] for name in reference.names]
    classes = [name for name in dict.fromkeys(names) if name]
    if not classes:
        raise reference.unfilled()
    check_class_count(len(classes))

    shapes = reference.shapes
    numbers = {name: number for number, name in enumerate(classes)}
    # Burning numbers the shapes from 1, and gives 0 outside them all.
    class_of_burnt = np.array([numbers.get(name, np.nan) for name in ["", *names]], np.float32)

    def read_polygons(window: Window) -> np.ndarray:
        return class_of_burnt[shapes.burn(window)]

    counts = cross_tabulate(read_polygons, drawn.read, shapes.extent, map, weigh)
    observations = _by_name(counts, dict(enumerate(classes)))

    named = shapes.points()
    named = named.take(reference.has_class[named.features])
    inside = named.take(drawn.grid.window.holds(named.rows, named.columns))
    values = labels_at(drawn, inside.rows, inside.columns)
    observations.update(zip([names[feature] for feature in inside.features], values.tolist(), strict=True))
    labelled = inside.take(values != NO_CLASS)
    points = ReferencePoints(
        rows=labelled.rows,
        columns=labelled.columns,
        values=values[values != NO_CLASS],
        names=[names[feature] for feature in labelled.features],
    )

    notes = [f"Reference classes are read from the field {reference.field}."]
    if outside := len(named.features) - len(inside.features):
        notes.append(f"{outside:,} of {len(named.features):,} reference points lie outside the map, and are left out.")
    if blank := names.count(""):
        notes.append(f"{blank:,} of {len(names):,} reference features have no class, and are left out.")
    return ReferenceCounts(observations=observations, points=points, read_areas=read_polygons, notes=notes, blank=blank)


def _by_name(counts: Crosstab, names: Mapping[int, str]) -> Observations:
    """Counts by the name of the reference class. Names that differ only in case are one."""
    spellings = common_spellings(names.values())
    observations: Observations = Counter()
    for (number, value), count in counts.items():
        name = spellings[names[number]]
        observations[name, value] += count
    return observations
