"""From stored pixel values to features. Every loop runs along a row, so that it vectorises."""

import numpy as np

from segment.kernels import kernel

GROUP = 4  # bands mixed in one pass
RUN = 1024  # points compressed at a time, so that their factors stay in the cache
# A plain 0 or 1 would turn the sums into float64.
ZERO = np.float32(0)
ONE = np.float32(1)
ABSENT = np.float32(1e15)  # The first feature of an invalid pixel: so far from all data that its weight is 0.


@kernel(inline=True)
def _marked(value: np.float32, is_valid: bool) -> np.float32:
    """The value, or `ABSENT`. A choice would become a masked store, which is slow on some processors."""
    kept = np.float32(is_valid)
    return value * kept + ABSENT * (ONE - kept)


@kernel(inline=True)
def _logged_level(value: float, band: np.ndarray) -> float:
    origin, gain, floor, log_gain = band[0], band[1], band[5], band[6]
    above = np.float32((np.float64(value) - floor) * log_gain)
    return (np.log(ONE + (above if above > ZERO else ZERO)) - origin) * gain


@kernel()
def tabulate_logs(bands: np.ndarray, out: np.ndarray) -> None:
    """Fill (bands, values) `out` with the level of each whole number, in the bands that `project` takes the log of."""
    for band in range(len(bands)):
        if bands[band, 6]:
            for value in range(out.shape[1]):
                out[band, value] = _logged_level(value, bands[band])


