"""Counts and sums by class."""

import numpy as np

from segment.kernels import kernel


@kernel()
def count_rows(labels: np.ndarray, counts: np.ndarray) -> None:
    """Count each class in each row of (rows, columns) labels, into `counts`, (rows, classes + 1).

    Column 0, for nodata, is left as it is. Rows are kept apart because pixel areas can differ between them.
    """
    for row in range(labels.shape[0]):
        line = labels[row]
        for value in range(1, counts.shape[1]):  # A pass for each class vectorises, which one histogram does not.
            wanted = np.uint8(value)
            total = np.int32(0)
            for column in range(len(line)):
                total = np.int32(total + np.int32(line[column] == wanted))
            counts[row, value] = total


@kernel()
def add_moments(
    values: np.ndarray, top: int, left: int, labels: np.ndarray, rows: np.ndarray, origin: np.ndarray, sums: np.ndarray
) -> None:
    """Add the count, sum and sum of squares of `values - origin` to `sums`, (classes + 1, bands, 3).

    `labels` starts at `top` and `left` of `values`, (bands, rows, columns), and only its given `rows` count.
    """
    for row in rows:
        line = labels[row]
        for band in range(len(values)):
            source = values[band, top + row, left:]
            shift = origin[band]
            for column in range(len(line)):
                own = line[column]
                value = np.float64(source[column]) - shift
                sums[own, band, 0] += 1
                sums[own, band, 1] += value
                sums[own, band, 2] += value * value
