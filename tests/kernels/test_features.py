import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment.base.window import Window
from segment.cluster import partitions
from segment.features.chain import FeatureMaker
from segment.indices import Points, score
from segment.model.model import Transform
from tests import plain


def plain_features(transform, values, valid):
    levels = ((np.moveaxis(values, 0, -1) - transform.origin) / transform.spread).clip(*transform.limits)
    z = ((np.sqrt(levels) if transform.root else levels) - transform.middle) @ transform.matrix.T
    x = z[1:-1, 1:-1].copy()
    for row, column in np.ndindex(x.shape[:2]) if transform.smoothing else ():
        near = z[row : row + 3, column : column + 3][valid[row : row + 3, column : column + 3]]
        weights = (1 + np.square(near - x[row, column]).sum(axis=1) / transform.smoothing) ** -2
        x[row, column] = weights @ near / (weights.sum() or 1)
    if transform.knee:
        x /= (1 + np.square(x).sum(axis=-1, keepdims=True) / transform.knee**2) ** 0.25
    return np.moveaxis(x, -1, 0)


@settings(max_examples=40)
@given(
    st.integers(1, 10),
    st.integers(1, 6),
    st.integers(1, 70),
    st.booleans(),
    st.sampled_from([0, 0.5, 30]),
    st.sampled_from([0, 1.0]),
)
def test_features_match_plain_numpy(bands, count, width, root, smoothing, knee):
    rng = np.random.default_rng(width)
    values, valid = rng.uniform(0, 1000, (bands, 7, width + 2)), rng.random((7, width + 2)) > 0.2
    limits = np.outer((0.1, 4), np.ones(bands))
    transform = Transform(
        rng.uniform(0, 99, bands),
        rng.uniform(150, 300, bands),
        limits,
        root,
        rng.random(bands),
        rng.normal(size=(count, bands)),
        smoothing,
        knee,
    )
    found = FeatureMaker(transform)(np.where(valid, values, np.nan), valid, Window(1, 6, 1, width + 1))
    inner = valid[1:-1, 1:-1]
    assert found[:, inner] == pytest.approx(plain_features(transform, values, valid)[:, inner], abs=1e-4)
    assert np.isfinite(found).all()


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 6), st.integers(2, 5))
def test_sym_in_blocks_matches_plain_numpy(seed, features, k):
    X, labels = plain.blobs(seed, 300, features, k)
    places = np.random.default_rng(seed).integers(0, len(X), 300)  # with duplicates
    X, labels = X[places], labels[places]
    centres, error = plain.means(X, labels), 0.0
    for rows in np.split(np.arange(300), 3):
        for label in np.unique(labels[rows]):
            own = X[rows][labels[rows] == label]
            error += plain.asymmetry(own, centres[label], own) @ np.linalg.norm(own - centres[label], axis=1)
    expected = max(plain.centre_gaps(X, labels)) / (k * error)
    assert score("sym", Points(X, block=100), labels)[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("index", ["sym", "i", "fvq", "xb"])
def test_a_weight_counts_like_that_many_copies(index):
    X, labels = plain.blobs(1, 120, 3, 3)
    copies = np.random.default_rng(0).integers(1, 5, len(X))
    weighted, repeated = Points(X, copies.astype(float)), Points(X.repeat(copies, axis=0))
    assert score(index, weighted, labels) == pytest.approx(score(index, repeated, labels.repeat(copies)))
    one, other = (
        np.sort(partitions(points, [3], "gak", seed=0)[3].rule.centres, axis=0) for points in (weighted, repeated)
    )
    assert one == pytest.approx(other, abs=1e-4)
