"""What counts as data."""

import numpy as np
import pytest
import rasterio

import segment
from tests import scenes
from tests.scenes import ari, write


@pytest.fixture
def collar(truth):
    rows, columns = np.indices(truth.shape)
    return (rows + columns < 45) | (rows + columns > 175)


@pytest.mark.parametrize(
    ("dtype", "fill", "declared"),
    [
        ("uint16", 0, 0),
        ("uint16", 0, None),
        ("uint16", 65535, None),
        ("int16", -9999, -9999),
        ("float32", np.nan, None),
        ("float32", np.inf, None),
        ("float32", -3.4e38, None),
        ("float32", -3.4028235e38, -3.40282e38),
        ("float32", -9999.9, -9999.9),
        ("float64", -1.7e308, None),
    ],
)
def test_fill_is_nodata_whatever_its_value(tmp_path, values, truth, collar, dtype, fill, declared):
    filled = np.where(collar, np.array(fill, dtype), values.astype(dtype))
    labels = segment.run(write(tmp_path / "a.tif", filled, nodata=declared), k=4).labels
    assert np.array_equal(labels == 0, collar)
    assert ari(labels[~collar], truth[~collar]) == 1


def test_a_collar_is_reported_and_can_be_kept(tmp_path, values, collar):
    path = write(tmp_path / "a.tif", values * ~collar)
    assert any("collar of 0" in note for note in segment.run(path, k=4).notes)
    assert segment.run(path, k=5, nodata="none").labels.all()


def test_a_collar_is_found_on_a_scene_too_large_to_read_whole():
    values = scenes.paint(scenes.patches(1100, 1100, side=100))
    values[:, :, :3] = 0
    assert np.count_nonzero(segment.run(values, k=4).labels == 0) == 3 * 1100


def test_nodata_can_be_given(tmp_path, values, collar):
    path = write(tmp_path / "a.tif", np.where(collar, np.uint16(7777), values))
    assert np.array_equal(segment.run(path, k=4, nodata=7777).labels == 0, collar)


def test_honest_zeros_and_saturated_cloud_stay_data(values, collar):
    one_band_dark = values.copy()
    one_band_dark[0, collar] = 0
    cloudy = (values // 20).astype("uint8")
    cloudy[:, :20, 30:60] = 255
    heights = np.maximum(np.indices((90, 90)).sum(axis=0) - 40, 0).astype("int16")
    for scene in (one_band_dark, cloudy, heights):
        assert segment.run(scene, k=3).labels.all()


def test_a_pixel_missing_one_band_is_left_out_and_counted(tmp_path, values):
    values[1, 10, :7] = 0
    result = segment.run(write(tmp_path / "a.tif", values, nodata=0), k=4)
    assert np.count_nonzero(result.labels == 0) == 7
    assert any(note.startswith("7 pixels have values in some bands only") for note in result.notes)


def test_in_bytes_a_pixel_is_fill_only_when_every_band_is(tmp_path, values, collar):
    dark = (values // 20).astype("uint8").clip(1) * ~collar
    dark[1, 50, 40:47] = 0
    assert np.array_equal(segment.run(write(tmp_path / "a.tif", dark, nodata=0), k=4).labels == 0, collar)


def test_constant_empty_and_qa_bands_are_dropped_and_named(tmp_path, values, truth):
    extra = np.stack([np.full_like(values[0], 9), np.zeros_like(values[0]), values[0] % 2 * 128 + 21824])
    names = ("a", "b", "c", "d", "flat", "void", "QA_PIXEL")
    result = segment.run(write(tmp_path / "a.tif", np.concatenate([values, extra]), names, nodata=0), k=4)
    assert result.model.band_names == ["a", "b", "c", "d"]
    assert all(name in " ".join(result.notes) for name in names[4:])
    assert ari(result.labels, truth) == 1


@pytest.mark.parametrize(
    ("bands", "dtype", "nodata"), [(3, "uint8", None), (3, "uint8", 255), (5, "uint16", None), (3, "float32", None)]
)
def test_binary_alpha_is_a_mask(tmp_path, truth, collar, bands, dtype, nodata):
    values = np.concatenate([scenes.paint(truth, bands) // 20, 255 * ~collar[None]]).astype(dtype)
    interpretation = ["gray"] + ["undefined"] * (bands - 1) + ["alpha"]
    result = segment.run(write(tmp_path / "a.tif", values, None, interpretation, nodata=nodata), k=4)
    assert len(result.model.band_names) == bands
    assert np.array_equal(result.labels == 0, collar)


def test_continuous_alpha_is_a_band(tmp_path, values):
    values = (values // 20).astype("uint8")
    values[3, 5, :10] = 0
    result = segment.run(write(tmp_path / "a.tif", values, None, ("red", "green", "blue", "alpha")), k=4)
    assert len(result.model.band_names) == 4
    assert result.labels.all()


@pytest.mark.parametrize("internal", [True, False])
def test_mask_bands_mask(tmp_path, values, collar, internal):
    path = write(tmp_path / "a.tif", values)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(~collar)
    assert np.array_equal(segment.run(path, k=4).labels == 0, collar)


def test_the_fringe_of_a_jpeg_collar_is_not_data(tmp_path, values, collar):
    rgb = (values[:3] // 16 + 70).astype("uint8") * ~collar
    path = write(tmp_path / "a.tif", rgb, nodata=0, compress="jpeg", photometric="ycbcr", blockysize=16)
    labels = segment.run(path, k=3).labels
    assert labels[~collar].all()
    assert np.count_nonzero(labels[collar]) < 0.02 * collar.sum()


def test_a_scene_without_data_or_contrast_says_so(tmp_path, values):
    with pytest.raises(segment.InputError, match="no valid pixel"):
        segment.run(write(tmp_path / "a.tif", values * 0, nodata=0))
    with pytest.raises(segment.InputError, match="one value"):
        segment.run(values * 0 + 7)


def test_few_distinct_pixels_lower_the_range_but_never_a_fixed_k(truth):
    flat = scenes.paint(truth % 3, noise=0)
    assert sorted(segment.run(flat).scores["sym"]) == [2, 3]
    with pytest.raises(segment.InputError, match="3 distinct"):
        segment.run(flat, k=5)
