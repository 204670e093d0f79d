"""However wide a recipe looks, a pixel's features and label do not depend on how the scene is visited."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st

import segment
from segment.base.window import Window
from segment.base.workers import ONE_THREAD, serial_map, thread_map
from segment.features.chain import FeatureChain
from segment.features.places import with_features
from segment.label.labeller import Labeller
from segment.label.pieces import Piece, regroup
from segment.model.recipe import Recipe, Smooth
from segment.scenes.halo import read_with_halo
from segment.scenes.sampling import SampleSize, sample_scene
from segment.scenes.walk import walk
from tests import scenes
from tests.scenes import FormulaScene, write


def scene_of(values, valid):
    return FormulaScene(
        *valid.shape, lambda rows, columns: values[:, rows, columns], lambda rows, columns: valid[rows, columns]
    )


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(2, 40), st.integers(2, 40)),
    window_shape=st.tuples(st.integers(3, 17), st.integers(3, 17)),
    halo=st.sampled_from([0, 1, 2, 5, 17, 50]),
    by_columns=st.booleans(),
)
def test_the_walk_gives_every_pixel_its_true_neighbours(shape, window_shape, halo, by_columns):
    values = np.random.default_rng(0).random((2, *shape), np.float32)
    scene = scene_of(values, np.ones(shape, bool))
    extent = scene.info.extent
    padded = np.pad(values, ((0, 0), (halo, halo), (halo, halo)))

    def check(source):
        needed = source.window.grow(halo)
        found = (source.pixels.values * source.pixels.valid)[needed.within(source.held)]
        if source.window.size:
            assert np.array_equal(found, padded[needed.within(extent.grow(halo))])
        return Piece(source.window, source.values)

    windows = list(extent.cut(*window_shape))
    if by_columns:
        windows.sort(key=lambda window: window.left)
    with thread_map(3) as map:
        blocks = list(regroup(walk(scene, windows, halo, check, map), extent, 16))
    assert sum(block.window.size for block in blocks) == extent.size
    for block in blocks:
        assert np.array_equal(block.planes, values[block.window.within(extent)])


@pytest.fixture(scope="module")
def wide():
    """Olinda, mirrored to many windows and with a hole; a model that looks 63 pixels around; and its labels."""
    with rasterio.open(scenes.OLINDA) as dataset:
        values = np.pad(dataset.read(), ((0, 0), (0, 800), (0, 900)), "reflect")
    valid = np.hypot(*np.indices(values.shape[1:]) - 520) > 70
    fitted = segment.run(values[:, :352, :349], k=5).model
    spectral, smooth, compress = fitted.recipe.steps
    levels = [Smooth(smooth.range_squared, spacing) for spacing in (1, 2, 4, 8, 16, 32)]
    model = replace(fitted, recipe=Recipe((spectral, *levels, compress)))

    scene = scene_of(values, valid)
    whole = read_with_halo(scene, scene.info.extent, model.recipe.halo)
    labels = Labeller(model, scene.info).label(whole).labels
    assert np.mean(labels != segment.apply(fitted, values).labels) > 0.1  # The wide steps do matter.
    return values, valid, model, labels


@pytest.mark.parametrize("layout", [{"blockysize": 1}, {"tiled": True}])
def test_a_saved_wide_model_gives_the_same_labels_at_any_layout(tmp_path, wide, layout):
    values, valid, model, labels = wide
    model.save(tmp_path / "wide.json")
    path = write(tmp_path / "scene.tif", np.where(valid, values, np.int16(-1)), nodata=-1, **layout)
    assert np.array_equal(segment.apply(tmp_path / "wide.json", path, threads=3).labels, labels)


@pytest.mark.parametrize("window", [Window(0, 10, 0, 10), Window(430, 601, 250, 533), Window(1100, 1152, 1248, 1249)])
def test_any_one_window_is_labelled_as_in_the_whole_scene(wide, window):
    values, valid, model, labels = wide
    scene = scene_of(values, valid)
    labeller = Labeller(model, scene.info)
    block = labeller.label(read_with_halo(scene, window, labeller.halo))
    assert np.array_equal(block.labels, labels[window.within(scene.info.extent)])


@pytest.mark.parametrize("corner", [1249, 500])
def test_the_sample_gets_the_features_that_labelling_sees(wide, corner):
    """A sample from only the first block is measured in that block, without the pixels near its inner sides."""
    values, valid, model, _ = wide
    scene = scene_of(values, valid)
    extent = scene.info.extent
    everywhere = FeatureChain(model.recipe)(read_with_halo(scene, extent, model.recipe.halo), extent)
    sample = sample_scene(scene, SampleSize(3000, 3000), 0, ONE_THREAD).sample
    sample = sample.take(np.flatnonzero(sample.places.max(axis=0) < corner))
    measured = with_features(scene, sample, model.recipe, serial_map)
    _, rows, columns = measured.places
    assert np.array_equal(measured.features, everywhere[:, rows, columns])
    assert len(measured) > 0.7 * len(sample)
