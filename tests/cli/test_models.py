"""Saving, editing and applying a model."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segment
from tests import scenes
from tests.scenes import read, write

MODEL = "outputs/scene_model.json"


@pytest.fixture
def labels(command, scene):
    command(scene, "-k", "2-6", "--labels-only").succeeded()
    return read("outputs/scene_labels.tif")


def test_relabel_merges_names_and_recolours(command, scene, labels):
    command(
        "relabel", MODEL, "--merge", "1,3", "--name", "3=Wet", "--color", "4=ForestGreen", "-o", "edited"
    ).succeeded()
    (result,) = command("apply", "edited/scene_model.json", scene, "-o", "final", "--json").objects
    assert [entry["name"] for entry in result["classes"]] == ["Wet", "Class 2", "Class 3"]
    assert (result["k"], result["classes"][2]["color"]) == (3, "#228b22")
    assert np.array_equal(read("final/scene_labels.tif"), np.array([0, 1, 2, 1, 3])[labels])
    assert len(scenes.visible("final")) == 10


def test_merges_that_share_a_class_join(labels):
    assert [entry.clusters for entry in segment.Model.load(MODEL).relabel([(1, 2), (4, 2)]).classes] == [
        (0, 1, 3),
        (2,),
    ]


def test_relabel_refuses_slips(command, labels):
    command("relabel", MODEL, "--merge", "1,9", "-o", "x").refused("no class 9")
    command("relabel", MODEL, "--color", "1=bluish", "-o", "x").refused("not a colour")
    command("relabel", MODEL, "--name", "Water", "-o", "x").refused("--name", status=2)
    command("relabel", MODEL, "--merge", "1,2", "--name", "1=a", "--name", "2=b", "-o", "x").refused("different names")
    command("relabel", MODEL, "--name", "1=Water").refused("--overwrite")
    assert not Path("x").exists()


def test_another_k_needs_no_search_and_has_its_own_legend(command, scene, labels):
    command("relabel", MODEL, "--name", "1=Mine", "-o", "edited").succeeded()
    (result,) = command("apply", "edited/scene_model.json", scene, "-k", 6, "-o", "six", "--json").objects
    assert [entry["name"] for entry in result["classes"]] == [f"Class {value}" for value in range(1, 7)]
    assert np.array_equal(read("six/scene_labels.tif"), segment.run(scene, k=6).labels)
    command("apply", MODEL, scene, "-k", 9, "-o", "nine").refused("K=9", "2, 3, 4, 5, 6")


def test_apply_never_rewrites_its_model(command, scene, labels):
    before = Path(MODEL).read_bytes()
    assert command("apply", MODEL, scene, "-k", 3, "--overwrite").status == 0
    assert (Path(MODEL).read_bytes(), read("outputs/scene_labels.tif").max()) == (before, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_and_colours_can_be_edited_by_hand(labels, encoding):
    color = segment.Model.load(MODEL).classes[0].color
    text = Path(MODEL).read_text().replace('"Class 1"', '"Forêt"', 1).replace(color, "#0A0", 1)
    Path(MODEL).write_text(text, encoding=encoding, newline="\r\n")
    first = segment.Model.load(MODEL).classes[0]
    assert (first.name, first.color) == ("Forêt", "#00aa00")


def test_a_suggestion_that_is_edited_by_hand_becomes_the_users_name(tmp_path):
    text = segment.run(scenes.OLINDA, k=3).model.to_json()
    (tmp_path / "model.json").write_text(text.replace('"Water"', '"Sea"', 1))
    classes = segment.Model.load(tmp_path / "model.json").classes
    assert [entry.title for entry in classes[:2]] == ["Sea", "Dense vegetation (suggested)"]


def test_relabel_prints_json(command, labels):
    (result,) = command("relabel", MODEL, "--merge", "1,2", "-o", "edited", "--json").succeeded().objects
    assert (result["k"], result["outputs"]) == (3, {"model": "edited/scene_model.json"})
    (result,) = command("relabel", MODEL, "--merge", "1,9", "-o", "edited", "--json").objects
    assert result["status"] == "failed"


def test_a_newer_or_foreign_model_is_refused(command, scene, labels):
    data = json.loads(Path(MODEL).read_text())
    for text, message in (
        (json.dumps(data | {"format_version": 99}), "Upgrade"),
        ("[]", "not a segment model"),
        ("{", "line 1"),
    ):
        Path("bad.json").write_text(text)
        command("apply", "bad.json", scene, "-o", "x").refused(message)


@pytest.fixture(scope="module")
def model_texts():
    """A model in each format."""
    released = scenes.RELEASED / "models_1" / "gak.json"
    return [released.read_text(), segment.Model.load(released).to_json()]


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_model_is_refused_or_works(command, model_texts, data):
    scene = scenes.paint(scenes.patches(24, 48), bands=6) // 20
    node = whole = json.loads(data.draw(st.sampled_from(model_texts)))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, "x", -1, 999, [], {}, [[1]], float("nan")]))
    Path("damaged.json").write_text(json.dumps(whole))
    try:
        result = segment.apply("damaged.json", scene)
    except segment.InputError as error:
        assert "\n" not in str(error)
    else:
        assert result.labels.shape == (24, 48)
        assert 1 <= result.labels.min() <= result.labels.max() <= result.k


def test_bands_match_by_role_then_name_then_position(tmp_path, values):
    fitted = segment.run(write(tmp_path / "a.tif", values, ("Blue", "green band", "x", "y")), k=4)
    for order, names in (([3, 1, 0, 2], ("Y", "green", "B2 blue", "x")), ([0, 1, 2, 3], None)):
        assert np.array_equal(
            segment.apply(fitted.model, write(tmp_path / "b.tif", values[order], names)).labels, fitted.labels
        )
    for other, names in (
        (values[:3], None),
        (values, ("nir", "green", "x", "y")),
        (values, ("blue", "green", "x", "z")),
    ):
        with pytest.raises(segment.InputError, match="none matches"):
            segment.apply(fitted.model, write(tmp_path / "c.tif", other, names))
    with pytest.raises(segment.InputError, match="units"):
        segment.apply(fitted.model, values / 10_000)


def test_apply_repeats_the_bands_and_nodata_of_the_fit(values):
    values[:, :10] = 777
    fitted = segment.run(values, bands=[4, 2], nodata=777, k=4)
    assert np.array_equal(segment.apply(fitted.model, values).labels, fitted.labels)


def test_the_resolution_of_the_fit_can_be_taken_back(scene, values):
    model = segment.run(scene, resolution=20, k=4).model
    assert segment.apply(model, scene).labels.shape == (48, 60)
    assert segment.apply(model, values, resolution="native").labels.shape == (96, 120)


def test_a_scene_unlike_the_model_is_flagged(values):
    model = segment.run(values, k=4).model
    assert segment.apply(model, values).far_share < 0.01
    values[:, :48] += 3000
    snowy = segment.apply(model, values)
    assert snowy.poor_fit and snowy.far_share == pytest.approx(0.5, abs=0.03)
