"""Draw a stratified random sample of a map, with its classes as the strata."""

import heapq
from contextlib import closing
from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.crosstab import NO_CLASS, WINDOW_SHAPE
from segment.compare.lottery import draw_pixels
from segment.compare.maps import MapAreas, MapInMemory, measure_map, open_map
from segment.compare.point_records import Strata
from segment.errors import InputError
from segment.raster.access import Handles, environment
from segment.raster.grid import Grid

_LEAST_PER_CLASS = 2  # One point has no variance.
_ADVISED_PER_CLASS = 20
_AMPLE_PER_CLASS = 100
_EVEN_PART = 2 / 3  # of the points, from which even the rarest class gets an equal share


class StratifiedSample(NamedTuple):
    """Pixels of a map, in an order that says nothing of their classes."""

    grid: Grid
    rows: np.ndarray
    columns: np.ndarray
    strata: Strata
    notes: list[str]


def draw_sample(drawn: str | MapInMemory, count: int, seed: int, map: Map) -> StratifiedSample:
    """Draw `count` pixels of a map. Within a class, each piece of ground has the same chance."""
    with environment(), closing(Handles()) as handles:
        labels, _ = open_map(drawn, handles)
        areas = measure_map(labels, map)
        quotas = allocate(areas, count)
        values = np.array(list(areas.pixels))
        # Another map gets other points, so that those which have since taught it do not come up again.
        rng = np.random.default_rng([seed, *areas.pixels.values()])

        def read_strata(window: Window) -> np.ndarray:
            read = labels.read(window)
            strata = np.searchsorted(values.astype(read.dtype), read) + 1
            strata[np.isnan(read) | (read == NO_CLASS)] = 0
            return strata

        weights = areas.sizes if areas.weigh else areas.pixels
        sample = draw_pixels(
            read_strata,
            labels.grid.window.cut(*WINDOW_SHAPE),
            sizes=np.array([0, *weights.values()]),
            quotas=np.insert(quotas, 0, 0),
            seed=int(rng.integers(2**63)),
            map=map,
            weigh=areas.weigh,
        )

    sample = sample.take(rng.permutation(len(sample.rows)))
    return StratifiedSample(
        grid=labels.grid,
        rows=sample.rows,
        columns=sample.columns,
        strata=Strata(values=values[sample.groups - 1].tolist(), sizes=areas.sizes),
        notes=_notes(areas, quotas, count),
    )


def allocate(areas: MapAreas, count: int) -> np.ndarray:
    """How many points each class gets: its share by area, but no fewer than a floor, and no more than its pixels."""
    pixels = np.array(list(areas.pixels.values()), np.int64)
    sizes = list(areas.sizes.values())
    if not len(pixels):
        raise InputError("The map has no labelled pixel. Give the labels of a run.")
    least = np.minimum(pixels, _LEAST_PER_CLASS).sum()
    if count < least:
        raise InputError(
            f"`n={count}` is too few for the map's {len(pixels)} classes. "
            f"Give at least {least}, and better {_advised_count(len(pixels))} or more."
        )

    floor = np.clip(int(_EVEN_PART * count / len(pixels)), _LEAST_PER_CLASS, _AMPLE_PER_CLASS)
    quotas = np.minimum(pixels, floor)
    # Each further point goes to the class that has the most ground for each of its points.
    queue = [(-sizes[at] / (quotas[at] + 0.5), at) for at in np.flatnonzero(quotas < pixels).tolist()]
    heapq.heapify(queue)
    for _ in range(min(count, pixels.sum()) - quotas.sum()):
        _, at = heapq.heappop(queue)
        quotas[at] += 1
        if quotas[at] < pixels[at]:
            heapq.heappush(queue, (-sizes[at] / (quotas[at] + 0.5), at))
    return np.asarray(quotas)


def _advised_count(classes: int) -> int:
    return round(classes * _ADVISED_PER_CLASS / _EVEN_PART)


def _notes(areas: MapAreas, quotas: np.ndarray, count: int) -> list[str]:
    if quotas.sum() < count:
        return [f"The map has only {quotas.sum():,} labelled pixels, so each is a point."]
    notes = [f"Each of the map's {len(quotas)} classes has at least {quotas.min():,} of the points."]
    could_have_more = quotas < np.array(list(areas.pixels.values()))
    if (quotas[could_have_more] < _ADVISED_PER_CLASS).any():
        notes.append(
            f"That leaves wide intervals. Merge classes first, or give `n={_advised_count(len(quotas))}` "
            f"for {_ADVISED_PER_CLASS} in each."
        )
    return notes
