"""A first look at the pixels, for what headers do not say: true alpha, empty bands, a collar, and units."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.inputs.description import MaskBand
from segment.scenes.masks import Area, Masked
from segment.scenes.scene import LATTICE, SceneInfo, empty_scene_error
from segment.scenes.stored import StoredScene
from segment.scenes.windows import window_shape

_SMALL_SCENE_VALUES = 2**22
_PIXELS_PER_WINDOW = 1024

_EDGE_SHARE_AT_MAXIMUM = 0.2  # Bright cloud saturates too, so the maximum takes more of the edge than 0 does.
_FAR_QUANTILE = 0.9  # of the distances from a collar's value; nearness is a share of this distance
_NEAR = 0.03
_COLLAR_PIXELS_PER_NEAR_PIXEL = 3
_CLEAR_GAP = 0.1
_FEW_VALUES = 16
_TINY = 1e-30

_LEAST_RAW_LEVEL = 10
_MOST_FRACTION = 1.5


@dataclass(frozen=True)
class Survey:
    """Some pixels of a scene, as stored."""

    values: np.ndarray  # (bands, pixels) of data or collar; NaN where a band has no value
    edge: np.ndarray  # (bands, pixels) along the scene's edge
    cloudy: bool = False  # whether cloud hid any

    @property
    def empty_bands(self) -> np.ndarray:
        """Which bands had no value."""
        return np.isnan(self.values).all(axis=1)


def survey(scene: StoredScene, area: Area | None, map: Map) -> Survey:
    """Look at a few places of a scene, or of an area of it, and at more until they show more than one value."""
    info = Masked(scene, area).info if area else scene.info
    survey_window = partial(_survey_window, scene, area)
    parts = list(map(survey_window, _first_windows(info)))
    values = np.hstack([part.values for part in parts])
    edge = np.hstack([part.edge for part in parts])
    cloudy = any(part.cloudy for part in parts)
    further = _further_windows(info)
    while _is_uniform(values) and (window := next(further, None)):
        part = survey_window(window)
        values = np.hstack([values[:, :_PIXELS_PER_WINDOW], part.values])
        cloudy = cloudy or part.cloudy
    if not values.size:
        raise empty_scene_error(info, cloudy)
    return Survey(values, edge, cloudy)


def alpha_mask(alpha: StoredScene) -> MaskBand | None:
    """The mask that a scene of one alpha band stands for. None if it is continuous, and so a band like any other."""
    seen = np.concatenate([alpha.values(window).ravel() for window in _first_windows(alpha.info)])
    further = _further_windows(alpha.info)
    while not (seen > 0).any() and (window := next(further, None)):
        seen = alpha.values(window).ravel()
    opaque = np.nanmax(seen, initial=0)
    if np.count_nonzero(seen == opaque) < np.count_nonzero(seen > 0) / 2:
        return None
    return MaskBand(alpha.bands[0], is_nodata=lambda numbers: ~(numbers > opaque / 2))


def _is_small(info: SceneInfo) -> bool:
    return info.extent.size * info.band_count <= _SMALL_SCENE_VALUES


def _first_windows(info: SceneInfo) -> list[Window]:
    """All of a small scene, or the lattice cells at the corners and the middle of a large one."""
    extent = info.extent
    if _is_small(info):
        return [extent]
    last_row = extent.bottom - 1
    last_column = extent.right - 1
    places = (
        (extent.top, extent.left),
        (extent.top, last_column),
        ((extent.top + extent.bottom) // 2, (extent.left + extent.right) // 2),
        (last_row, extent.left),
        (last_row, last_column),
    )
    pixels = [Window(row, row + 1, column, column + 1) for row, column in places]
    return [pixel.snap(*LATTICE).clip(extent) for pixel in pixels]


def _further_windows(info: SceneInfo) -> Iterator[Window]:
    """All the windows of a large scene in a fixed random order, for when the first ones are blank."""
    if _is_small(info):
        return
    windows = list(info.extent.cut(*window_shape(info)))
    for at in np.random.default_rng(0).permutation(len(windows)):
        yield windows[at]


def _is_uniform(values: np.ndarray) -> bool:
    """Whether (bands, pixels) hold one pixel over and over, as a collar does, or none at all."""
    return bool((values == values[:, :1]).all())


def _survey_window(scene: StoredScene, area: Area | None, window: Window) -> Survey:
    within = area.inside(window) if area else None
    usable, cloudy = scene.unmasked(window, within)
    nothing = np.empty((len(scene.bands), 0))
    if not usable.any():
        return Survey(nothing, nothing, cloudy > 0)

    values = scene.values(window)
    nodata_by_band = list(scene.nodata_by_band(values, window))
    usable &= ~reduce(np.logical_and, nodata_by_band)
    places = np.flatnonzero(usable)
    odd_step = len(places) // _PIXELS_PER_WINDOW | 1  # An even one could keep to the same few columns.
    places = places[::odd_step]
    seen = values.reshape(len(values), -1)[:, places].astype(np.float64)
    for band, nodata in zip(seen, nodata_by_band, strict=True):
        band[nodata.ravel()[places]] = np.nan

    edges = [nothing]
    for rows, columns in _outer_sides(window, scene.grid.window):
        side = values[:, rows, columns]
        edges.append(side[:, usable[rows, columns]])
    return Survey(seen, np.hstack(edges), cloudy > 0)


def _outer_sides(window: Window, whole: Window) -> Iterator[tuple[int | slice, int | slice]]:
    """The row and column index of each side of a window that lies on the edge of the whole."""
    every = slice(None)
    if window.top == whole.top:
        yield 0, every
    if window.bottom == whole.bottom:
        yield -1, every
    if window.left == whole.left:
        yield every, 0
    if window.right == whole.right:
        yield every, -1


def find_collar(values: np.ndarray, edge: np.ndarray, dtype: np.dtype) -> float | None:
    """An undeclared nodata: 0 or the type's maximum in every band, on the scene's edge, and apart from the data."""
    least_shares = {0.0: 0.0}
    if dtype.kind in "iu":
        least_shares[float(np.iinfo(dtype).max)] = _EDGE_SHARE_AT_MAXIMUM
    for suspect, least_share in least_shares.items():
        on_edge = np.count_nonzero((edge == suspect).all(axis=0))
        if on_edge > least_share * edge.shape[1] and _stands_apart(suspect, values):
            return suspect
    return None


def _stands_apart(suspect: float, values: np.ndarray) -> bool:
    """Whether a value in every band lies too far from the other (bands, pixels) to be one of them."""
    several_bands = len(values) > 1
    collar = (values == suspect).all(axis=0)
    complete = ~np.isnan(values).any(axis=0)
    distances = np.abs(values[:, complete & ~collar] - suspect)
    if not distances.size:
        return several_bands
    far = np.quantile(distances, _FAR_QUANTILE, axis=1, keepdims=True)
    nearness = (distances / np.maximum(far, _TINY)).max(axis=0)
    if several_bands:
        near_pixels = np.count_nonzero(nearness < _NEAR)
        return bool(near_pixels * _COLLAR_PIXELS_PER_NEAR_PIXEL <= np.count_nonzero(collar))
    # One band hits 0 honestly often enough that it takes a clear gap, in values that are no classes and not signed.
    continuous = len(np.unique(distances)) > _FEW_VALUES
    return bool(nearness.min() > _CLEAR_GAP and continuous and np.nanmin(values) >= 0)


def guess_units(values: np.ndarray) -> str | None:
    """Tell reflectance-like fractions from a sensor's whole numbers, where scaled (bands, pixels) leave no doubt."""
    complete = values[:, ~np.isnan(values).any(axis=0)]
    if not complete.size:
        return None
    middle = complete.shape[1] // 2
    medians = np.partition(complete, middle)[:, middle]
    level = np.abs(medians).max()
    whole = (complete == np.rint(complete)).all()
    if whole and level > _LEAST_RAW_LEVEL:
        return "raw numbers"
    if not whole and level < _MOST_FRACTION:
        return "fractions"
    return None
