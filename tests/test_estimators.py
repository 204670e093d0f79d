"""The scikit-learn estimators."""

import doctest

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from segment import estimators, indices
from segment.errors import InputError
from segment.estimators import GAPS, FuzzyDynamic, GAKMeans
from tests import plain

every_estimator = pytest.mark.parametrize("estimator", [GAKMeans, GAPS, FuzzyDynamic])
TRUTH = np.arange(150) % 3
CENTRES = np.array([[0, 0], [12, 0], [5, 11]])
X = CENTRES[TRUTH] + np.random.default_rng(0).normal(size=(150, 2))


@every_estimator
def test_scikit_learns_checks(estimator):
    check_estimator(estimator(max_clusters=3), on_skip=None)


def test_the_examples_in_the_docstrings_hold():
    outcome = doctest.testmod(estimators)
    assert outcome.attempted
    assert not outcome.failed


@every_estimator
@pytest.mark.parametrize(("index", "function"), [("sym", indices.sym), ("XB", indices.xie_beni)])
def test_auto_lets_the_index_choose(estimator, index, function):
    model = estimator(index=index, max_clusters=5, random_state=0).fit(X)
    assert model.n_clusters_ == 3
    assert list(model.scores_) == [2, 3, 4, 5]
    assert model.scores_[3] == pytest.approx(function(X, model.labels_))
    assert indices.minkowski(TRUTH, model.labels_) == 0
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.predict(model.cluster_centers_).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("n", "paper", "last"), [(150, False, 12), (350, False, 16), (350, True, 18)])
def test_the_range_of_auto(n, paper, last):
    table, _ = plain.blobs(0, n)
    model = GAKMeans(paper=paper, random_state=0).fit(table)
    assert max(model.scores_) == last


def test_gaps_predicts_by_symmetry():
    ring, truth = plain.table("ring_blob_line")
    model = GAPS(3, random_state=0).fit(ring)
    assert indices.minkowski(truth, model.predict(ring + 0.005)) < 0.15
    nearest = plain.distances(ring, model.cluster_centers_).argmin(axis=1)
    assert indices.minkowski(truth, nearest) > 0.4


def test_fuzzy_memberships_cuts_and_regions():
    model = FuzzyDynamic(3, measure="entropy", radius=3).fit(X)
    assert model.memberships_.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(model.memberships_.argmax(axis=1), model.labels_)
    between = model.cluster_centers_[:2].mean(axis=0, keepdims=True)
    assert model.alpha_cut(between, 0.3).tolist() == [[True, True, False]]
    assert not model.alpha_cut(between, 0.6).any()
    assert np.array_equal(model.initial_regions(model.seeds_), np.eye(3))
    with pytest.raises(InputError, match="`alpha` is 2"):
        model.alpha_cut(X, 2)


def test_psi_chooses_among_the_merge_levels_of_one_grid():
    seeds = [[-1, 0], [1, 0], [12, 0], [5, 10], [5, 12]]
    model = FuzzyDynamic(index="psi", radius=2, spacing=1, seeds=seeds, paper=True).fit(X)
    assert model.seeds_ == pytest.approx(np.array(seeds), abs=0.5)
    assert model.scores_ == model.psi_
    assert model.n_clusters_ == 3
    assert list(model.psi_) == [5, 4, 3, 2]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GAKMeans(0), "`n_clusters` is 0"),
        (GAKMeans("many"), "`n_clusters` is 'many'"),
        (GAKMeans(151), "150 are distinct"),
        (GAKMeans(max_clusters=1), "`max_clusters` is 1"),
        (GAPS(index="psi"), "Pick from sym"),
        (FuzzyDynamic(measure="vague"), "Pick from fuzziness"),
        (FuzzyDynamic(radius=-1), "`radius` is -1"),
        (FuzzyDynamic(seeds=[[1, 2, 3]]), "3 columns but X has 2"),
        (FuzzyDynamic(5, radius=50), "cannot be reached"),
    ],
)
def test_bad_settings_are_explained(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X)


def test_an_index_that_is_never_defined_is_explained():
    with pytest.raises(InputError, match="undefined for every K"):
        GAKMeans(index="hcvi").fit(X[:6])
