"""The tiles of a batch see their neighbours, so that the mosaic is the map of the uncut scene."""

import os
import pickle
import shutil
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

import segment
from segment.base.window import Window
from segment.inputs.source import Source
from segment.model.recipe import Recipe, Smooth
from segment.raster.footprints import Footprint
from segment.raster.pickling import pickled
from segment.runs import tile_copies, tile_work
from segment.runs.neighbours import Neighbours
from tests import scenes
from tests.inputs.test_products import L8, landsat
from tests.scenes import read, shifted, write

NORTH_UP = scenes.UTM["transform"]
WHOLE = Window(0, 180, 0, 300)
NINE = list(WHOLE.cut(60, 100))


@pytest.fixture(scope="module")
def values():
    with rasterio.open(scenes.OLINDA) as dataset:
        return dataset.read(window=WHOLE.ranges).astype("uint16") * 2


def smoothing(model, *spacings):
    """The model, smoothing at these spacings in place of its own."""
    steps = [Smooth(4.0, spacing) for spacing in spacings]
    spectral, *others = (step for step in model.recipe.steps if not isinstance(step, Smooth))
    return replace(model, recipe=Recipe((spectral, *steps, *others)))


@pytest.fixture(scope="module", params=[(1,), (1, 2, 4, 8)], ids=["narrow", "wide"])
def model(values, request):
    return smoothing(segment.run(values, k=5).model, *request.param)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def name_of(window):
    return f"t_{window.top}_{window.left}"


def write_tile(values, window, folder="tiles", grid=NORTH_UP, suffix="", **profile):
    transform = grid @ Affine.translation(window.left, window.top)
    path = f"{folder}/{name_of(window)}{suffix}.tif"
    return write(path, values[window.within(WHOLE)], transform=transform, **profile)


def write_tiles(values, windows=NINE, **keywords):
    return [write_tile(values, window, **keywords) for window in windows]


def uncut(model, values, grid=NORTH_UP, **options):
    return segment.apply(model, write("uncut.tif", values, transform=grid, nodata=0), **options).labels


def without(values, *windows):
    values = values.copy()
    for window in windows:
        values[window.within(WHOLE)] = 0
    return values


def run(model, **options):
    """Label the tiles, and return the names of those that were labelled anew."""
    results = []
    segment.run_batch("tiles", model=model, output="out", on_tile=results.append, **options)
    return {result.name for result in results if result.status == "done" and not result.reused}


def assert_tiles_match(labels, windows=NINE, suffix=""):
    for window in windows:
        assert np.array_equal(read(f"out/{name_of(window)}{suffix}_labels.tif"), labels[window.within(WHOLE)]), window


def between(rows, columns):
    return [Window(*down, *across) for down, across in product(pairwise(rows), pairwise(columns))]


