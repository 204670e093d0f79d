"""How wide a scene decides to look, and what it gains by that."""

from unittest import mock

import numpy as np
import pytest
import rasterio
from scipy import ndimage

import segment
from segment.model.recipe import Halved
from segment.scenes import windows
from tests import scenes
from tests.scenes import ari, patches, write

TRUTH = patches(240, 240, 3, side=80)


def blurred_noise(seed, sigma):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, *TRUTH.shape)), (0, sigma, sigma))
    return noise / noise.std()


def drone_picture():
    """Three covers, each with light and shade a few pixels across."""
    colours = np.array([[70, 110, 60], [150, 90, 70], [130, 130, 135]])
    light = 1 + 0.12 * blurred_noise(0, 4)[0]
    return (colours.T[:, TRUTH] * light + blurred_noise(1, 1)).astype("float32")


def radar_in_power():
    means = np.array([[0.005, 0.001], [0.03, 0.012], [0.2, 0.02]])
    speckle = np.random.default_rng(0).gamma(1.5, 1 / 1.5, (2, *TRUTH.shape))
    return (means.T[:, TRUTH] * speckle).astype("float32")


def skewed_counts():
    means = np.array([[40, 30], [200, 90], [900, 700]])
    scatter = np.random.default_rng(0).lognormal(0, 0.8, (2, *TRUTH.shape))
    return (means.T[:, TRUTH] * scatter).astype("uint16")


def recipe_of(scene, **options):
    return segment.run(scene, k=3, **options).model.recipe


def mix_of(recipe):
    last = recipe.steps[-1]
    return (last if isinstance(last, Halved) else recipe).steps[-2]


def test_a_cast_shadow_is_no_cover():
    """Two covers of like brightness, with a broad shadow across both."""
    truth = patches(240, 240, 2, side=80)
    colours = np.array([[85, 120, 70], [135, 100, 80]])
    light = 1 + 0.05 * blurred_noise(0, 4)[0]
    light[100:190] *= 0.5
    light[:20, :20] = 0.02  # As in any real picture, something is nearly black.
    picture = (colours.T[:, truth] * light + 0.3 * blurred_noise(1, 1)).astype("float32")
    assert ari(segment.run(picture, k=2).labels, truth) > 0.9
    assert ari(segment.run(picture, k=2, without="shade").labels, truth) < 0.5


@pytest.mark.parametrize(("top", "left"), [(0, 1), (1, 0), (33, 51)])
def test_a_part_of_a_very_fine_scene_is_labelled_as_the_whole_is(tmp_path, top, left):
    picture = ndimage.zoom(drone_picture()[:, :160, :160], (1, 2, 2), order=1)
    transform = rasterio.Affine(0.1, 0, 500_000.05, 0, -0.1, 4_000_000)
    whole = segment.run(write(tmp_path / "whole.tif", picture, transform=transform), k=8)
    assert isinstance(whole.model.recipe.steps[-1], Halved)

    moved = transform * rasterio.Affine.translation(left, top)
    part = segment.apply(whole.model, write(tmp_path / "part.tif", picture[:, top:, left:], transform=moved))
    halo = whole.model.recipe.halo
    assert np.array_equal(part.labels[halo:, halo:], whole.labels[top + halo :, left + halo :])


def test_sym_is_discounted_only_beyond_five_classes():
    scores = segment.run(scenes.OLINDA).model.evidence.scores["sym"]
    full = segment.run(scenes.OLINDA, without="parsimony").model.evidence.scores["sym"]
    factors = [scores[k] / full[k] for k in (2, 5, 6, 8, 12)]
    assert factors == pytest.approx([1, 1, 0.99, 0.94, 0.79], abs=0.005)


def test_covers_of_a_drone_picture_come_out_whole():
    result = segment.run(drone_picture(), k=3)
    assert result.model.recipe.halo >= 16
    assert ari(result.labels, TRUTH) > 0.95


def test_speckle_is_smoothed_away():
    def error(**options):
        return 1 - ari(segment.run(radar_in_power(), k=3, **options).labels, TRUTH)

    assert error() < 0.015 < error(without="context")


def test_a_long_bright_tail_takes_no_class_from_the_dark_covers():
    result = segment.run(skewed_counts(), k=3)
    assert ari(result.labels, TRUTH) > 0.95


def test_a_skewed_band_is_logged_only_if_it_is_of_another_kind_than_the_rest():
    skewed = skewed_counts()[0].astype("float32")
    noise = np.random.default_rng(1).normal(0, 1, (2, *TRUTH.shape))
    alike = skewed + 0.3 * skewed.std() * noise[0]
    unlike = 100 + noise[1]
    assert recipe_of(np.array([skewed, alike])).spectral.logarithm is None
    assert (recipe_of(np.array([skewed, unlike])).spectral.logarithm[1] > 0).tolist() == [True, False]


def test_each_switch_turns_off_its_step():
    picture = drone_picture()
    whole = recipe_of(picture)
    assert whole.feature_count == 4
    assert recipe_of(picture, without="texture").feature_count == 3
    assert recipe_of(picture, without="context").halo == 1
    assert not np.allclose(mix_of(recipe_of(picture, without="equalise")).matrix, mix_of(whole).matrix)
    assert recipe_of(skewed_counts()).spectral.logarithm is not None
    assert recipe_of(skewed_counts(), without="log").spectral.logarithm is None


@pytest.mark.parametrize(("metres", "is_wide"), [(0.1, True), (10, False)])
def test_a_satellites_pixels_are_never_taken_for_a_drones(tmp_path, metres, is_wide):
    transform = rasterio.Affine(metres, 0, 500_000, 0, -metres, 4_000_000)
    path = write(tmp_path / "a.tif", drone_picture(), transform=transform)
    assert (recipe_of(path).halo > 1) == is_wide


@pytest.mark.parametrize("sea_width", [200, 600])
def test_a_wide_sea_does_not_blur_the_land(sea_width):
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read()[:4]
    sea = np.pad(values[:, 300:, 300:], ((0, 0), (300, 0), (0, sea_width)), "symmetric")
    assert recipe_of(np.concatenate([values, sea], axis=2)).halo == 1


def test_the_edges_of_flat_patches_are_no_class():
    truth = patches(96, 120, 6, side=24)
    values = 1000 * truth + np.random.default_rng(0).uniform(975, 1025, (1, *truth.shape))
    assert ari(segment.run(values, k=6).labels, truth) == 1


def test_windows_and_threads_keep_wide_labels():
    picture = np.pad(drone_picture(), ((0, 0), (0, 400), (0, 400)), "symmetric")
    expected = segment.run(picture, k=5, threads=1)
    with mock.patch.object(windows, "_WINDOW_PIXELS", 1):
        found = segment.run(picture, k=5, threads=3)
    assert expected.model.recipe.halo > 1
    assert np.array_equal(found.labels, expected.labels)


def test_a_near_tie_is_called_one_and_a_clear_choice_is_not(command):
    assert "near tie" in command(scenes.SENTINEL2, "--labels-only").out
    assert "near tie" not in command(scenes.OLINDA, "--labels-only").out
