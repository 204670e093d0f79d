"""Points files as we write them, and answers as people give them back."""

import csv
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC

from segment import InputError
from segment.base.window import Window
from segment.base.workers import serial_map
from segment.compare.answers import read_answers
from segment.compare.lottery import draw_pixels
from segment.raster.grid import Grid
from segment.runs.points import write_points
from tests import scenes

UTM_CRS = CRS.from_string(scenes.UTM["crs"])
DEGREES = CRS.from_epsg(4326)
GRID = Grid(96, 120, scenes.UTM["transform"], UTM_CRS)
ROWS = np.array([0, 95, 40, 7, 60])
COLUMNS = np.array([0, 119, 3, 110, 61])
TYPED = ["Forest", "forest ", "Água", "", "FOREST"]


def bent_control_points():
    points = []
    for row, column in np.ndindex(4, 4):
        lon = 15 + 0.01 * column + 0.001 * row**2
        lat = 45 - 0.01 * row + 0.001 * column**2
        points.append(GroundControlPoint(32 * row, 40 * column, lon, lat))
    return tuple(points), DEGREES


def plain_rpcs():
    one, longitude, latitude = np.eye(20)[:3]
    return RPC(
        height_off=300,
        height_scale=500,
        lat_off=45,
        lat_scale=0.01,
        long_off=15,
        long_scale=0.01,
        line_off=48,
        line_scale=48,
        samp_off=60,
        samp_scale=60,
        line_num_coeff=list(-latitude),
        line_den_coeff=list(one),
        samp_num_coeff=list(longitude),
        samp_den_coeff=list(one),
    )


GRIDS = {
    "utm": GRID,
    "drone": Grid(96, 120, Affine(0.004, 0, 500_000.123, 0, -0.004, 5_000_000.456), UTM_CRS),
    "turned": Grid(96, 120, scenes.UTM["transform"] @ Affine.rotation(30), UTM_CRS),
    "over 180 degrees": Grid(96, 120, Affine(0.001, 0, 179.95, 0, -0.001, -16), DEGREES),
    "no CRS": Grid(96, 120, scenes.UTM["transform"]),
    "no transform": Grid(96, 120, crs=UTM_CRS),
    "picture": Grid(96, 120),
    "control points": Grid(96, 120, gcps=bent_control_points()),
    "RPCs": Grid(96, 120, crs=DEGREES, rpcs=plain_rpcs()),
}


def table_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fill_table(path, names):
    header, *lines = Path(path).read_text().splitlines()
    filled = [line + name for line, name in zip(lines, names, strict=True)]
    Path(path).write_text("\n".join([header, *filled]), "utf-8")


def fill_layer(path, names):
    meta, _, geometries, columns = pyogrio.raw.read(path)
    columns[-1][:] = [name or None for name in names]
    os.remove(path)
    pyogrio.raw.write(path, geometries, columns, meta["fields"], geometry_type="Point", crs=meta["crs"])


def write_layer(path, geometries, crs=scenes.UTM["crs"], **fields):
    columns = [np.array(column, object) for column in fields.values()]
    pyogrio.raw.write(str(path), shapely.to_wkb(geometries), columns, list(fields), geometry_type="Unknown", crs=crs)
    return str(path)


def box(top, left, height, width):
    west, north = GRID.affine @ (left, top)
    return shapely.box(west, north - 10 * height, west + 10 * width, north)


def check_typed_answers(answers):
    assert answers.classes == ("Forest", "Água")
    assert answers.rows.tolist() == [0, 95, 40, 60]
    assert answers.columns.tolist() == [0, 119, 3, 61]
    assert answers.labels.tolist() == [0, 0, 1, 0]
    assert (answers.blank_rows.tolist(), answers.blank_columns.tolist(), answers.blank) == ([7], [110], 1)
    assert [answers.title(group) for group in answers.groups] == ["id 11", "id 12", "id 13", "id 15"]
    assert answers.last_id == 15


