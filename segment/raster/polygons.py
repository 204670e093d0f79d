"""Trace the patches of a label raster."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.features import shapes

from segment.raster.access import environment


class Patch(NamedTuple):
    """Connected pixels of one class."""

    value: int
    rings: list[np.ndarray]  # each (points, 2) in map coordinates, the outer one first


def trace(labels: Path) -> Iterator[Patch]:
    """Yield the outline of each patch of a label raster. Nodata has none."""
    with environment(), rasterio.open(labels) as dataset:
        band = rasterio.band(dataset, 1)
        for polygon, value in shapes(band, mask=band, transform=dataset.transform):
            rings = [np.array(ring) for ring in polygon["coordinates"]]
            yield Patch(int(value), rings)
