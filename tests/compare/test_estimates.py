"""A stratified sample of a map, and the areas and accuracies that are estimated from it."""

import csv
from pathlib import Path

import numpy as np
import pyproj
import pytest
from affine import Affine

import segment
from segment.base.workers import serial_map
from segment.compare.accuracy import assess
from segment.compare.maps import MapInMemory
from segment.compare.stratified import draw_sample
from segment.raster.grid import Grid
from segment.runs.checking import CheckedMap
from segment.runs.points import write_points
from tests import scenes
from tests.compare.test_accuracy import NAMES, write_labels, write_shapes
from tests.compare.test_answers import DEGREES, GRID, UTM_CRS, fill_layer, fill_table, table_rows

NAMED = dict(enumerate(NAMES, start=1))


def write_table(path, grid, rows, columns, names):
    places = grid.coordinates(np.add(columns, 0.5), np.add(rows, 0.5))
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("x", "y", "class"), *zip(*places.T, names, strict=True)])
    return str(path)


def true_names(points, truth):
    return [NAMES[truth[point.row, point.column]] for point in points]


def filled_sample(folder, drawn, truth, count=300, seed=0):
    sample = draw_sample(drawn, count, seed, serial_map)
    path = folder / "map_check_points.csv"
    points = write_points(sample.grid, sample.rows, sample.columns, path, strata=sample.strata).points
    fill_table(path, true_names(points, truth))
    return str(path)


def with_errors(truth, share, seed=0):
    rng = np.random.default_rng(seed)
    wrong = rng.random(truth.shape) < share
    return (np.where(wrong, rng.integers(0, 4, truth.shape), truth) + 1).astype("uint8")


def column(result, key):
    return [entry[key] for entry in result.areas]


def in_name_order(values):
    return np.asarray(values)[np.argsort(NAMES)]


@pytest.fixture
def uneven():
    """Classes that cover 60%, 25%, 10% and 5%."""
    return np.digitize(np.indices((96, 120))[1], [72, 102, 114])


def test_the_example_of_olofsson_and_others(command):
    pixels = np.array([200_000, 150_000, 3_200_000, 6_450_000])
    samples = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    grid = Grid(4000, 2500, scenes.shifted(size=30), UTM_CRS)
    labels = np.repeat(np.arange(1, 5, dtype="uint8"), pixels).reshape(4000, 2500)
    scenes.write("map.tif", labels, transform=grid.transform, nodata=0)
    starts = np.cumsum(pixels) - pixels
    places = np.concatenate([start + np.arange(row.sum()) for start, row in zip(starts, samples, strict=True)])
    names = np.repeat(np.tile([1, 2, 3, 4], 4), samples.ravel())
    write_table("points.csv", grid, *np.divmod(places, 2500), names)

    (result,) = command("assess", "map.tif", "points.csv", "--json").succeeded().objects
    figures = {key: [entry[key] for entry in result["areas"]] for key in result["areas"][0]}
    assert figures["class"] == ["1", "2", "3", "4"]
    assert figures["mapped_ha"] == pytest.approx(pixels * 0.09)
    assert np.round(figures["area_ha"]).tolist() == [21_158, 11_686, 285_770, 581_386]
    assert np.round(figures["margin_ha"]).tolist() == [6_158, 3_756, 15_510, 16_282]
    assert result["design"] == "unknown"
    assert "21,158 ± 6,158 ha" in result["statement"]

    # The paper's own formulas for the accuracies, which are written in another way than ours.
    counts = samples.sum(axis=1)
    shares = samples / counts[:, None]
    variances = shares * (1 - shares) / (counts[:, None] - 1)
    areas = pixels @ shares
    producers = pixels * shares.diagonal() / areas
    own = pixels**2 * variances.diagonal()
    others = pixels**2 @ variances - own
    assert result["weighted_accuracy"] == pytest.approx(pixels @ shares.diagonal() / pixels.sum())
    assert result["weighted_margin"] == pytest.approx(1.96 * np.sqrt(own.sum()) / pixels.sum())
    assert figures["users_accuracy"] == pytest.approx(shares.diagonal())
    assert figures["users_margin"] == pytest.approx(1.96 * np.sqrt(variances.diagonal()))
    assert figures["producers_accuracy"] == pytest.approx(producers)
    errors = np.sqrt((1 - producers) ** 2 * own + producers**2 * others) / areas
    assert figures["producers_margin"] == pytest.approx(1.96 * errors)


