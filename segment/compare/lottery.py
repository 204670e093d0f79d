"""Draw a given number of pixels at random from each group of a raster, a window at a time.

Each pixel's lot follows from the seed and its place alone, and the lowest lots win. So the draw does not depend on
windows or threads, and memory holds little more than the winners.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from segment.base.scrambling import scrambled
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.crosstab import ReadWeights

ReadGroups: TypeAlias = Callable[[Window], np.ndarray]  # whole numbers, with 0 for a pixel in no group

_LOTS = 2.0**63
# A group keeps enough lots for its quota, with this many standard deviations and this many more to spare.
_SPARE_DEVIATIONS = 7
_SPARE_LOTS = 30
_CANDIDATES_PER_WINNER = 3  # Past this many, those that can no longer win are dropped.


class Drawn(NamedTuple):
    """Pixels, each with its group and its lot."""

    rows: np.ndarray
    columns: np.ndarray
    groups: np.ndarray
    lots: np.ndarray

    def take(self, chosen: np.ndarray) -> "Drawn":
        return Drawn(*(array[chosen] for array in self))


def draw_pixels(
    read: ReadGroups,
    windows: Iterable[Window],
    sizes: np.ndarray,
    quotas: np.ndarray,
    seed: int,
    map: Map,
    weigh: ReadWeights | None = None,
) -> Drawn:
    """Draw `quotas[group]` different pixels from each group, which has `sizes[group]` of them. They come by group.

    With `weigh`, a pixel's chance goes by its weight, and `sizes` are the sums of those.
    """
    highest_lots = _highest_lots(sizes, quotas)

    def candidates_in(window: Window) -> Drawn:
        groups = read(window)
        places = np.flatnonzero(groups)
        groups = groups.ravel()[places]
        lots = _lots(window, places, seed)
        if weigh:
            with np.errstate(divide="ignore"):  # A pixel off the globe has no area, and no chance.
                lots /= weigh(window).ravel()[places]
        low = np.flatnonzero(lots <= highest_lots[groups])
        rows, columns = np.divmod(places[low], window.width)
        return Drawn(rows=rows + window.top, columns=columns + window.left, groups=groups[low], lots=lots[low])

    nowhere = np.empty(0, np.int64)
    held = [Drawn(rows=nowhere, columns=nowhere, groups=nowhere, lots=np.empty(0))]
    held_count = 0
    most_held = _CANDIDATES_PER_WINNER * quotas.sum()
    for candidates in map(candidates_in, windows):
        held.append(candidates)
        held_count += len(candidates.rows)
        if held_count > most_held:
            held = [_winners(held, quotas)]
            held_count = len(held[0].rows)
    return _winners(held, quotas)


def even_shares(sizes: np.ndarray, total: int) -> np.ndarray:
    """Share out at most `total` as evenly as can be, where none gets more than its size."""
    shares = sizes.copy()
    left = total
    for done, at in enumerate(np.argsort(sizes, kind="stable").tolist()):
        shares[at] = min(sizes[at], left // (len(sizes) - done))
        left -= int(shares[at])
    return shares


def _highest_lots(sizes: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """For each group, a lot that is all but sure to be above those of its winners."""
    wanted = quotas + _SPARE_DEVIATIONS * np.sqrt(quotas) + _SPARE_LOTS
    highest = np.full(len(sizes), -1.0)
    return np.divide(wanted, sizes, out=highest, where=quotas > 0)


def _lots(window: Window, places: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each of some pixels, which are counted along the rows of a window."""
    salt = scrambled(np.array([seed]))
    row_bits = scrambled(np.arange(window.top, window.bottom) ^ salt)
    pixel_bits = row_bits[:, None] ^ np.arange(window.left, window.right)
    return scrambled(pixel_bits.ravel()[places]) / _LOTS


def _winners(parts: list[Drawn], quotas: np.ndarray) -> Drawn:
    candidates = Drawn(*map(np.concatenate, zip(*parts, strict=True)))
    candidates = candidates.take(np.lexsort((candidates.lots, candidates.groups)))
    first_of_group = np.searchsorted(candidates.groups, candidates.groups)
    ranks = np.arange(len(first_of_group)) - first_of_group
    return candidates.take(ranks < quotas[candidates.groups])
