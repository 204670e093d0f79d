"""Polygons as a band, which is 1 inside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from affine import Affine
from rasterio.features import rasterize

from segment.base.window import Window
from segment.raster.access import environment
from segment.raster.grid import Grid
from segment.raster.reading import StoredBand, Warp


@dataclass(frozen=True, eq=False)
class PolygonStore:
    """Polygons in the CRS of a grid. They are drawn a window at a time."""

    polygons: Sequence[Sequence[np.ndarray]]  # the rings of each, as (points, 2), the outer one first
    grid: Grid
    can_warp: ClassVar[bool] = True
    is_remote: ClassVar[bool] = False

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        grid = warp.grid if warp else self.grid
        transform = grid.affine @ Affine.translation(window.left, window.top)
        corners = np.array([transform @ (0, 0), transform @ window.shape[::-1]])
        shapes = []
        for rings in self.polygons:
            if _boxes_meet(rings[0], corners):
                shapes.append({"type": "Polygon", "coordinates": [ring.tolist() for ring in rings]})
        out[0] = 0
        if shapes:
            with environment():
                out[0] = rasterize(shapes, window.shape, transform=transform, dtype="uint8")

    def masked_values(self, band: StoredBand) -> None:
        return None


def _boxes_meet(points: np.ndarray, others: np.ndarray) -> bool:
    starts_before_end = points.min(axis=0) <= others.max(axis=0)
    ends_after_start = points.max(axis=0) >= others.min(axis=0)
    return bool((starts_before_end & ends_after_start).all())
