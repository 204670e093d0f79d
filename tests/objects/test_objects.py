"""Objects: what each of them is promised, and that the lattice on which they are cut leaves no trace."""

import tracemalloc

import numpy as np
import pytest
import rasterio
import rioxarray
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import measure

import segment
from segment.base.options import FinishOptions
from segment.base.workers import ONE_THREAD
from segment.label.scene_map import SceneMap
from segment.objects import cutting
from tests import scenes

MOST_SEAM_RATIO = 1.25


def landscape(height, width, seed=0):
    """Four bands of blobs and noise, in which no line is special."""
    rng = np.random.default_rng(seed)
    relief = ndimage.gaussian_filter(rng.normal(size=(height, width)), 6)
    truth = np.digitize(relief, np.quantile(relief, [0.25, 0.5, 0.75]))
    shade = ndimage.gaussian_filter(rng.normal(size=(4, height, width)), (0, 2, 2))
    return (scenes.paint(truth, noise=60, seed=seed) + 1000 * shade + 1000).astype("uint16")


@pytest.fixture(scope="module")
def model():
    return segment.run(landscape(128, 128), k=4).model


def check_objects(objects, labels, size):
    """Each object has its own number, one class, and one piece, and is large enough unless it is a whole island."""
    assert objects.dtype == np.uint32
    assert np.array_equal(objects > 0, labels > 0)
    count = objects.max()
    assert np.array_equal(np.unique(objects[objects > 0]), np.arange(1, count + 1))
    assert measure.label(objects, connectivity=1).max() == count
    assert len(np.unique((objects * 256 + labels)[objects > 0])) == count
    islands, _ = ndimage.label(objects > 0)
    sizes = np.bincount(objects.ravel())[objects]
    island_sizes = np.bincount(islands.ravel())[islands]
    assert (sizes >= np.minimum(size, island_sizes)).all()


def seam_ratio(objects, side):
    """How much more often objects end on the lines of a lattice than on any line."""
    between_rows = (objects[1:] != objects[:-1]).mean(axis=1)
    between_columns = (objects[:, 1:] != objects[:, :-1]).mean(axis=0)
    on_lattice = np.concatenate([between_rows[side - 1 :: side], between_columns[side - 1 :: side]])
    return on_lattice.mean() / np.concatenate([between_rows, between_columns]).mean()


@settings(max_examples=25)
@given(
    height=st.integers(5, 90),
    width=st.integers(5, 90),
    size=st.sampled_from([1, 2, 10, 100, 3000]),
    missing_share=st.sampled_from([0, 0.1, 0.45]),
    seed=st.integers(0, 9),
)
def test_every_object_keeps_its_promises(model, height, width, size, missing_share, seed):
    values = landscape(90, 90, seed)[:, :height, :width]
    valid = np.random.default_rng(seed).random((height, width)) >= missing_share
    valid[0, 0] = True
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "CELL_SIDE", 16)
        result = segment.apply(model, values, objects=size, mask=valid)
    check_objects(result.objects, result.labels, size)


def test_an_object_has_the_class_and_the_confidence_of_its_pixels(model):
    values = landscape(300, 560)
    pixels = segment.apply(model, values, confidence=True)
    result = segment.apply(model, values, objects=400, confidence=True)
    check_objects(result.objects, result.labels, 400)

    votes = np.zeros((result.objects.max() + 1, model.k + 1), int)
    np.add.at(votes, (result.objects, pixels.labels), 1)
    assert np.array_equal(result.labels, votes.argmax(axis=1)[result.objects])
    assert (result.labels != pixels.labels).any()
    support = np.where(result.labels == pixels.labels, pixels.confidence, 0)
    assert np.abs(result.confidence - ndimage.mean(support, result.objects, result.objects)).max() <= 0.5
    assert [entry.pixels for entry in result.classes] == np.bincount(result.labels.ravel(), minlength=5)[1:].tolist()


@pytest.mark.parametrize("size", [20, 100, 2000])
def test_the_lattice_does_not_show(model, size):
    objects = segment.apply(model, landscape(800, 1040), objects=size).objects
    assert 1 / MOST_SEAM_RATIO < seam_ratio(objects, cutting.CELL_SIDE) < MOST_SEAM_RATIO

    rows, columns = np.indices(objects.shape) // cutting.CELL_SIDE
    cut_at_cells = objects * 100 + rows * 10 + columns
    assert seam_ratio(cut_at_cells, cutting.CELL_SIDE) > MOST_SEAM_RATIO


