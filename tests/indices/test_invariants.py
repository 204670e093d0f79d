"""What holds for every index."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment import indices
from segment.base.methods import INDICES
from segment.errors import InputError
from segment.indices import Points, best_key, score
from tests import plain

pytestmark = pytest.mark.filterwarnings("error")
# Each index, and the power of the unit of length that it scales with.
POWERS = {indices.sym: -1, indices.ps: 0, indices.i_index: 2, indices.fvq: 1, indices.xie_beni: 0, indices.hcvi: 0}


@pytest.mark.parametrize("index", POWERS)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), scale=st.sampled_from([1e-6, 1, 1e6]))
def test_order_names_position_and_rotation_do_not_matter(index, seed, scale):
    X, labels = plain.blobs(seed, features=2)
    rng = np.random.default_rng(seed)
    order, rotation = rng.permutation(len(X)), np.linalg.qr(rng.normal(size=(2, 2)))[0]
    moved, names = (X @ rotation + 1000)[order] * scale, np.array(["water", "crop", "town", "bare"])[labels][order]
    assert index(moved, names) / scale ** POWERS[index] == pytest.approx(index(X, labels))


@pytest.mark.parametrize("key", INDICES)
def test_the_true_partition_beats_one_that_cuts_across_it(key):
    X = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0, 0], [20, 0]], 200, axis=0)
    labellings = {"true": X[:, 0] > 10, "across": X[:, 1] > 0}
    scores = {name: score(key, Points(X), labels.astype(int))[0] for name, labels in labellings.items()}
    assert best_key(scores, INDICES[key].maximise) == "true"


@pytest.mark.parametrize("key", INDICES)
def test_labels_may_skip_numbers_but_one_cluster_is_undefined(key):
    X, labels = plain.blobs(0)
    assert score(key, Points(X), (3 * labels + 1).astype(np.uint8)) == score(key, Points(X), labels)
    assert np.isnan(score(key, Points(X), 0 * labels + 2, np.ones((3, len(X))))).tolist() == [True] * 3


@pytest.mark.parametrize("key", ["sym", "ps", "i", "fvq", "xb"])
def test_clusters_of_one_distinct_point_each_are_finite_and_best(key):
    points, labels = Points(np.repeat([[0.1, 0.0], [5, 1], [9, 7]], 7, axis=0)), np.repeat([0, 1, 2], 7)
    scores = {2: score(key, points, labels // 2)[0], 3: score(key, points, labels)[0]}
    assert np.isfinite(scores[3])
    assert best_key(scores, INDICES[key].maximise) == 3 or scores[2] == pytest.approx(0)


@pytest.mark.parametrize("index", [indices.ps, indices.fvq, indices.xie_beni])
def test_coincident_means_leave_no_distance_to_divide_by(index):
    assert np.isnan(index([[-1], [0], [1], [-2], [2]], [0, 0, 0, 1, 1]))


@pytest.mark.parametrize("index", POWERS)
def test_constant_data_are_undefined(index):
    assert np.isnan(index(np.ones((10, 2)), np.arange(10) % 2))


@pytest.mark.parametrize("index", POWERS)
@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0], [np.nan]], [0, 1], "NaN"),
        ([[0], [1]], [0, np.nan], "NaN"),
        ([[0], [1]], [4, 4], "one cluster"),
        ([[0], [1]], [0, 1, 1], "2 rows but labels has 3"),
        ([0, 1], [0, 1], "shape"),
        ([[0], [1]], [[0], [1]], "shape"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
        ([[1j], [2]], [0, 1], "real numbers"),
        ([[0], [1]], [None, "a"], "mixes"),
    ],
)
def test_bad_input_is_explained(index, X, labels, message):
    with pytest.raises(InputError, match=message):
        index(X, labels)


def test_minkowski_needs_equal_lengths():
    with pytest.raises(InputError, match="2 values but labels has 3"):
        indices.minkowski(["a", "b"], [0, 1, 1])


def test_the_best_key_skips_nan_and_prefers_the_smaller():
    scores = {5: 2.0, 2: np.nan, 4: 2.0, 6: 1.0, 3: 1.0}
    assert (best_key(scores, True), best_key(scores, False), best_key({2: np.nan}, True)) == (4, 3, None)


def test_threads_share_one_tree():
    points = Points(plain.blobs(0, n=5000)[0])
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(lambda _: points.tree, range(8)))
    assert all(tree is trees[0] for tree in trees)


def test_the_two_zeros_are_one_point():
    assert len(Points(np.array([[0.0], [-0.0]])).distinct) == 1
