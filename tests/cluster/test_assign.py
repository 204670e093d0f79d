"""Labelling by each kind of rule."""

from dataclasses import replace

import numpy as np
import pytest

from segment.cluster import Assigner, assign
from segment.cluster.assign import TREE_RUN
from segment.cluster.cores import Cores
from segment.model.rule import Rule
from tests import plain

pytestmark = pytest.mark.filterwarnings("error")

SAMPLE, CLASSES = plain.blobs(0, n=1900, features=5, k=5)
REFERENCE = SAMPLE[:400]
PIXELS = SAMPLE[400:].astype(np.float32)
CENTRES = plain.means(SAMPLE, CLASSES)
VALUES = np.array([1, 2, 3, 4, 5], np.uint8)
RULES = {
    "nearest": Rule(CENTRES, np.arange(5)),
    "few centres a cluster": Rule(SAMPLE[:40], CLASSES[:40]),
    "many centres": Rule(SAMPLE[:400], CLASSES[:400]),
    "symmetry": Rule(CENTRES, np.arange(5), reference=REFERENCE, theta=1.5),
    "symmetry with close rivals": Rule(SAMPLE[:5], np.arange(5), reference=REFERENCE, theta=2.5),
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def label(rule, pixels, values=VALUES, confidence=None):
    labels = np.empty(len(pixels), np.uint8)
    Assigner(rule)(np.ascontiguousarray(pixels.T), values, labels, confidence)
    return labels


def label_with_confidence(rule, pixels, values=VALUES):
    confidence = np.empty(len(pixels), np.float32)
    labels = label(rule, pixels, values, confidence)
    return labels, confidence


@every_rule
def test_labels_follow_the_rule(rule):
    clusters = plain.assign(rule, PIXELS)
    assert np.array_equal(label(rule, PIXELS), VALUES[clusters])
    assert np.array_equal(assign(rule, PIXELS.astype(float)), clusters)


@pytest.mark.parametrize("theta", [0, np.inf])
def test_the_symmetry_case_exercises_both_of_its_branches(theta):
    rule = RULES["symmetry with close rivals"]
    one_branch = replace(rule, theta=theta)
    assert not np.array_equal(plain.assign(rule, PIXELS), plain.assign(one_branch, PIXELS))


@every_rule
def test_confidence_is_the_margin_over_the_best_other_value(rule):
    values = np.array([7, 7, 2, 9, 2], np.uint8)
    labels, confidence = label_with_confidence(rule, PIXELS, values)
    assert np.array_equal(labels, values[plain.assign(rule, PIXELS)])

    distances = plain.rule_distances(rule, PIXELS)
    same_value = values[rule.owners] == labels[:, None]
    best = distances.min(axis=1)
    rival = np.where(same_value, np.inf, distances).min(axis=1)
    assert confidence == pytest.approx(1 - best / rival, abs=1e-5)


@every_rule
def test_without_a_rival_confidence_is_one(rule):
    _, confidence = label_with_confidence(rule, PIXELS, np.full_like(VALUES, 3))
    assert np.all(confidence == 1)


@every_rule
def test_a_result_does_not_depend_on_the_place_in_the_array(rule):
    halfway = (rule.centres[:4] + rule.centres[1:5]) / 2  # Rounding decides these.
    pixels = np.vstack([halfway, rule.centres[:3], PIXELS[:30]], dtype=np.float32)
    copies = TREE_RUN // len(pixels) + 2
    labels, confidence = label_with_confidence(rule, pixels)
    all_labels, all_confidence = label_with_confidence(rule, np.tile(pixels, (copies, 1)))
    assert np.array_equal(all_labels, np.tile(labels, copies))
    assert np.array_equal(all_confidence, np.tile(confidence, copies))


@every_rule
def test_no_pixels_are_fine_but_the_wrong_features_are_not(rule):
    labels, _ = label_with_confidence(rule, PIXELS[:0])
    assert labels.size == 0
    with pytest.raises(ValueError, match="shape"):
        label(rule, PIXELS[:, :4])


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_pixels_deep_inside_a_cluster_get_the_label_of_their_nearest_centre(scale):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(1000, 3))
    rule = Rule(scale * centres, np.digitize(centres[:, 0], [-1, 1]))
    features = (scale * rng.normal(size=(3, 5000))).astype(np.float32)
    expected = rule.owners[plain.distances(features.T.astype(float), rule.centres).argmin(axis=1)]
    labels = np.empty(5000, np.uint8)
    Assigner(rule)(features, np.arange(3, dtype=np.uint8), labels)
    assert np.array_equal(labels, expected)
    if scale == 1:
        assert 500 < len(Cores(rule).label(features, rule.owners.astype(np.uint8), labels)) < 4500
