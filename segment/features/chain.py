"""Run a recipe on pixels. Fitting and labelling both compute their features here."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from segment.base.window import Window
from segment.kernels.centres import padded
from segment.kernels.features import compress, project, smooth
from segment.model.recipe import Compress, Recipe, Smooth, Spectral, Step
from segment.scenes.halo import HaloWindow


class Projector:
    """A `Spectral` step, for pixels that are stored with this scale and offset."""

    def __init__(self, step: Spectral, scales: np.ndarray | float = 1.0, offsets: np.ndarray | float = 0.0) -> None:
        stored_origin = (step.origin - offsets) / scales
        gains = scales / step.spread
        self._band_table = np.column_stack([stored_origin, gains, *step.limits, step.middle])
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
        elif isinstance(step, Compress):
            compress(features.reshape(len(features), -1), step.knee)
        else:
            raise NotImplementedError(type(step))
    return features


def _smoothed(step: Smooth, features: np.ndarray) -> np.ndarray:
    if step.spacing == 1:
        return _smoothed_with_adjacent(features, step.range_squared)

    # Pixels that lie whole spacings apart form an image of their own, in which they are adjacent.
    spacing = step.spacing
    result = np.empty_like(features[:, spacing:-spacing, spacing:-spacing], order="C")
    for row, column in product(range(spacing), repeat=2):
        lattice = np.s_[:, row::spacing, column::spacing]
        if result[lattice].size:
            result[lattice] = _smoothed_with_adjacent(np.ascontiguousarray(features[lattice]), step.range_squared)
    return result


def _smoothed_with_adjacent(features: np.ndarray, range_squared: float) -> np.ndarray:
    count, height, width = features.shape
    result = np.empty((count, height - 2, width - 2), np.float32)
    smooth(features, range_squared, result)
    return result
