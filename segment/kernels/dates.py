"""Several views of the same pixels: their median, and the gaps in a series of them."""

import numpy as np

from segment.kernels import kernel


@kernel()
def median(values: np.ndarray, valid: np.ndarray, greatest: np.ndarray, out: np.ndarray) -> None:
    """Fill (bands, rows, columns) `out` with the median of the valid ones among (views, bands, rows, columns).

    `greatest` holds one value that no other exceeds. Whole rows are sorted by insertion, which has no branch.
    """
    views, bands, height, width = values.shape
    kept = views // 2 + 1  # The upper half is never needed.
    least = np.empty((kept + 1, width), values.dtype)
    counts = np.empty(width, np.uint32)
    carried = least[kept]
    last = greatest[0]
    for row in range(height):
        counts[:] = 0
        for view in range(views):
            for i in range(width):
                counts[i] += valid[view, row, i]
        for band in range(bands):
            for view in range(views):
                source, usable = values[view, band, row], valid[view, row]
                for i in range(width):
                    value = source[i]
                    carried[i] = value if usable[i] else last
                for place in range(min(view, kept)):
                    line = least[place]
                    for i in range(width):
                        one, other = line[i], carried[i]
                        line[i] = min(one, other)
                        carried[i] = max(one, other)
                if view < kept:
                    line = least[view]
                    for i in range(width):
                        line[i] = carried[i]
            target = out[band, row]
            for i in range(width):
                count = counts[i]
                low = np.float64(least[(max(count, 1) - 1) >> 1, i])
                high = np.float64(least[count >> 1, i])
                target[i] = (low + high) * 0.5 if count else 0


@kernel()
def fill_gaps(values: np.ndarray, valid: np.ndarray, days: np.ndarray, courses: np.ndarray, gains: np.ndarray) -> None:
    """Fill in the dates that a pixel lacks, in (dates, bands, pixels) `values`, if it has any.

    It takes the one of (dates, bands, courses) that is nearest on its valid dates, with differences times each band's
    gain. Its departure from that course is drawn straight between the valid dates on either side.
    """
    dates, bands, count = values.shape
    squares = np.empty(courses.shape[2], np.float32)
    for pixel in range(count):
        known = 0
        for date in range(dates):
            known += valid[date, pixel]
        if known == 0 or known == dates:
            continue

        squares[:] = 0
        for date in range(dates):
            for band in range(bands if valid[date, pixel] else 0):
                value, gain, options = values[date, band, pixel], gains[band], courses[date, band]
                for course in range(len(squares)):
                    difference = (options[course] - value) * gain
                    squares[course] += difference * difference
        best = squares.argmin()

        before = -1
        for date in range(dates):
            if valid[date, pixel]:
                before = date
                continue
            after = date + 1
            while after < dates and not valid[after, pixel]:
                after += 1
            first = before if before >= 0 else after
            last = after if after < dates else before
            share = 0.0 if first == last else (days[date] - days[first]) / (days[last] - days[first])
            for band in range(bands):
                early = values[first, band, pixel] - courses[first, band, best]
                late = values[last, band, pixel] - courses[last, band, best]
                values[date, band, pixel] = courses[date, band, best] + early + share * (late - early)
