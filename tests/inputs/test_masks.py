"""Masks of every kind."""

import json
from types import SimpleNamespace

import numpy as np
import pyproj
import pytest
import rioxarray
import shapely
from rasterio.warp import transform_geom

import segment
from segment.base.options import ReadOptions
from segment.base.window import Window
from segment.scenes.cropped import Cropped
from segment.scenes.masks import Area, Masked, mask_fingerprint
from tests import scenes
from tests.inputs.reading import opened, read_whole
from tests.inputs.test_products import landsat
from tests.scenes import write


def box(crs="EPSG:32633"):
    """Rows 70 to 90 and columns 10 to 100 of the test grid."""
    west, north = scenes.UTM["transform"] @ (10, 70)
    east, south = scenes.UTM["transform"] @ (100, 90)
    return shapely.geometry.shape(transform_geom("EPSG:32633", crs, shapely.box(west, south, east, north)))


def geo_series(geometries, crs):
    """What a mask uses of a GeoSeries or GeoDataFrame."""
    return SimpleNamespace(geometry=geometries, crs=pyproj.CRS(crs) if crs else None)


def data_array(path):
    with rioxarray.open_rasterio(path) as data:
        return data.load()


def kept_by(mask, scene):
    return read_whole(scene, ReadOptions(mask=mask)).valid


@pytest.fixture
def inside(truth):
    inside = np.zeros(truth.shape, bool)
    inside[70:90, 10:100] = True
    return inside


@pytest.fixture
def coarse_file(tmp_path):
    return write(tmp_path / "coarse.tif", np.ones((10, 45), "uint8"), transform=scenes.shifted(70, 10, 20))


@pytest.mark.parametrize("kind", ["polygons", "same grid", "coarser and smaller"])
def test_a_mask_file_keeps_what_is_inside_it(tmp_path, scene, inside, coarse_file, kind):
    mask = coarse_file
    if kind == "polygons":
        mask = tmp_path / "area.geojson"
        mask.write_text(json.dumps(box("EPSG:4326").__geo_interface__))
    if kind == "same grid":
        mask = write(tmp_path / "area.tif", inside.astype("uint8"))
    result = segment.run(scene, mask=mask, k=4, output=tmp_path / "out")
    assert np.array_equal(result.labels > 0, inside)


@pytest.mark.parametrize(
    "mask",
    [
        box(),
        box("EPSG:4326"),
        shapely.MultiPolygon([box()]),
        geo_series([box("EPSG:3857"), None], "EPSG:3857"),
        geo_series([box("EPSG:4326")], "EPSG:4326"),
        geo_series([box()], None),
    ],
)
def test_shapes_keep_what_is_inside_them(scene, inside, mask):
    assert np.array_equal(kept_by(mask, scene), inside)


def test_a_polygon_on_a_scene_without_georeferencing_is_in_pixels(values, inside):
    assert np.array_equal(kept_by(shapely.box(10, 70, 100, 90), values), inside)


def test_an_array_keeps_what_is_not_zero_nan_or_masked(scene, inside):
    assert np.array_equal(kept_by(inside, scene), inside)
    assert np.array_equal(kept_by(inside[None] * -3, scene), inside)
    assert np.array_equal(kept_by(np.where(inside, 0.5, np.nan), scene), inside)
    assert np.array_equal(kept_by(np.ma.masked_array(np.ones(inside.shape), ~inside), scene), inside)


def test_a_data_array_is_placed_by_its_coordinates(tmp_path, scene, inside, coarse_file):
    same_grid = data_array(write(tmp_path / "area.tif", np.where(inside, 1, 255).astype("uint8"), nodata=255))
    assert np.array_equal(kept_by(data_array(coarse_file), scene), inside)
    assert np.array_equal(kept_by(same_grid, scene), inside)
    assert np.array_equal(kept_by(same_grid == 1, scene), inside)
    assert np.array_equal(kept_by(same_grid.transpose("x", "band", "y"), scene), inside)
    assert np.array_equal(kept_by(same_grid[:, ::-1], scene), inside)
    assert np.array_equal(kept_by(same_grid[:, 60:, 5:], scene), inside)
    assert np.mean(kept_by(same_grid.rio.reproject("EPSG:4326"), scene) == inside) > 0.98


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (7, "type int"),
        ([[1, 0], [0, 1]], "type list"),
        (np.ones((5, 5)), r"shape \(5, 5\), and the scene \(96, 120\)"),
        (np.ones((2, 96, 120)), "as \\(row, column\\)"),
        (np.full((96, 120), "a"), "booleans or numbers"),
        (np.zeros((96, 120)), "no valid pixel inside the mask"),
        (box().centroid, "points or lines"),
        (shapely.Polygon(), "no geometries"),
        (geo_series([], "EPSG:4326"), "no geometries"),
        (shapely.box(1000, 1000, 2000, 2000), "does not overlap"),
        (shapely.box(16, 40, 17, 41), "does not overlap"),
    ],
)
def test_a_mask_that_cannot_be_used_is_refused(scene, mask, words):
    with pytest.raises(segment.InputError, match=words):
        kept_by(mask, scene)


def test_a_fingerprint_follows_the_mask(inside, coarse_file):
    placed = data_array(coarse_file)
    moved = placed.assign_coords(x=placed.x + 20)
    masks = [inside, ~inside, box(), box().buffer(1), geo_series([box()], "EPSG:32634"), placed, moved, coarse_file]
    assert len({mask_fingerprint(mask) for mask in masks}) == len(masks)
    assert mask_fingerprint(inside.copy()) == mask_fingerprint(inside)
    assert mask_fingerprint(box()) == mask_fingerprint(box())


def test_clouds_are_counted_only_inside_the_mask(tmp_path, truth):
    left = np.indices(truth.shape)[1] < 30
    assert read_whole(landsat(tmp_path, truth), ReadOptions(mask=left)).cloudy == 8 * 30


def test_a_mask_wraps_any_scene(values, inside):
    whole = Window(0, 96, 0, 120)
    left = np.indices(inside.shape)[1] < 30
    area = Area(whole, lambda window: left[window.within(whole)])
    with opened(values, ReadOptions(mask=inside)) as scene:
        twice = Masked(Cropped(scene, whole), area)
        assert np.array_equal(twice.read(whole).valid, inside & left)
