"""A window together with the pixels around it."""

from dataclasses import dataclass, replace

import numpy as np

from segment.base.window import Window
from segment.scenes.scene import LATTICE, Pixels, Scene


@dataclass(frozen=True)
class HaloWindow:
    """A window with at least a halo of pixels on each side. Those beyond the scene's extent are not valid."""

    window: Window
    held: Window  # what `pixels` covers
    pixels: Pixels

    @property
    def values(self) -> np.ndarray:
        """The values of the window alone."""
        return self.pixels.values[self.window.within(self.held)]

    @property
    def valid(self) -> np.ndarray:
        """The validity of the window alone."""
        return self.pixels.valid[self.window.within(self.held)]


def read_padded(scene: Scene, window: Window, held: Window) -> Pixels:
    """Read `window` into arrays that cover `held`. The rest of them is zero, and not valid."""
    info = scene.info
    values = np.zeros((info.band_count, *held.shape), info.dtype)
    valid = np.zeros(held.shape, bool)
    if not window.size:
        return Pixels(values, valid)
    inner = window.within(held)
    pixels = scene.read(window, values[inner])
    valid[inner] = pixels.valid
    return replace(pixels, values=values, valid=valid)


def read_with_halo(scene: Scene, window: Window, halo: int) -> HaloWindow:
    """Read any one window and its halo. For a whole scene, `walk` gives the same and decodes nothing twice."""
    held = window.grow(halo).snap(*LATTICE)
    return HaloWindow(window, held, read_padded(scene, held.clip(scene.info.extent), held))
