"""Count a reference, whether a raster, polygons or points, against the classes of a map."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from segment.base.bands import listing
from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.crosstab import NO_CLASS, WINDOW_SHAPE, Crosstab, check_class_count, cross_tabulate
from segment.compare.matching import name_key
from segment.compare.unlabelled import unlabelled_values
from segment.errors import InputError
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import Shapes
from segment.raster.vector_files import is_vector

Observations: TypeAlias = Counter[tuple[str, int]]  # by the name of the reference class, and the map's value

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# The first group that a file has a field of decides, since a `name` beside a `class` is that of the site.
_USUAL_CLASS_FIELDS = (("class", "class_name", "classname", "class_id", "landcover"), ("label", "name", "type"))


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
    shapes = Shapes.read(path, drawn.grid)
    field = _class_field(list(shapes.fields), field, path)
    names = [_class_name(cell) for cell in shapes.fields[field].tolist()]
    classes = [name for name in dict.fromkeys(names) if name]
    if not classes:
        raise InputError(f"The field {field} of {redact(path)} is empty. Fill it in, or choose another with `field`.")
    check_class_count(len(classes))

    numbers = {name: number for number, name in enumerate(classes)}
    shape_classes = np.array([numbers.get(name, np.nan) for name in names], np.float32)
    counts = _count_points(drawn, shapes, shape_classes)
    notes = [f"Reference classes are read from the field {field}."]
    points_with_class = np.count_nonzero(~np.isnan(shape_classes[shapes.point_features]))
    if outside := points_with_class - counts.total():
        notes.append(f"{outside:,} of {points_with_class:,} reference points lie outside the map, and are left out.")
    if blank := names.count(""):
        notes.append(f"{blank:,} of {len(names):,} reference features have no class, and are left out.")
    counts.update(_count_polygons(drawn, shapes, shape_classes, map))
    return ReferenceCounts(_by_name(counts, dict(enumerate(classes))), notes)


def _by_name(counts: Crosstab, names: Mapping[int, str]) -> Observations:
    """Counts by the name of the reference class. Names that differ only in case are one, spelt as the first."""
    spellings: dict[str, str] = {}
    for name in names.values():
        spellings.setdefault(name_key(name), name)
    observations: Observations = Counter()
    for (number, value), count in counts.items():
        name = spellings[name_key(names[number])]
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
        found = _usual_class_fields(fields) or list(fields)
        problem = "no field that clearly holds the class"
    if len(found) != 1:
        choices = listing(fields) or "(it has none)"
        raise InputError(f"{redact(path)} has {problem}. Give `field` with one of: {choices}.")
    return found[0]


def _usual_class_fields(fields: Sequence[str]) -> list[str]:
    for group in _USUAL_CLASS_FIELDS:
        if usual := [name for name in fields if name.lower() in group]:
            return usual
    return []


def _class_name(cell: object) -> str:
    """A field's value as the name of a class, or empty if it has none."""
    if cell is None:
        return ""
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        return f"{cell:.15g}"  # 3.0 is class 3.
    words = _CONTROL_CHARACTERS.sub(" ", str(cell)).split()
    return unicodedata.normalize("NFC", " ".join(words))
