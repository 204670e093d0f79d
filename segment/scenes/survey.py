"""A first look at the pixels, for what headers do not say: true alpha, empty bands, a collar, and units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.scenes.assets import Flag, Layer, Scene
from segment.scenes.reader import Reader
from segment.scenes.scene import LATTICE, empty_scene_error
from segment.scenes.windows import window_shape

_SMALL_SCENE_VALUES = 2**22
_GLIMPSE = 1024  # pixels kept from each window


@dataclass(frozen=True)
class Survey:
    values: np.ndarray  # (bands, pixels) of data or collar; NaN where a band has no value
    edge: np.ndarray  # the same along the scene's edge, as stored

    @property
    def empty(self) -> np.ndarray:
        return np.isnan(self.values).all(axis=1)


def _looks(scene: Scene) -> tuple[list[Window], Iterator[Window]]:
    """The corners and middle of a scene, or all of a small one; then the rest, in case those are blank."""
    extent = scene.extent
    if extent.size * len(scene.layers) <= _SMALL_SCENE_VALUES:
        return [extent], iter(())
    rows = (extent.top, (extent.top + extent.bottom) // 2, extent.bottom - 1)
    columns = (extent.left, (extent.left + extent.right) // 2, extent.right - 1)
    spots = [Window(row, row + 1, column, column + 1).snap(*LATTICE).clip(extent) for row in rows for column in columns]
    rest = list(extent.cut(*window_shape(Reader(scene).info)))
    shuffled = (rest[at] for at in np.random.default_rng(0).permutation(len(rest)))
    return spots[::2], shuffled


def resolve_alpha(scene: Scene, layer: Layer) -> Flag | None:
    """The mask that an alpha band stands for, or None when it is continuous, and so a band like any other."""
    alone = replace(scene, layers=(layer,), flags=())
    first, rest = _looks(alone)
    reader = Reader(alone)
    seen = np.concatenate([reader.values(window).ravel() for window in first])
    while not (seen > 0).any() and (window := next(rest, None)):
        seen = reader.values(window).ravel()
    opaque = np.nanmax(seen, initial=0)
    if 2 * np.count_nonzero(seen == opaque) < np.count_nonzero(seen > 0):
        return None
    return Flag(layer, lambda alpha: ~(alpha > opaque / 2))


def survey(scene: Scene, mapped: Map) -> Survey:
    reader = Reader(scene)
    first, rest = _looks(scene)
    glimpses = list(mapped(partial(_glimpse, reader), first))
    edge = np.hstack([edge for _, edge, _ in glimpses])
    values = np.hstack([values for values, _, _ in glimpses])
    cloudy = any(cloudy for _, _, cloudy in glimpses)
    while (values == values[:, :1]).all() and (window := next(rest, None)):  # nothing yet, or only fill
        more, _, clouds = _glimpse(reader, window)
        values, cloudy = np.hstack([values[:, :_GLIMPSE], more]), cloudy or clouds
    if not values.size:
        raise empty_scene_error(reader.info, cloudy)
    return Survey(values, edge)


def _glimpse(reader: Reader, window: Window) -> tuple[np.ndarray, np.ndarray, bool]:
    allowed, cloudy = reader.allowed(window)
    count = len(reader.scene.layers)
    if not allowed.any():
        return np.empty((count, 0)), np.empty((count, 0)), cloudy > 0
    values = reader.values(window)
    gaps = list(reader.gaps(values, window))
    allowed &= ~reduce(np.logical_and, gaps)
    places = np.flatnonzero(allowed)
    places = places[:: len(places) // _GLIMPSE | 1]
    seen = values.reshape(count, -1)[:, places].astype(np.float64)
    for band, gap in zip(seen, gaps, strict=True):
        band[gap.ravel()[places]] = np.nan
    sides: tuple[Any, ...] = (np.s_[..., 0, :], np.s_[..., -1, :], np.s_[..., :, 0], np.s_[..., :, -1])
    outer = [side for side, own, limit in zip(sides, window, reader.scene.grid.window, strict=True) if own == limit]
    edge = [values[side][:, allowed[side]] for side in outer]
    return seen, np.hstack([np.empty((count, 0)), *edge]), cloudy > 0


def find_collar(values: np.ndarray, edge: np.ndarray, dtype: np.dtype) -> float | None:
    """An undeclared fill: 0 or the type's maximum in every band, on the scene's edge, and apart from the data."""
    # Bright cloud saturates at the maximum too, so that takes more of the edge to be believed.
    suspects = [(0.0, 0.0), *([(float(np.iinfo(dtype).max), 0.2)] if dtype.kind in "iu" else [])]
    for fill, least_share in suspects:
        if np.count_nonzero((edge == fill).all(axis=0)) <= least_share * edge.shape[1]:
            continue
        filled = (values == fill).all(axis=0)
        distances = np.abs(values[:, ~filled & ~np.isnan(values).any(axis=0)] - fill)
        if not distances.size:
            return fill if len(values) > 1 else None
        nearness = (distances / np.maximum(np.quantile(distances, 0.9, axis=1, keepdims=True), 1e-30)).max(axis=0)
        if len(values) > 1:
            if np.count_nonzero(nearness < 0.03) <= np.count_nonzero(filled) / 3:
                return fill
        elif nearness.min() > 0.1 and len(np.unique(distances)) > 16 and np.nanmin(values) >= 0:
            return fill  # One band hits 0 honestly often enough that it takes a clear gap.
    return None


def guess_units(values: np.ndarray) -> str | None:
    """Tell reflectance-like fractions from a sensor's whole numbers, where the values leave no doubt."""
    complete = values[:, ~np.isnan(values).any(axis=0)]
    if not complete.size:
        return None
    level = np.abs(np.partition(complete, complete.shape[1] // 2)[:, complete.shape[1] // 2]).max()
    if (complete == np.rint(complete)).all():
        return "raw numbers" if level > 10 else None
    return "fractions" if level < 1.5 else None
