"""Values that no metadata explains: Sentinel-2's offset, radar's power, and quantised embeddings."""

from dataclasses import replace

import numpy as np
import pytest

import segment
from tests import scenes
from tests.inputs.test_products import SAFE, landsat, sentinel2
from tests.scenes import ari, shifted, write

S2 = ["B02", "B03", "B04", "B08", "B11", "B12"]
DESERT = np.array([[1500, 2000, 2700, 3300, 4300, 3900]]) + np.arange(4)[:, None] * 400


def band_files(folder, values, day="20210601", rows=0):
    for name, band in zip(S2, values, strict=True):
        write(folder / f"T33UXP_{day}T100031_{name}_10m.tif", band, transform=shifted(rows))
    return folder


def batch_labels(folder, output, k=4):
    results = []
    segment.run_batch(folder, output, k=k, labels_only=True, on_tile=results.append)
    return [result.labels for result in results]


def test_two_baselines_without_metadata_share_their_classes(tmp_path, truth):
    values = scenes.paint(truth, 6)
    band_files(tmp_path / "in", values)
    band_files(tmp_path / "in", values + 1000, "20230601", rows=96)
    old, new = batch_labels(tmp_path / "in", tmp_path / "out")
    assert np.array_equal(old, new)
    assert ari(old, truth) == 1


def test_fill_in_some_bands_does_not_hide_the_offset(tmp_path, truth):
    values = scenes.paint(truth, 6) + 1000
    values[4:, :, -2:] = 0
    result = segment.run(write(tmp_path / "clip.tif", values, S2), k=4)
    assert result.classes[0].mean[:4] == pytest.approx(scenes.SPECTRA[0, :4], abs=100)


def test_a_baseline_in_the_path_settles_a_bright_scene(tmp_path, truth):
    values = scenes.paint(truth, 6, spectra=DESERT)
    fitted = segment.run(band_files(tmp_path / "S2A_MSIL2A_N0300_R122", values), k=4)
    assert fitted.classes[0].mean == pytest.approx(DESERT[0] / 10_000, abs=5e-4)
    newer = band_files(tmp_path / "S2A_MSIL2A_N0510_R122", values + 1000)
    assert np.array_equal(segment.apply(fitted.model, newer).labels, fitted.labels)


def test_an_offset_that_a_provider_took_off_is_not_taken_off_again(tmp_path, truth):
    result = segment.run(band_files(tmp_path / "S2A_MSIL2A_N0510_R122", scenes.paint(truth, 6)), k=4)
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0] / 10_000, abs=5e-4)


def test_bright_scenes_on_two_scales_are_refused(tmp_path, truth):
    values = scenes.paint(truth, 6, spectra=DESERT)
    model = segment.run(band_files(tmp_path / "old", values), k=4).model
    with pytest.raises(segment.InputError, match=r"baseline 04\.00"):
        segment.apply(model, band_files(tmp_path / "new", values + 1000))


@pytest.mark.parametrize("offset", [0, 1000])
def test_bright_tiles_keep_the_scale_of_their_batch(tmp_path, truth, offset):
    for at, cover in enumerate([truth * 0 + 2, truth * 0 + 2, truth]):
        write(tmp_path / "in" / f"{at}.tif", scenes.paint(cover, 6) + offset, S2, transform=shifted(96 * at))
    soil, _, mixed = batch_labels(tmp_path / "in", tmp_path / "out")
    assert np.array_equal(np.unique(soil), np.unique(mixed[truth == 2]))


def test_models_pass_between_a_product_its_bare_bands_and_their_array(tmp_path, truth):
    product = sentinel2(tmp_path / SAFE, truth, 0)
    values = scenes.paint(truth, 6) + 1000
    bare = band_files(tmp_path / "bare", values)
    assert ari(segment.apply(segment.run(product, k=4).model, bare).labels, truth) == 1
    fitted = segment.run(bare, k=4)
    assert ari(segment.apply(fitted.model, product).labels[6:], truth[6:]) == 1
    assert np.array_equal(segment.apply(fitted.model, values).labels, fitted.labels)


