"""Regions of pixels: finding them, adding up their values, and merging the small ones. Region 0 is nodata."""

import numpy as np

from segment.kernels import kernel


@kernel(inline=True)
def _root(parents: np.ndarray, member: int) -> int:
    """Return the first member of a member's group, and shorten the path to it."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel(inline=True)
def _unite(parents: np.ndarray, one: int, other: int) -> None:
    one = _root(parents, one)
    other = _root(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel()
def number_regions(segments: np.ndarray, valid: np.ndarray, regions: np.ndarray) -> int:
    """Number from 1 the valid pixels of one segment that are joined by their sides, and return the last number."""
    height, width = segments.shape
    parents = np.arange(height * width)
    for row in range(height):
        for column in range(width):
            if not valid[row, column]:
                continue
            at = row * width + column
            segment = segments[row, column]
            if column and valid[row, column - 1] and segments[row, column - 1] == segment:
                parents[at] = parents[at - 1]
            if row and valid[row - 1, column] and segments[row - 1, column] == segment:
                _unite(parents, at, at - width)

    count = 0
    flat = regions.reshape(-1)
    is_valid = valid.reshape(-1)
    for at in range(len(flat)):
        if not is_valid[at]:
            flat[at] = 0
        elif parents[at] == at:
            count += 1
            flat[at] = count
        else:
            flat[at] = flat[parents[at]]
    return count


@kernel()
def add_rows(rows: np.ndarray, owners: np.ndarray, sums: np.ndarray) -> None:
    """Add each of `rows` to the row of `sums` that owns it."""
    for at in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[owners[at], column] += rows[at, column]


@kernel()
def merge_small(
    sums: np.ndarray,
    links: np.ndarray,
    borders: np.ndarray,
    is_open: np.ndarray,
    least: int,
    large: int,
    slight_cost: float,
) -> np.ndarray:
    """Merge small regions into their neighbours, and return the first region of each one's group.

    A row of `sums` is a region's count of pixels and the sums of its features. `links` are pairs of regions that are
    one already, and `borders` pairs that touch. In each round, a region of under `large` pixels chooses the
    neighbour that would add least to the squared error. It must merge if it has under `least`, and otherwise only
    at a `slight_cost`. It waits if that neighbour has a merge of its own to make first, or if it `is_open` and so has
    neighbours that are not yet known. `sums` and `borders` are used up, and `is_open` then marks the open groups.
    """
    parents = np.arange(len(sums))
    for link in range(len(links)):
        _merge(parents, sums, is_open, links[link, 0], links[link, 1])

    choices = np.zeros(len(sums), np.int64)
    costs = np.zeros(len(sums))
    pairs = np.empty((len(sums), 2), np.int64)
    while True:
        borders = _undecided(parents, sums, borders, large)
        _choose(sums, borders, choices, costs)
        for region in range(len(sums)):
            size = sums[region, 0]
            if size >= large or (size >= least and costs[region] > slight_cost):
                choices[region] = 0

        count = 0
        for region in range(len(sums)):
            chosen = choices[region]
            if chosen == 0 or is_open[region]:
                continue
            is_mutual = choices[chosen] == region and not is_open[chosen]
            if is_mutual or choices[chosen] == 0:
                pairs[count, 0] = region
                pairs[count, 1] = chosen
                count += 1
        if count == 0:
            break
        for pair in range(count):
            _merge(parents, sums, is_open, pairs[pair, 0], pairs[pair, 1])

    for region in range(len(parents)):
        parents[region] = parents[parents[region]]
    return parents


@kernel()
def _merge(parents: np.ndarray, sums: np.ndarray, is_open: np.ndarray, one: int, other: int) -> None:
    one = _root(parents, one)
    other = _root(parents, other)
    if one == other:
        return
    kept = min(one, other)
    gone = max(one, other)
    parents[gone] = kept
    is_open[kept] |= is_open[gone]
    for column in range(sums.shape[1]):
        sums[kept, column] += sums[gone, column]


@kernel()
def _undecided(parents: np.ndarray, sums: np.ndarray, borders: np.ndarray, size: int) -> np.ndarray:
    """Move to the front, and return, the borders that still have a small region on one side."""
    count = 0
    for border in range(len(borders)):
        one = _root(parents, borders[border, 0])
        other = _root(parents, borders[border, 1])
        if one != other and min(sums[one, 0], sums[other, 0]) < size:
            borders[count, 0] = one
            borders[count, 1] = other
            count += 1
    return borders[:count]


@kernel()
def _choose(sums: np.ndarray, borders: np.ndarray, choices: np.ndarray, costs: np.ndarray) -> None:
    """Find each region's cheapest neighbour by Ward's criterion. The first border wins a tie, on both its sides."""
    for region in range(len(choices)):
        choices[region] = 0
    for border in range(len(borders)):
        one = borders[border, 0]
        other = borders[border, 1]
        one_share = 1 / sums[one, 0]
        other_share = 1 / sums[other, 0]
        distance = 0.0
        for column in range(1, sums.shape[1]):
            distance += (sums[one, column] * one_share - sums[other, column] * other_share) ** 2
        cost = distance / (one_share + other_share)
        if choices[one] == 0 or cost < costs[one]:
            choices[one] = other
            costs[one] = cost
        if choices[other] == 0 or cost < costs[other]:
            choices[other] = one
            costs[other] = cost
