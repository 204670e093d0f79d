"""Several scenes as one area."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.vrt import WarpedVRT

import segment
from segment.kernels.dates import median
from segment.raster import access
from segment.runs import parts
from tests import scenes
from tests.areas.products import NAMES, clouded, write_dated


def on_grid_of(path, other):
    with rasterio.open(other) as grid, rasterio.open(path) as dataset:
        placement = {name: grid.profile[name] for name in ("crs", "transform", "width", "height")}
        return WarpedVRT(dataset, **placement).read(1)


@given(views=st.integers(1, 9), dtype=st.sampled_from(["uint16", "float32"]), seed=st.integers(0, 99))
def test_the_median_matches_plain_numpy(views, dtype, seed):
    rng = np.random.default_rng(seed)
    values = (2 * rng.integers(0, 500, (views, 2, 3, 37))).astype(dtype)
    valid = rng.random((views, 3, 37)) > 0.4
    found = np.empty(values.shape[1:], dtype)
    median(values, valid, np.array([1000], dtype), found)
    masked = np.ma.masked_array(values, np.broadcast_to(~valid[:, None], values.shape))
    assert np.array_equal(found, np.ma.median(masked, axis=0).filled(0))


def test_overlapping_parts_in_two_zones_give_the_uncut_map(command):
    whole = command(scenes.OLINDA, "-k", 3, "--json", "--labels-only").succeeded().objects[0]
    with rasterio.open(scenes.OLINDA) as dataset:
        for top, left in [(0, 0), (0, 150), (150, 0), (150, 150)]:
            window = rasterio.windows.Window(left, top, 200, 202).intersection(rasterio.windows.Window(0, 0, 349, 352))
            placement = {"crs": dataset.crs, "transform": dataset.window_transform(window)}
            scenes.write(f"parts/{top}_{left}.tif", dataset.read(window=window), dataset.descriptions, **placement)
    with rasterio.open("parts/150_150.tif") as part, WarpedVRT(part, crs="EPSG:31984", nodata=0) as warped:
        values, placement = warped.read(), {"crs": warped.crs, "transform": warped.transform, "nodata": 0}
        names = part.descriptions
    scenes.write("parts/150_150.tif", values, names, **placement)

    mosaic = command("parts", "--mosaic", "-k", 3, "--polygons", "--json").succeeded().objects[0]
    assert mosaic["outputs"]["labels"] == "outputs/mosaic_labels.tif"
    found = on_grid_of(mosaic["outputs"]["labels"], scenes.OLINDA)
    assert scenes.ari(found, scenes.read(whole["outputs"]["labels"])) > 0.95
    hectares = sum(entry["area_ha"] for entry in mosaic["classes"])
    assert hectares == pytest.approx(sum(entry["area_ha"] for entry in whole["classes"]), rel=0.005)
    assert pyogrio.raw.read(mosaic["outputs"]["polygons"])[3][2].sum() == pytest.approx(hectares)


def test_three_cloudy_dates_give_the_clear_map(tmp_path, truth, values):
    paths = [write_dated(tmp_path, day, clouded(values, np.s_[:, 40 * day : 40 * day + 60])) for day in range(3)]
    clear = segment.run(scenes.write(tmp_path / "clear.tif", values, NAMES))
    assert np.array_equal(segment.run(paths, mosaic=True).labels, clear.labels)


def test_the_median_outvotes_a_cloud_that_no_mask_has(tmp_path, truth, values):
    hazy = values.copy()
    hazy[:, :50] = 9000
    paths = [
        scenes.write(tmp_path / f"{name}.tif", own) for name, own in zip("abc", (hazy, values, values), strict=True)
    ]
    assert scenes.ari(segment.run(paths, mosaic=True).labels, truth) == 1


def test_each_scene_keeps_its_own_scaling(tmp_path, truth, values):
    for name, columns, offset in [("old", np.s_[:70], 0), ("new", np.s_[50:], 1000)]:
        path = scenes.write(
            tmp_path / "in" / f"{name}.tif",
            values[..., columns] + offset,
            transform=scenes.shifted(0, columns.start or 0),
        )
        with rasterio.open(path, "r+") as dataset:
            dataset.scales, dataset.offsets = [1e-4] * 4, [-offset / 1e4] * 4
    result = segment.run(tmp_path / "in", mosaic=True)
    assert scenes.ari(result.labels, truth) == 1
    assert result.classes[0].mean == pytest.approx(scenes.SPECTRA[0, :4] / 1e4, abs=1e-4)


@pytest.mark.parametrize(
    "rescale", [lambda values: values / np.float32(1e4), lambda values: (values // 20).astype("uint8")]
)
def test_scenes_on_different_scales_are_refused(command, values, rescale):
    scenes.write("in/a.tif", values)
    scenes.write("in/b.tif", rescale(values), transform=scenes.shifted(0, 100), photometric="minisblack")
    command("in", "--mosaic").refused("not on one scale")


def test_a_boundary_crops_the_mosaic_and_its_gaps_are_told(command, values):
    scenes.write_tiles(Path("in"), values, 60)
    boundary = shapely.box(500_900, 4_999_300, 501_500, 4_999_900)  # Half of it lies east of the imagery.
    pyogrio.raw.write("area.gpkg", shapely.to_wkb([boundary]), [], [], geometry_type="Polygon", crs=scenes.UTM["crs"])
    result = command("in", "--mosaic", "--mask", "area.gpkg", "--json").succeeded().objects[0]
    with rasterio.open(result["outputs"]["labels"]) as dataset:
        assert dataset.bounds == pytest.approx(boundary.bounds, abs=20)
    assert sum(entry["area_ha"] for entry in result["classes"]) == pytest.approx(18)
    assert "50.0% of the boundary, or 18.0 ha, has no clear imagery." in result["notes"]


def test_crs_and_resolution_choose_the_grid(command, scene, truth):
    command(scene, "--mosaic", "--crs", "EPSG:3035", "--resolution", 20, "-k", 4).succeeded()
    with rasterio.open("outputs/mosaic_labels.tif") as dataset:
        assert (dataset.crs.to_epsg(), dataset.res) == (3035, (20, 20))
    assert scenes.ari(on_grid_of("outputs/mosaic_labels.tif", scene), truth) > 0.85
    command(scene, "--crs", "EPSG:3035").refused("--mosaic", status=2)
    command(scene, "--mosaic", "--crs", "mars", "-o", "other").refused("no coordinate system", status=2)


def test_sensors_are_joined_by_the_roles_that_all_have(tmp_path, truth):
    values = scenes.paint(truth, bands=5)
    one = scenes.write(tmp_path / "a.tif", values[..., :70], (*NAMES, "swir1"))
    other = scenes.write(tmp_path / "b.tif", values[3::-1, :, 60:], NAMES[::-1], transform=scenes.shifted(0, 60))
    result = segment.run([one, other], mosaic=True)
    assert result.model.band_names == list(NAMES)
    assert scenes.ari(result.labels, truth) == 1


def test_more_files_than_may_be_open(tmp_path, values, truth, monkeypatch):
    monkeypatch.setattr(access, "_MOST_IDLE", 3)
    scenes.write_tiles(tmp_path / "in", values, 24)
    assert scenes.ari(segment.run(tmp_path / "in", mosaic=True).labels, truth) == 1


@pytest.fixture
def large(command, monkeypatch):
    """Two scenes whose mosaic has six parts, and a model that looks far around each pixel."""
    monkeypatch.setattr(parts, "PART_SIDE", 512)
    with rasterio.open(scenes.OLINDA) as dataset:
        values = np.tile(dataset.read(), (1, 2, 4))[..., :1300]
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512}
    scenes.write("in/a.tif", values[..., :700], **layout)
    scenes.write("in/b.tif", values[..., 650:], transform=scenes.shifted(0, 650), **layout)
    whole = scenes.write("whole.tif", values)
    Path("answers.csv").write_text("x,y,class\n503400,4997000,sea\n500300,4999700,trees\n501000,4997000,town")
    segment.teach(segment.run(whole).model, whole, "answers.csv").model.save("model.json")
    return segment.apply("model.json", whole, sieve=9, confidence=True)


def assert_same_map(outputs, whole):
    assert np.array_equal(scenes.read(outputs["labels"]), whole.labels)
    assert np.array_equal(scenes.read(outputs["confidence"]), whole.confidence)
    assert not list(Path("outputs/.segment").glob("parts-*"))


def test_a_killed_mosaic_goes_on_from_its_parts(large, monkeypatch):
    options = {"mosaic": True, "sieve": 9, "confidence": True, "output": "outputs"}
    script = f"""
