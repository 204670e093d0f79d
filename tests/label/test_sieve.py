import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import segment
from segment.base.window import Window
from segment.kernels.tally import add_moments, count_rows
from segment.label.sieve import count_patches, sieved
from tests import scenes


def patch_sizes(labels):
    """The size of each pixel's patch, and the number of patches."""
    sizes, count = np.zeros(labels.shape, int), 0
    for value in set(labels.ravel()) - {0}:
        patches, found = ndimage.label(labels == value)
        sizes += np.bincount(patches.ravel())[patches] * (patches > 0)
        count += found
    return sizes, count


def speckled(seed, blur, holes):
    rng = np.random.default_rng(seed)
    labels = ndimage.gaussian_filter(rng.random((4, 110, 130)), (0, blur, blur)).argmax(axis=0) + 1
    return (labels * (rng.random(labels.shape) >= holes)).astype("uint8")


def sieve(labels, size, side):
    whole, out = Window(0, labels.shape[0], 0, labels.shape[1]), np.empty_like(labels)
    for window in whole.cut(side, side):
        out[window.within(whole)] = sieved(lambda held: labels[held.within(whole)], window, whole, size)
    return out


@settings(max_examples=40)
@given(
    st.integers(0, 99), st.sampled_from([0, 0.7, 2]), st.sampled_from([0, 0.05, 0.4]), st.sampled_from([2, 9, 60, 400])
)
def test_the_sieve_leaves_no_small_patch_no_seam_and_nodata_alone(seed, blur, holes, size):
    labels = speckled(seed, blur, holes)
    out, (before, count) = sieve(labels, size, 1000), patch_sizes(labels)
    assert count_patches(labels) == count
    assert np.array_equal(out == 0, labels == 0)
    assert np.array_equal(out[before >= size], labels[before >= size])
    assert (patch_sizes(out)[0] >= np.minimum(patch_sizes((labels > 0).astype("uint8"))[0], size)).all()
    assert np.array_equal(sieve(labels, size, 23), out)


def test_a_sieved_run_counts_the_sieved_pixels_and_doubts_the_changed_ones():
    plain = segment.run(scenes.OLINDA, k=5, confidence=True)
    result = segment.run(scenes.OLINDA, k=5, confidence=True, sieve=30)
    assert patch_sizes(result.labels)[0].min() >= 30
    assert [entry.pixels for entry in result.classes] == np.bincount(result.labels.ravel())[1:].tolist()
    assert np.array_equal(result.confidence, plain.confidence * (plain.labels == result.labels))


def test_tallies_match_numpy():
    labels = speckled(0, 1, 0.1)
    counts = np.zeros((len(labels), 5), np.int64)
    count_rows(labels, counts)
    assert np.array_equal(counts[:, 1:], [np.bincount(row, minlength=5)[1:] for row in labels])
    values, sums = np.random.default_rng(0).integers(0, 999, (2, 112, 132), "uint16"), np.zeros((5, 2, 3))
    add_moments(values, 1, 1, labels, np.arange(0, 110, 3), np.array([5.0, 7.0]), sums)
    own = values[:, 1:-1:3, 1:-1][:, labels[::3] == 2] - np.array([[5.0], [7.0]])
    assert np.array_equal(sums[2], np.stack([(own**power).sum(axis=1) for power in range(3)], axis=1))
