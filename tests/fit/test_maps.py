"""What the default method must get right, and what must not change its map."""

from typing import get_args
from unittest import mock

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import cKDTree

import segment
from segment.base.methods import StepName
from segment.fit import fit
from segment.model.recipe import Smooth
from segment.scenes import windows
from tests import scenes
from tests.scenes import ari, paint, patches, write


@pytest.fixture(scope="module")
def olinda():
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read()
    return values, segment.run(values)


@pytest.mark.parametrize("classes", [3, 5, 8])
def test_well_separated_classes_give_the_true_k(classes):
    truth = patches(160, 160, classes, side=20)
    spectra = np.random.default_rng(classes).uniform(500, 5000, (classes, 6))
    result = segment.run(paint(truth, 6, noise=100, spectra=spectra))
    assert (result.k, result.model.evidence.clear) == (classes, True)
    assert ari(result.labels, truth) > 0.99
    assert result.model.evidence.wins[classes] > 0.9


def test_classes_run_from_dark_to_bright_and_report_their_true_means(olinda):
    values, result = olinda
    means = np.array([values[:, result.labels == entry.value].mean(axis=1) for entry in result.classes])
    assert np.array([entry.mean for entry in result.classes]) == pytest.approx(means)
    assert (np.diff(means.sum(axis=1)) > 0).all()


@pytest.mark.parametrize("k", [2, 7, 40])
def test_a_fixed_k_is_honoured(olinda, k):
    assert np.unique(segment.run(olinda[0], k=k).labels).tolist() == list(range(1, k + 1))


@pytest.mark.parametrize("diagonal", [False, True])
def test_a_bridge_one_pixel_wide_survives(diagonal):
    truth = patches(200, 200, 3, side=40) + 1
    truth[:, 60:140] = 0
    bridge = (np.arange(60, 140) if diagonal else np.full(80, 100), np.arange(60, 140))
    truth[bridge] = 2
    labels = segment.run(paint(truth, noise=120)).labels
    assert np.mean(labels[bridge] == np.bincount(labels[truth == 2]).argmax()) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_pond_of_four_pixels_in_a_thousand_gets_its_own_class(seed):
    truth = patches(250, 250, 3, side=50) + 1
    truth[117:133, 117:133] = 0
    labels = segment.run(paint(truth, noise=120), seed=seed).labels
    pond = labels == np.bincount(labels[truth == 0]).argmax()
    assert (pond & (truth == 0)).sum() > 0.9 * (pond | (truth == 0)).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_creeks_of_the_sentinel_2_sample_stay_connected(seed):
    result = segment.run(scenes.SENTINEL2, seed=seed)
    sea, upper_creek, lower_creek = (60, 470), (98, 100), (380, 334)
    open_water = np.isin(result.labels, [result.labels[place] for place in (sea, upper_creek, lower_creek)])
    patches_of_water = ndimage.label(open_water, np.ones((3, 3)))[0]
    assert patches_of_water[sea] == patches_of_water[upper_creek] == patches_of_water[lower_creek]
    assert not open_water[300, 380] and open_water.mean() < 0.45  # The marsh between them is another class.


@pytest.mark.parametrize("sample", [None, "all"])
def test_three_hot_pixels_change_nothing(sample):
    values = paint(patches(), noise=150).astype("float32")
    clean = segment.run(values, sample=sample)
    values[:, [10, 50, 80], [10, 70, 30]] = [1e9, 60_000, 3e30]
    hot = segment.run(values, sample=sample)
    assert hot.k == clean.k and hot.labels.all()
    assert np.count_nonzero(hot.labels != clean.labels) <= 3


def test_hot_pixels_in_a_real_scene_change_nothing(olinda):
    values = olinda[0].astype("uint16")
    values[:, [10, 150, 280], [10, 170, 30]] = 60_000
    hot = segment.run(values)
    assert hot.k == olinda[1].k and ari(hot.labels, olinda[1].labels) > 0.99


@pytest.mark.parametrize("kind", ["noise", "gradient"])
def test_a_scene_without_classes_says_so(command, kind):
    noise = np.random.default_rng(0).normal(1000, 20, (4, 150, 150))
    ran = command(write("a.tif", noise + (kind == "gradient") * 3 * np.arange(150)), "--labels-only")
    assert "no clear classes" in ran.out


@settings(max_examples=12)
@given(st.integers(0, 5), st.sampled_from([1, 3, 1000, 0.001]), st.sampled_from([0, -50, 2**40]), st.booleans())
def test_gain_offset_and_type_keep_the_partition(olinda, band, gain, offset, floats):
    values = olinda[0].astype("float64" if floats or gain < 1 else "int64")
    values[band] = values[band] * gain + offset * (gain >= 1)
    assert ari(segment.run(values).labels, olinda[1].labels) > 0.9999


