"""Clustering on other rasters and on indices too."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.vrt import WarpedVRT

import segment
from tests import scenes
from tests.areas.products import NAMES


@pytest.fixture
def heights(tmp_path, truth):
    """Canopy height in another CRS and at 2 m. It alone tells cover 3 from cover 1."""
    fine = np.where(truth == 3, 25, 2).repeat(5, 0).repeat(5, 1).astype("float32")
    fine += np.random.default_rng(0).normal(0, 2, fine.shape).astype("float32")
    path = scenes.write(tmp_path / "utm.tif", np.pad(fine, 50, "edge"), transform=scenes.shifted(-10, -10, size=2))
    with rasterio.open(path) as dataset, WarpedVRT(dataset, crs="EPSG:4326", nodata=-9999) as warped:
        return scenes.write(
            tmp_path / "canopy.tif", warped.read(), crs=warped.crs, transform=warped.transform, nodata=-9999
        )


@pytest.fixture
def alike(tmp_path, truth):
    return scenes.write(tmp_path / "scene.tif", scenes.paint(np.where(truth == 3, 1, truth)), NAMES)


def test_a_layer_parts_what_the_bands_cannot_and_apply_asks_for_it(command, alike, heights, truth):
    result = command(alike, "--layer", heights, "--layer", "ndvi", "--json").succeeded().objects[0]
    assert result["bands"] == [*NAMES, "canopy", "ndvi"]
    labels = scenes.read(result["outputs"]["labels"])
    assert scenes.ari(labels, truth) > 0.97
    tall = max(result["classes"], key=lambda entry: entry["mean"][4])
    assert tall["mean"][4:] == pytest.approx([25, 3100 / 3700], rel=0.03)

    model = result["outputs"]["model"]
    command("apply", model, alike, "-o", "again").refused("layer canopy", "--layer")
    command("apply", model, alike, "--layer", heights, "-o", "again").succeeded()
    assert np.array_equal(scenes.read("again/scene_labels.tif"), labels)


def test_by_default_a_smooth_layer_does_not_outweigh_the_bands(tmp_path, scene, truth):
    slope = np.indices(truth.shape)[1].astype("float32") * 10
    path = scenes.write(tmp_path / "dem.tif", slope)
    assert scenes.ari(segment.run(scene, layer=path, k=4).labels, truth) > 0.9
    assert scenes.ari(segment.run(scene, layer={path: 20}, k=4).labels, truth) < 0.2


def test_a_changed_layer_is_other_input(command, alike, heights):
    command(alike, "--layer", heights, "--labels-only").succeeded()
    with rasterio.open(heights, "r+") as dataset:
        dataset.update_tags(changed="yes")
    command(alike, "--layer", heights, "--labels-only").refused("--overwrite")


def test_tiles_share_a_layer_that_lies_among_them(tmp_path, heights, truth):
    scenes.write_tiles(tmp_path / "in", scenes.paint(np.where(truth == 3, 1, truth)), 60)
    layer = Path(heights).rename(tmp_path / "in" / "canopy.tif")
    batch = segment.run_batch(tmp_path / "in", tmp_path / "out", layer=layer)
    assert batch.counts == {"done": 4}
    assert scenes.ari(scenes.read(batch.outputs["labels"]), truth) > 0.97


def test_bad_layers_get_one_line(command, scene, truth):
    far = scenes.write("far.tif", truth.astype("uint8"), transform=scenes.shifted(5000, 0))
    command(scene, "--layer", far).refused("far.tif does not overlap")
    command(scene, "--layer", "ndvi").refused("needs the bands nir and red", "--band-names")
    command(scene, "--layer", "ndvj").refused("no file and no index", status=2)
    command(scene, "--layer", "far.tif:0").refused("weight", status=2)
    command(scene, "--layer", "missing.tif").refused("missing.tif")
