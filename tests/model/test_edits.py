"""Edits as values, and classes that keep their identity."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segment
from segment.model.edits import Edit, Merge, Recolor, Rename
from tests import scenes


@pytest.fixture(scope="module")
def model():
    return segment.run(scenes.OLINDA, k=6).model


def test_an_edit_finds_its_class_after_merges_have_renumbered_it(model):
    last = model.classes[-1]
    edited = model.edited([Merge((1, 2)), Merge((3, 4)), Rename(last.id, "Town"), Recolor(last.id, "red")])
    town = edited.classes[-1]
    assert (town.value, town.id, town.clusters) == (4, last.id, last.clusters)
    assert (town.name, town.color, town.suggested) == ("Town", "#ff0000", False)


def test_edits_survive_json_and_ids_survive_the_file(model, tmp_path):
    edits = [Merge((2, 5)), Rename(6, "Town"), Recolor(2, "navy")]
    assert msgspec.json.decode(msgspec.json.encode(edits), type=list[Edit]) == edits
    model.edited(edits).save(tmp_path / "model.json")
    assert segment.Model.load(tmp_path / "model.json").classes == model.edited(edits).classes


def test_a_merge_keeps_the_users_name_over_a_suggestion(model):
    assert model.classes[0].suggested
    merged = model.edited([Rename(2, "Lagoon"), Merge((1, 2))]).classes[0]
    assert (merged.id, merged.name, merged.suggested) == (1, "Lagoon", False)


def test_an_edit_of_a_class_that_was_merged_away_is_refused(model):
    with pytest.raises(segment.InputError, match="id 2"):
        model.edited([Merge((1, 2)), Rename(2, "Lagoon")])


@given(st.lists(st.lists(st.integers(1, 6), min_size=2, max_size=3), max_size=4))
def test_merges_join_just_the_classes_that_they_link(model, merges):
    values = model.relabel(merge=merges).cluster_values
    linked = list(range(6))
    for merge in merges:
        joined = {linked[value - 1] for value in merge}
        linked = [min(joined) if group in joined else group for group in linked]
    assert values.tolist() == [sorted(set(linked)).index(group) + 1 for group in linked]


@pytest.mark.parametrize("keywords", [{"merge": [1, 2]}, {"name": "Water"}, {"name": {"1": "Water"}}, {"name": {1: 5}}])
def test_relabel_refuses_wrong_types(model, keywords):
    with pytest.raises(segment.InputError):
        model.relabel(**keywords)
