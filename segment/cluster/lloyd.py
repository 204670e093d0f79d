"""K-means steps for a whole population at once, on a sample or on a small summary of it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segment.cluster.assign import Frame
from segment.indices.points import Points, cluster_means, lengths
from segment.kernels.centres import blocked, folded, lloyd, padded, seed_centres

SEEDING_TRIALS = 2
MOST_STEPS = 300
SUMMARY_SEEDING_POINTS = 20_000


@dataclass(frozen=True)
class Cloud:
    """Weighted points, as the kernels take them."""

    frame: Frame
    blocks: np.ndarray
    weights: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, frame: Frame) -> "Cloud":
        return cls(frame, blocked(frame.into(X)), folded(np.ones(len(X))), folded(np.zeros(len(X))))

    def seeded(self, population: np.ndarray, rng: Generator, trials: int = SEEDING_TRIALS) -> np.ndarray:
        """The centres in the kernels' form, with each NaN one drawn by k-means++."""
        centres = padded(self.frame.into(population))
        seed_centres(self.blocks, self.weights, centres, rng.random((*centres.shape[:2], trials)))
        return centres

    def evaluate(
        self, population: np.ndarray, rng: Generator, steps: int = MOST_STEPS
    ) -> tuple[np.ndarray, np.ndarray]:
        """Seed any NaN centres, then take k-means steps until no point moves."""
        centres = self.seeded(population, rng)
        costs, _ = lloyd(self.blocks, self.weights, self.spreads, centres, steps)
        return self.frame.out_of(centres[..., : population.shape[2]]), costs


def unseeded(X: np.ndarray, members: int, k: int, rng: Generator) -> np.ndarray:
    """Chromosomes with one random point each, and NaN for the centres that k-means++ is to draw."""
    population = np.full((members, k, X.shape[1]), np.nan)
    population[:, 0] = X[rng.integers(len(X), size=members)]
    return population


def whole_cloud(points: Points) -> Cloud:
    return Cloud.of(points.X, Frame.around(points.X))


def summary_cloud(points: Points, groups: int) -> Cloud:
    """The means of small groups of neighbouring points.

    Its optima are close to those of the whole sample. A random subsample of this size has optima of its own.
    """
    X, whole = points.X, points.shared(whole_cloud)
    if len(X) <= groups:
        return whole
    rng = np.random.default_rng(0)
    pool = X[rng.choice(len(X), min(len(X), SUMMARY_SEEDING_POINTS), replace=False)]
    seeds = Cloud.of(pool, whole.frame).seeded(unseeded(pool, 1, groups, rng), rng, trials=1)
    _, labels = lloyd(whole.blocks, whole.weights, whole.spreads, seeds, 2)
    _, labels, sizes = np.unique(labels.ravel()[: len(X)], return_inverse=True, return_counts=True)
    framed = whole.frame.into(X)
    means = cluster_means(framed, labels)
    spreads = np.bincount(labels, lengths(framed - means[labels]) ** 2) / sizes
    return Cloud(whole.frame, blocked(means), folded(sizes), folded(spreads))
