"""Strips of one scene, which fill the halo of another that adjoins it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from segment.base.window import Window
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import LATTICE, Pixels, Scene, SceneInfo, Strip


def read_strips(scene: Scene, windows: Sequence[Window]) -> list[Strip]:
    """Read some windows of a scene. Only the blocks that they touch are read, and each of those once."""
    info = scene.info
    strips = []
    for window in windows:
        values = np.zeros((info.band_count, *window.shape), info.dtype)
        strips.append(Strip(window, values, np.zeros(window.shape, bool)))

    for block in info.extent.cut(*info.block_shape):
        parts = [window.clip(block) for window in windows if window.clip(block).size]
        if not parts:
            continue
        needed = Window.around(parts).snap(*LATTICE).clip(block)
        pixels = scene.read(needed)
        for strip in strips:
            part = strip.window.clip(needed)
            if part.size:
                strip.values[part.within(strip.window)] = pixels.values[part.within(needed)]
                strip.valid[part.within(strip.window)] = pixels.valid[part.within(needed)]
    return strips


def restated(strip: Strip, scales: np.ndarray, offsets: np.ndarray, info: SceneInfo) -> Strip:
    """A strip that is stored with these scales and offsets, as the scene of `info` would store it.

    The values are then floats, since that scene's own type may be unable to hold them.
    """
    if np.array_equal(scales, info.scales) and np.array_equal(offsets, info.offsets):
        return strip
    gains = scales / info.scales
    shifts = (offsets - info.offsets) / info.scales
    values = np.where(strip.valid, strip.values, 0).astype(np.float64)  # Nodata could overflow.
    return strip._replace(values=values * gains[:, None, None] + shifts[:, None, None])


class Surrounded:
    """A scene with strips of its neighbours around it. It reads as it did: only `with_surroundings` shows them."""

    def __init__(self, scene: Scene, strips: Iterable[Strip]) -> None:
        self._scene = scene
        self.info = replace(scene.info, surroundings=tuple(strips))

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        return self._scene.read(window, out, within)


def with_surroundings(source: HaloWindow, surroundings: Sequence[Strip]) -> HaloWindow:
    """A window whose halo also holds the valid pixels of the strips that it reaches. The source is not changed."""
    held = source.held
    reached = [strip for strip in surroundings if strip.window.clip(held).size]
    if not reached:
        return source
    dtype = np.result_type(source.pixels.values, *(strip.values for strip in reached))
    values = source.pixels.values.astype(dtype)
    valid = source.pixels.valid.copy()
    for strip in reached:
        part = strip.window.clip(held)
        in_strip = part.within(strip.window)
        np.copyto(values[part.within(held)], strip.values[in_strip], where=strip.valid[in_strip])
        valid[part.within(held)] |= strip.valid[in_strip]
    return replace(source, pixels=replace(source.pixels, values=values, valid=valid))
