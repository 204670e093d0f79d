"""What holds for every algorithm."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from segment.base.methods import ALGORITHMS
from segment.cluster import partitions
from segment.errors import InputError
from segment.indices import Points, minkowski
from tests import plain

pytestmark = pytest.mark.filterwarnings("error")
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
both_procedures = pytest.mark.parametrize("paper", [False, True])


def reached_ks(X, ks, algorithm, paper=False):
    return list(partitions(Points(X), ks, algorithm, seed=0, paper=paper))


@every_algorithm
@both_procedures
def test_a_partition_is_what_its_rule_gives(algorithm, paper):
    X, _ = plain.blobs(0, n=150, step=0.25)
    found = partitions(Points(X), [5, 1, 2], algorithm, seed=0, paper=paper)
    assert list(found) == [1, 2, 5]
    for k, partition in found.items():
        assert set(partition.labels) == set(range(k))
        assert np.array_equal(partition.labels, plain.assign(partition.rule, X))


@every_algorithm
def test_neither_threads_nor_the_other_ks_change_a_result(algorithm):
    X, _ = plain.blobs(1, n=700)
    with ThreadPoolExecutor(3) as pool:
        together = partitions(Points(X), [3, 6, 7], algorithm, seed=5, map=pool.map)[6]
    alone = partitions(Points(X), [6], algorithm, seed=5)[6]
    assert np.array_equal(together.labels, alone.labels)
    assert np.array_equal(together.rule.centres, alone.rule.centres)


@every_algorithm
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e10)])
def test_clear_clusters_are_found_in_any_units(algorithm, scale, shift):
    truth = np.arange(120) % 3
    centres = np.array([[0, 0, 0], [30, 5, 0], [8, 40, 9]])
    X = centres[truth] + np.random.default_rng(0).normal(size=(120, 3))
    found = partitions(Points(X * scale + shift), [3], algorithm, seed=0)
    assert minkowski(truth, found[3].labels) == 0


@every_algorithm
@both_procedures
def test_k_stops_at_the_number_of_distinct_points(algorithm, paper):
    X = np.repeat([[0.0], [4.0], [9.0]], [30, 3, 10], axis=0)
    assert reached_ks(X, range(2, 6), algorithm, paper) == [2, 3]
    assert reached_ks(np.zeros_like(X), [2], algorithm, paper) == []


@every_algorithm
def test_a_few_odd_points_among_many_alike_can_be_clusters(algorithm):
    odd = [[1, 0], [0, 2], [3, 3]]
    X = np.vstack([np.zeros((9000, 2)), odd])
    assert reached_ks(X, [2, 4], algorithm) == [2, 4]


def test_a_sample_past_the_limit_is_refused():
    with pytest.raises(InputError, match="average linkage is 10,000 points, and the sample has 10,001"):
        reached_ks(np.zeros((10_001, 1)), [2], "average")


@pytest.mark.parametrize(("algorithm", "field"), [("gaps", "reference"), ("average", "centres")])
def test_the_ks_of_a_sweep_share_their_reference_points(algorithm, field):
    X, _ = plain.blobs(2, n=80)
    found = partitions(Points(X), [2, 3], algorithm, seed=0)
    assert getattr(found[2].rule, field) is getattr(found[3].rule, field)


def test_average_linkage_is_scipys():
    X, _ = plain.blobs(3)
    merges = linkage(X, "average")
    found = partitions(Points(X), range(2, 9), "average", seed=0)
    for k in range(2, 9):
        expected = fcluster(merges, k, "maxclust")
        assert minkowski(expected, found[k].labels) == 0


def test_average_linkage_reaches_every_k_among_tied_distances():
    evenly_spaced = np.arange(16.0)[:, None]
    ks = list(range(2, 9))
    assert reached_ks(evenly_spaced, ks, "average") == ks


def test_the_default_path_leaves_the_slow_imports_alone():
    script = """
import sys, numpy as np
from segment.cluster import partitions
from segment.indices import Points, score
from segment.base.methods import INDICES
points = Points(np.random.default_rng(0).random((900, 3)))
labels = partitions(points, [3], "gak", seed=0)[3].labels
for index in INDICES:
    score(index, points, labels)
print(sorted({"sklearn", "scipy.spatial", "scipy.cluster", "scipy.ndimage"} & set(sys.modules)))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert loaded == "[]\n"
