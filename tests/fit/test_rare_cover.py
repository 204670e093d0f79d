"""Cover on a thousandth of a scene, in one place, gets its own class. Hot pixels get none."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio

import segment
from segment.cluster import Assigner, assign
from segment.fit import rare, rare_classes
from segment.model.rule import Enclave, Rule
from tests import scenes
from tests.holding import held_run
from tests.scenes import read, write

BURN = np.array([58, 42, 38, 28, 70, 75])  # unlike anything in Olinda, but within the range of each band


@pytest.fixture(scope="module")
def olinda():
    with rasterio.open(scenes.OLINDA) as dataset:
        return dataset.read()


def mirrored(values, side):
    margins = [max(side - length, 0) for length in values.shape[1:]]
    return np.pad(values, ((0, 0), (0, margins[0]), (0, margins[1])), "symmetric")[:, :side, :side].copy()


def planted(land, side, top, left, cover=None):
    """A scene with a square of cover on a thousandth of it, and where that is."""
    values = mirrored(land, side)
    length = round(side * 0.001**0.5)
    if cover is None:
        cover = np.random.default_rng(0).normal(BURN[:, None, None], 2, (6, length, length))
    place = np.s_[top : top + length, left : left + length]
    values[:, *place] = mirrored(cover, length)
    return values, place


def has_own_class(labels, place):
    counts = np.bincount(labels[place].ravel())
    return counts.max() > 0.8 * max(counts.sum(), np.count_nonzero(labels == counts.argmax()))


@pytest.mark.parametrize("algorithm", ["gak", "gaps", "fuzzy", "average"])
def test_rare_cover_gets_a_class_that_the_saved_model_repeats(tmp_path, olinda, algorithm):
    values, place = planted(olinda, 500, 300, 100)
    result = segment.run(values, algorithm=algorithm, k="2-6")
    assert has_own_class(result.labels, place)
    curve = {k: score for k, score in result.scores["sym"].items() if score is not None}
    assert result.k == max(curve, key=curve.get)
    result.model.save(tmp_path / "model.json")
    assert np.array_equal(segment.apply(tmp_path / "model.json", values).labels, result.labels)
    assert segment.apply(result.model, values, k=2).labels.max() == 2


def test_it_leaves_the_other_classes_as_they_were_and_has_a_switch(olinda):
    values, place = planted(olinda, 700, 300, 100)
    result = segment.run(values)
    assert result.k == 4
    assert scenes.ari(result.labels, segment.run(mirrored(olinda, 700)).labels) > 0.95
    assert not has_own_class(segment.run(values, without="rare").labels, place)
    assert segment.run(values, k=3).labels.max() == 3


@pytest.mark.parametrize("shape", ["pixels", "column"])
def test_hot_pixels_on_a_thousandth_get_no_class(olinda, shape):
    values = mirrored(olinda, 700).astype("uint16")
    hot = np.random.default_rng(0).random((700, 700)) < 0.001
    if shape == "column":
        hot = np.indices(hot.shape)[1] == 333
    values[:, hot] = np.array([4000, 4100, 3900, 4000, 4050, 3950])[:, None]
    result = segment.run(values)
    assert result.k == 3
    assert result.labels.all()


def test_a_lake_outside_the_sampled_blocks_is_found_at_any_layout(tmp_path, olinda):
    refits = 0
    for top, left in ((600, 2100), (2700, 700), (3700, 4200)):
        values, place = planted(olinda[:4, :200, :230], 5100, top, left, cover=olinda[:4, 300:, 300:])
        result = segment.run(values)
        assert has_own_class(result.labels, place)
        if any("fitted again" in note for note in result.notes):
            refits += 1
            found = values, result.labels
    assert refits
    path = write(tmp_path / "striped.tif", found[0], blockysize=1)
    assert np.array_equal(segment.run(path, threads=1).labels, found[1])


def test_a_large_scene_without_such_cover_is_labelled_once(olinda):
    steps = []
    segment.run(mirrored(olinda[:4], 4200), progress=lambda *step: steps.append(step[:2]))
    assert steps.count(("Labelling", 1)) == 1


def test_every_tile_of_a_large_batch_has_its_say_even_across_a_kill(command, olinda):
    values, place = planted(olinda, 1050, 7, 7)
    scenes.write_tiles(Path("tiles"), values, 42)
    with held_run("tiles", "--labels-only", "-q", at="Labelling tiles", done=300) as process:
        process.kill()
    ran = command("tiles", "--labels-only", "--json").succeeded()
    assert "fitted again" in ran.err
    assert [result["k"] for result in ran.objects] == [4] * 625
    assert has_own_class(read("outputs/batch_labels.vrt"), place)
    assert "625 of them earlier" in command("tiles", "--labels-only").out


def test_an_enclave_matches_plain_numpy():
    points = np.random.default_rng(0).normal(size=(2000, 3))
    centre = np.array([1.0, 0.5, 0])
    rule = Rule(np.array([[-1.0, 0, 0], [1, 0, 0]]), np.arange(2), enclaves=(Enclave(centre, 0.6, 2),))
    distances = np.linalg.norm(points - centre, axis=1)
    expected = np.where(distances <= 0.6, 2, points[:, 0] > 0)
    assert np.array_equal(assign(rule, points), expected)

    labels = np.empty(2000, np.uint8)
    confidence = np.empty(2000, np.float32)
    Assigner(rule)(np.ascontiguousarray(points.T, np.float32), np.arange(3, dtype=np.uint8), labels, confidence)
    assert np.array_equal(labels, expected)
    assert confidence[expected == 2] == pytest.approx(1 - distances[expected == 2] / 0.6, abs=1e-5)
    assert confidence[abs(distances - 0.6) < 0.02].max() < 0.04


def test_a_cover_that_barely_stands_apart_makes_k_less_certain(olinda):
    def cover(strays):
        points = np.concatenate([np.zeros(50), np.resize([-1.5, 1.5], strays)])
        return rare._cover_around(points[:, None], seed=0, reach=1, moat=1)

    def wins(covers, near_misses):
        evidence = replace(fitted, wins={3: 0.0, 4: 1.0, 5: 0.0})
        return list(rare_classes._with_doubt(evidence, covers, near_misses).wins.values())

    fitted = segment.run(olinda, k="3-5").model.evidence
    assert wins([cover(0)], []) == pytest.approx([0, 1, 0], abs=0.01)
    assert wins([cover(14)], []) == pytest.approx([0.41, 0.59, 0], abs=0.01)
    assert wins([], [cover(16)]) == pytest.approx([0, 0.59, 0.41], abs=0.01)
