"""One file of answers, whatever its kind: its points, and its areas of many pixels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.class_shapes import ClassShapes
from segment.compare.crosstab import NO_CLASS, WINDOW_SHAPE, check_class_count, count_values
from segment.compare.lottery import ReadGroups
from segment.compare.unlabelled import unlabelled_values
from segment.errors import InputError
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import FeaturePixels
from segment.raster.vector_files import is_vector

_NO_PIXELS = FeaturePixels(*np.empty((3, 0), np.int64))


class Areas(NamedTuple):
    """The polygons of a file, or the classes of a raster."""

    read: ReadGroups  # the number, from 1, of each pixel's feature
    extent: Window
    pixels: np.ndarray  # how many each feature has


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerFile:
    """The features of a file. Those of a raster are its classes."""

    file: str
    names: list[str]  # the class of each feature, or nothing
    areas: Areas
    points: FeaturePixels = _NO_PIXELS  # those on the grid with a class, and one for each polygon without a pixel
    blank_points: FeaturePixels = _NO_PIXELS  # those on the grid without a class
    shapes: ClassShapes | None = None  # None for a raster
    outside: int = 0  # how many features with a class miss the grid
    notes: list[str] = field(default_factory=list)


def read_answer_file(path: str, grid: Grid, field: str | None, handles: Handles, map: Map) -> AnswerFile:
    """Read points, polygons or a raster of classes."""
    if is_vector(path):
        return _of_shapes(ClassShapes.read(path, grid, field), grid, map)
    return _of_raster(path, grid, handles, map)


def _of_shapes(shapes: ClassShapes, grid: Grid, map: Map) -> AnswerFile:
    has_class = shapes.has_class
    areas = _polygon_areas(shapes, map)
    points = shapes.shapes.points().on(grid)
    inner = shapes.shapes.inner_points().on(grid)
    _, firsts = np.unique(inner.features, return_index=True)
    inner = inner.take(firsts)
    inner = inner.take(areas.pixels[inner.features] == 0)
    points = FeaturePixels(*np.concatenate([points, inner], axis=1))

    missing = has_class & (areas.pixels == 0)
    missing[points.features] = False
    notes = []
    if lines := np.count_nonzero(missing[shapes.shapes.ignored]):
        notes.append(f"{lines:,} features of {shapes.file} are lines, and are skipped.")
        missing[shapes.shapes.ignored] = False
    outside = int(np.count_nonzero(missing))
    if outside:
        notes.append(f"{outside:,} of {has_class.sum():,} answers in {shapes.file} lie outside the scene.")
    if blank := shapes.names.count(""):
        notes.append(f"{blank:,} of {len(has_class):,} places in {shapes.file} have no class, and are skipped.")
    return AnswerFile(
        file=shapes.file,
        names=shapes.names,
        areas=areas,
        points=points.take(has_class[points.features]),
        blank_points=points.take(~has_class[points.features]),
        shapes=shapes,
        outside=outside,
        notes=notes,
    )


def _polygon_areas(shapes: ClassShapes, map: Map) -> Areas:
    count = len(shapes.names)
    # Burning numbers the features from 1, and gives 0 outside them all.
    kept_numbers = np.insert(np.where(shapes.has_class, np.arange(1, count + 1), 0), 0, 0).astype(np.uint32)

    def read(window: Window) -> np.ndarray:
        return kept_numbers[shapes.shapes.burn(window)]

    def count_window(window: Window) -> np.ndarray:
        numbers = read(window)
        return np.bincount(numbers[numbers > 0], minlength=count + 1)[1:]

    extent = shapes.shapes.extent
    pixels = np.zeros(count, np.int64)
    for counts in map(count_window, extent.cut(*WINDOW_SHAPE)):
        pixels += counts
    return Areas(read, extent, pixels)


def _of_raster(path: str, grid: Grid, handles: Handles, map: Map) -> AnswerFile:
    file = redact(path)
    raster = Overlaid.open(path, grid, handles)
    names = read_class_names(path)
    counts = count_values(raster.read, raster.extent, map)
    unlabelled: set[int] = set()
    if raster.nodata is None:
        without_map = Counter({(value, NO_CLASS): count for value, count in counts.items()})
        unlabelled = unlabelled_values(without_map, names, raster.marks_gaps).values
    pixels = {value: count for value, count in sorted(counts.items()) if value not in unlabelled}
    if not pixels:
        raise InputError(f"{file} has no class on any pixel of the scene. Check that they overlap.")
    check_class_count(len(pixels))
    values = np.array(list(pixels))

    def read(window: Window) -> np.ndarray:
        stored = raster.read(window)
        nearest = np.searchsorted(values, stored).clip(max=len(values) - 1)
        return np.where(values[nearest] == stored, nearest + 1, 0)

    notes = []
    for value in sorted(unlabelled):
        notes.append(f"{file} declares no nodata, so {value} is taken as unlabelled. If it is a class, declare one.")
    return AnswerFile(
        file=file,
        names=[names.get(value, "").strip() or str(value) for value in pixels],
        areas=Areas(read, raster.extent, np.array(list(pixels.values()))),
        notes=notes,
    )
