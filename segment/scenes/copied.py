"""A small scene that has been read once, and is read again from a scratch file without being opened or decoded."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segment.base.window import Window
from segment.scenes.census import Census
from segment.scenes.scene import LATTICE, Pixels, Scene, SceneInfo


@dataclass(frozen=True, kw_only=True)
class CopiedScene:
    """It holds no pixels and no open file, so it can be sent to any worker that sees its `path`."""

    info: SceneInfo
    path: Path  # the values of the extent, and then which of its pixels are valid
    cloudy: int
    partial: int
    census: Census

    @classmethod
    def of(cls, scene: Scene, path: Path) -> "CopiedScene":
        """Read all of a scene into a file."""
        pixels = scene.read(scene.info.extent)
        with path.open("wb") as file:
            file.write(np.ascontiguousarray(pixels.values, scene.info.dtype).data)
            file.write(np.ascontiguousarray(pixels.valid).data)
        whole = scene.info.grid.window.snap(*LATTICE)
        info = replace(scene.info, block_shape=whole.shape, fetched_bytes=0)
        return cls(info=info, path=path, cloudy=pixels.cloudy, partial=pixels.partial, census=pixels.census)

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        """Read a window. The first of the extent has the counts of all, so those of a pass add up as the scene's do."""
        assert within is None, "A mask applies before the copy is made."
        extent = self.info.extent
        stored = np.fromfile(self.path, np.uint8)
        values = stored[: -extent.size].view(self.info.dtype).reshape(-1, *extent.shape)[window.within(extent)]
        valid = stored[-extent.size :].view(bool).reshape(extent.shape)[window.within(extent)]
        if out is not None:
            out[...] = values
            values = out
        if (window.top, window.left) != (extent.top, extent.left):
            return Pixels(values, valid)
        return Pixels(values, valid, cloudy=self.cloudy, partial=self.partial, census=self.census)
