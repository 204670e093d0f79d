"""Trace the patches of a label raster, or the objects of a scene."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.features import shapes

from segment.raster.access import environment
from segment.raster.writing import copy_as_signed_strips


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
    """Yield the outline of each object of a raster of their numbers. A copy lies beside it meanwhile."""
    copy = objects.with_suffix(".strips")
    copy_as_signed_strips(objects, copy)
    with environment(), rasterio.open(copy) as dataset:
        yield from _patches(shapes(rasterio.band(dataset, 1), transform=dataset.transform))
    copy.unlink()


def _patches(traced: Iterable[tuple[dict[str, list], float]]) -> Iterator[Patch]:
    for polygon, value in traced:
        if value:
            rings = [np.array(ring) for ring in polygon["coordinates"]]
            yield Patch(int(value), rings)
