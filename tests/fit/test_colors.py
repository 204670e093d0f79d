"""Classes look like their ground, and unlike each other."""

from itertools import combinations

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.color import deltaE_ciede2000, rgb2lab

import segment
from segment.base.bands import Band, BandSet
from segment.fit.naming import Namer
from segment.fit.palette import distinct_colors, to_oklab
from tests import scenes
from tests.scenes import patches, write

# Water, forest, soil and concrete, in blue, green, red, near infrared and two short-wave bands.
GROUND = np.array(
    [
        [400, 450, 300, 150, 100, 100],
        [300, 500, 350, 3200, 1400, 600],
        [1100, 1500, 2100, 2600, 3300, 2800],
        [2400, 2500, 2600, 2800, 3000, 2700],
    ]
)
WAVELENGTHS = [480, 560, 690, 760, 1600, 2200]
HAZE = np.array([2500, 1700, 1300, 1000, 1000, 1000])
CUBE = np.array([np.interp(np.linspace(400, 2500, 200), WAVELENGTHS, spectrum) for spectrum in GROUND])


def rgb_of(colors):
    return np.array([list(bytes.fromhex(color[1:])) for color in colors])


def least_difference(colors):
    """The CIEDE2000 difference of the most alike pair."""
    lab = rgb2lab(rgb_of(colors) / 255)
    return min(deltaE_ciede2000(one, other) for one, other in combinations(lab, 2))


def strongest(rgb):
    return ("red", "green", "blue")[np.argmax(rgb)]


def colors_of_covers(path, spectra, dtype="uint16", noise=25, descriptions=None):
    """The colour on the map of each cover of a scene, as red, green and blue."""
    truth = patches(classes=len(spectra))
    covers = np.unique(truth, return_inverse=True)[1].reshape(truth.shape)
    values = spectra[covers].transpose(2, 0, 1)
    values = values + np.random.default_rng(0).uniform(-noise, noise, values.shape)
    result = segment.run(write(path, values.astype(dtype), descriptions), k=len(spectra))
    assert not any(entry.suggested for entry in result.classes)
    commonest = [np.bincount(result.labels[covers == cover]).argmax() for cover in range(len(spectra))]
    return [result.model.classes[value - 1].rgb for value in commonest]


def assert_dark_to_bright(colors):
    lightness = rgb2lab(np.array(colors) / 255)[:, 0]
    assert (np.diff(lightness) > 0).all()
    assert "green" not in map(strongest, colors)


@pytest.mark.parametrize(
    "spectra",
    [GROUND, GROUND[:, :4], GROUND + HAZE, GROUND * [1, 1, 1, 0.4, 1, 1], CUBE, np.tile(GROUND, 5)],
    ids=["six bands", "four bands", "hazy", "weak infrared", "spectrometer", "five dates"],
)
def test_without_roles_water_is_blue_forest_green_and_soil_earthy(tmp_path, spectra):
    water, forest, soil, concrete = colors_of_covers(tmp_path / "a.tif", spectra)
    assert [strongest(water), strongest(forest), strongest(soil)] == ["blue", "green", "red"]
    assert sum(concrete) > sum(soil) > sum(forest)


def test_a_faint_band_is_not_taken_for_the_near_infrared(tmp_path):
    vapour = [1100, 600, 150, 50]
    spectra = np.column_stack([GROUND, vapour])
    water, forest, _, _ = colors_of_covers(tmp_path / "a.tif", spectra)
    assert [strongest(water), strongest(forest)] == ["blue", "green"]


@pytest.mark.parametrize("bands", [[3, 2, 1], [2, 1, 0, 3]], ids=["colour infrared", "red first"])
def test_aerial_pictures_with_infrared_get_natural_colours(tmp_path, bands):
    water, forest, soil, _ = colors_of_covers(tmp_path / "a.tif", GROUND[:, bands] / 14, "uint8", noise=2)
    assert [strongest(water), strongest(forest), strongest(soil)] == ["blue", "green", "red"]


