import json

import numpy as np
import pytest
from rasterio.warp import transform
from sklearn import metrics

import segment
from tests import scenes
from tests.scenes import write

NAMES = ["water", "forest", "soil", "crops"]


def test_assess_agrees_with_scikit_learn(command):
    rng = np.random.default_rng(0)
    reference = rng.integers(0, 5, (600, 2100), "uint8")
    labels = np.where(
        rng.random(reference.shape) < 0.6,
        reference + 4 * (rng.random(reference.shape) < 0.3),
        rng.integers(0, 9, reference.shape),
    ).astype("uint8")
    ran = command("assess", write("labels.tif", labels, nodata=0), write("reference.tif", reference), "--json")
    (result,) = ran.objects
    both = (reference > 0) & (labels > 0)
    truth, clusters = reference[both], labels[both]
    mapped = np.array([0] + [np.bincount(truth[clusters == value]).argmax() for value in range(1, 9)])[clusters]
    pairs = metrics.cluster.pair_confusion_matrix(truth, clusters)
    assert result["confusion"] == metrics.confusion_matrix(truth, mapped).tolist()
    expected = {
        "overall_accuracy": metrics.accuracy_score(truth, mapped),
        "kappa": metrics.cohen_kappa_score(truth, mapped),
        "ari": metrics.adjusted_rand_score(truth, clusters),
        "nmi": metrics.normalized_mutual_info_score(truth, clusters),
        "minkowski": np.sqrt((pairs[0, 1] + pairs[1, 0]) / pairs[1].sum()),
        "producers_accuracy": metrics.recall_score(truth, mapped, average=None).tolist(),
        "users_accuracy": metrics.precision_score(truth, mapped, average=None).tolist(),
    }
    for key, value in expected.items():
        assert result[key] == pytest.approx(value), key
    assert "flatters" in ran.err and "0 is taken as unlabelled" in ran.err


def shapes(path, kind, truth):
    """One point, or a box of 4 by 4 pixels, in each patch, in degrees."""

    def degrees(column, row):
        x, y = scenes.UTM["transform"] @ (column, row)
        return [axis[0] for axis in transform(scenes.UTM["crs"], "EPSG:4326", [x], [y])]

    features = []
    for row in range(10, 96, 24):
        for column in range(10, 120, 24):
            ring = [degrees(column + x, row + y) for x, y in ((0, 0), (4, 0), (4, 4), (0, 4), (0, 0))]
            geometry = {"type": kind, "coordinates": [ring] if kind == "Polygon" else ring[0]}
            features.append(
                {"type": "Feature", "geometry": geometry, "properties": {"cover": NAMES[truth[row, column]], "by": "x"}}
            )
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize(("kind", "observations"), [("Point", 20), ("Polygon", 320)])
def test_shapes_in_another_crs(command, tmp_path, truth, kind, observations):
    labels = write("labels.tif", np.minimum(truth + 1, 3).astype("uint8"), nodata=0)
    reference = shapes(tmp_path / "reference.geojson", kind, truth)
    command("assess", labels, reference).refused("--field", "cover, by")
    (result,) = command("assess", labels, reference, "--field", "Cover", "--json").objects
    assert (result["observations"], result["overall_accuracy"], result["matching"]["1"]) == (
        observations,
        0.75,
        "water",
    )
    assert "Overall accuracy 75.0%" in command("assess", labels, reference, "--field", "cover").out


def test_named_classes_are_matched_by_name_even_when_wrong(tmp_path, scene, truth):
    model = segment.run(scene, k=4).model.relabel(name={1: "Forest", 2: "Water", 3: "Soil", 4: "Crops"})
    labels = segment.apply(model, scene, output=tmp_path, labels_only=True).outputs["labels"]
    result = segment.assess(labels, shapes(tmp_path / "r.geojson", "Point", truth), field="cover")
    assert (result.overall_accuracy, result.ari) == (0.5, 1)


def test_a_reference_raster_on_another_grid(tmp_path, truth):
    labels = write(tmp_path / "labels.tif", (truth + 1).astype("uint8"), nodata=0)
    coarse = write(
        tmp_path / "r.tif", truth[24::2, ::2].astype("int16"), nodata=-1, transform=scenes.shifted(24, 0, 20)
    )
    result = segment.assess(labels, coarse)
    assert (result.observations, result.overall_accuracy, result.classes) == (72 * 120, 1, ["0", "1", "2", "3"])
    with pytest.raises(segment.InputError, match="overlap"):
        segment.assess(labels, write(tmp_path / "far.tif", truth.astype("uint8"), transform=scenes.shifted(5000)))
