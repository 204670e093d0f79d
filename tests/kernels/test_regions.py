"""The kernels of regions, against plain versions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage import measure

from segment.kernels.regions import add_rows, merge_small, number_regions

NO_LINKS = np.empty((0, 2), np.int64)


@given(seed=st.integers(0, 99), height=st.integers(1, 20), width=st.integers(1, 20))
def test_regions_are_the_valid_pixels_of_a_segment_joined_by_sides(seed, height, width):
    rng = np.random.default_rng(seed)
    segments = rng.integers(1, 3, (height, width))
    valid = rng.random((height, width)) < 0.8
    regions = np.empty((height, width), np.int32)
    count = number_regions(segments, valid, regions)
    expected = measure.label(segments * valid, connectivity=1)
    assert np.array_equal(regions, expected)
    assert count == expected.max()


def test_rows_are_added_to_their_owners():
    rng = np.random.default_rng(0)
    rows = rng.random((50, 3))
    owners = rng.integers(0, 7, 50)
    sums = np.zeros((7, 3))
    add_rows(rows, owners, sums)
    assert np.allclose(sums, [rows[owners == owner].sum(axis=0) for owner in range(7)])


def merged_row(sizes, means, open_regions=(), links=NO_LINKS):
    """The groups of regions 1, 2, ... that lie in a row, where 10 pixels are enough and 40 are many."""
    sums = np.column_stack([[0, *sizes], [0, *np.multiply(sizes, means)]]).astype(float)
    borders = np.array([(region, region + 1) for region in range(1, len(sizes))])
    is_open = np.isin(np.arange(len(sums)), open_regions)
    return merge_small(sums, links, borders, is_open, 10, 40, 1.0)[1:].tolist()


def test_a_small_region_joins_the_neighbour_most_like_it():
    assert merged_row([50, 5, 50], [0, 4, 10]) == [1, 1, 3]
    assert merged_row([50, 5, 50], [0, 6, 10]) == [1, 2, 2]


def test_a_middling_region_joins_only_one_much_like_it_and_a_large_one_never():
    assert merged_row([20, 50], [0, 0.1]) == [1, 1]
    assert merged_row([20, 50], [0, 1]) == [1, 2]
    assert merged_row([50, 50], [0, 0]) == [1, 2]
    assert merged_row([50, 50], [0, 9], links=np.array([[1, 2]])) == [1, 1]


def test_a_region_waits_for_an_open_one_that_it_would_join():
    assert merged_row([50, 5, 5], [0, 9, 10], open_regions=[3]) == [1, 2, 3]
    assert merged_row([50, 5, 5], [0, 1, 10], open_regions=[3]) == [1, 1, 3]
