"""The genetic loop and its operators, and how well GAK-means and GAPS search."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from segment import indices
from segment.base.methods import INDICES
from segment.cluster import gak, gaps, genetic, mutations, partitions
from segment.indices import Points, best_key, score
from tests import plain


def labels_of(X, k, algorithm, seed=0, paper=False):
    return partitions(Points(X), [k], algorithm, seed=seed, paper=paper)[k].labels


@pytest.mark.parametrize("plan", [genetic.PAPER_PLAN, gak.SEARCH, replace(gaps.SEARCH, generations=30)])
def test_evolution_improves_on_its_start_and_never_loses_its_best(plan):
    rng, bests = np.random.default_rng(0), []

    def evaluate(population):
        costs = 1 + np.abs(population).sum(axis=(1, 2))
        bests.append(costs.min())
        return genetic.Evaluated(population, costs)

    starts = rng.normal(size=(20, 4, 2))
    population, costs = genetic.evolve(
        starts, evaluate, mutations.laplace_mutation(Points(starts[:, 0]), 0.1), plan, rng
    )
    assert costs[0] == min(bests) < 0.9 * bests[0]
    assert costs == pytest.approx(np.sort(evaluate(population)[1]))


def test_a_plateau_ends_the_search():
    calls = []

    def evaluate(population):
        calls.append(len(population))
        return genetic.Evaluated(population, np.ones(len(population)))

    plan = genetic.Plan(children=4, generations=50, crossover=1, mutation=1, patience=3)
    genetic.evolve(np.ones((6, 2, 2)), evaluate, mutations.scale_genes, plan, np.random.default_rng(0))
    assert calls == [6, 4, 4, 4]


def test_crossover_swaps_the_tails_of_the_chosen_pairs():
    pairs = np.stack([np.zeros((60, 4, 2)), np.ones((60, 4, 2))])
    first, second = genetic.cross(pairs, np.arange(60) >= 10, np.random.default_rng(0)).reshape(pairs.shape)
    assert (first + second == 1).all()
    assert not first[:10].any()
    assert {tuple(child) for child in first[10:, :, 0]} == {(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 1)}


def test_adaptive_rates_spare_the_fittest():
    assert genetic.adaptive_scale(np.array([1.0, 2, 3, 4, 5])).tolist() == [1, 1, 1, 0.5, 0]


def test_the_published_mutation_scales_with_the_gene():
    genes = np.tile([0.0, 10.0], (1, 20_000, 1))
    mutated = mutations.scale_genes(genes, np.array([0.25]), np.random.default_rng(0))
    assert (mutated != genes).mean() == pytest.approx(0.25, abs=0.01)
    assert mutated[0].min(axis=0) == pytest.approx([-2, -10], abs=0.05)
    assert mutated[0].max(axis=0) == pytest.approx([2, 30], abs=0.05)


def test_laplace_steps_follow_each_features_spread():
    mutate = mutations.laplace_mutation(Points(np.array([[-1, -100], [1, 100]])), 0.1)
    steps = mutate(np.zeros((1, 20_000, 2)), np.ones(1), np.random.default_rng(0))[0]
    assert np.abs(steps).mean(axis=0) == pytest.approx([0.1, 10], rel=0.03)


@pytest.mark.parametrize("name", ["iris_fisher", "wisconsin_cancer", "new_thyroid", "ring_blob_line", "large"])
@pytest.mark.parametrize("k", [2, 3, 6, 10])
def test_gak_means_is_no_worse_than_ten_starts_of_k_means(name, k):
    X, _ = plain.blobs(0, n=5000, features=6, k=8) if name == "large" else plain.table(name)
    rival = KMeans(k, n_init=10, random_state=0).fit_predict(X)
    assert plain.arms(X, labels_of(X, k, "gak")).sum() <= 1.001 * plain.arms(X, rival).sum()


@pytest.mark.parametrize("seed", range(3))
def test_gak_means_finds_each_of_49_close_clusters(seed):
    lattice = 4.5 * np.indices((7, 7)).reshape(2, -1).T
    X = np.repeat(lattice, 60, axis=0) + np.random.default_rng(seed).normal(size=(49 * 60, 2))
    centres = plain.means(X, labels_of(X, 49, "gak", seed))
    assert plain.distances(lattice, centres).min(axis=1).max() < 1


def test_published_gak_means_gives_the_published_minkowski_scores():
    for name, k, published in (("iris_fisher", 3, 0.61), ("wisconsin_cancer", 2, 0.368)):
        X, truth = plain.table(name)
        assert indices.minkowski(truth, labels_of(X, k, "gak", paper=True)) == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize(
    ("name", "index", "k", "value"),
    [
        ("wisconsin_cancer", "sym", 2, 0.0005),
        ("wisconsin_cancer", "xb", 2, 0.15),
        ("iris_fisher", "xb", 2, 0.066),
        ("iris_fisher", "i", 3, 633.82**0.5),
    ],
)
def test_optima_with_gak_means_are_the_published_ones(name, index, k, value):
    points = Points(plain.table(name)[0])
    found = partitions(points, range(2, 13), "gak", seed=0)
    scores = {k: score(index, points, partition.labels)[0] for k, partition in found.items()}
    assert best_key(scores, INDICES[index].maximise) == k
    assert scores[k] == pytest.approx(value, rel=0.05)


def test_the_cost_of_gaps_is_the_sum_of_symmetry_distances():
    X, labels = plain.blobs(0, step=0.5)
    assert gaps.symmetry_cost(Points(X), labels, 4) == pytest.approx(plain.symmetry_cost(X, labels))
    assert gaps.symmetry_cost(Points(X), labels, 5) == np.inf


def test_gaps_separates_ring_blob_and_line_where_gak_means_cannot():
    sets = [plain.ring_blob_line(seed) for seed in range(10)]
    assert sum(adjusted_rand_score(truth, labels_of(X, 3, "gaps")) >= 0.95 for X, truth in sets) >= 9
    assert max(adjusted_rand_score(truth, labels_of(X, 3, "gak")) for X, truth in sets) < 0.6


@pytest.mark.parametrize(("name", "k"), [("ring_blob_line", 3), ("wisconsin_cancer", 2)])
def test_sym_with_gaps_chooses_the_true_k(name, k):
    X, _ = plain.table(name)
    found = partitions(Points(X), range(2, 7), "gaps", seed=0)
    assert best_key({k: indices.sym(X, partition.labels) for k, partition in found.items()}, maximise=True) == k


def test_default_gaps_is_as_fit_as_the_published_search():
    X, _ = plain.table("iris_fisher")
    ours, published = (plain.symmetry_cost(X, labels_of(X, 4, "gaps", paper=paper)) for paper in (False, True))
    assert ours <= 1.01 * published


def test_gaps_keeps_a_bounded_reference_and_its_largest_gap(monkeypatch):
    monkeypatch.setattr(gaps, "MOST_REFERENCE_POINTS", 100)
    X, _ = plain.blobs(0)
    partition = partitions(Points(X), [4], "gaps", seed=0)[4]
    reference = partition.rule.reference
    assert len(reference) == 100
    assert partition.rule.theta == pytest.approx(np.sort(plain.distances(reference, reference))[:, 1].max())
    assert (partition.labels == plain.assign(partition.rule, X)).all()