def test_a_camera_keeps_its_colours_and_red_tiles_are_not_taken_for_infrared(tmp_path):
    spectra = np.array([[30, 60, 110], [50, 90, 45], [190, 90, 60], [200, 200, 200]])
    pool, lawn, tiles, paving = colors_of_covers(tmp_path / "a.tif", spectra, "uint8", noise=3)
    assert [strongest(pool), strongest(lawn), strongest(tiles)] == ["blue", "green", "red"]
    assert np.ptp(paving) < 20


@pytest.mark.parametrize("band_count", [1, 2])
def test_too_few_bands_for_colour_run_from_dark_to_bright(tmp_path, band_count):
    spectra = np.outer(np.arange(1, 5), np.full(band_count, 1000))
    assert_dark_to_bright(colors_of_covers(tmp_path / "a.tif", spectra))


def test_a_series_of_an_index_is_not_taken_for_light(tmp_path):
    spectra = GROUND[np.argsort(GROUND.sum(axis=1))]
    names = [f"NDVI_2020-0{month}" for month in range(1, 7)]
    assert_dark_to_bright(colors_of_covers(tmp_path / "a.tif", spectra, descriptions=names))


def test_bands_that_do_not_rise_together_are_not_taken_for_light(tmp_path):
    spectra = np.array([[30, 10, 10, 10], [10, 50, 10, 10], [10, 10, 70, 10], [10, 10, 10, 90]]) * 100
    assert_dark_to_bright(colors_of_covers(tmp_path / "a.tif", spectra))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("k", "least"), [(12, 8), (20, 6)])
def test_the_classes_of_a_real_scene_are_told_apart(named, k, least):
    scene = scenes.OLINDA
    if not named:
        with rasterio.open(scene) as dataset:
            scene = dataset.read()
    classes = segment.run(scene, k=k).model.classes
    assert least_difference([entry.color for entry in classes]) > least
    families = {"Water": "blue", "Dense": "green"}
    for entry in classes:
        cover = entry.name.split()[0]
        if cover in families:
            assert strongest(entry.rgb) == families[cover]


@pytest.mark.parametrize("rgb", [(20, 70, 150), (16, 84, 44), (150, 92, 70), (0, 128, 128), (128, 0, 128), (0, 0, 0)])
def test_one_colour_is_pushed_into_as_many_as_are_needed(rgb):
    wanted = to_oklab(np.tile(rgb, (255, 1)) / 255)
    assert len(set(distinct_colors(wanted))) == 255
    assert least_difference(distinct_colors(wanted[:12])) > 5


def test_colours_that_are_apart_stay_where_they_are():
    rgb = np.array([[36, 72, 144], [48, 132, 60], [228, 192, 144]])
    assert np.array_equal(rgb_of(distinct_colors(to_oklab(rgb / 255))), rgb)


def test_oklab_has_its_published_values():
    white_and_red = to_oklab(np.array([[1.0, 1, 1], [1, 0, 0]]))
    assert np.allclose(white_and_red, [[1, 0, 0], [0.628, 0.225, 0.126]], atol=1e-3)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    pixels=arrays(float, st.tuples(st.integers(1, 8), st.integers(2, 30)), elements=st.integers(-300, 300)),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    roles=st.sampled_from([(), ("red", "green", "blue", "nir"), ("nir", "red")]),
)
def test_any_spectra_get_different_colours_and_the_same_each_time(pixels, scale, roles):
    role_at = dict(enumerate(roles))
    bands = tuple(Band(f"band {at + 1}", at + 1, role_at.get(at)) for at in range(len(pixels)))
    band_set = BandSet(bands, offered=len(bands), sensor=None, units="raw numbers")
    pixels = pixels * scale
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        legend = Namer(band_set, pixels).legend(pixels.T)
    assert len({entry.color for entry in legend}) == len(legend)
    assert legend == Namer(band_set, pixels).legend(pixels.T)


def test_raw_numbers_get_the_same_names_in_16_bits_as_in_bytes():
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read()[:4]
    results = [segment.run(v, k=5, band_names="blue,green,red,nir") for v in (values, values.astype("uint16") * 20)]
    in_bytes, in_words = ([entry.name for entry in result.classes] for result in results)
    assert in_words == in_bytes
    assert "Dense vegetation" in in_words
