"""Polygons as a band, which is 1 inside them."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from segment.base.window import Window
from segment.raster.access import environment
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand, Warp


class PolygonStore:
    """Polygons in the CRS of a grid. Each is a list of (points, 2) rings, the outer one first."""

    can_warp: ClassVar[bool] = True
    is_remote: ClassVar[bool] = False

    def __init__(self, polygons: Sequence[Sequence[np.ndarray]], grid: Grid) -> None:
        import shapely

        from segment.raster.rings import Burner

        self.grid = grid
        shapes = np.array([shapely.Polygon(outer, holes) for outer, *holes in polygons], object)
        self._burner = Burner(shapes, np.ones(len(shapes), int))

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        with environment():
            out[0] = self._burner.burn(warp.grid if warp else self.grid, window)

    def masked_values(self, band: StoredBand) -> None:
        return None
