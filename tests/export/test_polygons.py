"""Areas, and the GeoPackage of patches."""

import warnings
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Geod, Transformer
from rasterio.transform import Affine, from_origin

import segment
from tests.scenes import write

TRANSFORMS = {
    "EPSG:32633": Affine(10, 0, 500_000, 0, -20, 5_000_000) @ Affine.rotation(20),
    "EPSG:2264": from_origin(2_000_000, 700_000, 30, 30),
    "EPSG:4326": from_origin(10, 65, 0.01, 0.02),
    "EPSG:3857": from_origin(1_000_000, 8_000_000, 500, 500),
}


def ground_hectares(crs, transform, height, width):
    """The area of a grid on the ellipsoid."""
    outline = shapely.segmentize(shapely.box(0, 0, width, height), 1)
    columns, rows = shapely.get_coordinates(outline).T
    x, y = transform @ (columns, rows)
    longitudes, latitudes = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    square_metres, _ = Geod(ellps="WGS84").polygon_area_perimeter(longitudes, latitudes)
    return abs(square_metres) / 10_000


def read_layer(path):
    """The CRS of a GeoPackage, its polygons, and its fields by name."""
    meta, _, geometries, columns = pyogrio.raw.read(path)
    fields = dict(zip(meta["fields"], columns, strict=True))
    return meta["crs"], shapely.from_wkb(geometries), fields


@pytest.mark.parametrize("crs", TRANSFORMS)
def test_areas_are_ground_areas_and_the_polygons_add_up(tmp_path, values, truth, crs):
    path = write(tmp_path / "a.tif", values, crs=crs, transform=TRANSFORMS[crs])
    result = segment.run(path, k=4, output=tmp_path, polygons=True)
    total = sum(entry.area_ha for entry in result.classes)
    assert total == pytest.approx(ground_hectares(crs, TRANSFORMS[crs], *truth.shape), rel=1e-3)

    layer_crs, polygons, fields = read_layer(result.outputs["polygons"])
    assert layer_crs == crs
    assert len(polygons) == 20
    assert shapely.is_valid(polygons).all()
    assert list(fields) == ["class", "name", "area_ha", "suggested"]
    for entry in result.classes:
        own = fields["class"] == entry.value
        assert fields["area_ha"][own].sum() == pytest.approx(entry.area_ha, rel=1e-9)
        assert set(fields["name"][own]) == {entry.name}


def test_polygons_without_a_crs_have_none_and_no_area(tmp_path, values):
    path = write(tmp_path / "a.tif", values, crs=None)
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UserWarning)
        result = segment.run(path, k=4, output=tmp_path, polygons=True)
    assert [warning.message for warning in raised if "crs" in str(warning.message)] == []

    crs, _, fields = read_layer(result.outputs["polygons"])
    assert crs is None
    assert np.isnan(fields["area_ha"]).all()


def test_too_many_polygons_point_to_the_sieve(command):
    noise = np.random.default_rng(0).integers(1, 200, (1500, 1500), "uint8")
    ran = command(write("noise.tif", noise), "--polygons", "-k", 12, "--without", "smooth")
    ran.refused("1,000,000 patches", "--sieve")
    assert not Path("outputs").exists()
