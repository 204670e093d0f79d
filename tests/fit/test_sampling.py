"""The sample."""

import numpy as np
import pytest

from segment.base.workers import ONE_THREAD
from segment.scenes.sampling import SampleSize, sample_scene
from tests.scenes import FormulaScene


def sample_of(scene, size=2000, seed=0):
    return sample_scene(scene, SampleSize(size, limit=10**6), seed, ONE_THREAD).sample


def places(height, width, is_valid=None):
    """A scene whose two bands are each pixel's row and column."""
    return FormulaScene(height, width, lambda rows, columns: [rows, columns], is_valid)


def test_the_sample_holds_real_pixels_with_their_places_and_neighbours():
    sample = sample_of(places(300, 700))
    assert len(np.unique(sample.pixels, axis=1).T) == 2000
    assert np.array_equal(sample.places[1:], sample.pixels)
    offsets = sample.values - sample.pixels[:, None, :, None]
    assert np.array_equal(offsets, (np.indices((3, 3)) - 1)[:, :, None] * sample.valid)
    assert sample.valid.mean() > 0.97


def test_masking_three_pixels_does_not_redraw_the_sample():
    before = sample_of(places(600, 600)).pixels
    valid = np.ones((600, 600), bool)
    valid[tuple(before[:, :3].astype(int))] = False
    after = sample_of(places(600, 600, lambda rows, columns: valid[rows, columns])).pixels
    assert np.array_equal(after[:, :-3], before[:, 3:])


@pytest.mark.parametrize("seed", range(3))
def test_a_large_scene_is_sampled_evenly_down_to_its_corners(seed):
    rows, columns = sample_of(places(7000, 7000), seed=seed).pixels
    for corner in (np.minimum(rows, columns) > 7000 - 1565, np.maximum(rows, columns) < 1565):  # 5% each
        assert 0.01 < corner.mean() < 0.1


def test_data_that_covers_one_percent_is_found():
    def in_square(rows, columns):
        return (abs(rows - 4400) < 300) & (abs(columns - 1600) < 300)

    pixels = sample_of(places(6000, 6000, in_square)).pixels
    assert pixels.shape == (2, 2000)
    assert pixels.mean(axis=1) == pytest.approx((4400, 1600), abs=15)


@pytest.mark.parametrize("seed", range(3))
def test_the_sample_is_spread_evenly_and_so_is_every_nth_pixel_of_it(seed):
    _, rows, columns = sample_of(places(512, 512), size=16_384, seed=seed).places
    squares = rows // 64 * 8 + columns // 64
    assert np.ptp(np.bincount(squares)) <= 24  # Independent pixels would range over about 75.
    assert np.bincount(squares[::16], minlength=64).min() > 3
