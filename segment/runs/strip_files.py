"""The strips that the tiles of a batch need of each other, in scratch files that any worker can read.

A task of its own cuts from a tile the strips of all its neighbours. So a tile is opened once for them and not once
for each, in any order of the tiles and on any scheduler, and one that kills its worker takes no neighbour with it.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct, msgpack

from segment.base.bands import BandSet
from segment.base.options import ReadOptions
from segment.base.window import Window
from segment.base.workers import Workers
from segment.inputs.source import Source
from segment.scenes.census import Validity
from segment.scenes.copied import CopiedScene
from segment.scenes.opening import open_scene
from segment.scenes.scene import Scene, SceneInfo, Strip
from segment.scenes.strips import read_strips, restated


class _PackedStrips(Struct, kw_only=True):
    """The file of one tile's strips. It opens several times as fast as numpy's archives, which tells on small tiles."""

    dtype: str
    scales: list[float]
    offsets: list[float]
    values: dict[str, memoryview]
    valid: dict[str, memoryview]


class TileToCut(NamedTuple):
    """A tile, and the windows that its neighbours need of it."""

    source: Source
    copy: CopiedScene | None
    path: Path  # of the file to write
    windows: dict[str, Window]  # by their keys


class StoredStrip(NamedTuple):
    """Where a tile finds one of its strips."""

    path: Path
    key: str
    window: Window  # in the rows and columns of the tile that needs it


@dataclass(frozen=True, kw_only=True)
class TileReading:
    """How labelling reads the tiles of a batch, each by its own masks and scaling."""

    options: ReadOptions
    bands: BandSet
    validity: Validity

    def open(self, source: Source, workers: Workers) -> AbstractContextManager[Scene]:
        return open_scene(source, self.options, self.bands, workers, self.validity)


def cut_strips(reading: TileReading, tile: TileToCut, workers: Workers) -> None:
    """The task that writes a tile's strips."""
    opened = nullcontext(tile.copy) if tile.copy else reading.open(tile.source, workers)
    with opened as scene:
        strips = read_strips(scene, list(tile.windows.values()))
    packed = _PackedStrips(
        dtype=scene.info.dtype.str,
        scales=scene.info.scales.tolist(),
        offsets=scene.info.offsets.tolist(),
        values={key: strip.values.data for key, strip in zip(tile.windows, strips, strict=True)},
        valid={key: strip.valid.data for key, strip in zip(tile.windows, strips, strict=True)},
    )
    tile.path.write_bytes(msgpack.encode(packed))


def load_strips(stored_strips: Iterable[StoredStrip], info: SceneInfo) -> Iterator[Strip]:
    """A tile's strips, in the scale and offset of its `info`."""
    for path, key, window in stored_strips:
        packed = msgpack.decode(path.read_bytes(), type=_PackedStrips)
        # Copies, so that the rest of the file is let go.
        values = np.frombuffer(packed.values[key], packed.dtype).reshape(-1, *window.shape).copy()
        valid = np.frombuffer(packed.valid[key], bool).reshape(window.shape).copy()
        yield restated(Strip(window, values, valid), np.array(packed.scales), np.array(packed.offsets), info)
