"""Counts and sums by class."""

import numpy as np

from segment.kernels.tally import add_moments, count_rows

CLASSES = 4
LABELS = np.random.default_rng(0).integers(0, CLASSES + 1, (110, 130), np.uint8)


def test_row_counts_match_numpy():
    counts = np.zeros((len(LABELS), CLASSES + 1), np.int64)
    count_rows(LABELS, counts)
    expected = np.array([np.bincount(row, minlength=CLASSES + 1) for row in LABELS])
    assert np.array_equal(counts[:, 1:], expected[:, 1:])


def test_moments_match_numpy():
    with_border = np.random.default_rng(1).integers(0, 999, (2, 112, 132), np.uint16)
    rows = np.arange(0, len(LABELS), 3)
    origin = np.array([5.0, 7.0])
    sums = np.zeros((CLASSES + 1, len(origin), 3))

    add_moments(with_border, 1, 1, LABELS, rows, origin, sums)

    values = with_border[:, 1:-1, 1:-1][:, rows]
    for label in range(CLASSES + 1):
        own = values[:, LABELS[rows] == label] - origin[:, None]
        for power in range(3):
            assert np.array_equal(sums[label, :, power], np.sum(own**power, axis=1))