LAYOUTS = {
    "even": NINE,
    "smaller than the halo": between([0, 70, 76, 80, 180], [0, 140, 143, 300]),
    "bricks": between([0, 90], [0, 100, 300]) + between([90, 180], [0, 37, 270, 300]),
    "overlapping": [Window(top, top + 95, left, left + 155).clip(WHOLE) for top, _, left, _ in WHOLE.cut(85, 145)],
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_tile_has_the_labels_of_the_uncut_scene(model, values, layout, threads):
    write_tiles(values, LAYOUTS[layout])
    run(model, threads=threads)
    assert_tiles_match(uncut(model, values), LAYOUTS[layout])


def test_on_dask_too(model, values):
    write_tiles(values)
    run(model, scheduler="local", threads=2)
    assert np.array_equal(read("out/batch_labels.vrt"), uncut(model, values))


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3035", "+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80"])
def test_a_crs_travels_to_a_worker_unchanged(values, crs):
    with rasterio.open(write("scene.tif", values, crs=crs)) as dataset:
        sent = dataset.crs
    received = pickle.loads(pickled([sent]))
    assert [crs.wkt for crs in received] == [sent.wkt]


def test_strips_last_from_round_to_round_and_are_then_deleted(model, values, monkeypatch):
    monkeypatch.setattr(tile_work, "_TILES_PER_ROUND", 2)
    write_tiles(values)
    run(model)
    assert_tiles_match(uncut(model, values))
    assert not list(Path("out/.segment").glob("staging-*/*"))


@pytest.mark.parametrize("turn", [Affine.scale(1, -1), Affine.rotation(30), Affine.scale(0.0123)])
def test_on_any_grid(model, values, turn):
    write_tiles(values, grid=NORTH_UP @ turn)
    run(model)
    assert_tiles_match(uncut(model, values))


def test_with_a_mask(model, values):
    inside = np.hypot(*(np.indices(WHOLE.shape) - 70)) < 75
    write("mask.tif", inside.astype("uint8"))
    write_tiles(values)
    run(model, mask="mask.tif")
    assert np.array_equal(read("out/batch_labels.vrt")[:, :200], uncut(model, values, mask="mask.tif")[:, :200])


def test_at_another_resolution(model, values):
    write_tiles(values)
    run(model, resolution=20)
    assert np.array_equal(read("out/batch_labels.vrt"), uncut(model, values, resolution=20))


def test_a_neighbour_has_its_own_type_nodata_and_scaling(model, values):
    hole = Window(55, 70, 90, 130)
    values = without(values, hole)
    write_tiles(values, nodata=0)
    stored = np.where(values > 0, values.astype("int16") // 2 - 100, 999).astype("int16")
    with rasterio.open(write_tile(stored, NINE[4], nodata=999), "r+") as dataset:
        dataset.scales = [2] * len(values)
        dataset.offsets = [200] * len(values)
    run(model)
    assert_tiles_match(uncut(model, values))


def test_a_products_clouds_stay_out_of_its_neighbours_halo(tmp_path):
    """Each product has fill and cloud along its top, which is where the lower one meets the upper."""
    truth = scenes.patches(96, 120, side=7)
    upper = landsat(tmp_path / "tiles" / "upper", truth)
    lower = landsat(tmp_path / "tiles" / "lower", truth, product=L8.replace("008059", "008060"))
    whole = tmp_path / "whole"
    shutil.copytree(upper, whole)
    for joined, part in zip(sorted(whole.glob("*.TIF")), sorted(lower.glob("*.TIF")), strict=True):
        with rasterio.open(part, "r+") as dataset:
            dataset.transform = shifted(rows=96)
        stacked = np.vstack([read(joined), read(part)])
        joined.unlink()  # GDAL would delete the metadata along with it.
        write(joined, stacked)
    model = smoothing(segment.run(whole, k=4).model, 1, 2, 4, 8, 16)
    run(model, confidence=True)

    expected = segment.apply(model, whole, confidence=True)
    assert np.array_equal(read("out/batch_labels.vrt"), expected.labels)
    confidence = [read(path) for path in sorted(Path("out").glob("*_confidence.tif"), key=top_of, reverse=True)]
    assert np.array_equal(np.vstack(confidence), expected.confidence)


def top_of(path):
    with rasterio.open(path) as dataset:
        return dataset.bounds.top


def test_counts_are_those_of_a_tiles_own_pixels(model, values):
    write_tiles(values, LAYOUTS["overlapping"])
    results = []
    segment.run_batch("tiles", "out", model=model, on_tile=results.append)
    assert len(results) == len(LAYOUTS["overlapping"])
    for result in results:
        labels = read(result.outputs["labels"])
        counts = np.bincount(labels.ravel(), minlength=model.k + 1)
        assert [entry.pixels for entry in result.classes] == counts[1:].tolist()


def test_missing_empty_and_broken_neighbours_are_absent(model, values):
    missing, empty, truncated, mismatched, *good = (NINE[at] for at in (0, 2, 4, 6, 1, 3, 5, 7, 8))
    write_tiles(values, good)
    write_tile(values * 0, empty, nodata=0)
    path = write_tile(values, truncated)
    os.truncate(path, os.path.getsize(path) // 2)
    write_tile(values[:2], mismatched)
    assert run(model) == set(map(name_of, good))
    assert_tiles_match(uncut(model, without(values, missing, empty, truncated, mismatched)), good)
    assert run(model) == set()


def test_each_date_is_joined_to_itself_only(model, values):
    later = values[:, ::-1, ::-1]
    write_tiles(values, suffix="_2023")
    write_tiles(later, NINE[1:], suffix="_2024")
    run(model, stack=False)
    assert_tiles_match(uncut(model, values), suffix="_2023")
    assert_tiles_match(uncut(model, without(later, NINE[0])), NINE[1:], suffix="_2024")


@pytest.mark.parametrize(
    "profile", [{"grid": shifted(columns=0.5)}, {"crs": "EPSG:32634"}, {"grid": shifted(columns=-1, size=10.1)}]
)
def test_a_tile_on_another_grid_is_no_neighbour(model, values, profile):
    paths = [write_tile(values, NINE[0]), write_tile(values, NINE[1], **profile)]
    run(model)
    for window, path in zip(NINE, paths, strict=False):
        assert np.array_equal(read(f"out/{name_of(window)}_labels.tif"), segment.apply(model, path).labels)


def test_adding_changing_or_removing_a_tile_redoes_those_that_adjoin_it(model, values):
    corner = NINE[0]
    adjoining = {name_of(NINE[at]) for at in (1, 3, 4)}
    write_tiles(values, NINE[1:])
    run(model)
    assert run(model) == set()

    for content in (values[:, ::-1], values):
        path = write_tile(content, corner)
        assert run(model) == {name_of(corner), *adjoining}
    assert_tiles_match(uncut(model, values))

    os.remove(path)
    assert run(model) == adjoining
    assert_tiles_match(uncut(model, without(values, corner)), NINE[1:])


def test_without_a_halo_a_tile_stands_alone(model, values):
    blind = smoothing(model)
    assert blind.recipe.halo == 0
    write_tiles(values, NINE[1:])
    run(blind)
    write_tile(values, NINE[0])
    assert run(blind) == {name_of(NINE[0])}


def test_a_default_batch_of_satellite_tiles_has_no_seam(values):
    write_tiles(values)
    fitted = segment.run_batch("tiles", "out", k=6).model
    assert fitted.recipe.halo == 1
    labels = uncut(fitted, values)
    assert np.array_equal(read("out/batch_labels.vrt"), labels)
    alone = segment.apply(fitted, f"tiles/{name_of(NINE[4])}.tif").labels
    assert not np.array_equal(alone, labels[NINE[4].within(WHOLE)])


def spoil(paths):
    """Fill files with zeros, in a way that their sizes and times do not show."""
    for path in map(Path, paths):
        before = path.stat()
        path.write_bytes(bytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_small_tile_is_read_once(model, values):
    paths = write_tiles(values)

    def spoil_once_read(activity, done, total):
        if activity == "Reading tiles" and done == total:
            spoil(paths)

    run(model, progress=spoil_once_read)
    assert not any(Path(paths[0]).read_bytes())
    assert_tiles_match(uncut(model, values))


def test_a_finished_tile_is_not_opened_again(model, values):
    paths = write_tiles(values)
    run(model)
    spoil(paths[-3:])
    os.remove(f"out/{name_of(NINE[0])}_labels.tif")
    assert run(model) == {name_of(NINE[0])}
    assert_tiles_match(uncut(model, values))


@pytest.mark.parametrize("threads", [1, 8])
def test_tiles_too_large_to_copy_give_the_same_outputs(model, values, monkeypatch, threads):
    write_tiles(without(values, Window(0, 30, 0, 300)), LAYOUTS["bricks"])

    def results(output):
        found = []
        segment.run_batch("tiles", output, model=model, threads=threads, on_tile=found.append)
        return [(result.notes, result.labels.tolist()) for result in found]

    copied = results("copied")
    assert "undeclared fill" in copied[0][0][0]
    monkeypatch.setattr(tile_copies, "_MOST_TILE_VALUES", 90 * 100 * len(values))
    assert results("some") == copied
    monkeypatch.setattr(tile_copies, "_MOST_TILE_VALUES", 0)
    assert results("none") == copied
    assert Path("none/batch_classes.csv").read_text() == Path("copied/batch_classes.csv").read_text()


def test_an_interrupted_run_ends_as_a_calm_one(model, values):
    def interrupt(result):
        if result.name == name_of(NINE[2]):
            raise KeyboardInterrupt

    write_tiles(values)
    with pytest.raises(KeyboardInterrupt):
        segment.run_batch("tiles", model=model, output="out", on_tile=interrupt)
    assert 0 < len(run(model)) < len(NINE)
    assert_tiles_match(uncut(model, values))


cuts = st.lists(st.integers(-300, 300), min_size=2, max_size=7, unique=True).map(sorted)


@given(cuts, cuts, st.integers(2, 40))
def test_the_neighbours_are_the_tiles_that_a_halo_reaches(rows, columns, halo):
    boxes = between(rows, columns)
    footprints = [Footprint(box.height, box.width, shifted(box.top, box.left)[:6], "") for box in boxes]
    sources = [Source.of_files(name_of(box), [name_of(box)]) for box in boxes]
    neighbours = Neighbours(sources, footprints, halo)
    for tile, box in enumerate(boxes):
        reached = [at for at, other in enumerate(boxes) if at != tile and box.grow(halo).clip(other).size]
        assert neighbours.of(tile) == reached
