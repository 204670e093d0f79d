"""The sample, masks, and the walk over windows."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.warp import transform

import segment
from segment.base.settings import Settings
from segment.base.workers import thread_map
from segment.inputs.memory import ArraySource
from segment.scenes.opening import open_scene
from segment.scenes.sampling import draw
from segment.scenes.walk import regroup, walk
from tests import scenes
from tests.scenes import write


def sample_of(array, size=2000, seed=0):
    with open_scene(ArraySource(array), Settings(nodata="none")) as scene:
        return draw(scene, size, 10**6, seed, map)


def places(height, width):
    """A scene whose two bands are each pixel's row and column."""
    return np.stack([np.broadcast_to(axis.astype("float32"), (height, width)) for axis in np.ogrid[:height, :width]])


def test_the_sample_holds_real_pixels_with_their_neighbours():
    sample = sample_of(places(300, 700))
    assert len(np.unique(sample.pixels, axis=1).T) == 2000
    offsets = sample.values - sample.pixels[:, None, :, None]
    assert np.array_equal(offsets, (np.indices((3, 3)) - 1)[:, :, None] * sample.valid)
    assert sample.valid.mean() > 0.97


def test_masking_three_pixels_does_not_redraw_the_sample():
    scene = places(600, 600)
    before = sample_of(scene).pixels
    scene[:, before[0, :3].astype(int), before[1, :3].astype(int)] = np.nan
    assert np.array_equal(sample_of(scene).pixels[:, :-3], before[:, 3:])


@pytest.mark.parametrize("seed", range(3))
def test_a_large_scene_is_sampled_evenly_down_to_its_corners(seed):
    rows, columns = sample_of(places(7000, 7000), seed=seed).pixels
    for corner in (np.minimum(rows, columns) > 7000 - 1565, np.maximum(rows, columns) < 1565):  # 5% each
        assert 0.01 < corner.mean() < 0.1


def test_data_that_covers_one_percent_is_found():
    scene = np.full((2, 6000, 6000), np.nan, "float32")
    scene[:, 4100:4700, 1300:1900] = places(600, 600)
    pixels = sample_of(scene).pixels
    assert pixels.shape == (2, 2000)
    assert pixels.mean(axis=1) == pytest.approx(300, abs=15)


@settings(max_examples=25)
@given(st.integers(2, 40), st.integers(2, 40), st.integers(3, 17), st.integers(3, 17), st.integers(0, 1), st.booleans())
def test_the_walk_gives_every_pixel_its_true_neighbours(height, width, rows, columns, reach, by_column):
    values = np.random.default_rng(0).random((2, height, width))
    padded = np.pad(values, ((0, 0), (reach, reach), (reach, reach)))

    def check(area, pixels):
        expected = padded[area.grow(reach).within(scene.info.extent.grow(reach))]
        assert np.array_equal(pixels.values * pixels.valid, expected)
        return area, values[area.within(scene.info.extent)]

    with open_scene(ArraySource(values), Settings()) as scene, thread_map(3) as mapped:
        windows = sorted(scene.info.extent.cut(rows, columns), key=lambda window: window.left * by_column)
        blocks = list(regroup(walk(scene, windows, reach, check, mapped), scene.info.extent, 16))
    assert sum(block.size for block, _ in blocks) == height * width
    assert all(np.array_equal(held, values[block.within(scene.info.extent)]) for block, held in blocks)


def polygon_file(path, rows, columns):
    """A box of pixels of the test grid, as GeoJSON in degrees."""
    corners = [scenes.UTM["transform"] @ (columns[x], rows[y]) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
    ring = list(zip(*transform(scenes.UTM["crs"], "EPSG:4326", *zip(*corners, strict=True)), strict=True))
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return path


@pytest.mark.parametrize("kind", ["polygons", "same grid", "coarser and smaller"])
def test_a_mask_keeps_what_is_inside_it(tmp_path, scene, truth, kind):
    inside = np.zeros(truth.shape, "uint8")
    inside[70:90, 10:100] = 1
    if kind == "polygons":
        mask = polygon_file(tmp_path / "area.geojson", (70, 90), (10, 100))
    elif kind == "same grid":
        mask = write(tmp_path / "area.tif", inside)
    else:
        mask = write(tmp_path / "area.tif", np.ones((10, 45), "uint8"), transform=scenes.shifted(70, 10, 20))
    result = segment.run(scene, mask=mask, k=4, output=tmp_path / "out")
    assert np.array_equal(result.labels > 0, inside)
