"""The pixels of a scene at a coarser step, with their features, so that any model's map of them is quick to draw.

At a step of 4, pixel (r, c) of a layer is pixel (4r, 4c) of the scene, and its features are those that labelling sees.
"""

from collections.abc import Iterator
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from segment.base.window import Window
from segment.base.workers import Workers
from segment.features.chain import FeatureChain
from segment.model.recipe import Recipe
from segment.scenes.cropped import Cropped
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import Scene
from segment.scenes.walk import walk
from segment.scenes.windows import plan_windows


class Patch(NamedTuple):
    """A part of a layer. Each array is (planes, rows, columns)."""

    place: Window  # in the layer
    values: np.ndarray  # as stored
    valid: np.ndarray
    features: np.ndarray

    def halved(self) -> "Patch":
        """The same ground at twice the step."""
        place = reduced(self.place, 2)
        index = _every(2, self.place)
        return Patch(place, self.values[index], self.valid[index], self.features[index])


def reduced(window: Window, step: int) -> Window:
    """The pixels of the layer at this step that lie in a window of the scene."""
    return Window(*(-(-side // step) for side in window))


def patches(scene: Scene, recipe: Recipe, window: Window, step: int, workers: Workers) -> Iterator[Patch]:
    """Patches that cover a window of the scene, as far as its extent goes."""
    if not window.clip(scene.info.extent).size:
        return
    part = Cropped(scene, window.grow(recipe.halo))
    chain = FeatureChain.of(recipe, scene.info)

    def pick(source: HaloWindow) -> Patch:
        wanted = source.window.clip(window)
        place = reduced(wanted, step)
        features = np.zeros((recipe.feature_count, *place.shape), np.float32)
        for chunk in chain.chunks(wanted):
            if source.pixels.valid[chunk.within(source.held)].any():
                features[reduced(chunk, step).within(place)] = chain(source, chunk)[_every(step, chunk)]
        values = source.pixels.values[wanted.within(source.held)][_every(step, wanted)]
        valid = source.pixels.valid[wanted.within(source.held)][_every(step, wanted)]
        return Patch(place, values.copy(), valid[np.newaxis].copy(), features)

    windows = plan_windows(part.info, workers.threads, recipe.halo)
    for done, patch in enumerate(walk(part, windows, recipe.halo, pick, workers.map), 1):
        workers.progress("Reading the scene", done, len(windows))
        if patch.place.size:
            yield patch


def paste(place: Window, planes: np.ndarray, window: Window, out: np.ndarray) -> None:
    """Copy what some planes at one place have in common with an array that covers a window."""
    shared = place.clip(window)
    if shared.size:
        out[shared.within(window)] = planes[shared.within(place)]


def _every(step: int, window: Window) -> tuple[EllipsisType, slice, slice]:
    """The index, in an array that covers a window, of the rows and columns that are multiples of a step."""
    return ..., slice(-window.top % step, None, step), slice(-window.left % step, None, step)
