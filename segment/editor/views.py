"""Any window of a scene at any step, as a picture or as a model's labels, quickly enough to pan and zoom.

A close view is read from the scene. A distant one comes from pyramids, which one pass for each recipe fills in the
background. Either way a pixel has the label that `apply` would give it.
"""

import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from segment.base.composite import stretched
from segment.base.window import Window
from segment.base.workers import Workers
from segment.cluster.splits import ClassAssigner
from segment.editor.layers import Patch, paste, patches, reduced
from segment.editor.pyramid import Pyramid
from segment.label.areas import ClassAreas
from segment.label.pieces import Piece
from segment.label.summary import ClassSummary
from segment.model.model import Model
from segment.model.recipe import Recipe
from segment.scenes.scene import Scene

_WHOLE_SIDE = 1024  # The whole scene is shown with at most so many pixels a side.
_MOST_LAYER_BYTES = 2**29  # of the finest layer on disk
_FEATURE_BYTES = 56  # of a pixel, by a fitted recipe and a taught one
_MOST_DIRECT_STEP = 2  # Up to this, reading the scene is better than waiting for a pass.
_PIXELS_PER_TASK = 2**16


class View(NamedTuple):
    """A window of the layer at some step."""

    window: Window
    step: int


@dataclass
class _Pass:
    """The features of the whole scene by one recipe."""

    features: Pyramid
    valid: Pyramid
    done: float = 0.0  # as a share of the scene