@pytest.fixture
def questions(tmp_path):
    return tmp_path / "out" / "scene_questions.csv"


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_both_files_lead_back_to_their_pixels(questions, grid):
    outputs = write_points(grid, ROWS, COLUMNS, questions, first_id=11).outputs
    fill_table(outputs["points"], TYPED)
    fill_layer(outputs["geopackage"], TYPED)
    for path in outputs.values():
        check_typed_answers(read_answers([path], grid))

    both = read_answers(list(outputs.values()), grid)
    assert len(both.rows) == 4
    assert both.title(0) == f"id 11 of {questions}"


def test_the_columns_hold_centres_and_degrees(questions):
    write_points(GRID, ROWS, COLUMNS, questions)
    first = table_rows(questions)[0]
    assert list(first) == ["id", "x", "y", "lon", "lat", "class"]
    assert (first["id"], first["x"], first["y"], first["class"]) == ("1", "500005", "4999995", "")
    to_degrees = pyproj.Transformer.from_crs(scenes.UTM["crs"], "EPSG:4326", always_xy=True)
    assert (float(first["lon"]), float(first["lat"])) == pytest.approx(to_degrees.transform(500005, 4999995), abs=1e-8)
    assert pyogrio.read_info(questions.with_suffix(".gpkg"))["dtypes"][-1] == "object"

    write_points(GRIDS["picture"], ROWS, COLUMNS, questions, overwrite=True)
    assert questions.read_text().splitlines()[1] == "1,0.5,0.5,,,"


def test_untouched_files_are_replaced_only_when_asked_and_not_kept(questions):
    write_points(GRID, ROWS, COLUMNS, questions)
    write_points(GRID, ROWS, COLUMNS, questions)
    with pytest.raises(InputError, match="other points"):
        write_points(GRID, ROWS[:2], COLUMNS[:2], questions)
    assert write_points(GRID, ROWS[:2], COLUMNS[:2], questions, overwrite=True).notes == ()
    assert len(table_rows(questions)) == 2
    assert scenes.visible(questions.parent) == ["scene_questions.csv", "scene_questions.gpkg"]


@pytest.mark.parametrize(("suffix", "fill"), [(".csv", fill_table), (".gpkg", fill_layer)])
def test_answers_are_never_destroyed(questions, suffix, fill):
    write_points(GRID, ROWS, COLUMNS, questions, first_id=11)
    filled = questions.with_suffix(suffix)
    fill(filled, TYPED)
    with pytest.raises(InputError, match="may hold answers"):
        write_points(GRID, ROWS, COLUMNS, questions, first_id=11)
    result = write_points(GRID, ROWS, COLUMNS, questions, overwrite=True)
    (kept,) = questions.parent.glob(f"kept/*/{filled.name}")
    assert str(kept.parent) in result.notes[0]
    check_typed_answers(read_answers([str(kept)], GRID))


