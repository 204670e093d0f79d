"""Vector masks anywhere on the globe, and in the files that people have."""

import zipfile

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from shapely import box

import segment
from segment.raster.shapes import Shapes
from segment.raster.vector_files import Features
from tests import scenes
from tests.export.test_ground import grid_at
from tests.inputs import test_masks
from tests.inputs.test_masks import kept_by
from tests.scenes import write

DEGREES = "EPSG:4326"
MERCATOR_EDGE = 20_037_508.342789244
SPLIT = [box(179.5, -17.3, 180, -16.8), box(-180, -17.3, -179.7, -16.8)]
PAST_180 = [box(179.5, -17.3, 180.3, -16.8)]
AT_180 = [
    (DEGREES, 180, -17, 0.011),
    (DEGREES, -180, -17, 0.011),
    ("EPSG:32760", 180, -17, 1000),
    ("EPSG:3857", 180, -17, 1000),
    ("EPSG:3857", 179.45, -17, 1000),
    ("EPSG:3832", 180, -17, 1000),
]
WHOLE_GLOBE = [
    (DEGREES, 0, 0, 1.8),
    (DEGREES, 180, 0, 1.8),
    ("EPSG:3857", 0, 0, 333_000),
    ("ESRI:54009", 0, 0, 310_000),
    ("+proj=geos +h=35785831 +lon_0=140 +ellps=WGS84", 140, 0, 120_000),
]
RING = box(-2e5, -3e5, 3e5, 2e5).difference(box(-5e4, -5e4, 7e4, 6e4))

# Where the grid lies, the polygons, and their CRS.
CASES = [
    *[(place, SPLIT, DEGREES) for place in AT_180],
    *[(place, PAST_180, DEGREES) for place in AT_180],
    *[(place, [box(770_000, 8_090_000, 850_000, 8_140_000)], "EPSG:32760") for place in AT_180],
    *[(place, [box(100, -40, 220, 31), box(-50, -10, 20, 50)], DEGREES) for place in WHOLE_GLOBE],
    (AT_180[2], [box(19.99e6, -2e6, MERCATOR_EDGE, -1.9e6), box(-MERCATOR_EDGE, -2e6, -20e6, -1.9e6)], "EPSG:3857"),
    (("EPSG:32633", 15, 45, 10), [box(-12.9, 15, 45, 45)], DEGREES),
    (("EPSG:32633", 15, 45, 5000, 20), [shapely.Polygon([(-60, 5), (90, 85), (90, -60)])], DEGREES),
    (("EPSG:32633", 15, 45, 10), [box(14, 44, 15.002, 46), box(100, -5, 110, 5)], DEGREES),
    (("EPSG:32633", 15, 45, 1000), [shapely.Polygon([(14, 44), (16, 46), (16, 44), (14, 46)])], DEGREES),
    (("EPSG:32618", -75, 40, 100), [box(280, 30, 285.01, 40.01)], DEGREES),
    (("EPSG:27700", -2, 52, 10), [box(-3, 51, -2.001, 52.001)], DEGREES),
    (("EPSG:3413", 0, 90, 10_000), [box(-180, 87, 180, 90)], DEGREES),
    (("EPSG:3031", 0, -89, 10_000), [box(100, -89, 250, -60)], DEGREES),
    (("EPSG:3995", 0, 90, 7000), [RING], "EPSG:3413"),
    ((DEGREES, 180, 86, 0.05), [RING], "EPSG:3413"),
    ((DEGREES, 15, 45, 0.01), [box(-2e6, 1e6, 3e6, 4_983_000)], "EPSG:32633"),
]


def burnt(grid, polygons, crs):
    return Shapes(Features(np.array(polygons), {}, crs), grid).burn(grid.window) > 0


def centres_inside(grid, polygons, crs):
    """Which pixel centres are on the globe, and which lie in a polygon when taken to its CRS."""
    rows, columns = np.indices(grid.window.shape) + 0.5
    x, y = pyproj.Transformer.from_crs(grid.crs, crs, always_xy=True).transform(*(grid.affine @ (columns, rows)))
    shifts = (-360, 0, 360) if crs == DEGREES else (0,)
    held = [shapely.intersects_xy(polygon, x + shift, y) for polygon in polygons for shift in shifts]
    return np.isfinite(x), np.any(held, axis=0)


@pytest.mark.parametrize(("place", "polygons", "crs"), CASES)
def test_a_pixel_is_kept_if_its_centre_is_inside_in_the_masks_own_crs(place, polygons, crs):
    grid = grid_at(*place)
    on_globe, expected = centres_inside(grid, polygons, crs)
    assert 0 < expected.sum() < on_globe.sum()
    wrong = burnt(grid, polygons, crs) != expected
    assert np.count_nonzero(wrong & on_globe) <= 2


@pytest.mark.parametrize("place", AT_180)
def test_a_small_polygon_whose_longitudes_leap_at_180_degrees_takes_the_short_way(place):
    grid = grid_at(*place)
    leaping = shapely.Polygon([(179.5, -17.3), (-179.7, -17.3), (-179.7, -16.8), (179.5, -16.8)])
    assert np.array_equal(burnt(grid, [leaping], DEGREES), burnt(grid, PAST_180, DEGREES))


@pytest.mark.parametrize("place", [*AT_180, *WHOLE_GLOBE, ("EPSG:3413", 0, 90, 10_000)])
def test_a_mask_of_the_whole_world_keeps_everything(place):
    grid = grid_at(*place)
    world = [box(-180, -90, 180, 90)]
    on_globe, _ = centres_inside(grid, world, DEGREES)
    assert burnt(grid, world, DEGREES)[on_globe].all()


