"""The labels and the overlay that a run writes."""

import warnings

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.errors import NotGeoreferencedWarning
from rasterio.rpc import RPC
from rasterio.transform import Affine

import segment
from segment.raster.attributes import read_class_names
from tests import scenes
from tests.scenes import write

POINTS = [
    GroundControlPoint(row=0, col=0, x=15, y=45),
    GroundControlPoint(row=0, col=120, x=15.012, y=45),
    GroundControlPoint(row=96, col=0, x=15, y=44.9904),
]
TERMS = [1.0] + [0.0] * 19
RPCS = RPC(0, 1, 45, 1, TERMS, TERMS, 1, 1, 15, 1, TERMS, TERMS, 1, 1)
# GeoTIFF keys cannot express this, so GDAL keeps it in the file that holds the attribute table.
ROTATED_POLE = {
    "crs": "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10",
    "transform": Affine(0.01, 0, 3, 0, -0.01, 5),
}
GRIDS = {
    "north up": {},
    "rotated": {"transform": scenes.UTM["transform"] @ Affine.rotation(30)},
    "south up": {"transform": Affine(10, 0, 500_000, 0, 20, 5_000_000)},
    "no EPSG code": {"crs": "+proj=geos +lon_0=-75 +h=35786023 +sweep=x"},
    "control points": {"transform": None, "gcps": POINTS, "crs": "EPSG:4326"},
    "RPCs": {"transform": None, "crs": None, "rpcs": RPCS},
    "nothing": {"transform": None, "crs": None},
}


def placement(path):
    with rasterio.open(path) as dataset:
        points, points_crs = dataset.gcps
        return {
            "transform": dataset.transform,
            "crs": dataset.crs,
            "points": [(point.row, point.col, point.x, point.y) for point in points],
            "points_crs": points_crs,
            "rpcs": dataset.rpcs.to_dict() if dataset.rpcs else None,
        }


@pytest.mark.parametrize("cog", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_labels_keep_the_georeferencing_and_invent_none(tmp_path, values, grid, cog):
    path = write(tmp_path / "a.tif", values, **GRIDS[grid])
    result = segment.run(path, k=4, output=tmp_path / "out", cog=cog, labels_only=True)
    assert placement(result.outputs["labels"]) == placement(path)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_overlay_lies_where_the_scene_does(tmp_path, values, grid):
    path = write(tmp_path / "a.tif", values, **GRIDS[grid])
    result = segment.run(path, k=4, output=tmp_path / "out")
    scene = placement(path)
    overlay = placement(result.outputs["overlay"])
    assert overlay["transform"].almost_equals(scene["transform"])
    for key in ("crs", "points", "points_crs"):
        assert overlay[key] == scene[key]


def test_writing_without_georeferencing_raises_no_warning(tmp_path, values):
    with warnings.catch_warnings():
        warnings.simplefilter("error", NotGeoreferencedWarning)
        result = segment.run(values, k=4, output=tmp_path, cog=True, sieve=5, polygons=True)
    assert placement(result.outputs["labels"])["transform"].is_identity


def test_the_attribute_table_shares_its_file_with_a_crs(tmp_path, values):
    path = write(tmp_path / "a.tif", values, **ROTATED_POLE)
    assert (tmp_path / "a.tif.aux.xml").exists()
    result = segment.run(path, k=4, output=tmp_path / "out", labels_only=True)
    labels = result.outputs["labels"]
    assert placement(labels) == placement(path)
    assert list(read_class_names(labels)) == [1, 2, 3, 4]


def test_a_large_scene_has_overviews_and_a_reduced_overlay_in_place(tmp_path):
    truth = scenes.patches(700, 3301, side=100)
    path = write(tmp_path / "a.tif", scenes.paint(truth, bands=2))
    result = segment.run(path, k=4, output=tmp_path)

    with rasterio.open(result.outputs["labels"]) as labels:
        assert labels.dtypes == ("uint8",)
        assert labels.nodata == 0
        assert labels.colormap(1)[2] == tuple(result.model.palette[2])
        assert labels.overviews(1) == [4, 8, 16]
        reduced = labels.read(1, out_shape=(44, 207))
        assert set(np.unique(reduced)) == {1, 2, 3, 4}
        with rasterio.open(result.outputs["overlay"]) as overlay:
            assert overlay.width < labels.width
            assert overlay.bounds == pytest.approx(labels.bounds)


def test_the_overlay_shows_classes_boundaries_and_nodata(tmp_path, truth):
    values = scenes.paint(truth, noise=0)
    values[:, :5] = 0
    path = write(tmp_path / "a.tif", values, nodata=0)
    result = segment.run(path, k=4, output=tmp_path)
    overlay = np.asarray(Image.open(result.outputs["overlay"]))

    alpha = overlay[:, :, 3]
    assert not alpha[:5].any()
    assert alpha[5:].all()
    row = overlay[12, :, :3]
    patch_middles = row[[12, 36, 60, 84]]
    assert len(np.unique(patch_middles, axis=0)) == 4
    boundary = row[23]
    assert boundary.sum() < patch_middles[0].sum()


def test_a_cog_with_creation_options(tmp_path):
    truth = scenes.patches(600, 1100)
    path = write(tmp_path / "a.tif", scenes.paint(truth, bands=2))
    output = tmp_path / "out"
    result = segment.run(path, k=4, output=output, cog=True, co={"compress": "zstd"}, labels_only=True)

    with rasterio.open(result.outputs["labels"]) as labels:
        assert labels.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert labels.compression.name == "zstd"
        assert labels.overviews(1)[0] == 2
    assert np.array_equal(result.labels, segment.run(path, k=4).labels)
    assert scenes.visible(output) == ["a_labels.tif", "a_labels.tif.aux.xml", "a_model.json"]
