"""Choose the pixels of a sample whose class is most worth knowing."""

import math

import numpy as np

from segment.features.fitting import Features
from segment.learning.cells import Cells
from segment.learning.classifier import Classifier, margins
from segment.learning.ground import CELLS, Ground
from segment.points.distances import lengths, many_distances

_CELLS_PER_QUESTION = 2
_EVENLY_SPREAD = 0.9  # of a first round. The rest of it goes to what those missed, which is often rare cover.
_SPREADING_STEPS = 50
_UNLIKE_SHARE = 0.02  # Ground unlike every answer counts as if it had this share of the scene, however rare it is.


def choose_questions(
    ground: Ground, count: int, is_open: np.ndarray, asked: np.ndarray, classifier: Classifier | None
) -> np.ndarray:
    """The numbers of up to `count` pixels of a sample, among those marked `is_open`, the most telling first.

    `asked` holds the (pixels, features) of earlier questions, and `classifier` is what their answers taught.
    """
    features = ground.features
    points = features.sample.points.T.astype(np.float64)
    chosen: list[int] = []
    if not len(asked):
        large_cells = Cells.of(features, math.ceil(_EVENLY_SPREAD * count), _SPREADING_STEPS)
        by_size = np.argsort(-large_cells.shares, kind="stable")
        chosen = _clearest_pixels(features, large_cells, is_open)[by_size].tolist()
        asked = points[chosen]

    cells = ground.cells
    if _CELLS_PER_QUESTION * count > CELLS:
        cells = Cells.of(features, _CELLS_PER_QUESTION * count)
    options = _clearest_pixels(features, cells, is_open)
    needs = cells.shares * np.bincount(cells.labels, features.purity) / np.bincount(cells.labels)
    unlike = cells.unlike(asked)
    if classifier:
        needs *= np.where(unlike, 1, 1 - margins(classifier.scores(cells.centres))) ** 2
    needs[unlike] = np.maximum(needs[unlike], _UNLIKE_SHARE * needs.sum() / max(unlike.sum(), 1))

    needs = needs[is_open[options]]
    options = options[is_open[options]]
    gaps = many_distances(points[options], asked).min(axis=1)
    more = _most_covering(points[options], gaps, needs, count - len(chosen))
    return np.array([*dict.fromkeys([*chosen, *options[more].tolist()])], np.intp)


def _clearest_pixels(features: Features, cells: Cells, is_open: np.ndarray) -> np.ndarray:
    """For each cell, a pixel near its centre that is like all its neighbours, so that it is easy to name."""
    sample = features.sample
    distances = lengths(sample.points.T - cells.centres[cells.labels])
    typical_distances = np.bincount(cells.labels, distances) / np.bincount(cells.labels)
    costs = (distances + typical_distances[cells.labels] / 2) / features.purity
    lacks_neighbours = ~sample.valid.all(axis=(0, 2))
    order = np.lexsort((costs, lacks_neighbours, ~is_open, cells.labels))
    return order[np.searchsorted(cells.labels[order], np.arange(len(cells.centres)))]


def _most_covering(points: np.ndarray, gaps: np.ndarray, needs: np.ndarray, count: int) -> list[int]:
    """Pick, one by one, the point that most shortens the way from needy points to their nearest question."""
    distances = many_distances(points, points)
    is_open = np.ones(len(points), bool)
    picked = []
    for _ in range(min(count, len(points))):
        gains = needs @ np.maximum(gaps[:, None] - distances, 0)
        best = int(np.where(is_open, gains, -1).argmax())
        picked.append(best)
        is_open[best] = False
        gaps = np.minimum(gaps, distances[best])
    return picked
