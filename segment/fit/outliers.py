"""Leave hot pixels out of a fit. They would be a class, and so far from the rest that they would decide K."""

from dataclasses import replace

import numpy as np

from segment.features.spectral import usual_range
from segment.scenes.sample import Sample

_WIDE_TAIL = 0.01
_SPIKE_WIDTHS = 4  # how far above a band's range, in widths of that, a spike lies
_FEWEST_ALIKE_NEIGHBOURS = 4  # A dead detector's line has two.


def with_outliers_marked(sample: Sample) -> Sample:
    """Mark the pixels far outside a band's usual range. They are still labelled."""
    outliers = _spikes(sample)
    without_spikes = sample.take(np.flatnonzero(~outliers)) if outliers.any() else sample
    low, high = usual_range(without_spikes).widened()
    outliers |= ((sample.pixels < low) | (sample.pixels > high)).any(axis=0)
    if not outliers.any() or outliers.mean() > 0.5:  # The most of a sample cannot be outliers.
        return sample
    return replace(sample, outliers=outliers)


def _spikes(sample: Sample) -> np.ndarray:
    """Mark very bright pixels whose neighbours are not, if they are enough to set the usual range."""
    spikes = np.zeros(len(sample), bool)
    low, high = usual_range(sample, _WIDE_TAIL)
    limit = high + _SPIKE_WIDTHS * (high - low)
    if (usual_range(sample).high <= limit).all():
        return spikes
    bright = np.flatnonzero((sample.pixels > limit).any(axis=0))
    patches = sample.take(bright)
    alike = (patches.values > limit[:, :, None, None]).any(axis=0) & patches.valid
    neighbour_counts = alike.sum(axis=(0, 2)) - 1
    spikes[bright[neighbour_counts < _FEWEST_ALIKE_NEIGHBOURS]] = True
    return spikes