@pytest.mark.parametrize("change", ["none", "other classes", "half the ground"])
def test_about_95_percent_of_the_intervals_hold_the_truth(tmp_path, monkeypatch, uneven, change):
    monkeypatch.setattr("segment.runs.points.find_spec", lambda name: None)  # The GeoPackages would only take time.
    sampled = with_errors(uneven, 0.3)
    labels = sampled.copy()
    if change == "other classes":
        labels = with_errors(uneven, 0.2, seed=1)
    if change == "half the ground":
        labels[:48, :100] = 0
    hectares = in_name_order(np.bincount(uneven[labels > 0]) * 0.01)
    accuracy = np.mean((labels == uneven + 1)[labels > 0])

    areas = []
    areas_held = []
    accuracy_held = []
    for seed in range(150):
        path = filled_sample(tmp_path / str(seed), MapInMemory(sampled, GRID, {}), uneven, seed=seed)
        result = assess(MapInMemory(labels, GRID, NAMED), path, None, serial_map)
        areas.append(column(result, "area_ha"))
        areas_held.append(np.abs(areas[-1] - hectares) <= column(result, "margin_ha"))
        accuracy_held.append(abs(result.weighted_accuracy - accuracy) <= result.weighted_margin)
    assert result.design == "stratified"
    assert ("an earlier map" in result.statement) == (change != "none")
    assert np.mean(areas, axis=0) == pytest.approx(hectares, rel=0.04)
    assert 0.91 < np.mean(areas_held) < 0.98
    assert 0.89 < np.mean(accuracy_held) < 0.99


def test_from_a_map_to_a_report(command, scene, truth):
    command(scene, "-k", "4", "--labels-only").succeeded()
    (sample,) = command("check-points", "outputs/scene_labels.tif", "-n", "80", "--json").succeeded().objects
    assert sample["outputs"]["points"] == str(Path("outputs/scene_check_points.csv"))
    assert [row["class"] for row in table_rows(sample["outputs"]["points"])] == [""] * 80
    names = ["=water", "for|est", "soil", "crops"]
    fill_layer(sample["outputs"]["geopackage"], [names[truth[at["row"], at["column"]]] for at in sample["points"]])

    words = ("assess", "outputs/scene_labels.tif", sample["outputs"]["geopackage"], "-o", "report")
    ran = command(*words).succeeded()
    assert "stratified random sample of 80 points" in ran.out
    assert "probability sample" not in ran.out + ran.err
    page = Path("report/scene_accuracy.md")
    assert "| for\\|est | 28.8 | 28.8 | 100.0 | 100.0 |" in page.read_text("utf-8")
    assert table_rows("report/scene_accuracy.csv")[0]["class"] == "'=water"

    command(*words).succeeded()
    page.write_text("edited")
    command(*words).refused("--overwrite")
    command(*words, "--overwrite").succeeded()
    assert [kept.read_text() for kept in Path("report").glob("kept/*/*.md")] == ["edited"]
    command("check-points", "outputs/scene_labels.tif").refused("may hold answers")
    command("check-points", "outputs/scene_labels.tif", "-n", "7").refused("-n 7", "at least 8")
    command("check-points", "outputs/scene_labels.tif", "-n", "0").refused("-n", status=2)


def test_rare_classes_get_enough_points_and_the_order_hides_them(tmp_path):
    labels = np.ones((600, 2100), "uint8")
    labels[:100] = 0
    labels[300:] = 2
    labels[550:552, 2000:] = 7
    labels[599, :3] = 9
    path = write_labels(tmp_path / "map.tif", labels)
    points = segment.check_points(path).points
    values = np.array([labels[point.row, point.column] for point in points])
    assert np.bincount(values).tolist() == [0, 99, 148, 0, 0, 0, 0, 50, 0, 3]
    assert len({(point.row, point.column) for point in points}) == 300
    assert np.count_nonzero(np.diff(values)) > 150
    assert segment.check_points(path, threads=1).points == points
    assert segment.check_points(path, seed=1).points != points
    assert scenes.visible(tmp_path) == ["map.tif"]


