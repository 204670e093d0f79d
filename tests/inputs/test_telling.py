"""Saying what bands are with `band_names` and `sensor`, and what a model does where nobody has said."""

import numpy as np
import pytest

import segment
from segment.inputs import sensors
from tests import scenes
from tests.inputs.test_more_products import ROLES, level_2
from tests.inputs.test_products import landsat
from tests.scenes import write


def roles(result):
    return [band.role for band in result.model.band_set.bands]


@pytest.mark.parametrize(
    ("words", "sensor"),
    [
        ("sentinel2 S2 Sentinel-2 sentinel_2A", sensors.SENTINEL2),
        ("landsat-8 L8 Landsat9 LC08 oli", sensors.LANDSAT_OLI),
        ("landsat7 L5 ETM+ tm", sensors.LANDSAT_TM),
        ("planetscope Planet", sensors.PLANETSCOPE),
        ("sentinel-1 s1", sensors.SENTINEL1),
    ],
)
def test_sensors_are_found_as_people_spell_them(words, sensor):
    assert all(sensors.sensor_called(word) is sensor for word in words.split())


@pytest.mark.parametrize(
    "options",
    [
        {"band_names": ROLES},
        {"sensor": "landsat7"},
        {"sensor": "S2"},
        {"sensor": "L8", "band_names": "B2,B3,B4,B5,B6,B7"},
        {"band_names": "B02,B03,B04,B08,B11,B12"},
    ],
)
def test_arrays_files_and_folders_are_told_and_their_models_remember(tmp_path, truth, options):
    values = scenes.paint(truth, 6)
    for letter, band in zip("abcdef", values, strict=True):
        write(tmp_path / "folder" / f"{letter}.tif", band)
    for at, scene in enumerate((values, write(tmp_path / "stack.tif", values), tmp_path / "folder")):
        result = segment.run(scene, k=4, **options)
        assert roles(result) == ROLES
        assert result.classes[0].name == "Water"
        result.model.save(tmp_path / f"{at}.json")
        assert np.array_equal(segment.apply(tmp_path / f"{at}.json", scene).labels, result.labels)


def test_given_names_replace_wrong_ones_but_are_not_forced_on_other_scenes(tmp_path, values):
    wrong = write(tmp_path / "wrong.tif", values, ["red", "green", "blue", "pan"])
    fitted = segment.run(wrong, k=4, band_names=ROLES[:4])
    assert np.array_equal(segment.apply(fitted.model, wrong).labels, fitted.labels)
    backwards = write(tmp_path / "backwards.tif", values[::-1], ROLES[3::-1])
    assert np.array_equal(segment.apply(fitted.model, backwards).labels, fitted.labels)


def test_names_follow_the_order_in_which_files_are_given(tmp_path, values):
    paths = [write(tmp_path / f"{letter}.tif", band) for letter, band in zip("dbca", values, strict=True)]
    result = segment.run(paths, k=4, band_names=ROLES[:4])
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0, :4], abs=5)
    assert np.array_equal(segment.apply(result.model, paths).labels, result.labels)


def test_a_batch_is_told(tmp_path, values):
    scenes.write_tiles(tmp_path / "in", values, side=60)
    results = []
    segment.run_batch(tmp_path / "in", tmp_path / "out", k=4, sensor="planet", labels_only=True, on_tile=results.append)
    assert [roles(result) for result in results] == [ROLES[:4]] * 4


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--band-names", "red,nir"), ("2 names", "4 bands")),
        (("--sensor", "spot"), ("spot", "sentinel-2", "landsat-8")),
        (("--sensor", "modis"), ("4 unnamed bands", "--band-names")),
    ],
)
def test_what_cannot_be_true_is_refused_with_the_choices(command, scene, words, said):
    command(scene, *words).refused(*said)


def test_numbered_bands_do_not_match_where_one_side_has_no_sensor(tmp_path, truth):
    values = level_2(scenes.paint(truth, 6))
    unknown = write(tmp_path / "a.tif", values[:4], ["SR_B2", "SR_B3", "SR_B4", "SR_B5"])
    product = landsat(tmp_path / "product", truth)
    with pytest.raises(segment.InputError, match="Fit the model again with `sensor`"):
        segment.apply(segment.run(unknown, k=4).model, product)

    model = segment.run(product, k=4, bands="1-4").model
    with pytest.raises(segment.InputError, match="Say what the scene holds"):
        segment.apply(model, unknown)
    assert scenes.ari(segment.apply(model, unknown, sensor="landsat8").labels, truth) == 1
