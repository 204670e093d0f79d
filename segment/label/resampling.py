"""A second sample, of the whole scene, gathered while it is labelled. It shows what a sample of some blocks missed."""

import math
from dataclasses import replace

import numpy as np

from segment.base.scrambling import scrambled
from segment.base.window import Window
from segment.label.labeller import LabelBlock
from segment.scenes.sample import Pool, Sample
from segment.scenes.sampling import patches_at
from segment.scenes.scene import SceneInfo

_SPARE = 1.2  # The share was estimated from a part of the scene, so somewhat more is picked than is kept.


class WholeSample:
    """Picks one pixel at random in each square of a grid, so that cover in one place gets its exact share of them.

    The squares are sized to give about `share` of the pixels. As in any sample, keys are shares of the scene.
    """

    def __init__(self, info: SceneInfo, share: float, size: int, seed: int, tile: int = 0) -> None:
        self._info = info
        self._side = max(math.floor(1 / math.sqrt(_SPARE * share)), 1)
        self._salt = scrambled(scrambled(np.array([seed])) + tile)
        self._tile = tile
        self.pool = Pool(size)

    def measure(self, block: LabelBlock) -> Sample | None:
        assert block.probed is not None
        rows, columns, keys, features = block.probed
        chosen = np.flatnonzero(block.labels[rows - block.window.top, columns - block.window.left])
        if not chosen.size:
            return None
        places = np.stack([np.full_like(chosen, self._tile), rows[chosen], columns[chosen]])
        sample = patches_at(self._info, block.source.pixels, block.source.held, places, keys[chosen])
        return replace(sample, features=features[:, chosen])

    def add(self, sample: Sample | None) -> None:
        if sample:
            self.pool.add(sample)

    def probe(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, the column and the key of each pick that lies in a window. The labeller must be given this."""
        side = self._side
        squares = window.snap(side, side)
        tops, lefts = np.mgrid[squares.top : squares.bottom : side, squares.left : squares.right : side].reshape(2, -1)
        # A square's numbers must be the same in every window, so they are hashed from its place.
        bits = scrambled(self._salt + (tops << 32 | lefts))
        down = (bits & 0xFFFF) * side >> 16
        across = (bits >> 16 & 0xFFFF) * side >> 16
        keys = (bits >> 32) / 2**31 / side**2
        rows = tops + down
        columns = lefts + across
        inside = window.holds(rows, columns)
        return rows[inside], columns[inside], keys[inside]
