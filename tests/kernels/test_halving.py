"""The kernels that halve an image for the cut, against plain numpy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from segment.kernels.halving import pick_outstanding, spread_segments

sides = st.integers(1, 9)
seeds = st.integers(0, 99)


def around(row, column, before, after):
    return np.s_[max(row - before, 0) : row + after, max(column - before, 0) : column + after]


@given(sides, sides, seeds)
def test_the_valid_pixel_furthest_from_its_surroundings_is_picked(height, width, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(3, height, width)).astype("float32")
    valid = rng.random((height, width)) < 0.7
    half = np.full((*valid[::2, ::2].shape, 3), 1000, "float32")
    pick_outstanding(image, valid, half)

    pixels = np.moveaxis(image, 0, -1).astype(float)
    for row, column in np.ndindex(half.shape[:2]):
        own = around(2 * row, 2 * column, 0, 2)
        near = around(2 * row, 2 * column, 1, 3)
        choices = pixels[own][valid[own]]
        if not len(choices):
            assert (half[row, column] == 1000).all()
            continue
        distances = np.linalg.norm(choices - pixels[near][valid[near]].mean(axis=0), axis=1)
        assert half[row, column].tolist() in choices[np.isclose(distances, distances.max())].tolist()


@given(sides, sides, seeds)
def test_each_pixel_takes_the_segment_of_the_likest_pick_nearby(height, width, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(3, height, width)).astype("float32")
    half = rng.normal(size=(*image[0, ::2, ::2].shape, 3)).astype("float32")
    half_segments = rng.integers(20, size=half.shape[:2])
    segments = np.empty((height, width), np.intp)
    spread_segments(image, half, half_segments, segments)

    for row, column in np.ndindex(height, width):
        near = around(row // 2, column // 2, 1, 2)
        distances = np.linalg.norm(half[near] - image[:, row, column], axis=2)
        assert segments[row, column] == half_segments[near].flat[distances.argmin()]
