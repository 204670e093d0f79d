import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segment.base.window import Window
from segment.cluster import partitions
from segment.features.chain import FeatureChain
from segment.indices import Points, score
from segment.model.recipe import Compress, Halved, Joined, Mix, Recipe, Smooth, Spectral, Texture
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import Pixels
from tests import plain


def plain_smooth(step, features, valid):
    reach = step.spacing
    result = features[reach:-reach, reach:-reach].copy()
    for row, column in np.ndindex(result.shape[:2]):
        around = np.s_[row : row + 2 * reach + 1 : reach, column : column + 2 * reach + 1 : reach]
        near = features[around][valid[around]]
        squares = np.square(near - result[row, column]).sum(axis=1)
        weights = (1 + squares / step.range_squared) ** -2
        result[row, column] = weights @ near / (weights.sum() or 1)
    return result


def plain_texture(step, features, valid):
    roughness = np.empty(np.subtract(valid.shape, 2))
    for row, column in np.ndindex(roughness.shape):
        around = np.s_[row : row + 3, column : column + 3]
        squares = np.square(features[around][valid[around]] - features[row + 1, column + 1]).sum()
        roughness[row, column] = squares / max(valid[around].sum() - 1, 1)
    return np.dstack([features[1:-1, 1:-1], step.weight * np.log(step.floor + roughness)])


def plain_halved(step, features, valid, corner):
    """Work on whole cells of the ground, padded as need be, and then give each pixel its most alike cell."""
    before = np.mod(corner, 2)
    padding = list(zip(before, (2, 2), strict=True))
    features = np.pad(features, [*padding, (0, 0)])
    valid = np.pad(valid, padding)
    shape = np.floor_divide(valid.shape, 2)
    cells = np.zeros((*shape, features.shape[2]))
    cell_valid = np.zeros(shape, bool)
    for row, column in np.ndindex(*shape):
        own = np.s_[2 * row : 2 * row + 2, 2 * column : 2 * column + 2]
        cell_valid[row, column] = valid[own].any()
        if cell_valid[row, column]:
            cells[row, column] = features[own][valid[own]][0]
    results = plain_steps(step.steps, cells, cell_valid, corner=None)
    lost = (len(cells) - len(results)) // 2

    first = before + step.halo
    doubled = np.zeros((*(valid.shape - first - step.halo - 2), results.shape[2]))
    for place in np.ndindex(doubled.shape[:2]):
        row, column = first + place
        touched = [(r // 2, c // 2) for r in (row, row + 1) for c in (column, column + 1)]
        distances = [np.linalg.norm(cells[at] - features[row, column]) if cell_valid[at] else np.inf for at in touched]
        best_row, best_column = touched[np.argmin(distances)]
        doubled[place] = results[best_row - lost, best_column - lost]
    return doubled


def plain_joined(step, features, valid, corner):
    height, width = np.subtract(valid.shape, 2 * step.halo)
    results = []
    for branch in step.branches:
        result = plain_steps(branch, features, valid, corner)
        spare = (len(result) - height) // 2
        results.append(result[spare : spare + height, spare : spare + width])
    return np.concatenate(results, axis=-1)


def plain_steps(steps, features, valid, corner):
    for step in steps:
        if isinstance(step, Joined):
            features = plain_joined(step, features, valid, corner)
        elif isinstance(step, Halved):
            features = plain_halved(step, features, valid, corner)
        elif isinstance(step, Smooth):
            features = plain_smooth(step, features, valid)
        else:
            features = plain_texture(step, features, valid)
        valid = valid[step.halo : -step.halo, step.halo : -step.halo]
        if corner is not None:
            corner = corner + step.halo
    return features


def plain_features(recipe, values, valid, corner):
    spectral, *spatial_steps, mix, compression = recipe.steps
    values = np.moveaxis(values, 0, -1).copy()
    if spectral.logarithm is not None:
        for band, (floor, scale) in enumerate(spectral.logarithm.T):
            if scale:
                values[..., band] = np.log1p(np.maximum(values[..., band] - floor, 0) / scale)
    levels = ((values - spectral.origin) / spectral.spread).clip(*spectral.limits)
    if spectral.root:
        levels = np.sqrt(levels)
    features = (levels - spectral.middle) @ spectral.matrix.T
    features = plain_steps(spatial_steps, features, valid, np.subtract(corner, recipe.halo))
    features = (features - mix.middle) @ mix.matrix.T
    if compression.knee:
        squares = np.square(features).sum(axis=-1, keepdims=True)
        features /= (1 + squares / compression.knee**2) ** 0.25
    return np.moveaxis(features, -1, 0)


@settings(max_examples=80)
@given(
    bands=st.integers(1, 10),
    count=st.integers(1, 8),
    width=st.integers(1, 70),
    root=st.booleans(),
    logged=st.booleans(),
    textures=st.lists(st.just(Texture(floor=0.2, weight=0.5)), max_size=1),
    smoothings=st.lists(st.builds(Smooth, st.sampled_from([0.5, 30.0]), st.sampled_from([1, 2, 7])), max_size=2),
    knee=st.sampled_from([0, 1.0]),
    halved=st.booleans(),
    joined=st.booleans(),
    corner=st.tuples(st.integers(-3, 3), st.integers(-3, 3)),
    dtype=st.sampled_from(["float64", "uint16"]),
)
def test_features_match_plain_numpy(
    bands, count, width, root, logged, textures, smoothings, knee, halved, joined, corner, dtype
):
    rng = np.random.default_rng(width)
    is_logged = logged & (np.arange(bands) % 2 == 0)
    spectral = Spectral(
        logarithm=np.outer((20.0, 50.0), is_logged) if logged else None,
        origin=np.where(is_logged, 0, rng.uniform(0, 99, bands)),
        spread=np.where(is_logged, 1, rng.uniform(150, 300, bands)),
        limits=np.outer((0.1, 4), np.ones(bands)),
        root=root,
        middle=rng.random(bands),
        matrix=rng.normal(size=(count, bands)),
    )
    mixed_count = count + len(textures) + (2 * count if joined else 0)
    mix = Mix(middle=rng.random(mixed_count), matrix=rng.uniform(-0.5, 0.5, (count, mixed_count)))
    spatial_steps = (*textures, *smoothings)
    if halved:
        spatial_steps = (Smooth(0.5), Halved(spatial_steps))
    if joined:
        spatial_steps = (Joined(((), (Smooth(2.0),), spatial_steps)),)
    recipe = Recipe((spectral, *spatial_steps, mix, Compress(knee)))
    window = Window(0, 5, 0, width)
    held = window.grow(recipe.halo)
    values = rng.uniform(0, 1000, (bands, *held.shape)).astype(dtype)
    valid = rng.random(held.shape) > 0.2
    stored = values.copy()
    stored[:, ~valid] = np.nan if dtype == "float64" else 65535
    source = HaloWindow(window, held, Pixels(stored, valid))

    found = FeatureChain(recipe, corner=corner)(source, window)
    expected = plain_features(recipe, values.astype(float), valid, corner)
    assert found[:, source.valid] == pytest.approx(expected[:, source.valid], abs=1e-3)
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
