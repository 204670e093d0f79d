import numpy as np
import pytest

from segment.cluster import Assigner, assign
from segment.cluster.assign import TREE_RUN
from segment.model.rule import Rule
from tests import plain

pytestmark = pytest.mark.filterwarnings("error")
SAMPLE, CLASSES = plain.blobs(0, n=1900, features=5, k=5)
PIXELS = SAMPLE[400:].astype(np.float32)
CENTRES = plain.means(SAMPLE, CLASSES)
RULES = {
    "nearest": Rule(CENTRES, np.arange(5)),
    "few centres a cluster": Rule(SAMPLE[:40], CLASSES[:40]),
    "many centres": Rule(SAMPLE[:400], CLASSES[:400]),
    "symmetry": Rule(CENTRES, np.arange(5), SAMPLE[:400], theta=1.5),
    "symmetry with close rivals": Rule(SAMPLE[:5], np.arange(5), SAMPLE[:400], theta=2.5),
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def label(rule, pixels, values=(1, 2, 3, 4, 5), with_confidence=True):
    out, confidence = np.empty(len(pixels), np.uint8), np.empty(len(pixels), np.float32) if with_confidence else None
    Assigner(rule)(np.ascontiguousarray(pixels.T), np.array(values, np.uint8), out, confidence)
    return out, confidence


@every_rule
def test_labels_follow_the_rule(rule):
    expected = plain.assign(rule, PIXELS)
    assert (label(rule, PIXELS, with_confidence=False)[0] == expected + 1).all()
    assert (assign(rule, PIXELS.astype(float)) == expected).all()


def test_the_symmetry_case_exercises_both_of_its_branches():
    rule = RULES["symmetry with close rivals"]
    labels = plain.assign(rule, PIXELS)
    for theta in (0, np.inf):
        assert (labels != plain.assign(Rule(rule.centres, rule.owners, rule.reference, theta), PIXELS)).any()


@every_rule
def test_confidence_is_the_margin_over_the_best_other_value(rule):
    values = np.array([7, 7, 2, 9, 2])
    out, confidence = label(rule, PIXELS, values)
    distances = plain.rule_distances(rule, PIXELS)
    rival = np.where(values[rule.owners] == out[:, None], np.inf, distances).min(axis=1)
    assert (out == values[plain.assign(rule, PIXELS)]).all()
    assert confidence == pytest.approx(1 - distances.min(axis=1) / rival, abs=1e-5)


@every_rule
def test_without_a_rival_confidence_is_one(rule):
    assert (label(rule, PIXELS, [3] * 5)[1] == 1).all()


@every_rule
def test_a_result_does_not_depend_on_the_place_in_the_array(rule):
    halfway = ((rule.centres[:-1] + rule.centres[1:]) / 2)[:4]  # Rounding decides these.
    pixels = np.vstack([halfway, rule.centres[:3], PIXELS[:30]]).astype(np.float32)
    copies = TREE_RUN // len(pixels) + 2
    for once, repeated in zip(label(rule, pixels), label(rule, np.tile(pixels, (copies, 1))), strict=True):
        assert (repeated.reshape(copies, -1) == once).all()


@every_rule
def test_no_pixels_are_fine_but_the_wrong_features_are_not(rule):
    assert label(rule, PIXELS[:0])[0].size == 0
    with pytest.raises(ValueError, match="shape"):
        label(rule, PIXELS[:, :4])
