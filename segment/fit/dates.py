"""Noticing that a batch's classes are its dates, rather than kinds of ground."""

from collections.abc import Iterable

import numpy as np

from segment.cluster.assign import assign
from segment.model.model import Model
from segment.scenes.sample import Sample

_MOST_OTHERWISE = 0.6  # of one place's pixels, that two tiles may have in other classes
_FEWEST_PIXELS = 50


def parted_tiles(model: Model, sample: Sample, twins: Iterable[tuple[int, int]]) -> tuple[int, int] | None:
    """The first pair of tiles, by their numbers in the sample, that show one place but have few classes in common."""
    pairs = list(twins)
    if not pairs:
        return None
    tiles = sample.places[0]
    counts = np.zeros((max(tiles.max(), np.max(pairs)) + 1, model.k))
    np.add.at(counts, (tiles, assign(model.candidate.rule, sample.points.T.astype(np.float64))), 1)
    totals = counts.sum(axis=1)
    for one, other in pairs:
        if min(totals[one], totals[other]) >= _FEWEST_PIXELS:
            in_common = np.minimum(counts[one] / totals[one], counts[other] / totals[other]).sum()
            if 1 - in_common > _MOST_OTHERWISE:
                return one, other
    return None