@settings(max_examples=12)
@given(
    st.sampled_from([{"blockysize": 1}, {"tiled": True, "blockxsize": 48, "blockysize": 48}, {"tiled": True}]),
    st.sampled_from(["pixel", "band"]),
    st.sampled_from([("uint8", 0), ("int16", -9999), ("float32", np.nan)]),
    st.integers(1, 4),
    st.sampled_from([1, 2**16, 2**22]),
)
def test_layout_fill_threads_and_windows_keep_the_labels(tmp_path, olinda, layout, interleave, kind, threads, pixels):
    values = np.pad(olinda[0][:4], ((0, 0), (0, 200), (0, 300)), "reflect")
    hole = np.hypot(*np.indices(values.shape[1:]) - 260) < 70
    expected = segment.run(np.ma.masked_array(values, np.broadcast_to(hole, values.shape)), k=5, threads=1).labels
    path = write(
        tmp_path / "a.tif",
        np.where(hole, kind[1], values.astype(kind[0])),
        nodata=kind[1],
        interleave=interleave,
        **layout,
    )
    with mock.patch.object(windows, "_WINDOW_PIXELS", pixels):
        assert np.array_equal(segment.run(path, k=5, threads=threads).labels, expected)


def test_band_names_never_change_the_partition(olinda):
    named = segment.run(scenes.OLINDA)
    assert np.array_equal(named.labels, olinda[1].labels)
    assert [entry.name for entry in olinda[1].classes] == [f"Class {value}" for value in range(1, named.k + 1)]
    assert len({entry.color for entry in named.classes}) == named.k


def test_suggested_names(tmp_path, truth):
    spectra = np.vstack([scenes.SPECTRA[:3], np.full(6, 6000)])
    path = write(
        tmp_path / "a.tif", paint(truth, 6, spectra=spectra), ("blue", "green", "red", "nir", "swir1", "swir2")
    )
    kinds = ["Water", "Dense vegetation", "Bare or built", "Bright or cloud"]
    classes = segment.run(path).classes
    assert [entry.name for entry in classes] == kinds
    assert all(entry.suggested for entry in classes)


def steps_seen(values, **options):
    """Which steps of the default method left their mark on a fit."""
    with mock.patch.object(fit, "choose_k", wraps=fit.choose_k) as choose_k:
        recipe = segment.run(values, k="2-3", **options).model.recipe
    points = choose_k.call_args.args[1]
    # Whitening is all that turns the components from the principal axes, along which they are uncorrelated.
    spectral = recipe.spectral
    levels = (values.reshape(len(values), -1).T - spectral.origin) / spectral.spread
    components = (np.sqrt(levels) if spectral.root else levels) @ spectral.matrix.T
    correlations = np.corrcoef(components.T) - np.eye(len(spectral.matrix))
    # Balance gives distant pixels more weight, and only purity gives near-equal pixels unequal weights.
    distances = np.linalg.norm(points.X, axis=1)
    far = distances > np.quantile(distances, 0.9)
    twins = cKDTree(points.X).query(points.X[:500], k=2)[1]
    twin_ratios = points.weights[twins[:, 0]] / points.weights[twins[:, 1]]
    marks = {
        "root": spectral.root,
        "whiten": np.abs(correlations).max() > 0.1,
        "smooth": any(isinstance(step, Smooth) for step in recipe.steps),
        "compress": recipe.steps[-1].knee > 0,
        "balance": points.weights[far].mean() > 1.6,
        "purity": np.median(np.abs(np.log(twin_ratios))) > 0.05,
        "blocks": points.block is not None,
    }
    return {step for step, seen in marks.items() if seen}


# This scene needs none of the others. They have their tests in test_context.py and test_rare_cover.py.
STEPS = set(get_args(StepName)) - {"log", "context", "shade", "texture", "equalise", "parsimony", "rare"}


@pytest.mark.parametrize("step", sorted(STEPS))
def test_each_switch_turns_off_its_own_step_and_no_other(olinda, step):
    assert steps_seen(olinda[0], without=step) == STEPS - {step}


def test_paper_clusters_raw_values_by_the_plain_index(olinda):
    model = segment.run(olinda[0], paper=True, k="2-4", sample=2000).model
    assert model.evidence.plain == model.evidence.scores["sym"]
    pixels = olinda[0].reshape(6, -1).T
    nearest = np.linalg.norm(pixels[:, None] - model.candidate.rule.centres, axis=2).argmin(axis=1)
    assert ari(segment.apply(model, olinda[0]).labels, nearest) > 0.9999


def test_confidence_is_low_between_classes(values):
    values[:, 40:43, 40:43] = (values[:, 0, 0] / 2 + values[:, 0, 30] / 2)[:, None, None]
    values[:, 0, :5] = 0
    confidence = segment.run(values, k=4, nodata=0, confidence=True).confidence
    assert confidence[41, 41] < 60 < 85 < np.median(confidence)
    assert (confidence == 255).sum() == 5
