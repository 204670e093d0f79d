"""Sym's search for neighbours within blocks."""

import numpy as np
import pytest

from segment.indices import Points, score
from segment.kernels.blocks import block_asymmetries
from tests import plain

any_width = pytest.mark.parametrize("features", [1, 6, 7, 13])


@any_width
def test_asymmetries_are_those_within_each_block_and_cluster(features):
    X, labels = plain.blobs(features, features=features)
    with_duplicates = np.random.default_rng(0).integers(0, len(X), len(X))
    X = X[with_duplicates]
    labels = labels[with_duplicates]
    centres = plain.means(X, labels)
    bounds = np.array([0, 3, 120, 300])  # The first block has clusters of one point, and of none.
    blocks = np.repeat([0, 1, 2], np.diff(bounds))

    expected = np.empty(len(X))
    for block, label in set(zip(blocks, labels, strict=True)):
        rows = (blocks == block) & (labels == label)
        expected[rows] = plain.asymmetry(X[rows], centres[label], X[rows])
    assert block_asymmetries(X, labels, centres, bounds) == pytest.approx(expected, abs=1e-5)


@any_width
def test_sym_in_one_block_is_sym(features):
    X, labels = plain.blobs(0, features=features)
    points = Points(X, block=len(X))
    assert score("sym", points, labels) == pytest.approx([plain.sym(X, labels)], rel=1e-4)
