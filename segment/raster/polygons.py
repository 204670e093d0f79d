"""Trace the patches of a raster of classes or objects, each as soon as all of it has been seen.

GDAL would hold every outline until it has traced the last, and rasterio would make a tuple of each point. Here only
the corners of unfinished patches are held. Sorted by row they pair off into level edges, and by column into upright
ones.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.measure import label

from segment.base.workers import Progress, no_progress
from segment.kernels.rings import follow_rings
from segment.raster.access import environment

_STRIP_PIXELS = 2**21


class Outlines(NamedTuple):
    """The closed rings of some patches, end to end. A patch is the pixels of one value that are joined by sides."""

    values: np.ndarray  # (patches,)
    corners: np.ndarray  # (2, points), as columns and rows
    ring_starts: np.ndarray  # in the points, with the end of the last
    patch_starts: np.ndarray  # in the rings, with the end of the last. A patch's outer ring comes first.


class _Corners(NamedTuple):
    """Points at which an outline turns, by row and then by column."""

    patches: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    go_down: np.ndarray  # whether the upright edge leaves each one downwards

    def take(self, chosen: np.ndarray) -> "_Corners":
        return _Corners(*(array[chosen] for array in self))

    def followed_by(self, later: "_Corners") -> "_Corners":
        return _Corners(*map(np.concatenate, zip(self, later, strict=True)))


def trace(raster: Path, background: int = 0, progress: Progress = no_progress) -> Iterator[Outlines]:
    """Yield the outlines of all patches but those with a value up to `background`."""
    unfinished = _corners(np.zeros((2, 2), np.int32), top=0)
    last_row = None
    for top, strip in _strips(raster, background, progress):
        patches = label(strip, connectivity=1).astype(np.int32)
        if last_row is not None:
            earlier_numbers, numbers = _joint_numbers(last_row, patches[0], patches.max())
            unfinished = unfinished._replace(patches=earlier_numbers[unfinished.patches])
            patches = numbers[patches]
        last_row = patches[-1].copy()
        values = np.zeros(patches.max() + 1, strip.dtype)
        values[patches] = strip

        corners = unfinished.followed_by(_corners(patches, top))
        goes_on = np.isin(corners.patches, last_row, kind="table")
        unfinished = corners.take(goes_on)
        corners = corners.take(~goes_on)
        if len(corners.patches):
            yield _outlines(corners, values)


def _strips(raster: Path, background: int, progress: Progress) -> Iterator[tuple[int, np.ndarray]]:
    """Each strip's first row and its values, under the row above it. There is a border of zeros round the raster."""
    with environment(), rasterio.open(raster) as dataset:
        above = np.zeros((1, dataset.width + 2), dataset.dtypes[0])
        block_height = dataset.block_shapes[0][0]
        height = max(min(_STRIP_PIXELS // dataset.width, block_height), 1)
        for block_top in range(0, dataset.height, block_height):
            progress("Tracing polygons", block_top, dataset.height)
            rows = (block_top, min(block_top + block_height, dataset.height))
            stored = dataset.read(1, window=(rows, (0, dataset.width)))
            values = np.pad(stored, ((0, 0), (1, 1)))  # a column on each side
            values[values <= background] = 0
            for top in range(0, len(values), height):
                strip = np.vstack([above, values[top : top + height]])
                above = strip[-1:]
                yield block_top + top, strip
        yield dataset.height, np.vstack([above, np.zeros_like(above)])


def _joint_numbers(earlier: np.ndarray, later: np.ndarray, last_later: int) -> tuple[np.ndarray, np.ndarray]:
    """New numbers for the patches of two strips, given those that each has in the row which they share."""
    first_earlier = last_later + 1
    count = first_earlier + earlier.max() + 1
    links = coo_array((np.ones(len(later), bool), (later, first_earlier + earlier)), shape=(count, count))
    _, numbers = connected_components(links, directed=False)  # The first is 0, so the background keeps its number.
    return numbers[first_earlier:], numbers[:first_earlier]


def _corners(patches: np.ndarray, top: int) -> _Corners:
    """The corners on the lines between the rows of some patch numbers. The first of those lines is row `top`."""
    level = patches[:, 1:] == patches[:, :-1]
    upright = patches[1:] == patches[:-1]
    is_straight = (level[1:] & level[:-1]) | (upright[:, 1:] & upright[:, :-1])
    rows, columns = np.nonzero(~is_straight)

    # The four pixels at each point, those on its left first.
    pixel_rows = rows[:, None] + (0, 1, 0, 1)
    pixel_columns = columns[:, None] + (0, 0, 1, 1)
    own = patches[pixel_rows, pixel_columns]
    has_beside = own == own[:, [2, 3, 0, 1]]
    has_over_or_under = own == own[:, [1, 0, 3, 2]]
    is_convex = ~has_beside & ~has_over_or_under
    is_concave = has_beside & has_over_or_under
    points, pixels = np.nonzero((is_convex | is_concave) & (own > 0))
    is_lower = pixels % 2 == 1
    return _Corners(
        patches=own[points, pixels],
        rows=(top + rows[points]).astype(np.int32),
        columns=columns[points].astype(np.int32),
        go_down=is_lower == is_convex[points, pixels],
    )


def _outlines(corners: _Corners, values: np.ndarray) -> Outlines:
    """The outlines of patches from all their corners. `values` has one for each patch number."""
    patches, rows, columns, go_down = corners.take(np.argsort(corners.patches, kind="stable"))
    is_first = np.append(True, patches[1:] != patches[:-1])
    # Where a patch touches itself at a point, the two rings there go round the gaps, so that neither touches itself.
    at_same_point = (rows[1:] == rows[:-1]) & (columns[1:] == columns[:-1])
    touching = np.flatnonzero(at_same_point & ~is_first[1:])
    go_down[touching] ^= True
    go_down[touching + 1] ^= True

    by_column = np.lexsort((go_down, rows, columns, patches)).astype(np.int32)
    uprights = np.empty_like(by_column)
    uprights[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
    order, ring_starts = follow_rings(uprights, is_first)
    return Outlines(
        values=values[patches[is_first]],
        corners=np.array([columns[order], rows[order]]),
        ring_starts=np.append(ring_starts, len(order)),
        patch_starts=np.append(np.flatnonzero(is_first[order[ring_starts]]), len(ring_starts)),
    )
