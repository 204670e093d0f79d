"""What the editor makes is what the commands make, and none of it is lost."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import segment
from segment.editor import views
from tests import scenes
from tests.answering import NAMES, centres
from tests.editor.client import Client


def editing(model, scene, **options):
    return segment.edit(model, scene, browser=False, **options)


def test_legend_edits_equal_the_commands(command, model, scene):
    with editing(model, scene) as editor:
        client = Client(editor.url)
        client.act("choosek", k=3)
        client.act("merge", values=[2, 3])
        client.act("rename", value=2, name="Land")
        client.act("recolor", value=1, color="#102030")
        client.act("split", value=2)
        client.post("save", finishing={"sieve": "5", "confidence": True})

    command("apply", model, scene, "-k", 3, "--labels-only", "-o", "a").succeeded()
    edits = ("--merge", "2,3", "--name", "2=Land", "--color", "1=#102030")
    command("relabel", "a/scene_model.json", *edits, "-o", "b").succeeded()
    command("split", "b/scene_model.json", scene, "--class", 2, "--sieve", 5, "--confidence", "-o", "c").succeeded()
    for ending in ("model.json", "labels.tif", "confidence.tif", "classes.csv"):
        assert Path(f"outputs/edited/scene_{ending}").read_bytes() == Path(f"c/scene_{ending}").read_bytes()


def test_teaching_equals_the_command_on_the_saved_answers(command, model, scene, truth):
    with editing(model, scene) as editor:
        client = Client(editor.url)
        for _ in range(14):
            row, column = client.question()
            client.tell([(row, column, NAMES[truth[row, column]].replace("Soil", "=Soil, <b>"))])
        client.tell([(5, 5, "")])
        assert len(client.state["answers"]) == 14
        assert client.state["accuracies"][0][1] < client.state["accuracies"][-1][1]
        client.post("save", finishing={})

    assert '"\'=Soil, <b>"' in Path("outputs/edited/scene_answers.csv").read_text()
    command("teach", model, scene, "outputs/edited/scene_answers.csv").succeeded()
    for ending in ("model.json", "labels.tif"):
        assert (
            Path(f"outputs/edited/scene_{ending}").read_bytes() == Path(f"outputs/taught/scene_{ending}").read_bytes()
        )
    assert segment.Model.load("outputs/taught/scene_model.json").classes[0].name == "=Soil, <b>"


def test_names_merges_and_colours_of_taught_classes_outlast_the_next_answer(model, scene, truth):
    *places, last = centres(truth)
    with editing(model, scene) as editor:
        client = Client(editor.url)
        client.tell(places[:8])
        client.act("merge", values=[1, 2])
        client.act("rename", value=1, name="Plants")
        client.act("recolor", value=1, color="#00ff00")
        client.tell([(*last[:2], "WATER" if last[2] == "Water" else "plants")])
        assert client.names == ["Plants", "Soil", "Water"]
        assert editor.model.classes[0].color == "#00ff00"

        client.act("split", value=1, parts=2)
        assert "the split" in client.act("forget", row=last[0], column=last[1])["notes"][0]


def test_a_saved_model_goes_on_from_its_answers_in_another_folder(model, scene, truth):
    places = centres(truth)
    with editing(model, scene) as editor:
        Client(editor.url).tell(places[:6])
        saved = Client(editor.url).post("save")["outputs"][0]
    before = Path(saved).read_bytes()
    with editing(saved, scene) as editor:
        Client(editor.url).tell(places[6:7])
        Client(editor.url).post("save")
        assert (editor.output, editor.model.lesson.answers) == ("outputs/edited_2", 7)
    assert Path(saved).read_bytes() == before
    with pytest.raises(segment.InputError, match="never rewritten"):
        editing(saved, scene, output="outputs/edited", overwrite=True)


def test_undo_and_redo_outlast_a_restart(model, scene):
    with editing(model, scene) as editor:
        client = Client(editor.url)
        first_names = client.names
        client.act("rename", value=1, name="Sea")
        client.act("merge", values=[1, 2])
        client.act("undo")
    with editing(model, scene) as editor:
        client = Client(editor.url)
        assert client.names == ["Sea", *first_names[1:]]
        client.act("redo")
        assert editor.model.k == 3
        for _ in range(3):
            client.act("undo")
        assert client.names == first_names


def test_an_edit_of_an_outdated_map_and_bad_edits_change_nothing(model, values):
    values[:, :4] = 0
    with editing(model, scenes.write("holed.tif", values, nodata=0)) as editor:
        client = Client(editor.url)
        client.act("merge", values=[1, 2])
        assert "another tab" in client.act("rename", status=409, revision=0, value=3, name="Soil")["error"]
        assert "no class 4" in client.act("rename", status=400, value=4, name="Soil")["error"]
        assert "another name" in client.act("rename", status=400, value=1, name=" ")["error"]
        assert "not a colour" in client.act("recolor", status=400, value=1, color="url(x)")["error"]
        assert "nodata" in client.act("tell", status=400, row=1, column=9, name="Soil")["error"]
        assert "nodata" in client.act("tell", status=400, row=900, column=9, name="Soil")["error"]
        assert "--sieve" in client.post("save", status=400, finishing={"sieve": "big"})["error"]
        assert client.state["revision"] == 1
    assert scenes.visible("outputs/edited") == []


def test_saving_destroys_nothing_of_the_users(command, model, scene):
    Path("mine").mkdir()
    Path("mine/scene_model.json").write_text("mine")
    command("edit", model, scene, "-o", "mine").refused("mine/scene_model.json exists", "--overwrite")
    with editing(model, scene, output="mine", overwrite=True) as editor:
        client = Client(editor.url)
        client.post("save", finishing={})
        client.act("merge", values=[1, 2])
        client.post("save", finishing={})
        Path("mine/scene_model.json").write_text("changed")
        client.post("save")
    assert sorted(path.read_text() for path in Path("mine/kept").glob("*/scene*")) == ["changed", "mine"]


def test_one_session_has_one_server(command, model, scene):
    with editing(model, scene) as editor:
        command("edit", model, scene).refused("Another run")
        port = editor.url.split(":")[2].split("/")[0]
        command("edit", model, scene, "--port", port, "-o", "other").refused(f"Port {port}", "--port")


def test_edits_of_format_1_open_whole(command):
    folder = scenes.RELEASED / "edits_1"
    with editing(folder / "model.json", scenes.OLINDA):
        (history,) = Path("outputs/edited/.segment/edits").glob("*.sqlite")
    assert (folder / history.name).exists()  # It is found again by its name.
    shutil.copy(folder / history.name, history)
    with editing(folder / "model.json", scenes.OLINDA) as editor:
        client = Client(editor.url)
        assert client.names[:2] == ["Land", "Mar & <baía>"]
        assert [answer["row"] for answer in client.state["answers"]] == [300, 40]
        assert client.state["redo"] == "recolouring Land"
        client.act("undo")
        assert client.names[0] == "Sea"

    with closing(sqlite3.connect(history)) as database:
        database.execute("PRAGMA user_version = 99")
    command("edit", folder / "model.json", scenes.OLINDA).refused("newer release")


@pytest.mark.parametrize("is_taught", [False, True])
def test_every_view_has_the_labels_of_the_finished_map(command, monkeypatch, is_taught):
    monkeypatch.setattr(views, "_WHOLE_SIDE", 100)
    monkeypatch.setattr(views, "_MOST_LAYER_BYTES", 2 * 10**6)  # Steps 1 and 2 are read, and 4 and 8 are kept.
    mask = np.ones((600, 600), bool)
    mask[:70] = mask[:, :270] = mask[300:310] = False
    model = segment.run(scenes.SENTINEL2, k=8).model
    if is_taught:
        model = segment.teach(model, scenes.SENTINEL2, scenes.SAMPLES / "sentinel2_answers.csv").model
    labels = segment.apply(model, scenes.SENTINEL2, mask=mask).labels
    with editing(model, scenes.SENTINEL2, mask=mask) as editor:
        client = Client(editor.url)
        client.wait_until_ready()
        for step in (1, 2, 4, 8):
            expected = labels[::step, ::step]
            side = len(expected)
            for top, bottom, left, right in (
                (0, side, 0, side),
                (side // 3, side - 7, side // 2 + 1, side - 3),
                (0, 3, 0, 3),
            ):
                assert np.array_equal(client.labels(top, bottom, left, right, step), expected[top:bottom, left:right])
        hectares = [float(entry["area"].split()[0].replace(",", "")) for entry in client.state["classes"]]
    assert hectares == pytest.approx(np.bincount(labels.ravel(), minlength=model.k + 1)[1:] / 100, abs=25)
