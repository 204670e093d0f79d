"""Run a recipe on pixels. Fitting and labelling both compute their features here."""

from collections.abc import Iterable

import numpy as np

from segment.base.window import Window
from segment.kernels.centres import padded
from segment.kernels.features import compress, mix, project, roughness, smooth
from segment.model.recipe import Compress, Mix, Recipe, Smooth, Spectral, Step, Texture
from segment.scenes.halo import HaloWindow
from segment.scenes.windows import HALOS_PER_SIDE

_CHUNK_PIXELS = 2**15
_CHUNK_WIDTH = 1024


class Projector:
    """A `Spectral` step, for pixels that are stored with this scale and offset."""

    def __init__(self, step: Spectral, scales: np.ndarray | float = 1.0, offsets: np.ndarray | float = 0.0) -> None:
        floors, log_scales = np.zeros((2, len(step.origin))) if step.logarithm is None else step.logarithm
        is_logged = log_scales != 0
        # The scale and the offset are folded into whichever comes first, the logarithm or the level.
        origins = np.where(is_logged, step.origin, (step.origin - offsets) / scales)
        gains = np.where(is_logged, 1, scales) / step.spread
        stored_floors = (floors - offsets) / scales
        log_gains = scales / np.where(is_logged, log_scales, np.inf)
        self._band_table = np.column_stack([origins, gains, *step.limits, step.middle, stored_floors, log_gains])
        self._matrix = padded(step.matrix)
        self._root = step.root

    def __call__(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        """The (features, rows, columns) of a window of the arrays. An invalid pixel's first feature is `ABSENT`."""
        features = np.empty((len(self._matrix), *window.shape), np.float32)
        project(values, valid, window.top, window.left, self._band_table, self._root, self._matrix, features)
        return features


class FeatureChain:
    """A recipe, for pixels that are stored with this scale and offset. Threads may share it."""

    def __init__(self, recipe: Recipe, scales: np.ndarray | float = 1.0, offsets: np.ndarray | float = 0.0) -> None:
        self.halo = recipe.halo
        self._project = Projector(recipe.spectral, scales, offsets)
        self._later_steps = recipe.steps[1:]

    def chunks(self, window: Window) -> Iterable[Window]:
        """The pieces to go through a window in. Their features fit in a core's cache, unless the halo is wide."""
        if not window.size:
            return ()
        height = _CHUNK_PIXELS // min(window.width, _CHUNK_WIDTH)
        least_side = HALOS_PER_SIDE * self.halo
        return window.split(max(height, least_side), max(_CHUNK_WIDTH, least_side))

    def __call__(self, source: HaloWindow, window: Window) -> np.ndarray:
        """The (features, rows, columns) of any part of the source's window."""
        needed = window.grow(self.halo).moved(-source.held.top, -source.held.left)
        features = self._project(source.pixels.values, source.pixels.valid, needed)
        return run_steps(self._later_steps, features)


def run_steps(steps: Iterable[Step], features: np.ndarray) -> np.ndarray:
    """Run the steps that follow `Spectral`. Each takes its halo off every side, and may reuse the array."""
    for step in steps:
        if isinstance(step, Smooth):
            features = _smoothed(step, features)
        elif isinstance(step, Texture):
            features = _with_texture(step, features)
        elif isinstance(step, Mix):
            features = _mixed(step, features)
        elif isinstance(step, Compress):
            compress(features.reshape(len(features), -1), step.knee)
        else:
            raise NotImplementedError(type(step))
    return features


def _smoothed(step: Smooth, features: np.ndarray) -> np.ndarray:
    count, height, width = features.shape
    result = np.empty((count, height - 2 * step.halo, width - 2 * step.halo), np.float32)
    smooth(features, step.range_squared, step.spacing, result)
    return result


def _with_texture(step: Texture, features: np.ndarray) -> np.ndarray:
    inner = features[:, 1:-1, 1:-1]
    result = np.empty((len(features) + 1, *inner.shape[1:]), np.float32)
    result[:-1] = inner
    texture = result[-1]
    roughness(features, texture)
    texture += np.float32(step.floor)
    np.log(texture, out=texture)
    texture *= np.float32(step.weight)
    return result


def _mixed(step: Mix, features: np.ndarray) -> np.ndarray:
    result = np.empty((len(step.matrix), *features.shape[1:]), np.float32)
    flat = features.reshape(len(features), -1)
    mix(flat, step.middle.astype(np.float32), step.matrix.astype(np.float32), result.reshape(len(result), -1))
    return result
