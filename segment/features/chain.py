"""Run a recipe on pixels. Fitting and labelling both compute their features here."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from segment.base.window import Window
from segment.kernels.features import GROUP, compress, double, halve, mix, project, roughness, smooth, tabulate_logs
from segment.model.recipe import Compress, Halved, Joined, Mix, Recipe, Smooth, Spectral, Step, Texture, halo_of
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import SceneInfo
from segment.scenes.windows import HALOS_PER_SIDE

Corner = tuple[int, int]  # the row and column of a first pixel, counted on the ground

_CHUNK_PIXELS = 2**15
_CHUNK_WIDTH = 1024
_NO_LOGS = np.empty((0, 0), np.float32)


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
        spare_bands = -len(step.origin) % GROUP  # The kernel takes whole groups.
        self._matrix = np.pad(step.matrix.astype(np.float32), ((0, 0), (0, spare_bands)))
        self._root = step.root
        self._is_logged = is_logged.any()
        self._logs: dict[np.dtype, np.ndarray] = {}

    def __call__(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        """The (features, rows, columns) of a window of the arrays. An invalid pixel's first feature is `ABSENT`."""
        features = np.empty((len(self._matrix), *window.shape), np.float32)
        logs = self._logs_for(values.dtype)
        project(values, valid, window.top, window.left, self._band_table, logs, self._root, self._matrix, features)
        return features

    def _logs_for(self, dtype: np.dtype) -> np.ndarray:
        """The levels of every value of a small type. Taking a logarithm costs as much as all the other steps."""
        if not self._is_logged or dtype not in (np.uint8, np.uint16):
            return _NO_LOGS
        if dtype not in self._logs:
            logs = np.empty((len(self._band_table), np.iinfo(dtype).max + 1), np.float32)
            tabulate_logs(self._band_table, logs)
            self._logs[dtype] = logs
        return self._logs[dtype]


class FeatureChain:
    """A recipe, for pixels that are stored with this scale and offset. Threads may share it."""

    def __init__(
        self,
        recipe: Recipe,
        scales: np.ndarray | float = 1.0,
        offsets: np.ndarray | float = 0.0,
        corner: Corner = (0, 0),
    ) -> None:
        self.halo = recipe.halo
        self._feature_count = recipe.feature_count
        self._corner = corner
        self._project = Projector(recipe.spectral, scales, offsets)
        self._later_steps = recipe.steps[1:]

    @classmethod
    def of(cls, recipe: Recipe, info: SceneInfo) -> Self:
        """The chain for a scene."""
        return cls(recipe, info.scales, info.offsets, info.grid.corner)

    def chunks(self, window: Window) -> Iterable[Window]:
        """The pieces to go through a window in. Their features fit in a core's cache, unless the halo is wide."""
        if not window.size:
            return ()
        height = _CHUNK_PIXELS // min(window.width, _CHUNK_WIDTH)
        least_side = HALOS_PER_SIDE * self.halo
        return window.split(max(height, least_side), max(_CHUNK_WIDTH, least_side))

    def __call__(self, source: HaloWindow, window: Window) -> np.ndarray:
        """The (features, rows, columns) of any part of the source's window."""
        needed = window.grow(self.halo)
        within_held = needed.moved(-source.held.top, -source.held.left)
        features = self._project(source.pixels.values, source.pixels.valid, within_held)
        placed = needed.moved(*self._corner)
        return run_steps(self._later_steps, features, (placed.top, placed.left))

    def at(self, source: HaloWindow, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The (features, pixels) of some pixels of the source's window."""
        features = np.zeros((self._feature_count, len(rows)), np.float32)
        for chunk in self.chunks(source.window):
            members = np.flatnonzero(chunk.holds(rows, columns))
            if members.size:
                box = Window.holding(rows[members], columns[members])
                features[:, members] = self(source, box)[:, rows[members] - box.top, columns[members] - box.left]
        return features


def run_steps(steps: Iterable[Step], features: np.ndarray, corner: Corner = (0, 0)) -> np.ndarray:
    """Run the steps that follow `Spectral`. Each takes its halo off every side, and may reuse the array."""
    top, left = corner
    for step in steps:
        if isinstance(step, Smooth):
            features = _smoothed(step, features)
        elif isinstance(step, Texture):
            features = _with_texture(step, features)
        elif isinstance(step, Mix):
            features = _mixed(step, features)
        elif isinstance(step, Compress):
            compress(features.reshape(len(features), -1), step.knee)
        elif isinstance(step, Halved):
            features = _by_halves(step, features, top, left)
        elif isinstance(step, Joined):
            features = _joined(step, features, top, left)
        else:
            raise NotImplementedError(type(step))
        top += step.halo
        left += step.halo
    return features


def _joined(step: Joined, features: np.ndarray, top: int, left: int) -> np.ndarray:
    whole = Window(0, features.shape[1], 0, features.shape[2])
    results = []
    for branch in step.branches:
        spare = step.halo - halo_of(branch)
        needed = features[whole.grow(-spare).within(whole)].copy()
        results.append(run_steps(branch, needed, (top + spare, left + spare)))
    return np.concatenate(results)


def _by_halves(step: Halved, features: np.ndarray, top: int, left: int) -> np.ndarray:
    """The cells start on even rows and columns of the ground, so that no window and no tile changes them."""
    count, height, width = features.shape
    inner = Window(top, top + height, left, left + width).grow(-step.halo)
    in_cells = inner.snap(2, 2)
    cell_halo = (step.halo - 2) // 2
    first_row = in_cells.top - 2 * cell_halo
    first_column = in_cells.left - 2 * cell_halo

    # The last pixels may touch one more cell, which may then lie half outside the array.
    cell_rows = in_cells.height // 2 + 2 * cell_halo + 1
    cell_columns = in_cells.width // 2 + 2 * cell_halo + 1
    halved = np.empty((count, cell_rows, cell_columns), np.float32)
    halve(features, first_row - top, first_column - left, halved)
    guide = halved[:, cell_halo:, cell_halo:].copy()
    results = run_steps(step.steps, halved, (first_row // 2, first_column // 2))

    doubled = np.empty((len(results), *in_cells.shape), np.float32)
    double(features, in_cells.top - top, in_cells.left - left, guide, results, doubled)
    return np.ascontiguousarray(doubled[inner.within(in_cells)])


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
