"""Count a reference, whether a raster, polygons or points, against the classes of a map."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.class_names import common_spellings
from segment.compare.class_shapes import ClassShapes
from segment.compare.crosstab import NO_CLASS, Crosstab, check_class_count, cross_tabulate, values_at
from segment.compare.unlabelled import unlabelled_values
from segment.errors import InputError
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import Shapes
from segment.raster.vector_files import is_vector

Observations: TypeAlias = Counter[tuple[str, int]]  # by the name of the reference class, and the map's value


class ReadableMap(Protocol):
    """The labels of a map, in a file or in memory."""

    @property
    def grid(self) -> Grid: ...

    def read(self, window: Window) -> np.ndarray:
        """The class values in a window, with 0 or NaN for nodata."""


class ReferenceCounts(NamedTuple):
    """What a reference says of a map, and notes on how it was read."""

    observations: Observations
    notes: list[str]


def count_reference(
    drawn: ReadableMap, path: str, field: str | None, nodata: float | str | None, handles: Handles, map: Map
) -> ReferenceCounts:
    """Count how often each class of the reference at `path` meets each value of a map.

    `field` names the column of classes in a vector file, and `nodata` replaces that of a raster. The map's own nodata
    counts as `NO_CLASS`.
    """
    if is_vector(path):
        if nodata is not None:
            raise InputError(f"`nodata` is a value of a raster, and {redact(path)} holds shapes. Leave it out.")
        return _count_shapes(drawn, path, field, map)
    if field:
        raise InputError(f"`field` names a column, and {redact(path)} is a raster. Leave it out.")
    return _count_raster(drawn, path, nodata, handles, map)


def _count_raster(
    drawn: ReadableMap, path: str, nodata: float | str | None, handles: Handles, map: Map
) -> ReferenceCounts:
    reference = Overlaid.open(path, drawn.grid, handles)
    if nodata is not None:
        reference = reference.with_nodata(None if isinstance(nodata, str) else nodata)
    names = read_class_names(path)
    counts = cross_tabulate(reference.read, drawn.read, reference.extent, map)

    notes: list[str] = []
    if nodata is None and reference.nodata is None:
        unlabelled, notes = unlabelled_values(counts, names, reference.marks_gaps)
        counts = Counter({pair: count for pair, count in counts.items() if pair[0] not in unlabelled})
    all_names = {number: names.get(number, "").strip() or str(number) for number, _ in counts}
    return ReferenceCounts(_by_name(counts, all_names), notes)


def _count_shapes(drawn: ReadableMap, path: str, field: str | None, map: Map) -> ReferenceCounts:
    reference = ClassShapes.read(path, drawn.grid, field)
    shapes = reference.shapes
    spellings = common_spellings(reference.names)
    names = [spellings[name] for name in reference.names]
    classes = [name for name in dict.fromkeys(names) if name]
    if not classes:
        raise reference.unfilled()
    check_class_count(len(classes))

    numbers = {name: number for number, name in enumerate(classes)}
    shape_classes = np.array([numbers.get(name, np.nan) for name in names], np.float32)
    counts = _count_points(drawn, shapes, shape_classes)
    notes = [f"Reference classes are read from the field {reference.field}."]
    points_with_class = np.count_nonzero(~np.isnan(shape_classes[shapes.points().features]))
    if outside := points_with_class - counts.total():
        notes.append(f"{outside:,} of {points_with_class:,} reference points lie outside the map, and are left out.")
    if blank := names.count(""):
        notes.append(f"{blank:,} of {len(names):,} reference features have no class, and are left out.")
    counts.update(_count_polygons(drawn, shapes, shape_classes, map))
    return ReferenceCounts(_by_name(counts, dict(enumerate(classes))), notes)


def _by_name(counts: Crosstab, names: Mapping[int, str]) -> Observations:
    """Counts by the name of the reference class. Names that differ only in case are one."""
    spellings = common_spellings(names.values())
    observations: Observations = Counter()
    for (number, value), count in counts.items():
        name = spellings[names[number]]
        observations[name, value] += count
    return observations


def _count_polygons(drawn: ReadableMap, shapes: Shapes, shape_classes: np.ndarray, map: Map) -> Crosstab:
    """Count each pixel whose centre is in a polygon. `shape_classes` is NaN for a shape without a class."""
    # Burning numbers the shapes from 1, and gives 0 outside them all.
    class_of_burnt = np.insert(shape_classes, 0, np.nan)

    def read_classes(window: Window) -> np.ndarray:
        return class_of_burnt[shapes.burn(window)]

    return cross_tabulate(read_classes, drawn.read, shapes.extent, map)


def _count_points(drawn: ReadableMap, shapes: Shapes, shape_classes: np.ndarray) -> Crosstab:
    """Count each point as one observation, even where two share a pixel."""
    points = shapes.points().on(drawn.grid)
    points = points.take(~np.isnan(shape_classes[points.features]))
    values = np.nan_to_num(values_at(drawn.read, points.rows, points.columns), nan=NO_CLASS)
    numbers = shape_classes[points.features]
    return Counter(zip(numbers.astype(int).tolist(), values.astype(int).tolist(), strict=True))