def test_edits_that_are_still_in_a_journal_go_with_their_geopackage(questions):
    layer = write_points(GRID, ROWS, COLUMNS, questions).outputs["geopackage"]
    with closing(sqlite3.connect(layer)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE remarks (text)")
        write_points(GRID, ROWS, COLUMNS, questions, overwrite=True)
        assert len(list(questions.parent.glob("kept/*/*.gpkg-wal"))) == 1


def test_an_untouched_file_is_refused_alone_and_skipped_among_others(questions, tmp_path):
    write_points(GRID, ROWS, COLUMNS, questions)
    with pytest.raises(InputError, match=r"Fill in the class.*scene_questions\.gpkg"):
        read_answers([str(questions)], GRID)
    own = write_layer(tmp_path / "own.gpkg", [box(5, 5, 1, 1)], cover=["Water"])
    assert len(read_answers([str(questions), own], GRID).blank_rows) == 5


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("id,x,y,lon,lat,class;", "{id},{x},{y},{lon},{lat},;{name}"),  # all in one cell, and the class in the next
        ('"id,x,y,lon,lat,class"', '"{id},{x},{y},{lon},{lat},{name}"'),
        ("id;x;y;lon;lat;class", "{id};{x};{y};150.000.636;4.515.343.218;{name}"),  # points taken for thousands
        ("id;x;y;lon;lat;class", "{id};15. Mai;{y};{lon};{lat};{name}"),
        ("id,x,y,lon,lat,class", "{id}.0,{x},{y},15.01,45.15,{name}"),
    ],
)
def test_our_table_survives_a_spreadsheet(questions, header, line):
    write_points(GRID, ROWS, COLUMNS, questions, first_id=11)
    lines = [line.format(**row, name=name) for row, name in zip(table_rows(questions), TYPED, strict=True)]
    questions.write_text("\r\n".join([header, *lines]), "cp1252")
    check_typed_answers(read_answers([str(questions)], GRID))


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_workbook(questions, suffix):
    points = write_points(GRID, ROWS, COLUMNS, None, first_id=11).points
    columns = [np.array(column) for column in zip(*points, strict=True)]
    questions.parent.mkdir()
    workbook = str(questions.with_suffix(suffix))
    pyogrio.raw.write(workbook, None, [*columns[:5], np.array(TYPED, object)], ["id", "x", "y", "lon", "lat", "class"])
    check_typed_answers(read_answers([workbook], GRID))


def test_the_waypoints_of_a_gps(tmp_path):
    (point,) = write_points(GRID, ROWS[2:3], COLUMNS[2:3], None).points
    waypoint = f'<wpt lat="{point.lat}" lon="{point.lon}"><name>Marsh</name></wpt>'
    path = tmp_path / "walk.gpx"
    path.write_text(f'<?xml version="1.0"?><gpx version="1.1" creator="x">{waypoint}</gpx>')
    answers = read_answers([str(path)], GRID, "name")
    assert (answers.classes, answers.rows, answers.columns) == (("Marsh",), 40, 3)


