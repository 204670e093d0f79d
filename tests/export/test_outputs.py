"""The files that a run writes."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PIL import Image
from pyproj import Geod, Transformer
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, from_origin

import segment
from tests import scenes
from tests.scenes import write

POINTS = [
    GroundControlPoint(row, column, 15 + column / 1e4, 45 - row / 1e4) for row, column in ((0, 0), (0, 120), (96, 0))
]
TERMS = [1.0] + [0.0] * 19
GRIDS = {
    "north up": {},
    "rotated": {"transform": scenes.UTM["transform"] @ Affine.rotation(30)},
    "south up": {"transform": Affine(10, 0, 500_000, 0, 20, 5_000_000)},
    "no EPSG code": {"crs": "+proj=geos +lon_0=-75 +h=35786023 +sweep=x"},
    "control points": {"transform": None, "gcps": POINTS, "crs": "EPSG:4326"},
    "RPCs": {"transform": None, "crs": None, "rpcs": RPC(0, 1, 45, 1, TERMS, TERMS, 1, 1, 15, 1, TERMS, TERMS, 1, 1)},
    "nothing": {"transform": None, "crs": None},
}


def placement(path):
    with rasterio.open(path) as dataset:
        points = [(point.row, point.col, point.x, point.y) for point in dataset.gcps[0]]
        return dataset.transform, dataset.crs, points, dataset.gcps[1], dataset.rpcs and dataset.rpcs.to_dict()


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
@pytest.mark.parametrize("cog", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_georeferencing_is_kept_and_never_invented(tmp_path, values, grid, cog):
    path = write(tmp_path / "a.tif", values, **GRIDS[grid])
    outputs = segment.run(path, k=4, output=tmp_path / "out", cog=cog, labels_only=cog).outputs
    assert placement(outputs["labels"]) == placement(path)
    if not cog:
        transform, *rest, _ = placement(outputs["overlay"])
        assert transform.almost_equals(placement(path)[0]) and rest == list(placement(path)[1:-1])


def test_a_large_scene_has_overviews_and_a_reduced_overlay_in_place(tmp_path):
    path = write(tmp_path / "a.tif", scenes.paint(scenes.patches(700, 3301, side=100), 2))
    result = segment.run(path, k=4, output=tmp_path)
    with rasterio.open(result.outputs["labels"]) as labels, rasterio.open(result.outputs["overlay"]) as overlay:
        assert (labels.dtypes, labels.nodata, labels.colormap(1)[2][:3]) == (("uint8",), 0, result.model.classes[1].rgb)
        assert overlay.width < labels.width and overlay.bounds == pytest.approx(labels.bounds)
        assert labels.overviews(1) and set(np.unique(labels.read(1, out_shape=(44, 207)))) == {1, 2, 3, 4}


def test_the_overlay_shows_classes_boundaries_and_nodata(tmp_path, truth):
    values = scenes.paint(truth, noise=0)
    values[:, :5] = 0
    overlay = np.asarray(
        Image.open(segment.run(write(tmp_path / "a.tif", values, nodata=0), k=4, output=tmp_path).outputs["overlay"])
    )
    assert not overlay[:5, :, 3].any() and overlay[5:, :, 3].all()
    assert len({tuple(overlay[12, column]) for column in (12, 36, 60, 84)}) == 4
    assert overlay[12, 23, :3].sum() < overlay[12, 12, :3].sum()


def test_a_cog_with_creation_options(tmp_path):
    path = write(tmp_path / "a.tif", scenes.paint(scenes.patches(600, 1100), 2))
    result = segment.run(path, k=4, output=tmp_path / "out", cog=True, co={"compress": "zstd"}, labels_only=True)
    with rasterio.open(result.outputs["labels"]) as labels:
        assert labels.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (labels.compression.name, labels.overviews(1)[0]) == ("zstd", 2)
    assert np.array_equal(result.labels, segment.run(path, k=4).labels)
    assert len(scenes.visible(tmp_path / "out")) == 3


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", Affine(10, 0, 500_000, 0, -20, 5_000_000) @ Affine.rotation(20)),
        ("EPSG:2264", from_origin(2_000_000, 700_000, 30, 30)),
        ("EPSG:4326", from_origin(10, 65, 0.01, 0.02)),
        ("EPSG:3857", from_origin(1_000_000, 8_000_000, 500, 500)),
    ],
)
def test_areas_are_ground_areas_and_the_polygons_add_up(tmp_path, values, crs, transform):
    result = segment.run(
        write(tmp_path / "a.tif", values, crs=crs, transform=transform), k=4, output=tmp_path, polygons=True
    )
    outline = shapely.segmentize(shapely.box(0, 0, 120, 96), 1).exterior.xy
    degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(*(transform @ tuple(np.array(outline))))
    hectares = abs(Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0]) / 10_000
    assert sum(entry.area_ha for entry in result.classes) == pytest.approx(hectares, rel=1e-3)
    meta, _, geometries, (classes, names, areas) = pyogrio.raw.read(result.outputs["polygons"])
    assert meta["crs"] == crs and len(geometries) == 20 and shapely.is_valid(shapely.from_wkb(geometries)).all()
    for entry in result.classes:
        assert areas[classes == entry.value].sum() == pytest.approx(entry.area_ha, rel=1e-9)
        assert set(names[classes == entry.value]) == {entry.name}


def test_too_many_polygons_point_to_the_sieve(command):
    write("noise.tif", np.random.default_rng(0).integers(1, 200, (1500, 1500), "uint8"))
    command("noise.tif", "--polygons", "-k", 12, "--without", "smooth").refused("1,000,000 patches", "--sieve")
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", ["<script>alert(1)", "=1+1", 'Forêt & "lac"', "$x^{$ [bold]"])
def test_users_text_stays_text(command, values, name):
    path = write(f"{name}.tif", values, (name, "b", "c", "d"))
    command(path, "-k", 4, "--labels-only")
    command("relabel", f"outputs/{name}_model.json", "--name", f"1={name}", "-o", "edited")
    ran = command("apply", f"edited/{name}_model.json", path, "-o", "one")
    assert ran.status == 0 and f"1  {name}  " in ran.out
    command("apply", f"edited/{name}_model.json", path, write("other.tif", values), "-o", "many")
    for table in (f"one/{name}_labels.tif.aux.xml", "many/batch_labels.vrt"):
        assert [row[1].text for row in ElementTree.parse(table).iterfind(".//Row")] == [
            name,
            "Class 2",
            "Class 3",
            "Class 4",
        ]
    for table in (f"one/{name}_classes.csv", "many/batch_classes.csv"):
        rows = list(csv.DictReader(Path(table).read_text("utf-8").splitlines()))
        assert rows[0]["name"].removeprefix("'") == name
        assert not any(cell.startswith("=") for row in rows for cell in (*row, *row.values()))
    notebook = segment.apply(f"edited/{name}_model.json", path)._repr_html_()
    for page in (
        Path(f"one/{name}_report.html").read_text("utf-8"),
        Path("many/batch_report.html").read_text("utf-8"),
        notebook,
    ):
        assert "<script>alert" not in page and '& "lac"' not in page and "data:image/png" in page