def test_a_small_map_and_an_empty_one(tmp_path):
    assert len(segment.check_points(write_labels(tmp_path / "small.tif", np.eye(9))).points) == 9
    with pytest.raises(segment.InputError, match="no labelled pixel"):
        segment.check_points(write_labels(tmp_path / "empty.tif", np.zeros((9, 9))))


def test_a_mosaic_and_a_result_are_sampled_like_a_file(tmp_path, values, scene):
    tiles = scenes.write_tiles(tmp_path / "tiles", values, 48)
    batch = segment.run_batch(tiles, tmp_path / "out", k=4, labels_only=True)
    mosaic = tmp_path / "out" / "batch_labels.vrt"
    assert Path(segment.check_points(mosaic, output=tmp_path).outputs["points"]).name == "batch_check_points.csv"
    for labels in (mosaic, tmp_path / "out" / "t_0_0_labels.tif"):
        assert CheckedMap.of(labels).model().classes == batch.model.classes

    written = segment.run(scene, k=4, output=tmp_path / "single", labels_only=True)
    assert segment.check_points(segment.run(scene, k=4)).points == segment.check_points(written).points


def test_a_map_in_degrees_is_sampled_and_measured_by_its_ground(tmp_path):
    grid = Grid(80, 50, Affine(1, 0, 0, 0, -1, 80), DEGREES)
    truth = (np.indices((80, 50))[0] >= 40).astype(int)  # North and south of 40 degrees have as many pixels.
    drawn = MapInMemory(np.ones((80, 50), "uint8"), grid, {1: "water"})
    ellipsoid = pyproj.Geod(ellps="WGS84")

    def hectares(south, north):
        square_metres, _ = ellipsoid.polygon_area_perimeter([0, 0.01, 0.01, 0], [south, south, north, north])
        return square_metres * 5000 / 10_000

    expected = [hectares(0, 40), hectares(40, 80)]
    sampled = assess(drawn, filled_sample(tmp_path, drawn, truth, count=400), None, serial_map)
    assert column(sampled, "mapped_ha") == pytest.approx([0, sum(expected)], rel=1e-3)
    assert np.all(np.abs(np.subtract(column(sampled, "area_ha"), expected)) < column(sampled, "margin_ha"))

    reference = scenes.write(tmp_path / "truth.tif", (2 - truth).astype("uint8"), transform=grid.transform, crs=DEGREES)
    census = assess(MapInMemory(drawn.labels, grid, {}), reference, None, serial_map)
    assert census.design == "census"
    assert column(census, "area_ha") == pytest.approx(expected, rel=1e-3)
    assert column(census, "margin_ha") == [0, 0]


def test_a_map_without_georeferencing_has_shares_and_no_hectares(tmp_path, uneven):
    drawn = MapInMemory((uneven + 1).astype("uint8"), Grid(96, 120), NAMED)
    result = assess(drawn, filled_sample(tmp_path, drawn, uneven), None, serial_map)
    assert result.design == "stratified"
    assert column(result, "area_ha") == column(result, "mapped_ha") == [None] * 4
    assert column(result, "share") == pytest.approx(in_name_order([0.6, 0.25, 0.1, 0.05]))
    assert "water, 60.0%" in result.statement


def test_values_that_count_as_one_class_stay_apart_as_strata(tmp_path, uneven):
    drawn = MapInMemory((uneven + 1).astype("uint8"), GRID, {1: "a", 2: "a", 3: "b", 4: "a"})
    columns = [0, 1, 80, 81, 110, 111, 115, 116, 117, 118]
    result = assess(drawn, write_table(tmp_path / "own.csv", GRID, [0] * 10, columns, "aaaabbbbbb"), None, serial_map)
    assert column(result, "share") == pytest.approx([0.85, 0.15])
    assert column(result, "mapped_share") == pytest.approx([0.9, 0.1])
    assert (result.overall_accuracy, result.weighted_accuracy) == pytest.approx((0.6, 0.95))


