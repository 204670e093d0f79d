"""The description of a scene: which layers it has, on which grid, and what makes a pixel invalid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from segment.base.bands import Band, BandSet
from segment.base.window import Window
from segment.raster.access import Handles
from segment.raster.grid import Grid


@dataclass(frozen=True, eq=False)
class Layer:
    """One band of one dataset or array."""

    source: str | np.ndarray
    index: int  # from 1; 0 is the dataset's mask
    grid: Grid
    dtype: np.dtype
    block: tuple[int, int]
    band: Band = field(default_factory=lambda: Band("mask", 0))
    fills: tuple[float, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    palette: np.ndarray | None = None  # the value of each stored number
    lossy: bool = False
    alpha: bool = False
    unwanted: str | None = None  # why the band is left out unless asked for
    missing: bool = False  # listed by a product's metadata, but not there

    def placement(self, grid: Grid) -> Literal["same", "repeat", "warp"]:
        """How to bring this layer onto a grid: as it is, by repeating its pixels, or through GDAL's warper."""
        own = self.grid
        if own is grid or (own.affine == grid.affine and own.window == grid.window and own.crs == grid.crs):
            return "same"
        step = ~own.affine @ grid.affine
        aligned = abs(step.b) + abs(step.d) < 1e-9 and max(abs(step.a), abs(step.e)) < 1 + 1e-6
        centres = (step @ (0.5, 0.5), step @ (grid.width - 0.5, grid.height - 0.5))
        covers = all(0 <= x <= own.width and 0 <= y <= own.height for x, y in centres)
        return "repeat" if aligned and covers and (own.crs == grid.crs or not own.crs or not grid.crs) else "warp"


@dataclass(frozen=True)
class Flag:
    """A layer that rules pixels out."""

    layer: Layer
    rejects: Callable[[np.ndarray], np.ndarray]
    clouds: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class Area:
    """The part of a scene that the user asked for."""

    extent: Window
    inside: Callable[[Window], np.ndarray]


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    grid: Grid
    layers: tuple[Layer, ...]
    handles: Handles
    offered: int = 0
    flags: tuple[Flag, ...] = ()
    sensor: str | None = None
    units: str | None = None
    collar: float | None = None  # fill where every band has this value
    area: Area | None = None
    notes: tuple[str, ...] = ()

    @property
    def extent(self) -> Window:
        return self.area.extent if self.area else self.grid.window

    @property
    def band_set(self) -> BandSet:
        return BandSet(tuple(layer.band for layer in self.layers), self.offered, self.sensor, self.units)

    @cached_property
    def scales(self) -> np.ndarray:
        return np.array([layer.scale for layer in self.layers])

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.array([layer.offset for layer in self.layers])
