"""Trace the patches of a label raster."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from rasterio.features import shapes

from segment.raster.access import environment


def trace(labels: Path) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Each patch's class and its rings in map coordinates, the outer one first."""
    with environment(), rasterio.open(labels) as dataset:
        band = rasterio.band(dataset, 1)
        for polygon, value in shapes(band, mask=band, transform=dataset.transform):
            yield int(value), [np.array(ring) for ring in polygon["coordinates"]]