@pytest.fixture
def power(truth):
    levels = np.array([[-22, -28], [-8, -14], [-13, -22], [-3, -9]])[truth]
    speckle = np.random.default_rng(0).gamma(12, 1 / 12, (2, *truth.shape))
    return (10 ** (np.moveaxis(levels, -1, 0) / 10) * speckle).astype("float32")


@pytest.mark.parametrize("names", [["VV", "VH"], ["Sigma0_HH", "Sigma0_HV"], None])
def test_radar_gives_one_map_from_power_and_from_decibels(tmp_path, power, names):
    in_power = write(tmp_path / "a.tif", power, names)
    in_decibels = write(tmp_path / "b.tif", 10 * np.log10(power), names)
    fitted = segment.run(in_decibels, k=4)
    assert ari(segment.run(in_power, k=4).labels, fitted.labels) > 0.999
    assert np.mean(segment.apply(fitted.model, in_power).labels == fitted.labels) > 0.999


def test_radar_without_power_is_nodata_and_its_angle_is_no_band(tmp_path, power):
    power[1, 40:44] = -1e-4
    angle = 30 + np.indices(power.shape[1:], "float32")[1:] / 10
    result = segment.run(write(tmp_path / "a.tif", np.vstack([power, angle]), ["VV", "VH", "angle"]), k=4)
    assert result.model.band_names == ["VV", "VH"]
    assert np.array_equal(result.labels == 0, power[1] < 0)


def test_optical_fractions_are_not_taken_for_radar(values):
    result = segment.run((values[2:] / 10_000).astype("float32"), k=4)
    assert result.model.band_set.units == "fractions"


def test_alphaearth_is_dequantised(tmp_path, truth):
    rng = np.random.default_rng(0)
    embedding = np.moveaxis(rng.normal(size=(4, 64))[truth], -1, 0) + rng.normal(0, 0.05, (64, *truth.shape))
    embedding /= np.linalg.norm(embedding, axis=0)
    stored = np.rint(np.sign(embedding) * np.sqrt(np.abs(embedding)) * 127.5).astype("int8")
    stored[:, 40:44] = -128
    names = [f"A{number:02}" for number in range(64)]
    result = segment.run(write(tmp_path / "a.tif", stored, names), k=4)
    assert np.array_equal(result.labels == 0, stored[0] == -128)
    assert np.linalg.norm(result.classes[0].mean) == pytest.approx(1, abs=0.02)
    applied = segment.apply(result.model, write(tmp_path / "b.tif", embedding.astype("float32"), names))
    assert np.array_equal(applied.labels[44:], result.labels[44:])


def as_format_1(model, names, sensor, units):
    """A model of values as they are stored, as format 1 recorded it for named bands."""
    bands = tuple(replace(band, name=name) for band, name in zip(model.band_set.bands, names, strict=True))
    return replace(model, band_set=replace(model.band_set, bands=bands, sensor=sensor, units=units, revision=None))


def test_a_model_of_format_1_gets_the_numbers_that_it_was_fitted_on(tmp_path, truth, power):
    values = scenes.paint(truth, 6) + 1000
    fitted = segment.run(values, k=4)
    model = as_format_1(fitted.model, S2, "Sentinel-2 MSI", "raw numbers")
    assert np.array_equal(segment.apply(model, band_files(tmp_path / "s2", values)).labels, fitted.labels)

    product = landsat(tmp_path / "l8", truth, metadata=False)
    fitted = segment.run(np.array([scenes.read(path) for path in sorted(product.glob("*SR_B*"))]), k=4)
    model = as_format_1(fitted.model, ["B2", "B3", "B4", "B5", "B6", "B7"], "Landsat OLI", "raw numbers")
    assert np.array_equal(segment.apply(model, product).labels[13:], fitted.labels[13:])

    fitted = segment.run(write(tmp_path / "plain.tif", power, ["a", "b"]), k=4)
    model = as_format_1(fitted.model, ["VV", "VH"], None, "fractions")
    assert np.array_equal(segment.apply(model, write(tmp_path / "s1.tif", power, ["VV", "VH"])).labels, fitted.labels)
