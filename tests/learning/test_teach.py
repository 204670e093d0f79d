"""Asking and teaching, on scenes whose every pixel has a known class."""

import csv
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from rasterio.warp import transform

import segment
from tests import scenes
from tests.answering import NAMES, answer, centres, mapped_names, write_answers


@pytest.fixture
def model(scene, tmp_path):
    """The file of a model with too few classes."""
    path = tmp_path / "scene_model.json"
    segment.run(scene, k=2).model.save(path)
    return path


def test_thirty_answers_give_the_users_legend(command, model, scene, truth):
    before = model.read_bytes()
    asked = command("ask", model, scene, "--json").succeeded().objects[0]
    assert asked["outputs"]["points"] == "outputs/scene_questions.csv"
    answer(asked["outputs"]["points"], truth)
    taught = command("teach", model, scene, asked["outputs"]["points"], "--json").succeeded().objects[0]

    assert [entry["name"] for entry in taught["classes"]] == sorted(NAMES)
    assert (taught["lesson"]["answers"], taught["lesson"]["accuracy"]) == (30, 1)
    result = segment.apply(taught["outputs"]["model"], scene)
    assert np.array_equal(result.labels, scenes.read(taught["outputs"]["labels"]))
    assert np.mean(mapped_names(result) == NAMES[truth]) > 0.995
    assert model.read_bytes() == before


def test_questions_keep_away_from_edges_and_reach_a_rare_cover(tmp_path):
    truth = scenes.patches(240, 240, classes=3)
    truth[100:112, 100:112] = 3
    values = scenes.paint(truth)
    points = segment.ask(segment.run(values, k=2).model, values, n=10).points
    assert {truth[point.row, point.column] for point in points} == {0, 1, 2, 3}
    for point in points:
        assert np.ptp(truth[point.row - 1 : point.row + 2, point.column - 1 : point.column + 2]) == 0


def test_a_later_round_asks_about_what_is_unlike_every_answer(command, model, scene, truth):
    write_answers("first.csv", centres(truth, (0, 1, 2)))
    asked = command("ask", model, scene, "-n", 3, "--answers", "first.csv", "--json").succeeded().objects[0]
    first = asked["points"][0]
    assert truth[first["row"], first["column"]] == 3
    assert first["id"] == len(centres(truth, (0, 1, 2))) + 1


def test_a_later_round_leaves_the_answers_and_asks_elsewhere(command, model, scene, truth):
    first = command("ask", model, scene, "-n", 8, "--json").objects[0]
    path = Path(first["outputs"]["points"])
    answer(path, truth)
    filled = path.read_bytes()
    second = command("ask", model, scene, "-n", 8, "--answers", path, "--overwrite", "--json").succeeded().objects[0]
    assert path.read_bytes() == filled
    assert len({(point["x"], point["y"]) for point in first["points"] + second["points"]}) == 16


def test_questions_stay_in_the_mask(model, scene, truth):
    mask = np.zeros(truth.shape, bool)
    mask[10:40, 50:110] = True
    assert all(mask[point.row, point.column] for point in segment.ask(model, scene, mask=mask).points)


def test_two_answers_name_two_covers_and_leave_the_rest_unnamed(model, scene, truth, tmp_path):
    path = write_answers(tmp_path / "two.csv", [centres(truth, [0])[0], centres(truth, [1])[0]])
    result = segment.teach(model, scene, path)
    names = mapped_names(result)
    assert np.mean(names[truth < 2] == NAMES[truth[truth < 2]]) > 0.97
    assert np.mean(names[truth == 2] == "") > 0.97
    assert result.model.lesson.accuracy is None
    assert result.model.lesson.thin == ["Forest", "Water"]


def test_a_shoreline_is_no_unnamed_cover(tmp_path):
    truth = scenes.patches(classes=2)
    sharp = scenes.paint(truth).astype(float)
    values = ((sharp + np.roll(sharp, 1, axis=2)) / 2).astype("uint16")
    scene = scenes.write(tmp_path / "shore.tif", values)
    answers = write_answers(tmp_path / "answers.csv", centres(truth))
    assert segment.teach(segment.run(scene).model, scene, answers).k == 2


def test_a_wrong_answer_is_named_and_outvoted(command, model, scene, truth):
    places = centres(truth)
    row, column, _ = places[0]
    write_answers("answers.csv", [*places, (row + 3, column + 3, "Soil")])
    ran = command("teach", model, scene, "answers.csv", "--labels-only").succeeded()
    assert f"id {len(places) + 1} (Soil, but like Water)" in ran.out
    names = mapped_names(segment.apply("outputs/taught/scene_model.json", scene))
    assert np.mean(names == NAMES[truth]) > 0.99


def test_spellings_of_a_name_are_one_class(model, scene, truth, tmp_path):
    places = centres(truth)
    spellings = (str.title, str.title, str.upper, lambda name: f" {name.lower()} ")
    typed = [(row, column, spellings[at % 4](name)) for at, (row, column, name) in enumerate(places)]
    result = segment.teach(model, scene, write_answers(tmp_path / "typed.csv", typed))
    assert [entry.name.title() for entry in result.classes] == sorted(NAMES)


