"""A map against a reference raster, polygons or points."""

import json
from itertools import product

import numpy as np
import pytest
import shapely
from rasterio.crs import CRS
from rasterio.warp import transform_geom
from sklearn import metrics

import segment
from segment.base.workers import serial_map
from segment.compare.accuracy import assess
from segment.compare.maps import MapInMemory
from segment.raster.attributes import read_class_names
from segment.raster.grid import Grid
from tests import scenes
from tests.scenes import write

NAMES = ["water", "forest", "soil", "crops"]


def write_labels(path, labels):
    return write(path, labels.astype("uint8"), nodata=0)


def write_shapes(path, kind, truth):
    """One point, or a box of 4 by 4 pixels, in each patch, in degrees."""
    features = []
    for row, column in product(range(10, 96, 24), range(10, 120, 24)):
        west, north = scenes.UTM["transform"] @ (column, row)
        shape = shapely.box(west, north - 40, west + 40, north)
        if kind == "Point":
            shape = shape.centroid
        feature = {
            "type": "Feature",
            "geometry": transform_geom(scenes.UTM["crs"], "EPSG:4326", shape),
            "properties": {"cover": NAMES[truth[row, column]], "by": "x"},
        }
        features.append(feature)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


def scikit_learn_measures(truth, clusters):
    """Each measure, with each cluster matched to the class that it overlaps most."""
    mapped = np.zeros_like(truth)
    for cluster in np.unique(clusters):
        members = clusters == cluster
        mapped[members] = np.bincount(truth[members]).argmax()
    pairs = metrics.cluster.pair_confusion_matrix(truth, clusters)
    disagreeing = pairs[0, 1] + pairs[1, 0]
    return {
        "confusion": metrics.confusion_matrix(truth, mapped),
        "overall_accuracy": metrics.accuracy_score(truth, mapped),
        "kappa": metrics.cohen_kappa_score(truth, mapped),
        "ari": metrics.adjusted_rand_score(truth, clusters),
        "nmi": metrics.normalized_mutual_info_score(truth, clusters),
        "minkowski": np.sqrt(disagreeing / pairs[1].sum()),
        "producers_accuracy": metrics.recall_score(truth, mapped, average=None),
        "users_accuracy": metrics.precision_score(truth, mapped, average=None),
    }


def test_assess_agrees_with_scikit_learn(command):
    rng = np.random.default_rng(0)
    shape = (600, 2100)
    reference = rng.integers(0, 5, shape, "uint8")
    labels = reference.copy()
    labels[rng.random(shape) < 0.3] += 4  # Each class is split in two,
    wrong = rng.random(shape) < 0.4  # and much is noise.
    labels[wrong] = rng.integers(0, 9, wrong.sum())

    ran = command("assess", write_labels("labels.tif", labels), write("reference.tif", reference), "--json")
    assert ran.status == 0, ran.err
    (result,) = ran.objects
    both = (reference > 0) & (labels > 0)
    for key, expected in scikit_learn_measures(reference[both], labels[both]).items():
        np.testing.assert_allclose(result[key], expected, rtol=1e-9, err_msg=key)
    on_nodata = np.count_nonzero(reference[labels == 0])
    assert f"{on_nodata:,} reference observations lie on nodata" in ran.err
    assert "flatters" in ran.err
    assert "0 is taken as unlabelled" in ran.err


@pytest.mark.parametrize(("kind", "observations"), [("Point", 20), ("Polygon", 320)])
def test_shapes_in_another_crs(command, tmp_path, truth, kind, observations):
    labels = write_labels("labels.tif", np.minimum(truth + 1, 3))
    reference = write_shapes(tmp_path / "reference.geojson", kind, truth)
    command("assess", labels, reference).refused("--field", "cover, by")

    as_json = command("assess", labels, reference, "--field", "Cover", "--json")
    assert as_json.status == 0, as_json.err
    (result,) = as_json.objects
    assert result["observations"] == observations
    assert result["overall_accuracy"] == 0.75
    assert result["matching"]["1"] == "water"

    as_text = command("assess", labels, reference, "--field", "cover")
    assert as_text.status == 0, as_text.err
    assert "Overall accuracy 75.0%" in as_text.out


def test_named_classes_are_matched_by_name_even_when_wrong(tmp_path, scene, truth):
    fitted = segment.run(scene, k=4).model
    model = fitted.relabel(name={1: "Forest", 2: "Water", 3: "Soil", 4: "Crops"})
    labels = segment.apply(model, scene, output=tmp_path, labels_only=True).outputs["labels"]
    reference = write_shapes(tmp_path / "reference.geojson", "Point", truth)
    result = segment.assess(labels, reference, field="cover")
    assert result.overall_accuracy == 0.5
    assert result.ari == 1


def test_a_released_table_gives_only_the_names_that_are_no_suggestions(tmp_path):
    released = scenes.RELEASED / "progress_1" / "single" / "t00_labels.tif.aux.xml"
    table = released.read_text("utf-8").replace("Water 1 (suggested)", "Lake")
    (tmp_path / "labels.tif.aux.xml").write_text(table, "utf-8")
    assert read_class_names(str(tmp_path / "labels.tif")) == {1: "Lake"}


@pytest.mark.parametrize("kind", ["Point", "Polygon", "raster"])
def test_a_map_in_memory_is_assessed_like_its_file(tmp_path, truth, kind):
    labels = np.minimum(truth + 1, 3).astype("uint8")
    labels[:20] = 0
    grid = Grid(*labels.shape, scenes.UTM["transform"], CRS.from_string(scenes.UTM["crs"]))
    if kind == "raster":
        reference = write_labels(tmp_path / "reference.tif", truth + 1)
        field = None
    else:
        reference = write_shapes(tmp_path / "reference.geojson", kind, truth)
        field = "cover"

    from_file = assess(write_labels(tmp_path / "labels.tif", labels), reference, field, serial_map)
    assert assess(MapInMemory(labels, grid, names={}), reference, field, serial_map) == from_file


def test_a_reference_raster_on_another_grid(tmp_path, truth):
    labels = write_labels(tmp_path / "labels.tif", truth + 1)
    coarse = truth[24::2, ::2].astype("int16")
    reference = write(tmp_path / "coarse.tif", coarse, nodata=-1, transform=scenes.shifted(rows=24, size=20))
    result = segment.assess(labels, reference)
    assert result.observations == 72 * 120
    assert result.overall_accuracy == 1
    assert result.classes == ["0", "1", "2", "3"]


def test_references_that_cannot_be_compared_are_refused(tmp_path, truth):
    labels = write_labels(tmp_path / "labels.tif", truth + 1)
    far = write(tmp_path / "far.tif", truth.astype("uint8"), transform=scenes.shifted(5000))
    fractions = write(tmp_path / "fractions.tif", truth + 0.5)
    measurements = write(tmp_path / "heights.tif", np.arange(truth.size, dtype="int16").reshape(truth.shape))
    with pytest.raises(segment.InputError, match="overlap"):
        segment.assess(labels, far)
    with pytest.raises(segment.InputError, match="whole numbers"):
        segment.assess(labels, fractions)
    with pytest.raises(segment.InputError, match="more than 1024 classes"):
        segment.assess(labels, measurements)
    with pytest.raises(segment.InputError, match="`field` names a column"):
        segment.assess(labels, labels, field="cover")
