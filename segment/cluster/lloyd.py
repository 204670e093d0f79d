"""K-means steps for a whole population at once, on a sample or on a small summary of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from segment.cluster.frame import Frame
from segment.cluster.genetic import Evaluated
from segment.kernels.centres import blocked, folded, lloyd, padded, seed_centres
from segment.points.distances import lengths
from segment.points.points import Points, without_gaps

SEEDING_TRIALS = 2  # candidates that greedy k-means++ tries for each centre
MOST_STEPS = 300
SUMMARY_SEEDING_POINTS = 8_000
SUMMARY_STEPS = 2


class Summary(NamedTuple):
    """Small groups of neighbouring points, which stand for a sample."""

    means: np.ndarray  # (groups, features)
    weights: np.ndarray  # (groups,), the total of each group's points
    spreads: np.ndarray  # (groups,), their mean squared distance from its mean


@dataclass(frozen=True)
class PointBlocks:
    """Weighted points in float32 blocks, as the k-means kernels take them. A point may stand for a group."""

    frame: Frame
    blocks: np.ndarray
    weights: np.ndarray
    spreads: np.ndarray

    @classmethod
    def pack(cls, frame: Frame, X: np.ndarray, weights: np.ndarray, spreads: np.ndarray | None = None) -> Self:
        """Lay points out in blocks. Without `spreads`, each stands only for itself."""
        if spreads is None:
            spreads = np.zeros(len(X))
        return cls(
            frame=frame,
            blocks=blocked(frame.normalise(X)),
            weights=folded(weights),
            spreads=folded(spreads / frame.scale**2),
        )

    def seeded_centres(self, population: np.ndarray, rng: Generator, trials: int = SEEDING_TRIALS) -> np.ndarray:
        """Return the centres in the kernels' form, with each NaN one drawn by k-means++."""
        members, k, _ = population.shape
        centres = padded(self.frame.normalise(population))
        draws = rng.random((members, k, trials))
        seed_centres(self.blocks, self.weights, centres, draws)
        return centres

    def evaluate(self, population: np.ndarray, rng: Generator, steps: int = MOST_STEPS) -> Evaluated:
        """Seed any NaN centres, then take k-means steps until no point moves, or `steps` are taken."""
        features = population.shape[2]
        centres = self.seeded_centres(population, rng)
        costs, _ = lloyd(self.blocks, self.weights, self.spreads, centres, steps)
        return Evaluated(self.frame.restore(centres[..., :features]), costs)


def unseeded_starts(X: np.ndarray, members: int, k: int, rng: Generator) -> np.ndarray:
    """Draw chromosomes with one random point each, and NaN for the centres that k-means++ is to draw."""
    population = np.full((members, k, X.shape[1]), np.nan)
    population[:, 0] = X[rng.integers(len(X), size=members)]
    return population


def sample_blocks(points: Points) -> PointBlocks:
    """Lay all the points out in blocks."""
    return PointBlocks.pack(Frame.around(points.X), points.X, points.weights)


def summary_blocks(points: Points, groups: int) -> PointBlocks:
    """Lay a summary of the points out in blocks, or the points themselves if there are no more than `groups`.

    A summary's optima are close to those of the whole sample. A random subsample of this size has optima of its own.
    """
    sample = points.shared(sample_blocks)
    if len(points) <= groups:
        return sample
    summary = summarise(points, groups)
    return PointBlocks.pack(sample.frame, summary.means, summary.weights, summary.spreads)


def summarise(points: Points, groups: int) -> Summary:
    """Gather the points into at most `groups` small groups of neighbours, the same ones on every call."""
    labels = group_labels(points, groups, SUMMARY_STEPS)
    means = points.means(labels)
    weights = np.bincount(labels, points.weights)
    squares = lengths(points.X - means[labels]) ** 2
    spreads = np.bincount(labels, points.weights * squares) / weights
    return Summary(means, weights, spreads)


def group_labels(points: Points, groups: int, steps: int) -> np.ndarray:
    """Return each point's group: seeds are drawn by k-means++ from some of the points, and refined on them all."""
    rng = np.random.default_rng(0)
    sample = points.shared(sample_blocks)
    stride = math.ceil(len(points) / SUMMARY_SEEDING_POINTS)
    pool = points.X[::stride]
    pool_blocks = PointBlocks.pack(sample.frame, pool, points.weights[::stride])
    start = unseeded_starts(pool, members=1, k=min(groups, len(points)), rng=rng)
    centres = pool_blocks.seeded_centres(start, rng, trials=1)
    _, label_blocks = lloyd(sample.blocks, sample.weights, sample.spreads, centres, steps)
    labels = label_blocks.ravel()[: len(points)]
    return without_gaps(labels.astype(np.intp))
