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
