"""Trace the patches of a label raster, or the objects of a scene."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.features import shapes
from rasterio.io import MemoryFile

from segment.raster.access import environment


class Patch(NamedTuple):
    """Connected pixels of one class, or of one object."""

    value: int
    rings: list[np.ndarray]  # each (points, 2) in map coordinates, the outer one first


def trace(labels: Path) -> Iterator[Patch]:
    """Yield the outline of each patch of a label raster. Nodata has none."""
    with environment(), rasterio.open(labels) as dataset:
        band = rasterio.band(dataset, 1)
        yield from _patches(shapes(band, mask=band, transform=dataset.transform))


def trace_objects(objects: Path) -> Iterator[Patch]:
    """Yield the outline of each object of a raster of their numbers."""
    # rasterio traces no unsigned 32-bit band, so it gets a virtual one that is signed.
    with environment(), MemoryFile(ext=".vrt") as copy:
        rasterio.shutil.copy(objects.absolute(), copy.name, driver="VRT")
        signed = copy.read().replace(b'dataType="UInt32"', b'dataType="Int32"')
    with environment(), MemoryFile(signed, ext=".vrt") as file, file.open(driver="VRT") as dataset:
        yield from _patches(shapes(rasterio.band(dataset, 1), transform=dataset.transform))


def _patches(traced: Iterable[tuple[dict[str, list], float]]) -> Iterator[Patch]:
    for polygon, value in traced:
        if value:
            rings = [np.array(ring) for ring in polygon["coordinates"]]
            yield Patch(int(value), rings)
