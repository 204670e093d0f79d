"""The difference between two dates of a scene."""

import numpy as np

from segment.kernels import kernel

ZERO = np.float32(0)
TWO = np.float32(2)
GAIN_ERROR = np.float32(0.03)  # A gain is never exact, which tells most on the brightest and the darkest ground.


@kernel()
def differences(
    values: np.ndarray, valid: np.ndarray, top: int, left: int, bands: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """Fill (features, rows, columns) `out` for the window of `values` that starts at `top` and `left`.

    `values` has the bands of one date and then of the other. A row of `bands` has the scale and offset of each
    date, and then a dark level, the variance of noise there, and how fast that grows with the level. `matrix` mixes the
    bands' differences, each in units of its noise. An invalid pixel has no difference.
    """
    features, height, width = out.shape
    count = len(bands)
    line = np.empty(width, np.float32)
    for row in range(height):
        usable = valid[top + row, left:]
        out[:, row] = ZERO
        for band in range(count):
            befores, afters = values[band, top + row, left:], values[count + band, top + row, left:]
            scale, offset, later_scale, later_offset, dark, variance, growth = bands[band]
            for i in range(width):
                before = np.float32(befores[i]) * scale + offset
                after = np.float32(afters[i]) * later_scale + later_offset
                noise = np.sqrt(variance + growth * max(before - dark, ZERO) + (GAIN_ERROR * before) ** 2)
                later_noise = np.sqrt(variance + growth * max(after - dark, ZERO) + (GAIN_ERROR * after) ** 2)
                difference = (after - before) * TWO / (noise + later_noise)
                line[i] = difference if usable[i] else ZERO
            for f in range(features):
                weight, mixed = matrix[f, band], out[f, row]
                for i in range(width):
                    mixed[i] += weight * line[i]


@kernel()
def unexplained_shares(
    values: np.ndarray, valid: np.ndarray, rows: np.ndarray, columns: np.ndarray, bands: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the share of each pixel's difference that the other date's 3 x 3 pixels there do not span.

    It is the larger of the two dates' shares. `values` and `bands` are as for `differences`.
    """
    count = len(bands)
    for at in range(len(rows)):
        row, column = rows[at], columns[at]
        whole, beyond_later, beyond_earlier = 0.0, 0.0, 0.0
        for band in range(count):
            scale, offset, later_scale, later_offset = bands[band, 0], bands[band, 1], bands[band, 2], bands[band, 3]
            before = values[band, row, column] * scale + offset
            after = values[count + band, row, column] * later_scale + later_offset
            low, high, later_low, later_high = before, before, after, after
            for near_row in range(row - 1, row + 2):
                for near_column in range(column - 1, column + 2):
                    if valid[near_row, near_column]:
                        near = values[band, near_row, near_column] * scale + offset
                        low, high = min(low, near), max(high, near)
                        near = values[count + band, near_row, near_column] * later_scale + later_offset
                        later_low, later_high = min(later_low, near), max(later_high, near)
            whole += (after - before) ** 2
            beyond_earlier += max(low - after, after - high, 0) ** 2
            beyond_later += max(later_low - before, before - later_high, 0) ** 2
        out[at] = np.sqrt(max(beyond_earlier, beyond_later) / whole) if whole else 0
