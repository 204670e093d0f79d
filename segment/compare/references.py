"""Count a reference, whether a raster, polygons or points, against the classes of a map."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from segment.base.bands import listing
from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.crosstab import NO_CLASS, WINDOW_SHAPE, Crosstab, check_class_count, cross_tabulate
from segment.errors import InputError
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import Shapes
from segment.raster.vector_files import is_vector

Observations: TypeAlias = Counter[tuple[str, int]]  # by the name of the reference class, and the map's value

_USUAL_CLASS_FIELDS = ("class", "class_name", "classname", "label", "name", "class_id", "landcover", "type")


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


def count_reference(drawn: ReadableMap, path: str, field: str | None, handles: Handles, map: Map) -> ReferenceCounts:
    """Count how often each class of the reference at `path` meets each value of a map.

    `field` names the column of classes in a vector file. The map's nodata counts as `NO_CLASS`.
    """
    if is_vector(path):
        return _count_shapes(drawn, path, field, map)
    if field:
        raise InputError(f"`field` names a column, and {redact(path)} is a raster. Leave it out.")
    return _count_raster(drawn, path, handles, map)


def _count_raster(drawn: ReadableMap, path: str, handles: Handles, map: Map) -> ReferenceCounts:
    reference = Overlaid.open(path, drawn.grid, handles)
    names = read_class_names(path)
    counts = cross_tabulate(reference.read, drawn.read, reference.extent, map)

    observations: Observations = Counter()
    notes = []
    for (number, value), count in counts.items():
        if number == 0 and reference.nodata is None:
            notes = ["The reference declares no nodata, so 0 is taken as unlabelled."]
        else:
            name = names.get(number, str(number))
            observations[name, value] += count
    return ReferenceCounts(observations, notes)


def _count_shapes(drawn: ReadableMap, path: str, field: str | None, map: Map) -> ReferenceCounts:
    shapes = Shapes.read(path, drawn.grid)
    field = _class_field(list(shapes.fields), field, path)
    names = [_class_name(cell) for cell in shapes.fields[field].tolist()]
    classes = [name for name in dict.fromkeys(names) if name]
    check_class_count(len(classes))

    numbers = {name: number for number, name in enumerate(classes)}
    shape_classes = np.array([numbers.get(name, np.nan) for name in names], np.float32)
    counts = _count_polygons(drawn, shapes, shape_classes, map)
    counts.update(_count_points(drawn, shapes, shape_classes))

    observations: Observations = Counter()
    for (number, value), count in counts.items():
        observations[classes[number], value] = count
    return ReferenceCounts(observations, [f"Reference classes are read from the field {field}."])


def _count_polygons(drawn: ReadableMap, shapes: Shapes, shape_classes: np.ndarray, map: Map) -> Crosstab:
    """Count each pixel whose centre is in a polygon. `shape_classes` is NaN for a shape without a class."""
    # Burning numbers the shapes from 1, and gives 0 outside them all.
    class_of_burnt = np.insert(shape_classes, 0, np.nan)

    def read_classes(window: Window) -> np.ndarray:
        return class_of_burnt[shapes.burn(window)]

    return cross_tabulate(read_classes, drawn.read, shapes.extent, map)


def _count_points(drawn: ReadableMap, shapes: Shapes, shape_classes: np.ndarray) -> Crosstab:
    """Count each point as one observation, even where two share a pixel."""
    counts: Crosstab = Counter()
    for points in shapes.points(*WINDOW_SHAPE):
        labels = drawn.read(points.window)
        values = np.nan_to_num(labels[points.rows, points.columns], nan=NO_CLASS)
        numbers = shape_classes[points.features]
        for number, value in zip(numbers.tolist(), values.tolist(), strict=True):
            if not math.isnan(number):
                counts[int(number), int(value)] += 1
    return counts


def _class_field(fields: Sequence[str], asked: str | None, path: str) -> str:
    """The field that holds the classes: the one asked for, the one with a usual name, or the only one."""
    if asked:
        if asked in fields:
            return asked
        found = [name for name in fields if name.lower() == asked.lower()]
        problem = f"no field {asked}"
    else:
        usual = [name for name in fields if name.lower() in _USUAL_CLASS_FIELDS]
        found = usual or list(fields)
        problem = "no field that clearly holds the class"
    if len(found) != 1:
        choices = listing(fields) or "(it has none)"
        raise InputError(f"{redact(path)} has {problem}. Give `field` with one of: {choices}.")
    return found[0]


def _class_name(cell: object) -> str:
    """A field's value as the name of a class, or empty if it has none."""
    if cell is None:
        return ""
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        return f"{cell:.15g}"  # 3.0 is class 3.
    return str(cell).strip()
