"""The map that is checked, in a file or in memory, and the area of each of its classes."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.crosstab import NO_CLASS, ReadWeights, check_class_count, count_values, values_at
from segment.raster.access import Handles
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas
from segment.raster.overlaid import Overlaid, grid_of


class ReadableMap(Protocol):
    """The labels of a map, in a file or in memory."""

    @property
    def grid(self) -> Grid: ...

    def read(self, window: Window) -> np.ndarray:
        """The class values in a window, with 0 or NaN for nodata."""


@dataclass(frozen=True, eq=False)
class MapInMemory:
    """A map that has no file."""

    labels: np.ndarray  # (rows, columns), with 0 for nodata
    grid: Grid
    names: dict[int, str]  # by class value, without those that are only suggested

    def read(self, window: Window) -> np.ndarray:
        """The labels in a window, as floats like those read from a file."""
        return self.labels[window.within(self.grid.window)].astype(np.float32)


class MapAreas(NamedTuple):
    """How much of a map each of its values covers, in the order of the values."""

    pixels: dict[int, int]
    sizes: dict[int, float]  # hectares, or pixels again where the map is not on the ground
    in_hectares: bool
    weigh: ReadWeights | None  # the hectares of each pixel, if those differ

    @property
    def total(self) -> float:
        return sum(self.sizes.values())


def open_map(drawn: str | MapInMemory, handles: Handles) -> tuple[ReadableMap, dict[int, str]]:
    """The labels of a map or of the raster at a path, and the names of its classes that are no suggestions."""
    if isinstance(drawn, MapInMemory):
        return drawn, drawn.names
    return Overlaid.open(drawn, grid_of(drawn, handles), handles), read_class_names(drawn)


def labels_at(drawn: ReadableMap, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A map's values at some places, with `NO_CLASS` on its nodata and outside it."""
    values = values_at(drawn.read, drawn.grid.window, rows, columns)
    return np.nan_to_num(values, nan=NO_CLASS).astype(np.int64)


def measure_map(drawn: ReadableMap, map: Map) -> MapAreas:
    """Count the pixels of each class, and their area on the ground."""
    extent = drawn.grid.window
    counts = count_values(drawn.read, extent, map)
    pixels = {value: counts[value] for value in sorted(counts) if value != NO_CLASS}
    check_class_count(len(pixels))
    areas = PixelAreas.of(drawn.grid)
    if areas is None:
        sizes = {value: float(count) for value, count in pixels.items()}
        return MapAreas(pixels=pixels, sizes=sizes, in_hectares=False, weigh=None)
    if not np.ptp(areas.hectares):
        sizes = {value: count * areas.hectares.item(0) for value, count in pixels.items()}
        return MapAreas(pixels=pixels, sizes=sizes, in_hectares=True, weigh=None)

    def weigh(window: Window) -> np.ndarray:
        hectares = np.empty(window.shape)
        for part, row_hectares in areas.strips(window):
            hectares[part.within(window)] = row_hectares[:, None]
        return hectares

    sums = count_values(drawn.read, extent, map, weigh)
    sizes = {value: float(sums[value]) for value in pixels}
    return MapAreas(pixels=pixels, sizes=sizes, in_hectares=True, weigh=weigh)
