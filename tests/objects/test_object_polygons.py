"""One polygon for each object, with its measures."""

import math
import warnings
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio.errors import NotGeoreferencedWarning
from rasterio.features import rasterize
from rasterio.transform import from_origin
from scipy import ndimage

import segment
from segment.objects import cutting
from tests import scenes


def read_polygons(result):
    """The polygons and their fields by name."""
    facts, _, outlines, columns = pyogrio.raw.read(result.outputs["polygons"])
    return shapely.from_wkb(outlines), dict(zip(facts["fields"], columns, strict=True))


def test_polygons_agree_with_the_rasters(tmp_path):
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read([1, 2, 3, 4])
    mask = np.ones(values.shape[1:], bool)
    mask[:70] = False
    mask[100:280, 240:270] = False
    path = scenes.write(tmp_path / "scene.tif", values, descriptions=["blue", "green", "red", "near infrared"])
    with rasterio.open(path, "r+") as dataset:
        dataset.scales = [0.002] * 4
        dataset.offsets = [0.01] * 4
    options = {"k": 4, "objects": 80, "polygons": True, "mask": mask}
    result = segment.run(path, output=tmp_path / "out", **options)
    polygons, fields = read_polygons(result)
    objects = result.objects
    numbers = fields["id"]

    assert sorted(numbers) == list(range(1, objects.max() + 1))
    assert shapely.is_valid(polygons).all()
    numbered = zip(polygons, numbers.tolist(), strict=True)
    assert np.array_equal(rasterize(numbered, objects.shape, transform=scenes.UTM["transform"]), objects)
    assert np.array_equal(fields["class"], ndimage.maximum(result.labels, objects, numbers))
    assert list(fields["name"]) == [result.classes[value - 1].name for value in fields["class"]]
    assert fields["area_ha"] == pytest.approx(shapely.area(polygons) / 10_000)
    assert fields["perimeter_m"] == pytest.approx(shapely.length(polygons))
    infrared = values[3] * 0.002 + 0.01
    assert fields["mean_near_infrared"] == pytest.approx(ndimage.mean(infrared, objects, numbers))
    assert fields["spread_near_infrared"] == pytest.approx(ndimage.standard_deviation(infrared, objects, numbers))
    confidence = segment.run(path, output=tmp_path / "other", confidence=True, **options).confidence
    assert np.array_equal(fields["confidence"], ndimage.maximum(confidence, objects, numbers))


@pytest.mark.parametrize(
    ("placement", "elongation", "perimeter"),
    [
        ({"transform": from_origin(500_000, 5_000_000, 10, 30)}, 3, 24 * 80),
        ({"crs": None, "transform": None}, 1, math.nan),
    ],
)
def test_shapes_are_measured_on_the_ground(tmp_path, truth, placement, elongation, perimeter):
    values = scenes.paint(truth, noise=0)
    path = scenes.write(tmp_path / "scene.tif", values, descriptions=["a", "A", "b", "c"], **placement)
    with warnings.catch_warnings(action="error", category=NotGeoreferencedWarning):
        result = segment.run(path, k=4, objects=100, polygons=True, output=tmp_path / "out")
    _, fields = read_polygons(result)
    assert len(fields["id"]) == 20
    assert fields["elongation"] == pytest.approx(elongation, rel=1e-3)
    assert fields["perimeter_m"] == pytest.approx(perimeter, rel=1e-3, nan_ok=True)
    assert fields["compactness"] == pytest.approx(math.pi * elongation / (1 + elongation) ** 2, rel=1e-3)
    assert fields["rectangularity"] == pytest.approx(1)
    assert fields["solidity"] == pytest.approx(1)
    assert sum(name.startswith("mean_") for name in fields) == 4


def test_too_many_polygons_point_to_larger_objects(command, scene, monkeypatch):
    monkeypatch.setattr(cutting, "MAX_POLYGONS", 10)
    ran = command(scene, "-k", 4, "--objects", 30, "--polygons", "-q")
    ran.refused("more than 10 objects", "--objects")
    assert scenes.visible("outputs") == []


def test_only_the_outputs_are_left(tmp_path, scene):
    result = segment.run(scene, k=4, objects=30, polygons=True, labels_only=True, output=tmp_path / "out")
    assert Path(result.outputs["polygons"]).exists()
    assert not list((tmp_path / "out").rglob("*.table"))