def test_points_outside_or_on_nodata_are_counted(command, model, values, truth):
    values[:, :4, :4] = 0
    scene = scenes.write("holed.tif", values, nodata=0)
    write_answers("answers.csv", [*centres(truth), (1, 1, "Water"), (-50, 5, "Water"), (5, 900, "Soil")])
    taught = command("teach", model, scene, "answers.csv", "--labels-only", "--json").succeeded().objects[0]
    notes = " ".join(taught["notes"])
    assert "1 of 21 answers lie on nodata" in notes
    assert "2 of 23" in notes and "outside" in notes
    assert taught["lesson"]["answers"] == 20


def test_swapped_degrees_are_named(command, model, scene):
    (longitude,), (latitude,) = transform(scenes.UTM["crs"], "EPSG:4326", [500_120], [4_999_880])
    with open("swapped.csv", "w", newline="") as file:
        csv.writer(file).writerows([("lon", "lat", "class"), (latitude, longitude, "a"), (latitude, longitude, "b")])
    command("teach", model, scene, "swapped.csv").refused("swapped")
    assert not Path("outputs").exists()


def test_one_class_is_refused(command, model, scene, truth):
    write_answers("answers.csv", centres(truth, [0]))
    command("teach", model, scene, "answers.csv").refused("say Water", "another class")


def test_the_given_model_is_never_replaced(command, model, scene, truth):
    write_answers("answers.csv", centres(truth))
    command("teach", model, scene, "answers.csv", "-o", model.parent, "--overwrite").refused("never rewritten")


def test_polygons_are_held_out_whole(tmp_path):
    """Each patch has a tone of its own and a class at random, so only its own pixels could predict it."""
    rng = np.random.default_rng(0)
    patches = np.arange(36).reshape(6, 6).repeat(20, 0).repeat(20, 1)
    scene = scenes.write(tmp_path / "scene.tif", scenes.paint(patches, spectra=rng.uniform(500, 4000, (36, 4))))
    corners = [(500_020 + 200 * column, 4_999_820 - 200 * row) for row in range(6) for column in range(6)]
    boxes = shapely.to_wkb([shapely.box(x, y, x + 160, y + 160) for x, y in corners])
    classes = rng.choice(["a", "b", "c"], 36).astype(object)
    path = tmp_path / "fields.gpkg"
    pyogrio.raw.write(path, boxes, [classes], ["kind"], geometry_type="Polygon", crs=scenes.UTM["crs"])

    result = segment.teach(segment.run(scene).model, scene, path, field="kind")
    lesson = result.model.lesson
    assert (lesson.held_out, lesson.answers) == ("polygon", 36)
    assert lesson.accuracy < 0.6
    assert np.mean(mapped_names(result) == classes[patches]) > 0.9


def test_a_million_labelled_pixels(tmp_path):
    truth = scenes.patches(1000, 1000, side=100)
    scene = scenes.write(tmp_path / "scene.tif", scenes.paint(truth, noise=300))
    reference = scenes.write(tmp_path / "truth.tif", truth.astype("uint8") + 1)
    result = segment.teach(segment.run(scene, k=2).model, scene, reference)
    assert sum(entry.pixels for entry in result.model.lesson.classes) == 1_000_000
    assert np.mean(result.labels == truth + 1) > 0.99


@pytest.mark.parametrize("options", [{"paper": True}, {"algorithm": "gaps"}])
def test_any_model_can_be_taught(scene, truth, tmp_path, options):
    model = segment.run(scene, k=2, **options).model
    result = segment.teach(model, scene, write_answers(tmp_path / "answers.csv", centres(truth)))
    assert np.mean(mapped_names(result) == NAMES[truth]) > 0.99


@pytest.fixture
def taught(model, scene, truth, tmp_path):
    return segment.teach(model, scene, write_answers(tmp_path / "answers.csv", centres(truth)), confidence=True)


def test_a_taught_model_labels_tiles_as_it_labels_the_whole(taught, values, tmp_path):
    scenes.write_tiles(tmp_path / "tiles", values, side=47)
    batch = segment.run_batch(tmp_path / "tiles", tmp_path / "batch", model=taught.model)
    assert np.array_equal(scenes.read(batch.outputs["labels"]), taught.labels)


def test_a_taught_model_takes_edits_and_finishing(taught, scene, truth):
    merged = taught.model.relabel(name={1: "Green", 2: "green"})
    assert [entry.name for entry in merged.classes] == ["Green", "Soil", "Water"]
    result = segment.apply(merged, scene, objects=30, confidence=True)
    assert np.mean((result.labels == 1) == np.isin(truth, (1, 3))) > 0.99
    assert np.median(taught.confidence) > 50
    with pytest.raises(segment.InputError, match="no other K"):
        segment.apply(merged, scene, k=2)


def test_assess_knows_the_points_that_taught_the_map(command, model, scene, truth):
    write_answers("answers.csv", centres(truth))
    command("teach", model, scene, "answers.csv", "--labels-only").succeeded()
    assessed = command("assess", "outputs/taught/scene_labels.tif", "answers.csv", "--json").succeeded().objects[0]
    assert assessed["taught"] == 20
    assert "taught" in assessed["statement"]
