"""Areas and lengths on the ellipsoid, in any CRS."""

import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS

import segment
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas, pixel_metres
from tests.export.test_polygons import read_layer
from tests.scenes import write

ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +o_lon_p=0 +lon_0=18 +ellps=WGS84"
WITH_DATUM_SHIFT = "+proj=merc +ellps=intl +towgs84=-87,-98,-121"

# The CRS, the longitude and latitude of the middle, the size of a pixel, and the grid's rotation.
PLACES = [
    ("EPSG:3395", 20, 60, 3000, 0),
    ("EPSG:3395", 180, 60, 3000, 30),
    ("EPSG:4087", 20, 60, 30, 0),
    ("EPSG:3857", 20, 0, 0.02, 0),
    ("EPSG:3413", 0, 90, 25_000, 0),
    ("EPSG:3031", 70, -80, 5000, 0),
    ("EPSG:3347", -120, 62, 10_000, 20),
    ("EPSG:32633", 30, 10, 2000, 0),
    ("EPSG:2263", -74, 50, 3000, 0),
    ("EPSG:27572", 2, 55, 500, 0),
    ("EPSG:32633+5773", 30, 10, 100, 0),
    ("EPSG:4326", 180, -17, 0.01, 0),
    ("EPSG:4326", 20, 60, 0.1, 40),
    ("EPSG:4807", 2, 50, 0.01, 0),
    ("IAU_2015:49910", 20, 60, 500, 0),
    ("IAU_2015:30100", 20, 60, 0.1, 0),
    (WITH_DATUM_SHIFT, 20, 60, 500, 0),
]


def degrees_of(crs):
    """Longitude and latitude on the datum of a CRS."""
    return pyproj.crs.GeographicCRS(datum=pyproj.CRS(crs).geodetic_crs.datum)


def grid_at(crs, longitude, latitude, size, rotation=0):
    x, y = pyproj.Transformer.from_crs(degrees_of(crs), crs, always_xy=True).transform(longitude, latitude)
    transform = Affine.translation(x, y) @ Affine.rotation(rotation) @ Affine.scale(size, -size)
    return Grid(96, 120, transform @ Affine.translation(-60, -48), CRS.from_user_input(crs))


def in_degrees(grid, columns, rows):
    to_degrees = pyproj.Transformer.from_crs(grid.crs, degrees_of(grid.crs), always_xy=True)
    return to_degrees.transform(*(grid.affine @ (columns, rows)))


def geodesic_hectares(grid, left, top, right, bottom):
    outline = shapely.segmentize(shapely.box(left, top, right, bottom), 0.25)
    longitudes, latitudes = in_degrees(grid, *shapely.get_coordinates(outline).T)
    square_metres, _ = pyproj.CRS(grid.crs).get_geod().polygon_area_perimeter(longitudes, latitudes)
    return abs(square_metres) / 10_000


def total_hectares(grid, window=None):
    strips = PixelAreas.of(grid).strips(window or grid.window)
    return sum(part.width * row_hectares.sum() for part, row_hectares in strips)


@pytest.mark.parametrize("place", PLACES, ids=str)
def test_every_part_of_a_grid_has_its_geodesic_area(place):
    grid = grid_at(*place)
    for window in grid.window.cut(50, 37):
        expected = geodesic_hectares(grid, window.left, window.top, window.right, window.bottom)
        assert total_hectares(grid, window) == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("place", [*PLACES, ("ESRI:54008", 100, 50, 500, 0)], ids=str)
def test_the_middle_pixel_has_its_geodesic_width(place):
    grid = grid_at(*place)
    longitudes, latitudes = in_degrees(grid, np.array([59.5, 60.5]), np.array([48, 48]))
    width, _ = pixel_metres(grid)
    assert width == pytest.approx(pyproj.CRS(grid.crs).get_geod().line_length(longitudes, latitudes), rel=1e-4)


@pytest.mark.parametrize(
    "place",
    [("EPSG:32633", 17.9, 1, 10), ("EPSG:3035", 10, 52, 10), ("EPSG:6931", 0, 90, 10), ("ESRI:54008", 100, 50, 10)],
)
def test_a_projection_that_is_nearly_true_keeps_the_plain_area(place):
    assert (PixelAreas.of(grid_at(*place)).hectares == 0.01).all()


def test_a_rotated_pole_is_measured_where_it_lies():
    grid = Grid(96, 120, Affine(0.11, 0, -5, 0, -0.11, 5), CRS.from_user_input(ROTATED_POLE))
    assert total_hectares(grid) == pytest.approx(geodesic_hectares(grid, 0, 0, 120, 96), rel=2e-4)


def test_a_worldwide_grid_with_rows_on_the_poles_has_the_area_of_the_earth():
    grid = Grid(721, 1440, Affine(0.25, 0, -0.125, 0, -0.25, 90.125), CRS.from_epsg(4326))
    assert total_hectares(grid) == pytest.approx(51_006_562_172, rel=1e-4)


def test_corners_off_the_globe_leave_the_rest_measured():
    grid = grid_at("+proj=geos +h=35785831 +ellps=WGS84", 0, 0, 110_000)
    assert total_hectares(grid, grid.window.grow(-30)) == pytest.approx(
        geodesic_hectares(grid, 30, 30, 90, 66), rel=1e-3
    )
    assert PixelAreas.of(grid).hectares[0, 0] == 0


def test_classes_and_their_polygons_agree_where_the_scale_varies_both_ways(tmp_path, values):
    grid = grid_at("EPSG:3413", 20, 80, 25_000, 10)
    values[:, 5:9, 5:9] = values[:, 5:9, 29:33]  # a hole in a patch
    path = write(tmp_path / "a.tif", values, crs=grid.crs, transform=grid.transform)
    result = segment.run(path, k=4, output=tmp_path, polygons=True)
    total = sum(entry.area_ha for entry in result.classes)
    assert total == pytest.approx(geodesic_hectares(grid, 0, 0, 120, 96), rel=1e-4)

    _, polygons, fields = read_layer(result.outputs["polygons"])
    assert shapely.get_num_interior_rings(polygons).any()
    for entry in result.classes:
        assert fields["area_ha"][fields["class"] == entry.value].sum() == pytest.approx(entry.area_ha, rel=1e-9)


def test_metres_that_are_called_degrees_have_no_areas(tmp_path, values):
    result = segment.run(write(tmp_path / "a.tif", values, crs="EPSG:4326"), k=4, output=tmp_path, polygons=True)
    assert [entry.area_ha for entry in result.classes] == [None] * 4
    assert (tmp_path / "a_map.png").exists()
