"""How well GAK-means and GAPS search."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from segment import indices
from segment.base.methods import INDICES
from segment.cluster import gaps, partitions
from segment.indices import Points, best_key, score
from tests import plain


def labels_of(X, k, algorithm, seed=0, paper=False):
    found = partitions(Points(X), [k], algorithm, seed=seed, paper=paper)
    return found[k].labels


def scores_by_k(X, ks, algorithm, index):
    points = Points(X)
    found = partitions(points, ks, algorithm, seed=0)
    return {k: score(index, points, partition.labels).item() for k, partition in found.items()}


@pytest.mark.parametrize("name", ["iris_fisher", "wisconsin_cancer", "new_thyroid", "ring_blob_line", "large"])
@pytest.mark.parametrize("k", [2, 3, 6, 10])
def test_gak_means_is_no_worse_than_ten_starts_of_k_means(name, k):
    if name == "large":
        X, _ = plain.blobs(0, n=5000, features=6, k=8)
    else:
        X, _ = plain.table(name)
    rival_labels = KMeans(k, n_init=10, random_state=0).fit_predict(X)
    rival_cost = plain.arms(X, rival_labels).sum()
    cost = plain.arms(X, labels_of(X, k, "gak")).sum()
    assert cost <= 1.001 * rival_cost


@pytest.mark.parametrize("seed", range(12))
def test_gak_means_finds_each_of_49_close_clusters(seed):
    lattice = 4.5 * np.array(list(np.ndindex(7, 7)))
    X = lattice.repeat(60, axis=0)
    X += np.random.default_rng(seed).normal(size=X.shape)
    centres = plain.means(X, labels_of(X, 49, "gak", seed))
    misses = plain.distances(lattice, centres).min(axis=1)
    assert misses.max() < 1


@pytest.mark.parametrize(("name", "k", "published"), [("iris_fisher", 3, 0.61), ("wisconsin_cancer", 2, 0.368)])
def test_published_gak_means_gives_the_published_minkowski_scores(name, k, published):
    X, truth = plain.table(name)
    labels = labels_of(X, k, "gak", paper=True)
    assert indices.minkowski(truth, labels) == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize(
    ("name", "index", "k", "published"),
    [
        ("wisconsin_cancer", "sym", 2, 0.0005),
        ("wisconsin_cancer", "xb", 2, 0.15),
        ("iris_fisher", "xb", 2, 0.066),
        ("iris_fisher", "i", 3, 633.82**0.5),
    ],
)
def test_optima_with_gak_means_are_the_published_ones(name, index, k, published):
    X, _ = plain.table(name)
    scores = scores_by_k(X, range(2, 13), "gak", index)
    assert best_key(scores, INDICES[index].maximise) == k
    assert scores[k] == pytest.approx(published, rel=0.05)


def test_the_cost_of_gaps_is_the_sum_of_symmetry_distances():
    X, labels = plain.blobs(0, k=4, step=0.5)
    assert gaps.symmetry_cost(Points(X), labels, k=4) == pytest.approx(plain.symmetry_cost(X, labels))
    assert gaps.symmetry_cost(Points(X), labels, k=5) == np.inf


def test_gaps_separates_ring_blob_and_line_where_gak_means_cannot():
    separated = 0
    for seed in range(10):
        X, truth = plain.ring_blob_line(seed)
        assert adjusted_rand_score(truth, labels_of(X, 3, "gak")) < 0.6
        if adjusted_rand_score(truth, labels_of(X, 3, "gaps")) >= 0.95:
            separated += 1
    assert separated >= 9


@pytest.mark.parametrize(("name", "k"), [("ring_blob_line", 3), ("wisconsin_cancer", 2)])
def test_sym_with_gaps_chooses_the_true_k(name, k):
    X, _ = plain.table(name)
    scores = scores_by_k(X, range(2, 7), "gaps", "sym")
    assert best_key(scores, maximise=True) == k


def test_default_gaps_is_as_fit_as_the_published_search():
    X, _ = plain.table("iris_fisher")
    default = labels_of(X, 4, "gaps")
    published = labels_of(X, 4, "gaps", paper=True)
    assert plain.symmetry_cost(X, default) <= 1.01 * plain.symmetry_cost(X, published)


def test_gaps_keeps_a_bounded_reference_and_its_largest_gap(monkeypatch):
    monkeypatch.setattr(gaps, "MOST_REFERENCE_POINTS", 100)
    X, _ = plain.blobs(0)
    partition = partitions(Points(X), [4], "gaps", seed=0)[4]
    rule = partition.rule
    assert len(rule.reference) == 100
    assert rule.theta == pytest.approx(plain.largest_gap(rule.reference))
    assert np.array_equal(partition.labels, plain.assign(rule, X))
