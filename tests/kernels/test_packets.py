"""Searches in packets, against comparing every query with every point."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment.cluster.searches import NearestSearch
from segment.kernels.packets import PACKET, two_nearest_within
from segment.kernels.tree import LEAF
from segment.points.kdtree import KDTree
from tests import plain


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    n=st.integers(2, 12 * LEAF),
    features=st.integers(1, 9),
    count=st.integers(1, 3 * PACKET),
)
def test_the_two_least_distances_within_reach_match_a_full_comparison(seed, n, features, count):
    rng = np.random.default_rng(seed)
    tree = KDTree(rng.normal(size=(n, features)))
    queries = rng.normal(0, 2, (count, features))
    reaches = rng.choice([0, 0.5, 3, np.inf], count)

    first, second, slots = two_nearest_within(*tree.nodes, queries.T.copy(), reaches)

    distances = plain.distances(queries, tree.points)
    expected = np.minimum(np.sort(distances, axis=1)[:, :2], reaches[:, None])
    assert np.column_stack([first, second]) == pytest.approx(expected)
    assert np.array_equal(slots[first < reaches], distances.argmin(axis=1)[first < reaches])


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("features", [1, 3, 8])
def test_ties_and_extreme_units_are_settled_as_in_a_search_for_one_point(features, scale):
    rng = np.random.default_rng(0)
    search = NearestSearch(np.unique(2 * rng.integers(0, 300, (600, features)), axis=0) * float(scale))
    points = search.tree.rotate(rng.integers(0, 600, (3000, features)) * float(scale))
    assert np.array_equal(search.best_centres(points), search.tree.rows[search.tree.nodes.two_nearest(points).slots])
