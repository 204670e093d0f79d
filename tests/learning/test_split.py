"""Dividing one class."""

import numpy as np
import pytest

import segment
from tests import scenes
from tests.answering import centres, write_answers


@pytest.fixture(scope="module")
def olinda():
    return segment.run(scenes.OLINDA, confidence=True)


def test_the_index_finds_the_covers_in_a_class(command, scene, truth):
    merged = segment.run(scene, k=4).model.relabel(merge=[(2, 3, 4)], name={1: "Lake", 2: "Land"})
    merged.save("merged.json")
    split = command("split", "merged.json", scene, "--class", "land", "--json").succeeded().objects[0]
    assert [entry["name"] for entry in split["classes"]] == ["Lake", "Land 1", "Land 2", "Land 3"]
    assert scenes.ari(scenes.read(split["outputs"]["labels"]), truth) == 1


@pytest.mark.parametrize("algorithm", ["gak", "gaps"])
def test_splits_nest_and_change_no_other_pixel(olinda, algorithm, tmp_path):
    once = segment.split(olinda.model, scenes.OLINDA, 2, k=2, algorithm=algorithm)
    twice = segment.split(once.model, scenes.OLINDA, 4, k=3)
    assert np.array_equal(np.array([0, 1, 2, 3, 2])[once.labels], olinda.labels)
    assert np.array_equal(np.array([0, 1, 2, 3, 4, 4, 4])[twice.labels], once.labels)
    assert all(entry.pixels > 1000 for entry in twice.classes)
    assert len({entry.color for entry in twice.classes}) == 6

    twice.model.save(tmp_path / "model.json")
    assert np.array_equal(segment.apply(tmp_path / "model.json", scenes.OLINDA).labels, twice.labels)


def test_merging_the_parts_gives_back_the_map_and_its_confidence(olinda):
    split = segment.split(olinda.model, scenes.OLINDA, 3, k=2, confidence=True)
    assert (split.confidence <= olinda.confidence).all() and (split.confidence < olinda.confidence).any()
    joined = segment.apply(split.model.relabel(merge=[(3, 4)]), scenes.OLINDA, confidence=True)
    assert np.array_equal(joined.labels, olinda.labels)
    assert np.array_equal(joined.confidence, olinda.confidence)


def test_a_taught_class_can_be_split(scene, truth, tmp_path):
    places = [(row, column, "Wet" if name == "Water" else "Dry") for row, column, name in centres(truth)]
    taught = segment.teach(segment.run(scene).model, scene, write_answers(tmp_path / "answers.csv", places))
    split = segment.split(taught.model, scene, "Dry", k=3, output=tmp_path / "split")
    assert np.array_equal(split.labels == 2, taught.labels == 2)
    assert scenes.ari(split.labels, truth) > 0.98


def test_what_cannot_be_split_is_named(command, truth):
    scene = scenes.write("flat.tif", scenes.paint(truth, noise=0))
    segment.run(scene, k=4, without="smooth").model.save("model.json")
    command("split", "model.json", scene, "--class", 1).refused("too few to cut")
    command("split", "model.json", scene, "--class", 9).refused("no one class", "Pick from")
