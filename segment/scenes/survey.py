"""A first look at the pixels, for what headers do not say: true alpha, units, and a guess at what is data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.waiting import waiting_map
from segment.base.window import Window
from segment.base.workers import Map
from segment.inputs.description import MaskBand
from segment.scenes.census import BAND_SENTINELS, Census, Validity
from segment.scenes.fill import FillSearch, surely_data
from segment.scenes.masks import Area, Masked
from segment.scenes.scene import LATTICE, SceneInfo, empty_scene_error
from segment.scenes.stored import StoredScene
from segment.scenes.windows import window_shape

_SMALL_SCENE_VALUES = 2**22
_PIXELS_PER_SPOT = 1024
_ALPHA_SPOT_SIDE = 256
_ALPHA_SPOTS = 16  # with an opaque pixel; whether most such pixels have one value takes no more

_LEAST_RAW_LEVEL = 10
_MOST_FRACTION = 1.5


class _Spot(NamedTuple):
    """One window that was looked at."""

    window: Window
    values: np.ndarray  # (bands, rows, columns)
    unmasked: np.ndarray
    cloudy: int
    pixels: np.ndarray  # (bands, pixels), a few of them, with NaN where a band has no value


def surveyed(scene: StoredScene, area: Area | None, map: Map, find_fill: bool) -> tuple[StoredScene, np.ndarray]:
    """The scene with its units, and ready to count its fill, after a look at a few places of it or of an area.

    Return the stored (bands, pixels) of data that were seen too.
    """
    if scene.info.fetched_bytes:
        map = waiting_map
    spots = _look(scene, area, map)
    pixels = np.hstack([spot.pixels for spot in spots])
    if not scene.validity.from_pass:
        scene = replace(scene, validity=_guess_empty_bands(scene, pixels))
    empty = scene.validity.empty_bands or ()
    used = [band.name not in empty for band in scene.band_set.bands]
    data = _filled_in(pixels[used])

    if scene.bands[0].palette is not None and not all(spot.unmasked.all() for spot in spots):
        find_fill = False  # The palette has an entry for nodata, so its black is a colour like any other.
    if find_fill:
        data = data[:, surely_data(data)]
        search = FillSearch(data=data, lossy=scene.bands[0].lossy, scene_window=scene.grid.window)
        scene = replace(scene, fill_search=search)
    if find_fill and not scene.validity.from_pass:
        if area and scene.info.dtype == np.uint8:  # Only the edge tells a white collar from cloud.
            spots = list(map(partial(_read_spot, scene, None), _first_windows(scene.info)))
        scene = replace(scene, validity=_guess_fills(scene, spots))

    scaled = data * scene.info.scales[:, None] + scene.info.offsets[:, None]
    band_set = replace(scene.band_set, units=scene.band_set.units or guess_units(scaled))
    notes = scene.notes
    if empty:
        names = [band.name for band in band_set.bands if band.name in empty]
        notes = (*notes, f"Left out {listing(names)} (empty, or nearly).")
    return replace(scene, band_set=band_set, notes=notes), data


def _look(scene: StoredScene, area: Area | None, map: Map) -> list[_Spot]:
    """A few spots of the scene, and more until they show more than one value."""
    info = Masked(scene, area).info if area else scene.info
    read_spot = partial(_read_spot, scene, area)
    spots = list(map(read_spot, _first_windows(info)))
    if _show_data(spots):
        return spots
    cloudy = any(spot.cloudy for spot in spots)
    for window in _further_windows(info):
        spot = read_spot(window)
        cloudy = cloudy or spot.cloudy > 0
        if _show_data([spot]):
            return [*spots, spot]
        if spot.pixels.size and not any(other.pixels.size for other in spots):
            spots.append(spot)
    if not any(spot.pixels.size for spot in spots):
        raise empty_scene_error(info, cloudy)
    return spots


def _show_data(spots: list[_Spot]) -> bool:
    """Whether the spots hold more than one pixel over and over, as a collar does."""
    pixels = np.nan_to_num(np.hstack([spot.pixels for spot in spots]))
    return bool((pixels != pixels[:, :1]).any())


def _read_spot(scene: StoredScene, area: Area | None, window: Window) -> _Spot:
    unmasked, cloudy = scene.unmasked(window, area.inside(window) if area else None)
    if not unmasked.any():
        nothing = np.empty((len(scene.bands), 0))
        return _Spot(window=window, values=nothing, unmasked=unmasked, cloudy=cloudy, pixels=nothing)

    values = scene.values(window)
    lacking = scene.nodata_by_band(values, window)
    places = np.flatnonzero(unmasked & ~reduce(np.logical_and, lacking))
    odd_step = len(places) // _PIXELS_PER_SPOT | 1  # An even one could keep to the same few columns.
    places = places[::odd_step]
    pixels = values.reshape(len(values), -1)[:, places].astype(np.float64)
    for band, nodata in zip(pixels, lacking, strict=True):
        band[nodata.ravel()[places]] = np.nan
    return _Spot(window=window, values=values, unmasked=unmasked, cloudy=cloudy, pixels=pixels)


def _guess_empty_bands(scene: StoredScene, pixels: np.ndarray) -> Validity:
    if scene.validity.empty_bands is None:
        return scene.validity
    lacking = np.isnan(pixels) | np.isin(pixels, BAND_SENTINELS)
    lacking = lacking[:, ~lacking.all(axis=0)]
    census = Census(pixels=lacking.shape[1])
    for band, count in zip(scene.band_set.bands, lacking.sum(axis=1), strict=True):
        census.lacking[band.name] = int(count)
    return scene.validity.revised(census)


def _guess_fills(scene: StoredScene, spots: list[_Spot]) -> Validity:
    census = Census()
    for spot in spots:
        if spot.unmasked.any():
            census.add(scene.judged(spot.window, spot.values, spot.unmasked).census)
    return replace(scene.validity, fills=scene.validity.revised(census).fills)


def _filled_in(pixels: np.ndarray) -> np.ndarray:
    """The pixels that have every band or, if none has, all of them with 0 for what they lack."""
    complete = ~np.isnan(pixels).any(axis=0)
    if complete.any():
        return pixels[:, complete]
    return np.nan_to_num(pixels)


def alpha_mask(alpha: StoredScene) -> MaskBand | None:
    """The mask that a scene of one alpha band stands for. None if it is continuous, and so a band like any other."""
    shown = []
    for window in _spread_windows(alpha.info):
        numbers = alpha.values(window)
        if (numbers > 0).any():
            shown.append(numbers[numbers > 0])
        if len(shown) == _ALPHA_SPOTS:
            break
    seen = np.concatenate([np.empty(0), *shown])
    opaque = seen.max(initial=0)
    if np.count_nonzero(seen == opaque) < len(seen) / 2:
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
    """All of a large scene, in windows of a fixed random order, for when the first ones are blank."""
    if not _is_small(info):
        yield from _shuffled(list(info.extent.cut(*window_shape(info))))


def _spread_windows(info: SceneInfo) -> Iterator[Window]:
    """A small scene whole, or the squares of a large one in a fixed random order."""
    if _is_small(info):
        return iter([info.extent])
    return _shuffled(list(info.extent.cut(_ALPHA_SPOT_SIDE, _ALPHA_SPOT_SIDE)))


def _shuffled(windows: list[Window]) -> Iterator[Window]:
    return (windows[at] for at in np.random.default_rng(0).permutation(len(windows)))


def guess_units(values: np.ndarray) -> str | None:
    """Tell reflectance-like fractions from a sensor's whole numbers, where scaled (bands, pixels) leave no doubt."""
    if not values.size:
        return None
    middle = values.shape[1] // 2
    medians = np.partition(values, middle)[:, middle]
    level = np.abs(medians).max()
    whole = (values == np.rint(values)).all()
    if whole and level > _LEAST_RAW_LEVEL:
        return "raw numbers"
    if not whole and level < _MOST_FRACTION:
        return "fractions"
    return None