import os, signal, segment, segment.runs.parts
segment.runs.parts.PART_SIDE = 512
def die(activity, done, total):
    if activity == "Labelling" and done == 5:
        os.kill(os.getpid(), signal.SIGKILL)
segment.apply("model.json", "in", progress=die, **{options})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert scenes.visible("outputs") == []

    done = []
    kept = parts._kept
    monkeypatch.setattr(parts, "_kept", lambda outcomes, path: done.append(path) or kept(outcomes, path))
    result = segment.apply("model.json", "in", **options)
    assert 0 < len(done) < 6
    assert_same_map(result.outputs, large)
    assert result.classes[0].mean == pytest.approx(large.classes[0].mean)


def test_dask_labels_the_parts(large, monkeypatch):
    monkeypatch.setattr(parts, "_kept", None)  # Only the workers have their own.
    result = segment.apply(
        "model.json", "in", mosaic=True, sieve=9, confidence=True, output="outputs", scheduler="local"
    )
    assert_same_map(result.outputs, large)


def test_a_part_that_holds_anything_but_data_is_refused(tmp_path):
    path = tmp_path / "one.part"
    list(parts._kept([os.getcwd], path))
    with pytest.raises(segment.InputError, match="damaged"):
        list(parts._played_back(path))


def test_overlapping_tiles_have_no_table_to_add_up(command, values):
    scenes.write("in/a.tif", values[..., :80])
    scenes.write("in/b.tif", values[..., 50:], transform=scenes.shifted(0, 50))
    assert "--mosaic" in command("in").succeeded().err
    assert [path.name for path in Path("outputs").glob("*.csv")] == ["batch_overlapping_tiles.csv"]


def test_dates_that_would_be_the_classes_are_refused_but_alike_ones_are_mapped(command, values, truth):
    scenes.write("in/a.tif", values)
    scenes.write("in/b.tif", values + 6000)
    command("in").refused("dates of one place", "--mosaic", "--stack", "segment change")
    scenes.write("in/b.tif", scenes.paint(truth, seed=1))
    command("in").succeeded()


def test_another_season_is_flagged_though_no_pixel_is_far(command):
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read().astype("float32")
    model = segment.run(values[:, :180], k=6).model
    assert not segment.apply(model, values[:, 90:270]).poor_fit

    dry = values.copy()
    dry[[2, 4, 5]] = 0.4 * dry[[2, 4, 5]] + 0.6 * np.quantile(dry[[2, 4, 5]], 0.97, axis=(1, 2), keepdims=True)
    result = segment.apply(model, dry[:, :180])
    assert result.far_share < 0.1 and result.poor_fit
    assert "drifted" in result.notes[-1] and "segment.change" in result.notes[-1]