def test_an_even_surface_is_one_object_across_many_cells(model):
    values = scenes.paint(np.zeros((600, 700), int), noise=0)
    assert segment.apply(model, values, objects=50, nodata="none").objects.max() == 1


@pytest.mark.parametrize("parting", ["tone", "hedge"])
def test_two_neighbouring_fields_of_one_class_stay_two(parting):
    truth = scenes.patches(192, 192, side=64)
    values = scenes.paint(truth)
    if parting == "tone":
        values[:, 64:128, 96:128] = values[:, 64:128, 96:128] * 1.1
    else:
        values[:, 64:128, 96] = scenes.SPECTRA[3, :4, np.newaxis]
    result = segment.run(values, k=4, objects=100)
    west = np.s_[68:124, 68:92]
    east = np.s_[68:124, 100:124]
    assert np.array_equal(result.labels[west], result.labels[east])
    assert not np.isin(result.objects[west], result.objects[east]).any()


def test_objects_do_not_depend_on_threads_layout_or_other_outputs(model, tmp_path):
    values = landscape(530, 600)
    expected = segment.apply(model, values, objects=60, threads=1)
    strips = scenes.write(tmp_path / "strips.tif", values, blockysize=1)
    tiled = scenes.write(tmp_path / "tiled.tif", values, tiled=True, blockxsize=128, blockysize=128)
    for path, options in [(strips, {"threads": 3, "polygons": True}), (tiled, {"threads": 2, "cog": True})]:
        result = segment.apply(model, path, objects=60, output=tmp_path / "out", **options)
        assert np.array_equal(result.objects, expected.objects)
        assert np.array_equal(result.labels, expected.labels)


def test_memory_does_not_grow_with_the_scene(model, tmp_path):
    pattern = landscape(200, 200)

    def peak_bytes(height):
        scene = scenes.FormulaScene(height, 512, lambda rows, columns: pattern[:, rows % 200, columns % 200])
        scene_map = SceneMap(scene, model, FinishOptions(objects=50, labels_only=True), ONE_THREAD, thumbnail_side=8)
        tracemalloc.start()
        for _ in scene_map.blocks(tmp_path):
            pass
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    peak_bytes(64)  # Kernels are loaded.
    added_pixels = (5120 - 1024) * 512
    assert peak_bytes(5120) - peak_bytes(1024) < added_pixels / 2


def test_the_command_writes_objects_and_knows_them_as_its_own(command, scene):
    ran = command(scene, "-k", 4, "--objects", "0.5ha", "-o", "input", "--json").succeeded()
    outputs = ran.objects[0]["outputs"]
    with rasterio.open(outputs["objects"]) as dataset:
        assert (dataset.nodata, dataset.crs, dataset.transform) == (0, *scenes.UTM.values())
        check_objects(dataset.read(1), scenes.read(outputs["labels"]), 50)
    with open(outputs["report"], encoding="utf-8") as report:
        assert "--objects=0.5ha" in report.read()

    command(scene, "-k", 4, "--objects", "5000 m2", "-o", "input").succeeded()
    again = command("input", "-k", 4, "-o", "other", "--json").succeeded()
    assert len(again.objects) == 1


def test_each_tile_of_a_batch_gets_objects(tmp_path):
    tiles = scenes.write_tiles(tmp_path / "tiles", landscape(64, 128), 64)
    results = []
    segment.run_batch(tiles, tmp_path / "out", k=4, objects="0.3ha", on_tile=results.append)
    assert len(results) == 2
    for result in results:
        check_objects(result.objects, result.labels, 30)


def test_objects_of_a_data_array_are_on_its_coordinates(scene):
    with rioxarray.open_rasterio(scene) as data:
        objects = segment.run(data.load(), k=4, objects=30).objects
    assert objects.x.equals(data.x)
    assert objects.rio.nodata == 0


def test_raw_values_are_cut_whatever_their_unit(values, truth):
    for gain in (1e-4, 1):
        result = segment.run(values * gain, k=4, paper=True, objects=100)
        assert scenes.ari(result.labels, truth) == 1
        assert result.objects.max() < 40


def test_a_sieve_raises_the_size_of_objects(model):
    result = segment.apply(model, landscape(128, 128), objects=10, sieve=300)
    check_objects(result.objects, result.labels, 300)


def test_a_result_without_objects_says_how_to_get_them(model, values):
    with pytest.raises(segment.InputError, match="a size for `objects`"):
        _ = segment.apply(model, values).objects
