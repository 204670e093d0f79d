"""From the labelled pixels of a whole scene to its objects.

The pixels wait in a scratch file. Cells of a fixed lattice are cut from it and merged in a fixed order, so nothing
depends on threads or on the windows that were read. An object is finished only with the last cell that it reaches, so
the cells are then painted in the opposite order.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.limits import MAX_OBJECTS, MAX_POLYGON_BANDS, MAX_POLYGON_VALUES, MAX_POLYGONS
from segment.base.window import Window
from segment.base.workers import Workers
from segment.errors import InputError
from segment.features.chain import FeatureChain
from segment.model.model import Model
from segment.objects.fragments import Cutter
from segment.objects.front import Front
from segment.objects.recipe import cutting_recipe
from segment.objects.scratch import ScratchImage, ScratchStack
from segment.objects.table_file import TableFile
from segment.objects.tallies import ObjectTable, Tally
from segment.scenes.scene import SceneInfo

CELL_SIDE = 256  # Larger cells are slower to cut, pixel for pixel.


class PaintedCell(NamedTuple):
    """The objects of one cell."""

    window: Window
    planes: np.ndarray  # (3, rows, columns) uint32: each pixel's object's class, confidence and number; 0 for nodata


class _Step(NamedTuple):
    """What painting needs to know of the adding of one cell. Fates are those of an `Advance`."""

    window: Window
    pixel_fates: np.ndarray
    held_fates: np.ndarray
    paints: np.ndarray  # (3, finished objects), as in a `PaintedCell`


class SceneObjects:
    """The objects of a scene, of at least `size` pixels. Within `scratch_files`, `add` every pixel and take `cells`."""

    def __init__(self, info: SceneInfo, model: Model, size: int, *, keep_table: bool) -> None:
        if keep_table and info.band_count > MAX_POLYGON_BANDS:
            raise InputError(
                f"{info.name} has {info.band_count:,} bands, and `polygons` of objects can describe "
                f"{MAX_POLYGON_BANDS}. Fit on fewer with `bands`."
            )
        recipe = cutting_recipe(model)
        self._info = info
        self.size = size
        self._chain = FeatureChain(recipe, info.scales, info.offsets)
        self._tally = Tally(model, info, recipe.feature_count, with_bands=keep_table)
        self._keep_table = keep_table
        self.table: TableFile | None = None
        self.count = 0

    @contextmanager
    def scratch_files(self, folder: Path) -> Iterator[None]:
        """Keep files in a folder during a block. Only any `table` outlasts it, and its reader must delete that."""
        info = self._info
        if self._keep_table:
            self.table = TableFile(folder / "objects.table", info.band_count)
        record = np.dtype([("values", info.dtype, (info.band_count,)), ("label", np.uint8), ("confidence", np.uint8)])
        with tempfile.TemporaryFile(dir=folder) as pixels, tempfile.TemporaryFile(dir=folder) as steps:
            self._image = ScratchImage(pixels, info.extent, record)
            self._steps = ScratchStack[_Step](steps)
            yield

    def add(self, window: Window, values: np.ndarray, labels: np.ndarray, confidence: np.ndarray | int) -> None:
        """Take the (bands, rows, columns) values of any window, with their labels. Threads may call it at once."""
        if not window.size:
            return
        records = np.empty(window.shape, self._image.dtype)
        records["values"] = np.moveaxis(values, 0, -1)
        records["label"] = labels
        records["confidence"] = confidence
        self._image.write(window, records)

    def cells(self, workers: Workers) -> Iterator[PaintedCell]:
        """Find the objects, and yield cells that tile the scene's extent."""
        self._cut_and_merge(workers)
        held_paints = np.zeros((3, 1), np.uint32)  # At the end only nodata is held.
        for step in self._steps.backwards():
            paints = np.concatenate([held_paints, step.paints], axis=1)
            yield PaintedCell(step.window, paints.take(step.pixel_fates, axis=1))
            held_paints = paints[:, step.held_fates]

    def _cut_and_merge(self, workers: Workers) -> None:
        extent = self._info.extent
        windows = list(extent.cut(CELL_SIDE, CELL_SIDE))
        if extent.width > extent.height:  # The front then lies along the shorter side.
            windows.sort(key=lambda window: window.left)
        cutter = Cutter(self._image, self._chain, self._tally, self.size)
        front = Front(extent, self._tally, self.size)
        for done, cell in enumerate(workers.map(cutter.cut, windows), 1):
            advance = front.add(cell)
            paints = self._number(self._tally.table(advance.finished))
            pixel_fates = advance.fragment_fates.astype(np.int32)[cell.fragments]
            self._steps.push(_Step(cell.window, pixel_fates, advance.held_fates.astype(np.int32), paints))
            workers.progress("Cutting objects", done, len(windows))

    def _number(self, finished: ObjectTable) -> np.ndarray:
        """Give finished objects the next numbers, and return their paints."""
        numbers = self.count + 1 + np.arange(len(finished.labels))
        self.count += len(numbers)
        self._check_count()
        if self.table:
            self.table.append(finished)
        return np.stack([finished.labels, finished.confidence, numbers]).astype(np.uint32)

    def _check_count(self) -> None:
        most = MAX_OBJECTS
        limited = "their file"
        if self._keep_table:
            most = min(MAX_POLYGONS, MAX_POLYGON_VALUES // self._info.band_count)
            limited = f"`polygons` of {self._info.band_count} bands"
        if self.count > most:
            raise InputError(
                f"{self._info.name} has more than {most:,} objects, the limit for {limited}. "
                f"Make them larger, with `objects={4 * self.size}` or more."
            )
