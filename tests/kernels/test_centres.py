"""Labelling by the nearest centre, Lloyd's iterations and k-means++."""

from typing import NamedTuple

import numpy as np
import pytest

from segment.kernels.centres import BLOCK, blocked, folded, label_nearest, lloyd, padded, seed_centres
from tests import plain

ONE_SEED_TO_DRAW = [[0.0], [np.nan]]


class Fitted(NamedTuple):
    centres: np.ndarray
    cost: float
    labels: np.ndarray


def run_lloyd(X, centres, steps, weights=1, spreads=0):
    count, features = X.shape
    weights = np.broadcast_to(weights, count)
    spreads = np.broadcast_to(spreads, count)
    population = padded(centres[None])
    costs, label_blocks = lloyd(blocked(X), folded(weights), folded(spreads), population, steps)
    labels = label_blocks.ravel()[:count].astype(int)
    return Fitted(population[0, :, :features], costs[0], labels)


@pytest.mark.parametrize("features", [1, 4, 5, 8, 13])
@pytest.mark.parametrize("n", [1, BLOCK, 2 * BLOCK + 7])
def test_labels_and_distances_are_those_of_the_nearest_centre(features, n):
    rng = np.random.default_rng(n)
    pixels = rng.normal(size=(features, n)).astype(np.float32)
    centres = rng.normal(size=(9, features))
    values = np.arange(10, 19, dtype=np.uint8)
    labels = np.empty(n, np.uint8)
    squares = np.empty(n, np.float32)

    label_nearest(pixels, padded(centres), values, labels, squares)

    distances = plain.distances(pixels.T, centres)
    assert np.array_equal(labels, values[distances.argmin(axis=1)])
    assert squares == pytest.approx(distances.min(axis=1) ** 2, abs=1e-4)


@pytest.mark.parametrize("steps", [1, 3, 100])
def test_lloyd_takes_plain_k_means_steps(steps):
    X, _ = plain.blobs(0, n=BLOCK + 90, features=5)
    starts = X[:6]
    centres = starts
    for _ in range(steps):
        labels = plain.distances(X, centres).argmin(axis=1)
        centres = plain.means(X, labels)

    fitted = run_lloyd(X, starts, steps)

    assert np.array_equal(fitted.labels, labels)
    assert fitted.centres == pytest.approx(centres, abs=1e-5)
    assert fitted.cost == pytest.approx(plain.arms(X, labels).sum(), rel=1e-5)


def test_a_weight_stands_for_that_many_points():
    X, _ = plain.blobs(1)
    weights = np.arange(len(X)) % 4
    weighted = run_lloyd(X, X[:4], steps=5, weights=weights)
    repeated = run_lloyd(X.repeat(weights, axis=0), X[:4], steps=5)
    assert weighted.centres == pytest.approx(repeated.centres, abs=1e-5)
    assert weighted.cost == pytest.approx(repeated.cost, rel=1e-5)


def test_a_spread_adds_to_the_squared_distance():
    X = np.array([[-3.0], [3.0]])
    fitted = run_lloyd(X, X[:1], steps=1, spreads=4**2)
    assert fitted.cost == pytest.approx(2 * 5)


def test_an_empty_cluster_costs_infinity():
    X, _ = plain.blobs(2)
    one_far_away = np.array([X[0], X[1] + 1000])
    assert run_lloyd(X, one_far_away, steps=3).cost == np.inf


def test_seeds_are_drawn_by_weight_times_squared_distance():
    # Two points, in different blocks, are off the first centre. Their shares are 3 x 1² and 1 x 3².
    X = np.zeros((BLOCK + 2, 1))
    weights = np.ones(len(X))
    X[5] = 1
    weights[5] = 3
    X[-1] = 3
    members = 120
    population = padded(np.tile(ONE_SEED_TO_DRAW, (members, 1, 1)))
    even_draws = (np.arange(members) + 0.5) / members
    draws = even_draws.repeat(2).reshape(members, 2, 1)

    seed_centres(blocked(X), folded(weights), population, draws)

    assert not population[:, 0].any()
    assert population[:, 1, 0].tolist() == [1] * 30 + [3] * 90


def test_seeding_keeps_the_trial_that_helps_most():
    X = np.array([[0.0], [1.0], [10.0]])
    population = padded(np.array([ONE_SEED_TO_DRAW]))
    unused = [0.0, 0.0, 0.0]
    near_far_near = [0.001, 0.9, 0.001]
    draws = np.array([[unused, near_far_near]])
    seed_centres(blocked(X), folded(np.ones(3)), population, draws)
    assert population[0, 1, 0] == 10
