"""K-means steps for a whole population at once, on a sample or on a small summary of it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from segment.cluster.assign import Frame
from segment.kernels.centres import blocked, folded, lloyd, padded, seed_centres
from segment.points.distances import lengths
from segment.points.points import Points

SEEDING_TRIALS = 2
MOST_STEPS = 300
SUMMARY_SEEDING_POINTS = 8_000


@dataclass(frozen=True)
class Cloud:
    """Weighted points, as the kernels take them."""

    frame: Frame
    blocks: np.ndarray
    weights: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, frame: Frame, X: np.ndarray, weights: np.ndarray, spreads: np.ndarray) -> "Cloud":
        return cls(frame, blocked(frame.into(X)), folded(weights), folded(spreads / frame.scale**2))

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
    return Cloud.of(Frame.around(points.X), points.X, points.weights, np.zeros(len(points)))


def summary_cloud(points: Points, groups: int) -> Cloud:
    """Its optima are close to those of the whole sample. A random subsample of this size has optima of its own."""
    whole = points.shared(whole_cloud)
    return whole if len(points) <= groups else Cloud.of(whole.frame, *summarise(points, groups))


def summarise(points: Points, groups: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Small groups of neighbouring points: their means, weights, and mean squared distances from the mean."""
    X, whole, rng = points.X, points.shared(whole_cloud), np.random.default_rng(0)
    pool = slice(None, None, -(-len(X) // SUMMARY_SEEDING_POINTS))
    seeding = Cloud.of(whole.frame, X[pool], points.weights[pool], np.zeros(len(X[pool])))
    seeds = seeding.seeded(unseeded(X[pool], 1, min(groups, len(X)), rng), rng, trials=1)
    labels = lloyd(whole.blocks, whole.weights, whole.spreads, seeds, 2)[1].ravel()[: len(X)].astype(np.intp)
    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    means, sizes = points.means(labels), np.bincount(labels, points.weights)
    return means, sizes, np.bincount(labels, points.weights * lengths(X - means[labels]) ** 2) / sizes
