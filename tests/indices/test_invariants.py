"""What holds for every index."""

import doctest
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
POWERS = {
    indices.sym: -1,
    indices.ps: 0,
    indices.i_index: 2,
    indices.fvq: 1,
    indices.xie_beni: 0,
    indices.hcvi: 0,
}


@pytest.mark.parametrize("index", POWERS)
@settings(max_examples=10)
@given(seed=st.integers(0, 999), scale=st.sampled_from([1e-6, 1, 1e6]))
def test_order_names_position_and_rotation_do_not_matter(index, seed, scale):
    X, labels = plain.blobs(seed, features=2)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(X))
    rotation, _ = np.linalg.qr(rng.normal(size=(2, 2)))
    moved = (X @ rotation + 1000) * scale
    names = np.array(["water", "crop", "town", "bare"])[labels]
    value = index(moved[order], names[order])
    assert value / scale ** POWERS[index] == pytest.approx(index(X, labels))


@pytest.mark.parametrize("key", INDICES)
def test_the_true_partition_beats_one_that_cuts_across_it(key):
    X = np.random.default_rng(0).normal(size=(400, 2))
    X[200:, 0] += 20
    left_or_right = (X[:, 0] > 10).astype(int)
    top_or_bottom = (X[:, 1] > 0).astype(int)
    scores = {
        "true": score(key, Points(X), left_or_right).item(),
        "across": score(key, Points(X), top_or_bottom).item(),
    }
    assert best_key(scores, INDICES[key].maximise) == "true"


@pytest.mark.parametrize("key", INDICES)
def test_labels_may_skip_numbers_but_one_cluster_is_undefined(key):
    X, labels = plain.blobs(0)
    points = Points(X)
    skipping = (3 * labels + 1).astype(np.uint8)
    assert score(key, points, skipping) == score(key, points, labels)
    one_cluster = np.full_like(labels, 2)
    scores = score(key, points, one_cluster, counts=np.ones((3, len(X))))
    assert np.isnan(scores).tolist() == [True] * 3


@pytest.mark.parametrize("key", ["sym", "ps", "i", "fvq", "xb"])
def test_clusters_of_one_distinct_point_each_are_finite_and_best(key):
    distinct = np.array([[0.1, 0.0], [5, 1], [9, 7]])
    labels = np.repeat([0, 1, 2], 7)
    points = Points(distinct[labels])
    scores = {
        2: score(key, points, labels // 2).item(),
        3: score(key, points, labels).item(),
    }
    assert np.isfinite(scores[3])
    # To PS, two points are perfectly symmetric too, so the two partitions tie at zero.
    tied = scores[2] == pytest.approx(0)
    assert tied or best_key(scores, INDICES[key].maximise) == 3


@pytest.mark.parametrize("index", [indices.ps, indices.fvq, indices.xie_beni])
def test_coincident_means_leave_no_distance_to_divide_by(index):
    X = [[-1], [0], [1], [-2], [2]]
    assert np.isnan(index(X, [0, 0, 0, 1, 1]))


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
    assert best_key(scores, maximise=True) == 4
    assert best_key(scores, maximise=False) == 3
    assert best_key({2: np.nan}, maximise=True) is None


def test_threads_share_one_tree():
    X, _ = plain.blobs(0, n=5000)
    points = Points(X)
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(lambda _: points.tree, range(8)))
    assert all(tree is trees[0] for tree in trees)


def test_the_two_zeros_are_one_point():
    points = Points(np.array([[0.0], [-0.0]]))
    assert len(points.distinct) == 1


@pytest.mark.parametrize("name", indices.__all__)
def test_the_example_in_a_docstring_holds(name):
    examples, *_ = doctest.DocTestFinder().find(getattr(indices, name), globs=dict(vars(indices)))
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted
    assert not outcome.failed
