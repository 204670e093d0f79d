"""The minimum mapping unit."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import segment
from segment.base.window import Window
from segment.label.sieve import count_patches, sieved
from tests import scenes


def numbered_patches(labels):
    """Number each patch from 1, leaving nodata 0."""
    numbers = np.zeros(labels.shape, int)
    for value in np.unique(labels[labels > 0]):
        own = labels == value
        patches, _ = ndimage.label(own)
        numbers[own] = patches[own] + numbers.max()
    return numbers


def patch_sizes(labels):
    """Return the size of each pixel's patch, or 0 for nodata."""
    numbers = numbered_patches(labels)
    sizes = np.bincount(numbers.ravel())
    sizes[0] = 0
    return sizes[numbers]


def speckled(seed, blur, nodata_share):
    rng = np.random.default_rng(seed)
    strengths = ndimage.gaussian_filter(rng.random((4, 110, 130)), (0, blur, blur))
    labels = strengths.argmax(axis=0) + 1
    labels[rng.random(labels.shape) < nodata_share] = 0
    return labels.astype(np.uint8)


def sieve_by_windows(labels, size, side):
    height, width = labels.shape
    extent = Window(0, height, 0, width)

    def read(window):
        return labels[window.within(extent)]

    out = np.empty_like(labels)
    for window in extent.cut(side, side):
        out[window.within(extent)] = sieved(read, window, extent, size)
    return out


@settings(max_examples=40)
@given(
    seed=st.integers(0, 99),
    blur=st.sampled_from([0, 0.7, 2]),
    nodata_share=st.sampled_from([0, 0.05, 0.4]),
    size=st.sampled_from([2, 9, 60, 400]),
)
def test_the_sieve_leaves_no_small_patch_no_seam_and_nodata_alone(seed, blur, nodata_share, size):
    labels = speckled(seed, blur, nodata_share)
    assert count_patches(labels) == numbered_patches(labels).max()

    out = sieve_by_windows(labels, size, side=1000)

    large = patch_sizes(labels) >= size
    assert np.array_equal(out[large], labels[large])
    assert np.array_equal(out == 0, labels == 0)
    # No patch can outgrow the island of valid pixels that it is on.
    island_sizes = patch_sizes(labels > 0)
    assert np.all(patch_sizes(out) >= np.minimum(island_sizes, size))
    assert np.array_equal(sieve_by_windows(labels, size, side=23), out)


def test_a_sieved_run_counts_the_sieved_pixels_and_doubts_the_changed_ones():
    before = segment.run(scenes.OLINDA, k=5, confidence=True)
    after = segment.run(scenes.OLINDA, k=5, confidence=True, sieve=30)
    assert patch_sizes(after.labels).min() >= 30
    counts = np.bincount(after.labels.ravel())
    assert [entry.pixels for entry in after.classes] == counts[1:].tolist()
    unchanged = before.labels == after.labels
    assert np.array_equal(after.confidence, np.where(unchanged, before.confidence, 0))
