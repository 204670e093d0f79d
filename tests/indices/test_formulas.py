"""Each index against its plain formula, and against values that are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

from segment import indices
from segment.cluster import partitions
from segment.indices import Points, score
from tests import plain

# The indices that sum over points: the key of each, and the name of its function.
SUMS = {"sym": "sym", "ps": "ps", "i": "i_index", "fvq": "fvq", "xb": "xie_beni"}
# Four balls of radius 1 in a row, with gaps of 3, 13 and 4.
DIAMOND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)], float)
DIAMONDS = np.vstack([DIAMOND + np.array([x, 0]) for x in (0, 5, 20, 26)])


def labels_of(X, k, algorithm):
    if algorithm == "k-means":
        return KMeans(k, n_init=50, random_state=0).fit_predict(X)
    found = partitions(Points(X), [k], algorithm, seed=0)
    return found[k].labels


@pytest.mark.parametrize("name", SUMS.values())
@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    features=st.integers(1, 7),
    k=st.integers(2, 6),
    step=st.sampled_from([None, 0.5]),
)
def test_an_index_matches_its_plain_version(name, seed, features, k, step):
    # With a step there are duplicates, and some of them lie in different clusters.
    X, labels = plain.blobs(seed, 200, features, k, step)
    expected = getattr(plain, name)(X, labels)
    assert getattr(indices, name)(X, labels) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("key", SUMS)
def test_resamples_reweight_the_terms(key):
    X, labels = plain.blobs(3, step=0.5)
    counts = np.random.default_rng(0).poisson(1, (3, len(X)))
    formula = getattr(plain, SUMS[key])
    expected = [formula(X, labels, row) for row in counts]
    assert score(key, Points(X), labels, counts) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["i_index", "fvq", "xie_beni"])
def test_many_clusters_are_measured_in_parts(name):
    X, labels = plain.blobs(4, n=600, features=2, k=270)
    expected = getattr(plain, name)(X, labels)
    assert getattr(indices, name)(X, labels) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "algorithm", "k", "name", "expected", "within"),
    [
        ("iris_fisher", "average", 3, "sym", 0.045598, 1e-6),
        ("iris_fisher", "average", 3, "ps", 0.073784, 1e-6),
        ("iris_fisher", "average", 3, "i_index", 25.48536, 1e-5),
        ("iris_fisher", "average", 3, "fvq", 0.241172, 1e-6),
        ("iris_fisher", "average", 3, "xie_beni", 0.161623, 1e-6),
        ("iris_fisher", "k-means", 4, "sym", 0.046, 1e-3),
        ("iris_fisher", "k-means", 4, "ps", 0.107, 1e-3),
        ("iris_fisher", "k-means", 2, "xie_beni", 0.0658, 1e-4),
        ("iris_fisher", "k-means", 3, "i_index", 25.1754, 1e-4),
        ("wisconsin_cancer", "average", 2, "sym", 0.000484, 1e-6),
        ("wisconsin_cancer", "k-means", 2, "sym", 0.000520, 1e-6),
        ("wisconsin_cancer", "k-means", 2, "xie_beni", 0.1482, 1e-4),
    ],
)
def test_known_values(table, algorithm, k, name, expected, within):
    X, _ = plain.table(table)
    labels = labels_of(X, k, algorithm)
    assert getattr(indices, name)(X, labels) == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(("seed", "features"), [(0, 1), (1, 2), (2, 3), (3, 5)])
def test_hcvi_matches_its_plain_version(seed, features):
    X, labels = plain.blobs(seed, 500, features)
    assert indices.hcvi(X, labels) == pytest.approx(plain.hcvi(X, labels))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ((0, 0, 1, 1), 7 / 26),
        ((0, 1, 1, 1), 23 / 6),
        ((0, 0, 1, 2), 15 / 26),
        ((0, 1, 2, 3), np.nan),
    ],
)
def test_hcvi_of_four_diamonds(labels, expected):
    assert indices.hcvi(DIAMONDS, np.repeat(labels, 4)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("stray_label", [0, 2])
def test_hcvi_ignores_a_stray_point(stray_label):
    X = np.vstack([DIAMONDS, (13, 40)])
    labels = [0] * 8 + [1] * 8 + [stray_label]
    assert indices.hcvi(X, labels) == pytest.approx(7 / 26)
    assert indices.hcvi_coverage(X, labels) == 16 / 17


def test_a_resample_drops_the_balls_that_it_thins():
    whole = [1, 1, 1, 1]
    without_a_ball = [1, 0, 1, 1]
    without_a_cluster = [0, 0, 2, 2]
    counts = np.repeat([whole, without_a_ball, without_a_cluster], len(DIAMOND), axis=1)
    scores = score("hcvi", Points(DIAMONDS), np.repeat([0, 1], 8), counts)
    assert scores == pytest.approx([7 / 26, (3 / 18 + 4 / 13) / 2, np.nan], nan_ok=True)


def test_minkowski_counts_pairs():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    labels = rng.integers(5, size=90)
    expected = plain.minkowski(truth, labels)
    assert indices.minkowski(truth, labels) == pytest.approx(expected)
    counts = contingency_matrix(truth, labels)
    assert indices.minkowski_from_counts(counts) == pytest.approx(expected)


def test_minkowski_of_average_linkage_on_cancer_is_the_published_one():
    X, truth = plain.table("wisconsin_cancer")
    labels = labels_of(X, 2, "average")
    assert indices.minkowski(truth, labels) == pytest.approx(0.445080, abs=1e-6)


def test_minkowski_does_not_overflow():
    one_class_halved = np.array([[10**10, 10**10]])
    assert indices.minkowski_from_counts(one_class_halved) == pytest.approx(0.5**0.5)


def test_minkowski_is_undefined_when_the_truth_has_no_pair():
    assert np.isnan(indices.minkowski([0, 1, 2], [0, 0, 1]))
