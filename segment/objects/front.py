"""Merge the fragments of cell after cell into objects, holding only the regions that may still change.

Those lie in a band along the cells that are yet to come. A merge that depends on such a cell waits for it, so objects
take no notice of the lattice.
"""

from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.kernels.regions import merge_small
from segment.objects.fragments import CutCell, distinct_pairs
from segment.objects.tallies import Tally, grouped_sums

# A region of up to this many times the least size still joins a neighbour that is much like it.
_LARGE_SIZES = 4
_SLIGHT_COST_PER_PIXEL = 0.1  # of the least size, in squared features


class Advance(NamedTuple):
    """What became of the regions when a cell came. A fate is a row among the regions now held, then the finished."""

    held_fates: np.ndarray  # of the regions that were held before
    fragment_fates: np.ndarray  # of the cell's fragments
    finished: np.ndarray  # the tally of each finished object


class Front:
    """The unfinished regions of a scene. Region 0 is nodata. Each cell must come after those above and left of it."""

    def __init__(self, extent: Window, tally: Tally, size: int) -> None:
        self._extent = extent
        self._size = size
        self._large_size = _LARGE_SIZES * size
        self._merging_columns = tally.merging_columns
        self._sums = np.zeros((1, tally.width))
        self._borders = np.empty((0, 2), np.int64)
        # The region of the last pixel so far in each column and in each row, or 0 once no more will follow.
        self._column_ends = np.zeros(extent.width, np.int64)
        self._row_ends = np.zeros(extent.height, np.int64)

    def add(self, cell: CutCell) -> Advance:
        """Take in a cell, merge all that need not wait for a later one, and let go of what is finished."""
        held_count = len(self._sums)
        sums = np.concatenate([self._sums, cell.sums[1:]])
        regions = np.concatenate([[0], np.arange(held_count, len(sums))])  # of each fragment
        links, seam_borders = self._across_seams(cell, regions)
        borders = np.concatenate([self._borders, seam_borders, regions[cell.borders]])
        self._move_ends(cell, regions)

        is_open = np.zeros(len(sums), bool)
        is_open[self._column_ends] = True
        is_open[self._row_ends] = True
        merging_sums = sums[:, : self._merging_columns].copy()
        slight_cost = _SLIGHT_COST_PER_PIXEL * self._size
        groups = merge_small(merging_sums, links, borders.copy(), is_open, self._size, self._large_size, slight_cost)

        borders = distinct_pairs(*groups[borders].T)
        fates, finished = self._release(grouped_sums(sums, groups), groups, borders, is_open)
        return Advance(fates[:held_count], fates[regions], finished)

    def _across_seams(self, cell: CutCell, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of regions that are one across the cell's top and left sides, and all that touch there."""
        _, rows, columns = cell.window.within(self._extent)
        outside = np.concatenate([self._column_ends[columns], self._row_ends[rows]])
        inside = regions[np.concatenate([cell.fragments[0], cell.fragments[:, 0]])]
        return distinct_pairs(outside[cell.goes_on], inside[cell.goes_on]), distinct_pairs(outside, inside)

    def _move_ends(self, cell: CutCell, regions: np.ndarray) -> None:
        _, rows, columns = cell.window.within(self._extent)
        self._column_ends[columns] = 0
        if cell.window.bottom < self._extent.bottom:
            self._column_ends[columns] = regions[cell.fragments[-1]]
        self._row_ends[rows] = 0
        if cell.window.right < self._extent.right:
            self._row_ends[rows] = regions[cell.fragments[:, -1]]

    def _release(
        self, sums: np.ndarray, groups: np.ndarray, borders: np.ndarray, is_open: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keep the groups that may still change. Return each region's fate, and the tallies of the other groups."""
        sizes = sums[:, 0]
        borders = borders[sizes[borders].min(axis=1) < self._large_size]
        is_held = self._may_change(sizes, borders, is_open)
        is_group = groups == np.arange(len(groups))
        held = np.flatnonzero(is_group & is_held)
        finished = np.flatnonzero(is_group & ~is_held)

        rows = np.empty(len(groups), np.int64)
        rows[np.concatenate([held, finished])] = np.arange(len(held) + len(finished))
        fates = rows[groups]
        self._sums = sums[held]
        self._borders = rows[borders[is_held[borders].all(axis=1)]]
        self._column_ends = fates[self._column_ends]
        self._row_ends = fates[self._row_ends]
        return fates, sums[finished]

    def _may_change(self, sizes: np.ndarray, borders: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """Mark nodata, the regions that are open or still too small, and those that they might merge with."""
        has_neighbour = np.zeros(len(sizes), bool)
        has_neighbour[borders] = True
        is_waiting = is_open | (has_neighbour & (sizes < self._size))
        is_held = is_waiting.copy()
        is_held[borders[is_waiting[borders].any(axis=1)]] = True
        is_held[0] = True
        return is_held
