"""Where the labels, the confidence and the objects of a result are: in arrays, or in the files that the run wrote."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segment.base.raster_types import RASTER_TYPES
from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.label.pieces import MapBlock
from segment.raster.grid import Grid
from segment.raster.writing import read_band

if TYPE_CHECKING:
    import xarray

    from segment.compare.maps import MapInMemory

    Raster = np.ndarray | xarray.DataArray


@dataclass(frozen=True)
class RasterArrays:
    """The rasters of a run that wrote nothing."""

    source: AnySource
    arrays: dict[str, np.ndarray]  # by kind
    grid: Grid

    @property
    def kinds(self) -> Collection[str]:
        return self.arrays.keys()

    def get(self, kind: str) -> Raster:
        return self.source.like(self.arrays[kind], kind)

    def to_assess(self, kind: str, names: dict[int, str]) -> MapInMemory:
        """A raster with the names of its classes, in a form that `compare` takes."""
        from segment.compare.maps import MapInMemory

        return MapInMemory(self.arrays[kind], self.grid, names)


class RasterFiles:
    """The rasters among a run's outputs. They are read only if asked for, when a later run may have replaced them."""

    def __init__(self, source: AnySource, outputs: Mapping[str, Path]) -> None:
        self._source = source
        self._paths = {kind: os.path.abspath(outputs[kind]) for kind in RASTER_TYPES if kind in outputs}
        self._stamps = {kind: _stamp(path) for kind, path in self._paths.items()}

    @property
    def kinds(self) -> Collection[str]:
        return self._paths.keys()

    def get(self, kind: str) -> Raster:
        return self._source.like(read_band(self._unchanged_path(kind)), kind)

    def to_assess(self, kind: str, names: dict[int, str]) -> str:
        """The same for a file, which has its names beside it."""
        return self._unchanged_path(kind)

    def _unchanged_path(self, kind: str) -> str:
        """The path of a raster that is still the one which the run wrote."""
        path = self._paths[kind]
        if _stamp(path) != self._stamps[kind]:
            raise InputError(f"{path} was changed after this result was made. Use the later result, or run again.")
        return path


Rasters = RasterArrays | RasterFiles


def whole_rasters(blocks: Iterable[MapBlock], grid: Grid) -> dict[str, np.ndarray]:
    """The arrays that some blocks make up, by kind."""
    arrays: dict[str, np.ndarray] = {}
    for block in blocks:
        for kind, values in block.rasters.items():
            if kind not in arrays:
                arrays[kind] = np.full(grid.window.shape, RASTER_TYPES[kind].nodata, values.dtype)
            arrays[kind][block.window.within(grid.window)] = values
    return arrays


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
