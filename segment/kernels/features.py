"""From stored pixel values to features. Every loop runs along a row, so that it vectorises."""

import numpy as np

from segment.kernels import kernel

GROUP = 4  # bands mixed in one pass
RUN = 1024  # points compressed at a time, so that their factors stay in the cache
# A plain 0 or 1 would turn the sums into float64.
ZERO = np.float32(0)
ONE = np.float32(1)
ABSENT = np.float32(1e15)  # The first feature of an invalid pixel: so far from all data that its weight is 0.


@kernel()
def project(
    values: np.ndarray,
    valid: np.ndarray,
    top: int,
    left: int,
    bands: np.ndarray,
    root: bool,
    matrix: np.ndarray,
    out: np.ndarray,
) -> None:
    """Scale, clip, centre and mix the bands of the window of `values` that starts at `top` and `left`.

    A row of `bands` has an origin and a gain, the limits of the result, and what to take from it after any `root`.
    `matrix` is padded with zeros to whole groups of bands, and `out` is (features, rows, columns).
    """
    features, height, width = out.shape
    lines = np.zeros((GROUP, width), np.float32)
    for row in range(height):
        for first in range(0, len(values), GROUP):
            for band in range(first, min(first + GROUP, len(values))):
                source, line = values[band, top + row, left:], lines[band - first]
                origin, gain = bands[band, 0], bands[band, 1]
                low, high, middle = np.float32(bands[band, 2]), np.float32(bands[band, 3]), np.float32(bands[band, 4])
                for i in range(width):
                    z = np.float32((np.float64(source[i]) - origin) * gain)  # In float32, values near 2^40 would merge.
                    z = z if z > low else low  # NaN too
                    z = z if z < high else high
                    line[i] = (np.sqrt(z) if root else z) - middle
            for f in range(features):
                a, b, c, d = matrix[f, first], matrix[f, first + 1], matrix[f, first + 2], matrix[f, first + 3]
                for i in range(width):
                    mixed = a * lines[0, i] + b * lines[1, i] + c * lines[2, i] + d * lines[3, i]
                    out[f, row, i] = mixed + (out[f, row, i] if first else ZERO)
        usable = valid[top + row, left:]
        for i in range(width):
            out[0, row, i] = out[0, row, i] if usable[i] else ABSENT


@kernel()
def smooth(z: np.ndarray, range_squared: float, out: np.ndarray) -> None:
    """Average each inner pixel of `z` with its eight neighbours, weighted by 1 / (1 + distance² / range²)².

    `out` is (features, rows, columns), and `z` is one pixel larger on every side. A pair of pixels shares one weight,
    so each row works out its weights to the east, south, south-east and south-west, and takes the other four from
    its neighbours.
    """
    features, height, width = out.shape
    weights = np.zeros((2, 4, width + 1), np.float32)
    scale = np.empty(width, np.float32)
    inverse = np.float32(1 / range_squared)
    for row in range(height + 1):
        own, above = weights[row % 2], weights[1 - row % 2]
        for f in range(features):
            for i in range(width + 1):
                here, east, south, diagonal = z[f, row, i], z[f, row, i + 1], z[f, row + 1, i], z[f, row + 1, i + 1]
                own[0, i] = (here - east) * (here - east) + (own[0, i] if f else ZERO)
                own[1, i] = (here - south) * (here - south) + (own[1, i] if f else ZERO)
                own[2, i] = (here - diagonal) * (here - diagonal) + (own[2, i] if f else ZERO)
                own[3, i] = (east - south) * (east - south) + (own[3, i] if f else ZERO)
        for way in range(4):
            for i in range(width + 1):
                damping = ONE + own[way, i] * inverse
                own[way, i] = ONE / (damping * damping)
        if row == 0:
            continue
        for i in range(width):
            sides = own[0, i] + own[0, i + 1] + own[1, i + 1] + above[1, i + 1]
            scale[i] = ONE / (ONE + sides + own[2, i + 1] + above[2, i] + own[3, i] + above[3, i + 1])
        for f in range(features):
            up, middle, down, target = z[f, row - 1], z[f, row], z[f, row + 1], out[f, row - 1]
            for i in range(width):
                here = middle[i + 1]  # Summing differences keeps a flat area exactly flat.
                pull = own[0, i] * (middle[i] - here) + own[0, i + 1] * (middle[i + 2] - here)
                pull += own[1, i + 1] * (down[i + 1] - here) + above[1, i + 1] * (up[i + 1] - here)
                pull += own[2, i + 1] * (down[i + 2] - here) + above[2, i] * (up[i] - here)
                pull += own[3, i] * (down[i] - here) + above[3, i + 1] * (up[i + 2] - here)
                target[i] = here + pull * scale[i]


@kernel()
def compress(x: np.ndarray, knee: float) -> None:
    """Pull far points of (features, n) inwards by (1 + |x|² / knee²)^-1/4, and put invalid ones at the origin.

    It works in place. A knee of zero leaves the valid points as they are.
    """
    factors = np.empty(RUN, np.float32)
    inverse = np.float32(1 / (knee * knee) if knee else 0)
    for start in range(0, x.shape[1], len(factors)):
        count = min(len(factors), x.shape[1] - start)
        for f in range(len(x)):
            run = x[f, start:]
            for i in range(count):
                factors[i] = run[i] * run[i] + (factors[i] if f else ZERO)
        for i in range(count):
            factors[i] = ONE / np.sqrt(np.sqrt(ONE + factors[i] * inverse)) if factors[i] < ABSENT * ABSENT else ZERO
        for f in range(len(x)):
            run = x[f, start:]
            for i in range(count):
                run[i] *= factors[i]
