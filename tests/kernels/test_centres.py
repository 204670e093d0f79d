import numpy as np
import pytest

from segment.kernels.centres import BLOCK, blocked, folded, label_nearest, lloyd, padded, seed_centres
from tests import plain


def run_lloyd(X, centres, steps, weights=None, spreads=None):
    weights = np.ones(len(X)) if weights is None else weights
    spreads = np.zeros(len(X)) if spreads is None else spreads
    population = padded(centres[None])
    costs, labels = lloyd(blocked(X), folded(weights), folded(spreads), population, steps)
    return population[0, :, : X.shape[1]], costs[0], labels.ravel()[: len(X)].astype(int)


@pytest.mark.parametrize("features", [1, 4, 5, 8, 13])
@pytest.mark.parametrize("n", [1, BLOCK, 2 * BLOCK + 7])
def test_labels_and_distances_are_those_of_the_nearest_centre(features, n):
    rng = np.random.default_rng(n)
    pixels, centres = rng.normal(size=(features, n)).astype(np.float32), rng.normal(size=(9, features))
    values, out, squares = np.arange(10, 19, dtype=np.uint8), np.empty(n, np.uint8), np.empty(n, np.float32)
    label_nearest(pixels, padded(centres), values, out, squares)
    expected = plain.distances(pixels.T, centres)
    assert (out == values[expected.argmin(axis=1)]).all()
    assert squares == pytest.approx(expected.min(axis=1) ** 2, abs=1e-4)


@pytest.mark.parametrize("steps", [1, 3, 100])
def test_lloyd_takes_plain_k_means_steps(steps):
    X, _ = plain.blobs(0, n=BLOCK + 90, features=5)
    expected = X[:6]
    for _ in range(steps):
        expected_labels = plain.distances(X, expected).argmin(axis=1)
        expected = plain.means(X, expected_labels)
    centres, cost, labels = run_lloyd(X, X[:6], steps)
    assert (labels == expected_labels).all()
    assert centres == pytest.approx(expected, abs=1e-5)
    assert cost == pytest.approx(plain.arms(X, labels).sum(), rel=1e-5)


def test_a_weight_stands_for_that_many_points():
    X, _ = plain.blobs(1)
    weights = np.arange(len(X)) % 4
    weighted, repeated = run_lloyd(X, X[:4], 5, weights), run_lloyd(np.repeat(X, weights, axis=0), X[:4], 5)
    assert weighted[0] == pytest.approx(repeated[0], abs=1e-5)
    assert weighted[1] == pytest.approx(repeated[1], rel=1e-5)


def test_a_spread_adds_to_the_squared_distance():
    X = np.array([[-3.0], [3.0]])
    assert run_lloyd(X, X[:1], 1, spreads=np.array([16, 16]))[1] == pytest.approx(10)


def test_an_empty_cluster_costs_infinity():
    X, _ = plain.blobs(2)
    assert run_lloyd(X, np.array([X[0], X[1] + 1000]), 3)[1] == np.inf


def test_seeds_are_drawn_by_weight_times_squared_distance():
    X, weights = np.zeros((BLOCK + 2, 1)), np.ones(BLOCK + 2)
    X[[5, -1], 0], weights[5] = (1, 3), 3
    population = padded(np.tile([[0.0], [np.nan]], (120, 1, 1)))
    draws = np.repeat((np.arange(120) + 0.5) / 120, 2).reshape(120, 2, 1)
    seed_centres(blocked(X), folded(weights), population, draws)
    assert (population[:, 0] == 0).all()
    assert population[:, 1, 0].tolist() == [1] * 30 + [3] * 90


def test_seeding_keeps_the_trial_that_helps_most():
    X = np.array([[0.0], [1.0], [10.0]])
    population = padded(np.array([[[0.0], [np.nan]]]))
    seed_centres(blocked(X), folded(np.ones(3)), population, np.array([[[0.0] * 3, [0.001, 0.9, 0.001]]]))
    assert population[0, 1, 0] == 10
