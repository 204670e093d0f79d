"""A part of another scene."""

from dataclasses import replace

import numpy as np

from segment.base.window import Window
from segment.scenes.scene import LATTICE, Pixels, Scene


class Cropped:
    """A scene cut down to the lattice cells that a window touches. It keeps the whole grid."""

    def __init__(self, scene: Scene, window: Window) -> None:
        self._scene = scene
        self.info = replace(scene.info, extent=window.snap(*LATTICE).clip(scene.info.extent))

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        return self._scene.read(window, out, within)


def middle_of(scene: Scene, side: int) -> Cropped:
    """The middle of a scene, about `side` pixels square."""
    extent = scene.info.extent
    row = (extent.top + extent.bottom) // 2
    column = (extent.left + extent.right) // 2
    return Cropped(scene, Window(row, row, column, column).grow(side // 2))