@pytest.mark.parametrize("place", AT_180)
@pytest.mark.parametrize(("west", "width"), [(-180, 360), (0, 360), (170, 20), (-190, 20)])
def test_a_raster_in_degrees_is_placed_at_any_turn_of_the_globe(tmp_path, values, place, west, width):
    longitudes = (west + (np.arange(width * 10) + 0.5) / 10) % 360
    kept = np.zeros((20, width * 10), "uint8")
    kept[8:13, (longitudes > 179.5) & (longitudes < 180.3)] = 1
    mask = write(tmp_path / "mask.tif", kept, crs=DEGREES, transform=Affine(0.1, 0, west, 0, -0.1, -16))
    grid = grid_at(*place)
    scene = write(tmp_path / "a.tif", values, crs=grid.crs, transform=grid.transform)
    assert np.mean(kept_by(mask, scene) == burnt(grid, PAST_180, DEGREES)) > 0.999


def write_layer(path, geometries, layer=None):
    kind = geometries[0].geom_type
    pyogrio.raw.write(path, shapely.to_wkb(geometries), [], [], geometry_type=kind, crs="EPSG:32633", layer=layer)
    return path


def halves():
    west, south, east, north = test_masks.box().bounds
    return [box(west, south, west + 300, north), box(west + 300, south, east, north)]


def placemark(geometry):
    to_degrees = pyproj.Transformer.from_crs("EPSG:32633", DEGREES, always_xy=True)
    vertices = [f"{x},{y},0" for x, y in to_degrees.itransform(shapely.get_coordinates(geometry))]
    body = f"<coordinates>{' '.join(vertices)}</coordinates>"
    if geometry.geom_type == "Polygon":
        body = f"<outerBoundaryIs><LinearRing>{body}</LinearRing></outerBoundaryIs>"
    return f"<Placemark><name>a</name><{geometry.geom_type}>{body}</{geometry.geom_type}></Placemark>"


INSIDE = np.zeros((96, 120), bool)
INSIDE[70:90, 10:100] = True
PIN = shapely.Point(500_055, 4_999_945)
TRACK = shapely.LineString([(500_000, 4_999_900), (501_000, 4_999_800)])


@pytest.mark.parametrize("suffix", ["kml", "kmz", "zip"])
def test_the_polygons_of_all_folders_of_a_kml_file_count(tmp_path, scene, suffix):
    west, east = halves()
    folders = ["".join(map(placemark, folder)) for folder in ([PIN], [west, TRACK], [], [east])]
    body = "".join(f"<Folder><name>Places</name>{folder}</Folder>" for folder in folders)
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    path = tmp_path / f"area.{suffix}"
    if suffix == "kml":
        path.write_text(text)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("doc.kml", text)
    assert np.array_equal(kept_by(path, scene), INSIDE)


@pytest.mark.parametrize("folder", ["", "my area/shapes/"])
def test_a_zipped_shapefile_is_found_beside_other_files(tmp_path, scene, folder):
    write_layer(tmp_path / "area.shp", halves())
    write_layer(tmp_path / "gates.shp", [PIN])
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr(f"__MACOSX/{folder}._area.shp", "resource fork")
        for part in [*tmp_path.glob("area.*"), *tmp_path.glob("gates.*")]:
            archive.write(part, folder + part.name)
    assert np.array_equal(kept_by(tmp_path / "all.zip", scene), INSIDE)


def test_two_layers_of_polygons_are_refused(tmp_path, scene):
    for layer in ("farms", "lakes"):
        write_layer(tmp_path / "area.gpkg", halves(), layer)
    with pytest.raises(segment.InputError, match="2 layers"):
        kept_by(tmp_path / "area.gpkg", scene)


def test_only_the_polygons_of_a_collection_count(tmp_path, scene):
    collection = shapely.GeometryCollection([PIN, TRACK, shapely.MultiPolygon(halves())])
    assert np.array_equal(kept_by(collection, scene), INSIDE)
    assert np.array_equal(kept_by(write_layer(tmp_path / "area.gpkg", [collection]), scene), INSIDE)


def test_a_geopackage_may_hold_a_raster(tmp_path, scene):
    path = write(tmp_path / "area.gpkg", INSIDE.astype("uint8"), driver="GPKG")
    assert np.array_equal(kept_by(path, scene), INSIDE)


@pytest.mark.parametrize("transform", [scenes.UTM["transform"], None])
def test_a_scene_without_a_crs_is_blamed_itself(tmp_path, values, transform):
    scene = write(tmp_path / "bare.tif", values, crs=None, transform=transform)
    with pytest.raises(segment.InputError, match=r"scene bare.* has no CRS"):
        kept_by(test_masks.geo_series([test_masks.box(DEGREES)], DEGREES), scene)


@pytest.mark.parametrize(("crs", "edge", "size"), [(DEGREES, 180, 0.001), ("EPSG:3857", MERCATOR_EDGE, 10)])
def test_tiles_that_meet_at_180_degrees_lie_side_by_side(command, tmp_path, values, crs, edge, size):
    (tmp_path / "tiles").mkdir()
    write("tiles/east.tif", values[:, :, 50:], crs=crs, transform=Affine(size, 0, -edge, 0, -size, 0))
    write("tiles/west.tif", values[:, :, :50], crs=crs, transform=Affine(size, 0, edge - 50 * size, 0, -size, 0))
    ran = command("tiles", "-k", 4, "-o", "out", "--labels-only")
    assert ran.status == 0, ran.err
    with rasterio.open("out/batch_labels.vrt") as mosaic, rasterio.open("out/east_labels.tif") as east:
        assert mosaic.shape == (96, 120)
        assert np.array_equal(mosaic.read(1)[:, 50:], east.read(1))
