"""Cut one cell of the lattice into fragments, which are the parts that objects are made of."""

from dataclasses import dataclass

import numpy as np
from skimage.segmentation import felzenszwalb

from segment.base.window import Window
from segment.features.chain import FeatureChain
from segment.kernels.regions import number_regions
from segment.objects.scratch import ScratchImage
from segment.objects.tallies import Tally
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import Pixels

_OVERLAP = 8  # A cell is cut together with this much of its neighbours, so that its edge is like any other line.
_CUT_FEATURES = 3  # the first and strongest; merging looks at all
_NODATA_FEATURE = 1000.0  # far from every valid one
# Fragments grow with the size of the objects, up to a limit. Beyond it, merging by means does better.
_SCALE_PER_PIXEL = 0.25
_FRAGMENTS_PER_OBJECT = 5
_SIZE_OF_COARSEST_CUT = 100


@dataclass(frozen=True, kw_only=True)
class CutCell:
    """A cell's fragments. They are numbered from 1, and each is joined by its pixels' sides."""

    window: Window
    fragments: np.ndarray  # (rows, columns), with 0 for nodata
    sums: np.ndarray  # the tally of each fragment, from 0
    borders: np.ndarray  # (pairs, 2) of fragments that touch
    goes_on: np.ndarray  # whether each pixel of the top row, then of the left column, is one with that across the side


class Cutter:
    """Cuts the cells of a scene that waits in a scratch image. Any thread may ask for any cell."""

    def __init__(self, image: ScratchImage, chain: FeatureChain, tally: Tally, size: int) -> None:
        self._image = image
        self._chain = chain
        self._tally = tally
        self._size = min(size, _SIZE_OF_COARSEST_CUT)

    def cut(self, cell: Window) -> CutCell:
        seen = cell.grow(_OVERLAP)
        held = seen.grow(self._chain.halo)
        records = self._image.read(held)
        values = np.ascontiguousarray(np.moveaxis(records["values"], -1, 0))
        source = HaloWindow(seen, held, Pixels(values, records["label"] > 0))
        features = self._chain(source, seen)
        segments = self._segments(features, source.valid)

        inner = cell.within(seen)
        own_segments = np.ascontiguousarray(segments[inner])
        fragments = np.empty(cell.shape, np.int32)
        count = number_regions(own_segments, source.valid[inner].copy(), fragments)
        above = segments[cell.moved(-1, 0).within(seen)]
        beside = segments[cell.moved(0, -1).within(seen)]
        return CutCell(
            window=cell,
            fragments=fragments,
            sums=self._tally.sums(fragments, count, features[inner], records[cell.within(held)]),
            borders=_borders(fragments),
            goes_on=np.concatenate([own_segments[0] == above[0], own_segments[:, 0] == beside[:, 0]]),
        )

    def _segments(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Felzenszwalb's segments. One may hang together by corners only, or hold nodata."""
        if not valid.any():
            return np.zeros(valid.shape, np.intp)
        image = np.where(valid, features[:_CUT_FEATURES], _NODATA_FEATURE)
        return felzenszwalb(
            np.moveaxis(image, 0, -1),
            scale=_SCALE_PER_PIXEL * self._size,
            sigma=0,
            min_size=self._size // _FRAGMENTS_PER_OBJECT,
        )


def _borders(fragments: np.ndarray) -> np.ndarray:
    first = np.concatenate([fragments[:-1].ravel(), fragments[:, :-1].ravel()])
    second = np.concatenate([fragments[1:].ravel(), fragments[:, 1:].ravel()])
    return distinct_pairs(first, second)


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each pair of two different regions once, as (pairs, 2). Nodata is in none."""
    differs = np.flatnonzero(first != second)
    lower = np.minimum(first[differs], second[differs]).astype(np.int64)
    higher = np.maximum(first[differs], second[differs])
    base = int(higher.max(initial=0)) + 1
    keys = np.sort((lower * base + higher)[lower > 0])
    is_new = np.diff(keys, prepend=0) > 0
    return np.column_stack(np.divmod(keys[is_new], base))