def test_a_table_is_written_and_read_without_the_vector_extra(questions):
    script = f"""
import sys
sys.modules["pyogrio"] = None
import numpy as np
from pathlib import Path
from segment.compare.answers import read_answers
from segment.raster.grid import Grid
from segment.runs.points import write_points
path = Path({str(questions)!r})
outputs = write_points(Grid(9, 9), np.array([3]), np.array([4]), path).outputs
path.write_text(path.read_text().strip() + "Water")
print(list(outputs), read_answers([str(path)], Grid(9, 9)).classes)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout == "['points'] ('Water',)\n", ran.stderr


def test_rows_without_an_id_are_known_by_their_line(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("Survey\nx,y,cover\n500005,4999995,10\n\n500015,4999995,9.0\n600000,0,Sea\n500025,4999995,?\n")
    answers = read_answers([str(path)], GRID)
    assert answers.classes == ("9", "10")
    assert [answers.title(group) for group in answers.groups] == ["line 3", "line 5"]
    assert (answers.outside, answers.blank, answers.last_id) == (1, 1, 0)


def test_ids_are_not_taken_for_classes(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("id,x,y\n1,500005,4999995\n2,500015,4999995\n")
    with pytest.raises(InputError, match="no column of classes"):
        read_answers([str(path)], GRID)


@pytest.mark.parametrize("grid", [GRID, GRIDS["control points"]])
@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
@pytest.mark.parametrize("radius", [0, 0.0002])
def test_swapped_degrees_in_a_vector_file_are_named(tmp_path, grid, suffix, radius):
    points = write_points(grid, ROWS, COLUMNS, None).points
    shapes = shapely.points([(point.lat, point.lon) for point in points])
    if radius:
        shapes = shapely.buffer(shapes, radius)
    path = write_layer(tmp_path / f"own{suffix}", shapes, "EPSG:4326", cover=TYPED)
    with pytest.raises(InputError, match="swapped"):
        read_answers([path], grid)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(
    ("name", "crs", "words"),
    [
        ("own.shp", None, "has no CRS"),
        ("own.geojson", None, "in the file's CRS, EPSG:4326"),
        ("own.gpkg", "EPSG:32632", "in the file's CRS, EPSG:32632"),
        ("own.gpkg", 'LOCAL_CS["Site",UNIT["metre",1]]', "not a known one"),
    ],
)
def test_a_missing_or_wrong_crs_is_named(tmp_path, name, crs, words):
    path = write_layer(tmp_path / name, [box(5, 5, 2, 2)], crs, cover=["Water"])
    with pytest.raises(InputError, match=words):
        read_answers([path], GRID)


def test_thinning_keeps_every_polygon_and_rare_class(tmp_path):
    polygons = [box(0, 0, 50, 120), box(60, 0, 3, 3), box(70, 0, 4, 5), box(80.1, 7.1, 0.2, 0.2), box(500, 0, 5, 5)]
    path = write_layer(tmp_path / "own.gpkg", polygons, cover=["Forest", "forest", "Pond", "Hut", "Sea"])
    whole = read_answers([path], GRID)
    assert np.bincount(whole.labels).tolist() == [6009, 1, 20]

    thin = read_answers([path], GRID, most=200)
    assert (thin.classes, thin.class_pixels, thin.outside) == (("Forest", "Hut", "Pond"), (6009, 1, 20), 1)
    titles = Counter(thin.title(group) for group in thin.groups)
    assert titles == {"feature 1": 170, "feature 2": 9, "feature 3": 20, "feature 4": 1}
    assert (thin.rows[thin.labels == 1], thin.columns[thin.labels == 1]) == (80, 7)
    assert set(zip(thin.rows, thin.columns, thin.labels, strict=True)) < set(
        zip(whole.rows, whole.columns, whole.labels, strict=True)
    )
    assert np.array_equal(read_answers([path], GRID, most=200).rows, thin.rows)
    assert not np.array_equal(read_answers([path], GRID, most=200, seed=1).rows, thin.rows)
    assert read_answers([path], GRID, most=1).groups.tolist() == [0, 1, 2, 3]


def test_a_raster_gives_groups_of_neighbours(tmp_path, truth):
    labels = (truth * 10).astype("uint8")
    labels[5, 5] = 77
    answers = read_answers([scenes.write(tmp_path / "truth.tif", labels)], GRID, most=3001)
    assert answers.classes == ("10", "20", "30", "77")
    assert answers.total_pixels == np.count_nonzero(labels)
    assert np.bincount(answers.labels).tolist() == [1000, 1000, 1000, 1]
    assert np.array_equal(np.array(answers.classes, int)[answers.labels], labels[answers.rows, answers.columns])
    for group in range(answers.groups.max() + 1):
        members = answers.groups == group
        assert np.ptp(answers.labels[members]) == 0
        assert max(np.ptp(answers.rows[members]), np.ptp(answers.columns[members])) < 10
    assert answers.title(answers.groups[-1]) == "77 around column 5, row 5"


def test_a_draw_is_even_and_does_not_depend_on_windows(truth):
    extent = Window(0, 96, 0, 120)
    sizes = np.bincount(truth.ravel())
    quotas = np.array([0, 10, 500, sizes[3]])

    def draw(seed, *shape):
        return draw_pixels(
            lambda window: truth[window.within(extent)], extent.cut(*shape), sizes, quotas, seed, serial_map
        )

    assert np.array_equal(draw(0, 96, 120), draw(0, 7, 13))
    times = np.zeros(truth.shape)
    for seed in range(200):
        drawn = draw(seed, 96, 120)
        assert np.array_equal(np.bincount(drawn.groups), quotas)
        times[drawn.rows, drawn.columns] += 1
    chance = quotas[2] / sizes[2]
    assert times[truth == 2].var() == pytest.approx(200 * chance * (1 - chance), rel=0.1)
