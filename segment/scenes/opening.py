"""Open a scene for a run: choose its bands and grid, and settle what counts as data."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.bands import BandSet, listing, name_key
from segment.base.settings import Settings
from segment.base.workers import Map, serial_map
from segment.errors import InputError
from segment.inputs.arrays import describe_array
from segment.inputs.describe import check_size, describe
from segment.inputs.grouping import Source
from segment.raster.access import Handles, environment
from segment.raster.grid import Grid
from segment.scenes.assets import Layer, Scene
from segment.scenes.masks import open_area
from segment.scenes.reader import Reader
from segment.scenes.survey import find_collar, guess_units, resolve_alpha, survey


@contextmanager
def open_scene(
    source: Any, settings: Settings, wanted: BandSet | None = None, mapped: Map = serial_map
) -> Iterator[Reader]:
    """Open a `Source` or an array with the bands of a model if one is `wanted`, else those of the settings."""
    with environment(), closing(Handles()) as handles:
        scene = describe(source, handles) if isinstance(source, Source) else describe_array(source, handles)
        scene = _take_alpha(scene)
        scene = _choose_bands(scene, settings.bands, wanted)
        scene = _choose_grid(scene, settings.resolution)
        scene = _settle_fill(scene, settings)
        if settings.mask:
            scene = replace(scene, area=open_area(settings.mask, scene))
        scene = _look(scene, settings, mapped, keep_bands=wanted is not None)
        if wanted:
            wanted.check_units(scene.units, scene.name)
        yield Reader(scene)


def _noted(scene: Scene, note: str, **changes: Any) -> Scene:
    return replace(scene, notes=(*scene.notes, note), **changes)


def _take_alpha(scene: Scene) -> Scene:
    """A mask is no band, so a model fitted on RGB fits RGBA too."""
    for layer in scene.layers[1:]:
        if layer.alpha and (flag := resolve_alpha(replace(scene, grid=layer.grid), layer)):
            rest = tuple(other for other in scene.layers if other is not layer)
            scene = _noted(
                scene, f"Band {layer.band.position} is an alpha mask.", layers=rest, flags=(*scene.flags, flag)
            )
    last = scene.layers[-1].band.position
    return scene if last == scene.offered else replace(scene, offered=last)


def _choose_bands(scene: Scene, asked: Sequence[str], wanted: BandSet | None) -> Scene:
    if wanted:
        chosen = [scene.layers[at] for at in wanted.locate([layer.band for layer in scene.layers], scene.name)]
    elif asked:
        chosen = list(dict.fromkeys(layer for word in asked for layer in _named(scene, word)))
    else:
        chosen = [layer for layer in scene.layers if not layer.unwanted] or list(scene.layers)
        dropped = defaultdict(list)
        for layer in scene.layers if len(chosen) < len(scene.layers) else ():
            if layer.unwanted and not layer.missing:
                dropped[layer.unwanted].append(layer.band.name)
        for reason, names in dropped.items():
            scene = _noted(scene, f"Left out {listing(names)} ({reason}).")
    if missing := [layer.band.name for layer in chosen if layer.missing]:
        raise InputError(
            f"{scene.name} lacks {listing(missing)}, which its metadata lists. "
            "Download the missing files, or choose other bands with --bands."
        )
    return replace(scene, layers=tuple(chosen))


def _named(scene: Scene, word: str) -> list[Layer]:
    """The bands that one word of --bands stands for: a number, a range, a name or a role."""
    count = len(scene.layers)
    if numbers := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        found = [layer for layer in scene.layers if first <= layer.band.position <= last]
        if not found or first < 1 or last > scene.offered:
            raise InputError(f"{scene.name} has {count} bands, so there is no band {word}. Pick from 1-{count}.")
        return found
    found = [layer for layer in scene.layers if name_key(layer.band.name) == name_key(word)]
    if not (found := found or [layer for layer in scene.layers if layer.band.role == name_key(word)]):
        names = listing([layer.band.name for layer in scene.layers])
        raise InputError(f"{scene.name} has no band called {word}. Pick from 1-{count}, or from {names}.")
    return found[:1]


def _choose_grid(scene: Scene, resolution: float | None) -> Scene:
    grid = min((layer.grid for layer in scene.layers), key=lambda grid: math.prod(grid.pixel_size))
    for layer in scene.layers:
        if layer.grid is not grid and not _same_place(layer.grid, grid):
            other = next(other for other in scene.layers if other.grid is grid)
            raise InputError(
                f"The files of {layer.band.name} and {other.band.name} do not overlap in one CRS and footprint, so "
                "they are not bands of one scene. Give bands of one place, or --no-stack to treat them as tiles."
            )
    if resolution:
        if not grid.transform or not isinstance(scene.layers[0].source, str):
            raise InputError(f"--resolution needs a file with a pixel size, which {scene.name} is not. Leave it out.")
        across, down = (resolution / size for size in grid.pixel_size)
        height, width = round(grid.height / down), round(grid.width / across)
        if min(height, width) < 2:
            raise InputError(
                f"--resolution {resolution:g} leaves {scene.name} under two pixels wide. "
                f"Give it in the units of the CRS, in which a pixel is {grid.pixel_size[0]:g}."
            )
        check_size(f"{scene.name} at --resolution {resolution:g}", height, width, 1)
        grid = grid.scaled(height, width, across, down)
    if not (grid.transform or grid.gcps[0] or grid.rpcs):
        scene = _noted(scene, "The scene has no georeferencing, so the outputs have none.")
    if len({round(layer.grid.pixel_size[0] / grid.pixel_size[0], 3) for layer in scene.layers} | {1}) > 1:
        scene = _noted(scene, f"Bands are aligned on a grid with a pixel size of {grid.pixel_size[0]:g}.")
    return replace(scene, grid=grid)


def _same_place(one: Grid, other: Grid) -> bool:
    if not one.transform or not other.transform:
        return one.window == other.window
    same_crs = one.crs == other.crs or not one.crs or not other.crs
    smaller = min(grid.window.size * math.prod(grid.pixel_size) for grid in (one, other))
    return same_crs and other.covering(one.bounds).size * math.prod(other.pixel_size) > smaller / 2


def _settle_fill(scene: Scene, settings: Settings) -> Scene:
    def fills(layer: Layer) -> tuple[float, ...]:
        given = layer.fills if settings.nodata is None else () if settings.nodata == "none" else (settings.nodata,)
        return tuple(dict.fromkeys(float(fill) for fill in given if _holds(layer.dtype, float(fill))))

    layers = tuple(x if fills(x) == x.fills else replace(x, fills=fills(x)) for x in scene.layers)
    flags = tuple(replace(flag, clouds=None) if settings.keep_clouds else flag for flag in scene.flags)
    first = layers[0]
    # In 8-bit imagery, dark water or a white roof reaches the fill value in single bands. Products avoid that.
    eight_bit = all(layer.dtype.itemsize == 1 and layer.fills == first.fills for layer in layers)
    product = scene.sensor and len({layer.source for layer in layers if isinstance(layer.source, str)}) > 1
    if eight_bit and not product and first.fills in (((-128,),) if first.dtype.kind == "i" else ((0,), (255,))):
        layers = tuple(replace(layer, fills=()) for layer in layers)
        return replace(scene, layers=layers, flags=flags, collar=first.fills[0])
    return replace(scene, layers=layers, flags=flags)


def _holds(dtype: np.dtype, value: float) -> bool:
    if dtype.kind in "iu":
        return value.is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    return abs(value) < 1e38  # Larger values and NaN are never data anyway.


def _look(scene: Scene, settings: Settings, mapped: Map, keep_bands: bool) -> Scene:
    seen = survey(scene, mapped)
    values, edge = seen.values[~seen.empty], seen.edge[~seen.empty]
    if seen.empty.any():
        names = listing([layer.band.name for layer, empty in zip(scene.layers, seen.empty, strict=True) if empty])
        if keep_bands:
            raise InputError(f"{scene.name} has no values in {names}, which the model needs. Fit a model without it.")
        kept = tuple(layer for layer, empty in zip(scene.layers, seen.empty, strict=True) if not empty)
        scene = _noted(scene, f"Left out {names} (empty).", layers=kept)
    undecided = scene.collar is None and settings.nodata is None
    if undecided and (collar := find_collar(values, edge, scene.layers[0].dtype)) is not None:
        note = f"An undeclared collar of {collar:g} is treated as nodata (--nodata none keeps it)."
        scene = _noted(scene, note, collar=collar)
    if scene.collar is not None:
        values = values[:, (values != scene.collar).any(axis=0)]
    return replace(scene, units=scene.units or guess_units(values * scene.scales[:, None] + scene.offsets[:, None]))
