"""Trace the patches of a label raster, or the objects of a scene."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import rasterio
import shapely
from rasterio.features import shapes
from rasterio.transform import Affine

from segment.base.window import Window
from segment.raster.access import environment
from segment.raster.writing import BLOCK


class Patch(NamedTuple):
    """Connected pixels of one class, or of one object."""

    value: int
    rings: list[np.ndarray]  # each (points, 2) in map coordinates, the outer one first


def trace(labels: Path, background: int = 0) -> Iterator[Patch]:
    """Yield the outline of each patch of a label raster. Nodata has none, and nor has any value up to `background`."""
    with environment(), rasterio.open(labels) as dataset, ExitStack() as stack:
        band = mask = rasterio.band(dataset, 1)
        if background:  # Its outline would have a hole for every other patch.
            mask = rasterio.band(stack.enter_context(rasterio.open(_above(background, labels, dataset.shape))), 1)
        yield from _patches(shapes(band, mask=mask, transform=dataset.transform))


def _above(value: int, raster: Path, shape: tuple[int, int]) -> str:
    """A VRT that is 0 where a raster of bytes is at most a value."""
    source = f"<SourceFilename>{escape(str(raster.absolute()))}</SourceFilename><ScaleOffset>{-value}</ScaleOffset>"
    band = f'<VRTRasterBand dataType="Byte" band="1"><ComplexSource>{source}</ComplexSource></VRTRasterBand>'
    return f'<VRTDataset rasterYSize="{shape[0]}" rasterXSize="{shape[1]}">{band}</VRTDataset>'


def trace_objects(objects: Path) -> Iterator[Patch]:
    """Yield the outline of each object of a raster of their numbers, as soon as all of it has been seen.

    GDAL holds every outline until it has traced the last, so it is given a block at a time.
    """
    with environment(), rasterio.open(objects) as dataset:
        whole = Window(0, dataset.height, 0, dataset.width)
        parts: dict[int, list[Patch]] = defaultdict(list)  # of the unfinished objects, in columns and rows
        column_ends = np.zeros(whole.width, np.int32)  # the last object so far in each column, if more rows follow
        for window in whole.cut(BLOCK, BLOCK):
            numbers = dataset.read(1, window=window.ranges, out_dtype="int32")  # rasterio traces no uint32.
            for part in _patches(shapes(numbers, transform=Affine.translation(window.left, window.top))):
                parts[part.value].append(part)

            column_ends[window.left : window.right] = numbers[-1] if window.bottom < whole.bottom else 0
            may_go_on = set(np.unique(column_ends).tolist())
            if window.right < whole.right:
                may_go_on.update(numbers[:, -1].tolist())
            for number in sorted(parts.keys() - may_go_on):
                rings = _joined_rings(parts.pop(number))
                yield Patch(number, [_on_map(ring, dataset.transform) for ring in rings])


def _joined_rings(parts: list[Patch]) -> list[np.ndarray]:
    """The rings of an object that was traced in parts. They keep no trace of where those met."""
    if len(parts) == 1:
        return parts[0].rings
    polygons = [shapely.Polygon(part.rings[0], part.rings[1:]) for part in parts]
    joined = shapely.normalize(shapely.union_all(polygons))  # Its rings then run the way that GDAL's do.
    outer, *holes = (_corners(shapely.get_coordinates(ring)) for ring in shapely.get_rings(joined))
    return [outer, *sorted(holes, key=lambda hole: (hole[0, 1], hole[0, 0]))]


def _corners(ring: np.ndarray) -> np.ndarray:
    """A closed ring with only the points at which it turns, from the first of those in its top row."""
    is_upright = ring[1:, 0] == ring[:-1, 0]
    corners = ring[:-1][is_upright != np.roll(is_upright, 1)]
    first = np.lexsort(corners.T)[0]
    return np.concatenate([corners[first:], corners[: first + 1]])


def _on_map(ring: np.ndarray, transform: Affine) -> np.ndarray:
    across, down, origin = transform.column_vectors
    return np.asarray(origin + ring[:, :1] * across + ring[:, 1:] * down)


def _patches(traced: Iterable[tuple[dict[str, list], float]]) -> Iterator[Patch]:
    for polygon, value in traced:
        if value:
            rings = [np.array(ring) for ring in polygon["coordinates"]]
            yield Patch(int(value), rings)