def test_strata_with_one_point_or_none_widen_the_margins(tmp_path, uneven):
    drawn = MapInMemory((uneven + 1).astype("uint8"), GRID, NAMED)
    names = ["water", "water", "forest", "forest", "soil", ""]
    path = write_table(tmp_path / "own.csv", GRID, [0] * 6, [0, 1, 80, 81, 110, 118], names)
    result = assess(drawn, path, None, serial_map)
    assert column(result, "share") == pytest.approx([0.25, 0.1, 0.6])
    assert column(result, "share_margin") == pytest.approx([1.96 * 0.5 * 0.1 + 0.05] * 3)
    assert column(result, "users_margin") == pytest.approx([0, 0.98, 0])
    assert "says nothing of 5% of the map" in result.statement
    assert "These classes of the sampled map have no point with a class: 4." in result.notes


def test_a_rare_class_that_could_hide_in_a_large_one_is_named(tmp_path, uneven):
    drawn = MapInMemory((uneven + 1).astype("uint8"), GRID, NAMED)
    few = assess(drawn, filled_sample(tmp_path / "few", drawn, uneven, count=140), None, serial_map)
    assert few.notes[-1].startswith("There may be more of crops than")
    many = assess(drawn, filled_sample(tmp_path / "many", drawn, uneven, count=600), None, serial_map)
    assert not any("may be more" in note for note in many.notes)


def test_blank_rows_and_added_points_do_not_count_in_our_sample(tmp_path, uneven):
    drawn = MapInMemory((uneven + 1).astype("uint8"), GRID, NAMED)
    path = Path(filled_sample(tmp_path, drawn, uneven))
    header, *lines = path.read_text().splitlines()
    blanked = [line.rstrip("abcdefghijklmnopqrstuvwxyz") for line in lines[:100]]
    copy = path.with_name("from the field.csv")
    copy.write_text("\n".join([header, *blanked, *lines[100:], "301,500005,4999995,,,crops"]))
    result = assess(drawn, str(copy), None, serial_map)
    assert (result.design, result.observations, result.weighted_accuracy) == ("stratified", 201, 1)
    assert "sample of 200 points" in result.statement
    assert "given no class (100)" in result.statement


def test_questions_and_polygons_are_no_probability_sample(tmp_path, truth):
    drawn = MapInMemory((truth + 1).astype("uint8"), GRID, NAMED)
    path = tmp_path / "renamed.csv"
    points = write_points(GRID, np.arange(0, 90, 3), np.arange(0, 120, 4), path).points
    fill_table(path, true_names(points, truth))
    questions = assess(drawn, str(path), None, serial_map)
    polygons = assess(drawn, write_shapes(tmp_path / "own.geojson", "Polygon", truth), "cover", serial_map)
    assert (questions.design, polygons.design) == ("questions", "patches")
    for result in (questions, polygons):
        assert "no probability sample" in result.statement
        assert any("no probability sample" in note for note in result.notes)
    assert column(polygons, "area_ha") == [None] * 4
    assert column(polygons, "mapped_ha") == pytest.approx([28.8] * 4)


@pytest.mark.parametrize("kind", ["Point", "Polygon", "raster"])
def test_places_that_taught_the_map_are_found_in_the_reference(tmp_path, truth, kind):
    drawn = MapInMemory((truth + 1).astype("uint8"), GRID, {})
    if kind == "raster":
        reference = scenes.write(tmp_path / "own.tif", np.where(np.indices(truth.shape)[0] > 5, truth + 1, 0))
    elif kind == "Point":
        reference = write_table(tmp_path / "own.csv", GRID, [12, 12, 50], [12, 36, 50], ["a", "b", "a"])
    else:
        reference = write_shapes(tmp_path / "own.geojson", kind, truth)
    field = "cover" if kind == "Polygon" else None
    taught = GRID.coordinates(np.array([12.5, 36.5, 36.5, 0.5, 500.5]), np.array([12.5, 12.5, 12.5, 0.5, 12.5]))

    result = assess(drawn, reference, field, serial_map, taught=taught)
    assert result.taught == 2
    assert "2 of the places that taught the map" in result.statement
    for others in (None, taught[3:], taught[:0]):
        assert "taught" not in assess(drawn, reference, field, serial_map, taught=others).statement
