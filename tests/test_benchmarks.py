"""The quality benchmark still fits the code that it measures."""

import importlib
import json
from pathlib import Path

import pytest

from tests.scenes import write


@pytest.fixture
def quality(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    return importlib.import_module("quality")


@pytest.fixture
def labelled(tmp_path, values, truth):
    write(tmp_path / "scene.tif", values, ("blue", "green", "red", "nir"))
    write(tmp_path / "truth.tif", truth.astype("uint8") + 1)
    (tmp_path / "classes.json").write_text(json.dumps({"1": "water", "2": "forest", "3": "soil", "4": "crops"}))
    return tmp_path


def test_a_plain_scene_scores_full_marks(quality, labelled, capsys):
    quality.default([labelled])
    quality.names([labelled])
    printed = capsys.readouterr().out
    assert "| all | 1.000 | 1.000 | 1.000 | 4.0 | 1.000 | 1.000 |" in printed
    assert "| water | Water | 5 |" in printed


def test_a_plain_scene_is_certain(quality, labelled, capsys):
    quality.certainty([labelled])
    assert "| from 90% | 20.000 | 1.000 |" in capsys.readouterr().out


def test_every_third_scene_of_each_kind_is_set_aside(quality):
    scenes = [Path(kind, name) for kind in ("satellite", "aerial") for name in "abcde"]
    assert quality.groups(scenes)["set aside"] == [scene for scene in scenes if scene.name in "be"]


def test_a_plain_scene_is_taught_without_error(quality, labelled, capsys, monkeypatch):
    monkeypatch.setattr(quality.taught, "SEEDS", [0])
    quality.teaching([labelled])
    assert "| 30, in three rounds | 1.000 | 1.000 |" in capsys.readouterr().out
