import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment.kernels.tree import LEAF, two_nearest
from segment.points.kdtree import KDTree
from tests import plain


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), n=st.integers(4, 12 * LEAF), features=st.integers(1, 9), every=st.integers(1, 3))
def test_the_two_nearest_match_a_full_comparison(seed, n, features, every):
    rng = np.random.default_rng(seed)
    X, queries = rng.normal(size=(n, features)), rng.normal(0, 2, (50, features))
    tree = KDTree(X)
    distances, slots = two_nearest(*tree.nodes_for(tree.slots[::every].copy()), tree.rotate(queries))
    expected = plain.distances(queries, X[::every])
    assert distances == pytest.approx(np.sort(expected, axis=1)[:, :2])
    assert (tree.rows[slots] == every * expected.argmin(axis=1)).all()


def test_a_missing_neighbour_is_infinitely_far():
    tree = KDTree(np.array([[1.0, 1.0]]))
    assert two_nearest(*tree.nodes, tree.rotate(np.array([[4.0, 5.0]])))[0].tolist() == [[5, np.inf]]


def test_the_largest_gap_is_that_of_the_loneliest_point():
    X, _ = plain.blobs(0)
    assert KDTree(X).largest_gap() == pytest.approx(np.sort(plain.distances(X, X), axis=1)[:, 1].max())
