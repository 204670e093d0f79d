"""An accuracy is not flattered by how classes are matched, or by what is left out of the reference."""

import json

import numpy as np
import pytest
import rasterio
from rasterio.crs import CRS

from segment import InputError
from segment.base.workers import serial_map
from segment.compare.accuracy import assess
from segment.compare.maps import MapInMemory
from segment.raster.grid import Grid
from tests import scenes
from tests.compare.test_accuracy import write_labels, write_shapes
from tests.scenes import write


def named_map(labels, names):
    grid = Grid(*labels.shape, scenes.UTM["transform"], CRS.from_string(scenes.UTM["crs"]))
    return MapInMemory(labels.astype("uint8"), grid, names)


@pytest.fixture
def scored(tmp_path, truth):
    """Assess a map whose classes 1 to 4 are truly water, forest, soil and crops, with five points in each."""
    reference = write_shapes(tmp_path / "reference.geojson", "Point", truth)
    return lambda names, **options: assess(named_map(truth + 1, names), reference, "cover", serial_map, **options)


def test_a_name_that_the_reference_lacks_is_wrong_and_frees_no_other(scored):
    result = scored({1: " WATER ", 2: "Soil", 3: "Forest", 4: "Urban"})
    assert result.overall_accuracy == 0.25
    assert result.matching == {1: "water", 2: "soil", 3: "forest", 4: "Urban"}
    assert result.classes == ["crops", "forest", "soil", "water", "Urban"]
    assert result.producers_accuracy == [0, 0, 0, 1, None]
    assert result.users_accuracy == [None, 0, 0, 1, 0]


def test_only_unnamed_classes_are_matched_by_overlap(scored):
    names = {1: "Forest", 2: "Class 2"}
    result = scored(names)
    assert result.overall_accuracy == 0.75
    assert result.matched_by == {1: "name", 2: "overlap", 3: "overlap", 4: "overlap"}
    assert scored(names, match="overlap").overall_accuracy == 1
    assert scored({1: "Water"}, match="name").overall_accuracy == 0.25
    assert scored({1: "Cloud"}).overall_accuracy == 0.75


def test_legends_that_share_no_name_are_refused(scored, tmp_path, truth):
    names = {1: "Eau", 2: "Forêt", 3: "Sol", 4: "Cultures"}
    with pytest.raises(InputError, match="`match='overlap'`"):
        scored(names)
    assert scored(names, match="name").overall_accuracy == 0
    with pytest.raises(InputError, match="no class that you named"):
        scored({}, match="name")

    numbers = write_labels(tmp_path / "numbers.tif", truth + 1)
    with pytest.raises(InputError, match="`match='overlap'`"):
        assess(named_map(truth + 1, {1: "Water"}), numbers, None, serial_map)


def test_spellings_of_a_reference_name_are_one_class_and_lost_points_are_counted(tmp_path, truth):
    path = tmp_path / "reference.geojson"
    write_shapes(path, "Point", truth)
    collection = json.loads(path.read_text())
    for feature in collection["features"][::3]:
        feature["properties"]["cover"] = feature["properties"]["cover"].upper() + " "
    collection["features"][1]["geometry"]["coordinates"] = [105, 0]
    collection["features"][2]["geometry"]["coordinates"] = [15.5, 45]
    path.write_text(json.dumps(collection))
    result = assess(named_map(truth + 1, {1: "Water"}), str(path), "cover", serial_map)
    assert len(result.classes) == 4
    assert result.overall_accuracy == 1
    assert "2 of 20 reference points lie outside the map, and are left out." in result.notes


def against_raster(folder, labels, reference, tag=None, **options):
    path = write(folder / "reference.tif", reference, nodata=tag)
    return assess(named_map(labels, {}), path, None, serial_map, **options)


@pytest.mark.parametrize("flooded", [1, 255])
def test_zero_is_a_class_in_a_flood_mask(tmp_path, truth, flooded):
    flood = np.where(truth == 0, flooded, 0).astype("uint8")
    result = against_raster(tmp_path, truth // 2 + 1, flood)
    assert result.classes == ["0", str(flooded)]
    assert result.overall_accuracy == 0.75


@pytest.mark.parametrize(("gap", "dtype"), [(-1, "int16"), (255, "uint8"), (-9999, "float32"), (np.nan, "float32")])
def test_zero_is_a_class_beside_another_mark_of_gaps(tmp_path, truth, gap, dtype):
    reference = truth.astype(dtype)
    reference[:10] = gap
    result = against_raster(tmp_path, truth // 2 + 1, reference)
    assert result.classes == ["0", "1", "2", "3"]
    assert result.observations == reference[10:].size


@pytest.mark.parametrize("size", [10, 5, 20])
def test_a_mask_band_marks_the_gaps(tmp_path, truth, size):
    reference = np.kron(truth, np.ones((2, 2), int))[:: size // 5, :: size // 5].astype("uint8")
    path = write(tmp_path / "reference.tif", reference, transform=scenes.shifted(size=size))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_mask(np.indices(reference.shape)[0] * size >= 100)
    result = assess(named_map(truth + 1, {}), path, None, serial_map)
    assert result.classes == ["0", "1", "2", "3"]
    assert result.observations == truth[10:].size


def test_zero_is_unlabelled_in_a_sparse_reference(tmp_path, truth):
    reference = np.zeros(truth.shape, "float32")
    reference[::7] = truth[::7] + 1
    result = against_raster(tmp_path, truth + 1, reference[:50])
    assert result.classes == ["1", "2", "3", "4"]
    assert result.observations == np.count_nonzero(reference[:50])


def test_a_zero_that_looks_like_cover_is_not_dropped(tmp_path, truth):
    reference = truth.astype("uint8")
    with pytest.raises(InputError, match="`nodata='none'`"):
        against_raster(tmp_path, truth + 1, reference)
    assert against_raster(tmp_path, truth + 1, reference, nodata=0).classes == ["1", "2", "3"]
    assert against_raster(tmp_path, truth + 1, reference, tag=1, nodata=3).classes == ["0", "1", "2"]


def test_a_reference_of_one_class_cannot_score_unnamed_classes(command, truth):
    labels = write_labels("labels.tif", truth // 2 + 1)
    flood = write("flood.tif", (truth[12:] == 0).astype("uint8"), nodata=0, transform=scenes.shifted(rows=12))
    command("assess", labels, flood).refused("--nodata none")
    ran = command("assess", labels, flood, "--nodata", "none", "--json")
    assert ran.status == 0, ran.err
    assert ran.objects[0]["observations"] == truth[12:].size