@kernel()
def project(
    values: np.ndarray,
    valid: np.ndarray,
    top: int,
    left: int,
    bands: np.ndarray,
    logs: np.ndarray,
    root: bool,
    matrix: np.ndarray,
    out: np.ndarray,
) -> None:
    """Scale, clip, centre and mix the bands of the window of `values` that starts at `top` and `left`.

    A row of `bands` has an origin and a gain, the limits of the result, and what to take from it after any `root`.
    Then come a floor and a gain for a logarithm that is taken first, unless that gain is 0. It is looked up in
    `logs`, unless that is empty.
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
                is_logged = bands[band, 6] != 0
                if is_logged and logs.size:
                    for i in range(width):
                        line[i] = logs[band, np.uint16(source[i])]
                elif is_logged:
                    for i in range(width):
                        line[i] = _logged_level(source[i], bands[band])
                else:
                    for i in range(width):
                        line[i] = (np.float64(source[i]) - origin) * gain  # In float32, values near 2^40 would merge.
                for i in range(width):
                    z = line[i] if line[i] > low else low  # NaN too
                    z = z if z < high else high
                    line[i] = (np.sqrt(z) if root else z) - middle
            for f in range(features):
                a, b, c, d = matrix[f, first], matrix[f, first + 1], matrix[f, first + 2], matrix[f, first + 3]
                for i in range(width):
                    mixed = a * lines[0, i] + b * lines[1, i] + c * lines[2, i] + d * lines[3, i]
                    out[f, row, i] = mixed + (out[f, row, i] if first else ZERO)
        usable = valid[top + row, left:]
        for i in range(width):
            out[0, row, i] = _marked(out[0, row, i], usable[i])


@kernel()
def smooth(z: np.ndarray, range_squared: float, spacing: int, out: np.ndarray) -> None:
    """Average each inner pixel of `z` with the eight `spacing` away, weighted by 1 / (1 + distance² / range²)².

    `out` is (features, rows, columns), and `z` is `spacing` larger on every side. A pair of pixels shares one weight,
    so each row works out its weights to the east, south, south-east and south-west, and takes the other four from
    its neighbours. Offsets are applied by slicing, since an index that might be negative would not vectorise.
    """
    features, height, width = out.shape
    pairs = width + spacing
    weights = np.zeros((2, 4, pairs), np.float32)
    scale = np.empty(width, np.float32)
    inverse = np.float32(1 / range_squared)
    for first_row in range(min(spacing, height)):
        for row in range(first_row, height + spacing, spacing):
            own, above = weights[row // spacing % 2], weights[1 - row // spacing % 2]
            for f in range(features):
                heres, easts = z[f, row], z[f, row, spacing:]
                souths, diagonals = z[f, row + spacing], z[f, row + spacing, spacing:]
                for i in range(pairs):
                    here, east, south, diagonal = heres[i], easts[i], souths[i], diagonals[i]
                    own[0, i] = (here - east) * (here - east) + (own[0, i] if f else ZERO)
                    own[1, i] = (here - south) * (here - south) + (own[1, i] if f else ZERO)
                    own[2, i] = (here - diagonal) * (here - diagonal) + (own[2, i] if f else ZERO)
                    own[3, i] = (east - south) * (east - south) + (own[3, i] if f else ZERO)
            for way in range(4):
                for i in range(pairs):
                    damping = ONE + own[way, i] * inverse
                    own[way, i] = ONE / (damping * damping)
            if row < spacing:
                continue
            w, e, s, n = own[0], own[0, spacing:], own[1, spacing:], above[1, spacing:]
            se, nw, sw, ne = own[2, spacing:], above[2], own[3], above[3, spacing:]
            for i in range(width):
                sides = w[i] + e[i] + s[i] + n[i]
                scale[i] = ONE / (ONE + sides + se[i] + nw[i] + sw[i] + ne[i])
            for f in range(features):
                up_left, left, down_left = z[f, row - spacing], z[f, row], z[f, row + spacing]
                up, middle, down = up_left[spacing:], left[spacing:], down_left[spacing:]
                up_right, right, down_right = up[spacing:], middle[spacing:], down[spacing:]
                target = out[f, row - spacing]
                for i in range(width):
                    here = middle[i]  # Summing differences keeps a flat area exactly flat.
                    pull = w[i] * (left[i] - here) + e[i] * (right[i] - here)
                    pull += s[i] * (down[i] - here) + n[i] * (up[i] - here)
                    pull += se[i] * (down_right[i] - here) + nw[i] * (up_left[i] - here)
                    pull += sw[i] * (down_left[i] - here) + ne[i] * (up_right[i] - here)
                    target[i] = here + pull * scale[i]


@kernel()
def roughness(z: np.ndarray, out: np.ndarray) -> None:
    """Fill (rows, columns) `out` with each inner pixel's mean squared distance from its valid neighbours in `z`."""
    height, width = out.shape
    squares, counts = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        total = out[row]
        for i in range(width):
            total[i] = counts[i] = ZERO
        for way in (0, 1, 2, 3, 5, 6, 7, 8):
            for f in range(len(z)):
                heres, theres = z[f, row + 1, 1:], z[f, row + way // 3, way % 3 :]
                for i in range(width):
                    squares[i] = (heres[i] - theres[i]) * (heres[i] - theres[i]) + (squares[i] if f else ZERO)
            for i in range(width):
                total[i] += squares[i] if squares[i] < ABSENT else ZERO
                counts[i] += ONE if squares[i] < ABSENT else ZERO
        for i in range(width):
            total[i] /= counts[i] if counts[i] > ONE else ONE


@kernel()
def halve(z: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    """Fill `out` with the first valid pixel of each 2 x 2 cell of `z`, from `top` and `left`.

    Both are (features, rows, columns). The last cells may lie half outside `z`.
    """
    features, height, width = out.shape
    for row in range(height):
        for f in range(features):
            source, target = z[f, top + 2 * row, left:], out[f, row]
            for i in range(np.uintp(width)):
                target[i] = source[i + i]
        absent = 0
        for i in range(width):
            absent += out[0, row, i] + out[0, row, i] >= ABSENT
        for i in range(width if absent else 0):
            for way in range(1, 4):
                if out[0, row, i] < ABSENT / 2:
                    break
                source_row = min(top + 2 * row + way // 2, z.shape[1] - 1)
                source_column = min(left + 2 * i + way % 2, z.shape[2] - 1)
                for f in range(features):
                    out[f, row, i] = z[f, source_row, source_column]


@kernel()
def double(z: np.ndarray, top: int, left: int, halved: np.ndarray, results: np.ndarray, out: np.ndarray) -> None:
    """Give each pixel of `z`, from `top` and `left`, the `results` of the most alike cell that it touches.

    All are (features, rows, columns). `halved` is `z` by cells, and `out` is two pixels for each but its last cell.
    A cell's pixel is usually its top left one, so only pixels in odd rows and columns touch those of the next cells.
    """
    height, width = out.shape[1] // 2, out.shape[2] // 2
    squares = np.empty((4, width), np.float32)
    ways = np.empty((2, width), np.int32)
    for row in range(2 * height):
        cell, next_cell = row // 2, (row + 1) // 2
        for column in range(2):
            for f in range(len(z)):
                pixels = z[f, top + row, left + column :]
                own, right = halved[f, cell], halved[f, cell, column:]
                below, diagonal = halved[f, next_cell], halved[f, next_cell, column:]
                for i in range(np.uintp(width)):
                    here = pixels[i + i]
                    squares[0, i] = (here - own[i]) * (here - own[i]) + (squares[0, i] if f else ZERO)
                    squares[1, i] = (here - right[i]) * (here - right[i]) + (squares[1, i] if f else ZERO)
                    squares[2, i] = (here - below[i]) * (here - below[i]) + (squares[2, i] if f else ZERO)
                    squares[3, i] = (here - diagonal[i]) * (here - diagonal[i]) + (squares[3, i] if f else ZERO)
            for i in range(width):
                upper = 1 if squares[1, i] < squares[0, i] else 0
                lower = 3 if squares[3, i] < squares[2, i] else 2
                is_lower = min(squares[2, i], squares[3, i]) < min(squares[0, i], squares[1, i])
                ways[column, i] = lower if is_lower else upper
        for f in range(len(out)):
            own, right = results[f, cell], results[f, cell, 1:]
            below, diagonal = results[f, next_cell], results[f, next_cell, 1:]
            target = out[f, row]
            for i in range(width):
                a, b, c, d, way = own[i], right[i], below[i], diagonal[i], ways[1, i]
                target[2 * i] = c if ways[0, i] > 1 else a
                target[2 * i + 1] = (d if way > 2 else c) if way > 1 else (b if way > 0 else a)
        first, marks = z[0, top + row, left:], out[0, row]
        for i in range(2 * width):
            marks[i] = _marked(marks[i], first[i] + first[i] < ABSENT)


@kernel()
def mix(x: np.ndarray, middle: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with `matrix` times (features, n) `x` less `middle`. An invalid point stays `ABSENT`."""
    for start in range(0, x.shape[1], 1024):
        count = min(1024, x.shape[1] - start)
        for g in range(len(out)):
            target = out[g, start:]
            for f in range(len(x)):
                source, weight, centre = x[f, start:], matrix[g, f], middle[f]
                for i in range(count):
                    target[i] = weight * (source[i] - centre) + (target[i] if f else ZERO)
        first, marks = x[0, start:], out[0, start:]
        for i in range(count):
            marks[i] = _marked(marks[i], first[i] + first[i] < ABSENT)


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