class Views:
    """Draws an open scene. Any thread may call it."""

    def __init__(self, scene: Scene, scratch: Path, workers: Workers, stack: ExitStack) -> None:
        self._scene = scene
        self._scratch = scratch
        self._workers = workers
        self._stack = stack
        self._values = self._new_pyramid(scene.info.dtype)
        self._passes: dict[bytes, _Pass] = {}
        self._first: _Pass | None = None  # It also fills `_values`.
        self._lock = threading.Lock()
        self._last_read: tuple[bytes, View, list[Patch]] | None = None
        self._last_whole: tuple[Model, float, np.ndarray] | None = None

        grid = scene.info.grid
        step = 1
        while max(grid.height, grid.width) > step * _WHOLE_SIDE:
            step *= 2
        self.whole = View(reduced(grid.window, step), step)
        pixel_bytes = scene.info.band_count * scene.info.dtype.itemsize + _FEATURE_BYTES
        while step > 1 and reduced(scene.info.extent, step // 2).size * pixel_bytes <= _MOST_LAYER_BYTES:
            step //= 2
        self._finest_step = step

    def prepare(self, recipe: Recipe, workers: Workers) -> None:
        """Go through the scene for a recipe, unless that has been done. Call it from one thread only."""
        if _key(recipe) in self._passes:
            return
        own = _Pass(self._new_pyramid(np.dtype(np.float32)), self._new_pyramid(np.dtype(bool)))
        self._passes[_key(recipe)] = own
        self._first = self._first or own

        def note(activity: str, done: int, total: int) -> None:
            workers.progress(activity, done, total)
            own.done = (done - 1) / total

        step = self._finest_step
        for patch in patches(self._scene, recipe, self._scene.info.extent, step, replace(workers, progress=note)):
            self._keep(own, step, patch)
        own.done = 1

    def share_ready(self, recipe: Recipe) -> float:
        """How much of the scene can be seen from afar by this recipe, from 0 to 1."""
        own = self._passes.get(_key(recipe))
        return own.done if own else 0.0

    @property
    def share_pictured(self) -> float:
        """How much of the scene itself can be seen from afar."""
        return self._first.done if self._first else 0.0

    def picture(self, model: Model, view: View, bands: Sequence[int]) -> np.ndarray:
        """(rows, columns, 4) RGBA bytes of three bands, by the model's stretch."""
        info = self._scene.info
        values = np.zeros((len(bands), *view.window.shape), info.dtype)
        valid = np.zeros((1, *view.window.shape), bool)
        if self._is_direct(view, self._first):
            for patch in self._read(model.recipe, view):
                paste(patch.place, patch.values[list(bands)], view.window, values)
                paste(patch.place, patch.valid, view.window, valid)
        elif self._first:
            valid = self._first.valid.read(view.step, view.window, [0])
            values = self._values.read(view.step, view.window, bands)

        black, white = ((model.stretch - info.offsets) / info.scales)[:, bands]
        picture = np.empty((*view.window.shape, 4), np.uint8)
        for channel in range(len(bands)):
            picture[..., channel] = stretched(values[channel], black[channel], white[channel])
        picture[..., 3] = valid[0] * np.uint8(255)
        return picture

    def labels(self, model: Model, view: View) -> np.ndarray:
        """(rows, columns) of the model's values."""
        if view != self.whole:
            return self._labelled(model, view)
        ready = self.share_ready(model.recipe)
        last = self._last_whole
        if last is None or last[0] is not model or last[1] != ready:  # The areas and the page both ask for these.
            last = self._last_whole = (model, ready, self._labelled(model, view))
        return last[2]

    def classes(self, model: Model) -> list[ClassSummary]:
        """Each class with its area, going by the whole view. That is exact only if its step is 1."""
        window, step = self.whole
        grid = self._scene.info.grid
        if step > 1 and grid.transform:
            grid = grid.scaled(*window.shape, across=grid.width / window.width, down=grid.height / window.height)
        areas = ClassAreas(grid, model.k)
        areas.add(Piece(window, self.labels(model, self.whole)[np.newaxis]))
        pixels = np.rint(areas.pixels * self._scene.info.grid.window.size / window.size).astype(int).tolist()
        return [
            ClassSummary.of(entry, pixels[entry.value], areas.hectares(entry.value), mean=None, spread=None)
            for entry in model.classes
        ]

    def _labelled(self, model: Model, view: View) -> np.ndarray:
        count = model.recipe.feature_count
        features = np.zeros((count, *view.window.shape), np.float32)
        valid = np.zeros((1, *view.window.shape), bool)
        own = self._passes.get(_key(model.recipe))
        if self._is_direct(view, own):
            for patch in self._read(model.recipe, view):
                paste(patch.place, patch.features, view.window, features)
                paste(patch.place, patch.valid, view.window, valid)
        elif own:
            valid = own.valid.read(view.step, view.window, [0])
            features = own.features.read(view.step, view.window, range(count))

        points = features.reshape(count, -1)
        runs = np.split(points, range(_PIXELS_PER_TASK, view.window.size, _PIXELS_PER_TASK), axis=1)
        labels = np.concatenate(list(self._workers.map(partial(_assigned, ClassAssigner(model)), runs)))
        return np.asarray(labels.reshape(view.window.shape) * valid[0])

    def _is_direct(self, view: View, own: _Pass | None) -> bool:
        """Whether a view must be read from the scene."""
        is_ready = own is not None and own.done == 1
        return view.step < self._finest_step or (view.step <= _MOST_DIRECT_STEP and not is_ready)

    def _read(self, recipe: Recipe, view: View) -> list[Patch]:
        """A view's patches. The last are kept, since its picture and its labels after each edit all need them."""
        with self._lock:
            if self._last_read is None or self._last_read[:2] != (_key(recipe), view):
                self._last_read = None
                window = Window(*(side * view.step for side in view.window))
                found = list(patches(self._scene, recipe, window, view.step, self._workers))
                self._last_read = (_key(recipe), view, found)
            return self._last_read[2]

    def _keep(self, own: _Pass, step: int, patch: Patch) -> None:
        """Put a patch into the pyramids, at its own step and every coarser one. Its validity shows it, so goes last."""
        while step <= self.whole.step and patch.place.size:
            if own is self._first:
                self._values.add(step, patch.place, patch.values)
            own.features.add(step, patch.place, patch.features)
            own.valid.add(step, patch.place, patch.valid)
            patch = patch.halved()
            step *= 2

    def _new_pyramid(self, dtype: np.dtype) -> Pyramid:
        """A pyramid in a file without a name, which goes even if the process is killed."""
        return Pyramid(self._stack.enter_context(tempfile.TemporaryFile(dir=self._scratch)), dtype)


def _key(recipe: Recipe) -> bytes:
    """The same for recipes that give the same features."""
    return msgspec.json.encode(recipe, enc_hook=np.ndarray.tolist)


def _assigned(assign: ClassAssigner, features: np.ndarray) -> np.ndarray:
    labels = np.empty(features.shape[1], np.uint8)
    assign(np.ascontiguousarray(features), labels)
    return labels
