"""Field points in text tables."""

from itertools import product

import pyproj
import pytest
from rasterio.crs import CRS

from segment import InputError
from segment.base.workers import serial_map
from segment.compare.accuracy import assess
from segment.compare.maps import MapInMemory
from segment.raster.coordinates import parse_coordinate
from segment.raster.grid import Grid
from tests import scenes
from tests.compare.test_fairness import named_map

NAMES = {1: "Água", 2: "Forêt", 3: "Sol, nu", 4: "Prés"}


@pytest.fixture
def points(truth):
    """The middle of each patch."""
    to_degrees = pyproj.Transformer.from_crs(scenes.UTM["crs"], "EPSG:4326", always_xy=True)
    found = []
    for row, column in product(range(12, 96, 24), range(12, 120, 24)):
        x, y = scenes.UTM["transform"] @ (column + 0.5, row + 0.5)
        lon, lat = to_degrees.transform(x, y)
        name = NAMES[truth[row, column] + 1]
        found.append({"x": x, "y": y, "lon": lon, "lat": lat, "row": row, "column": column, "name": name})
    return found


@pytest.fixture
def scored(tmp_path, truth, points):
    def score(header, line, encoding="utf-8", decimal=".", footer="", drawn=None):
        lines = [line.format(**point).replace(".", decimal) for point in points]
        path = tmp_path / "points.csv"
        path.write_bytes("\r\n".join([header, *lines, footer]).encode(encoding))
        return assess(drawn or named_map(truth + 1, NAMES), str(path), None, serial_map)

    return score


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("header", "line", "decimal"),
    [
        ("lat,lon,class", '{lat},{lon},"{name}"', "."),
        ("Class;LONGITUDE;Latitude (°);name", "{name};{lon};{lat};site", ","),
        ('Survey, May\n\n"x","y","cover"', '"{x}","{y}","{name}"\n,,', ","),
        ("sep=;\nNorthing;Easting;class;", "{y};{x};{name};", ","),
        ("X\tY\tclass", "{lon}\t{lat}\t{name}", "."),
        ("WKT,class", 'POINT Z ({lon} {lat} 3),"{name}"', "."),
        ("id,x,y,lon,lat,class", '1,{x},{y},,,"{name}"', "."),
    ],
)
def test_a_table_is_read_however_it_was_saved(scored, header, line, decimal, encoding):
    result = scored(header, line, encoding, decimal)
    assert result.observations == 20
    assert result.overall_accuracy == 1
    assert set(result.matched_by.values()) == {"name"}


@pytest.mark.parametrize(
    ("header", "line", "words"),
    [
        ("lon;lat;class", "{lat};{lon};{name}", "swapped"),
        ("x;y;class", "{y};{x};{name}", "swapped"),
        ("x;y;class", "1{x};{y};{name}", "either in degrees or in the map's CRS"),
        ("x;y;class", "about {x};{y};{name}", "Line 2 .* under x"),
        ("lon,lat,class", "15,1,45,2,water", "more values than headings"),
        ("a;b;class", "{x};{y};{name}", "no columns of coordinates"),
    ],
)
def test_a_table_that_cannot_be_placed_is_refused(scored, header, line, words):
    with pytest.raises(InputError, match=words):
        scored(header, line)


def test_points_off_the_map_are_counted(scored):
    result = scored("lon;lat;class", "{lon};{lat};{name}", footer="105;0;Água\n;;Água\n15.001;45.15;\nTotal")
    assert "2 of 22 reference points lie outside the map, and are left out." in result.notes


def test_a_prj_file_gives_the_crs(scored, tmp_path, points):
    to_laea = pyproj.Transformer.from_crs("EPSG:4326", "EPSG:3035", always_xy=True)
    for point in points:
        point["x"], point["y"] = to_laea.transform(point["lon"], point["lat"])
    (tmp_path / "points.prj").write_text(CRS.from_epsg(3035).wkt)
    assert scored("x;y;class", "{x};{y};{name}").overall_accuracy == 1


def test_a_map_without_a_crs_takes_columns_and_rows(scored, truth):
    drawn = MapInMemory((truth + 1).astype("uint8"), Grid(*truth.shape), NAMES)
    assert scored("lon;lat;x;y;class", "{lon};{lat};{column};{row};{name}", drawn=drawn).overall_accuracy == 1
    with pytest.raises(InputError, match="has no CRS"):
        scored("lon;lat;class", "{lon};{lat};{name}", drawn=drawn)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-45,5", -45.5),
        ("\N{MINUS SIGN}45.5", -45.5),
        ("4.999.945,5", 4_999_945.5),
        ("4,999,945", 4_999_945),
        ("4\N{NO-BREAK SPACE}999\N{NO-BREAK SPACE}945,5", 4_999_945.5),
        ("4'999'945.5", 4_999_945.5),
        ("4,999945E+06", 4_999_945),
        ("45.5° S", -45.5),
        ("W 15°30'36\"", -15.51),
    ],
)
def test_coordinates_as_people_write_them(text, value):
    assert parse_coordinate(text) == pytest.approx(value)
