"""The KD-tree and its search for the two nearest points."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment.kernels.tree import LEAF
from segment.points.kdtree import KDTree
from tests import plain


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    n=st.integers(4, 12 * LEAF),
    features=st.integers(1, 9),
    stride=st.integers(1, 3),
)
def test_the_two_nearest_match_a_full_comparison(seed, n, features, stride):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, features))
    queries = rng.normal(0, 2, (50, features))
    tree = KDTree(X)
    rows = np.arange(0, n, stride)

    found = tree.nodes_for(tree.slots[rows]).two_nearest(tree.rotate(queries))

    expected = plain.distances(queries, X[rows])
    assert found.distances == pytest.approx(np.sort(expected, axis=1)[:, :2])
    assert np.array_equal(tree.rows[found.slots], rows[expected.argmin(axis=1)])


def test_a_missing_neighbour_is_infinitely_far():
    tree = KDTree(np.array([[1.0, 1.0]]))
    query = tree.rotate(np.array([[4.0, 5.0]]))
    assert tree.nodes.two_nearest(query).distances.tolist() == [[5, np.inf]]


def test_the_largest_gap_is_that_of_the_loneliest_point():
    X, _ = plain.blobs(0)
    assert KDTree(X).largest_gap() == pytest.approx(plain.largest_gap(X))
