"""Decoded copies of small tiles, so that one opening serves to place a tile, to cut its strips and to label it.

Opening and decoding a small tile costs half as much as all the rest of its labelling.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from segment.base.workers import Progress, Workers
from segment.inputs.source import Source
from segment.raster.footprints import Footprint
from segment.runs.strip_files import TileReading
from segment.runs.tiles import TileMap, read_footprint
from segment.scenes.copied import CopiedScene

_MOST_TILE_VALUES = 2**22  # pixels times bands
_MOST_ROUND_VALUES = 2**29
_FREE_BYTES_PER_VALUE = 32  # The copies then leave most of a nearly full disk to the outputs.


@dataclass(frozen=True, kw_only=True)
class TileCopies:
    """The copies of one pass over a batch. A tile without one is opened for each step, to the same effect."""

    sources: Sequence[Source]
    reading: TileReading
    map_tiles: TileMap
    progress: Progress
    folder: Path
    _copies: dict[int, CopiedScene | None] = field(default_factory=dict)  # None where that was tried in vain

    def of(self, tile: int) -> CopiedScene | None:
        return self._copies.get(tile)

    def make(self, tiles: Sequence[int]) -> None:
        """Copy those of a round's tiles that are small enough for all of them to fit."""
        untried = [tile for tile in tiles if tile not in self._copies]
        if not untried:
            return
        room = min(_MOST_ROUND_VALUES, shutil.disk_usage(self.folder).free // _FREE_BYTES_PER_VALUE)
        most_values = min(_MOST_TILE_VALUES, room // len(tiles))
        if not self._is_small(untried[0], most_values):  # Tiles tend to be alike, and it is costly to try each.
            return
        task = partial(_copy_tile, self.reading, most_values)
        outcomes = self.map_tiles(task, [(self.sources[tile], self._path(tile)) for tile in untried])
        for done, (tile, outcome) in enumerate(zip(untried, outcomes, strict=True), 1):
            self._copies[tile] = outcome if isinstance(outcome, CopiedScene) else None
            self.progress("Reading tiles", done, len(untried))

    def footprints(self, tiles: Sequence[int]) -> Iterator[tuple[int, Footprint | None]]:
        """Where each tile lies, by its copy or else its header. None if it has no place, or cannot be opened."""
        task = partial(read_footprint, self.reading.options, self.reading.bands)
        from_headers = self.map_tiles(task, [self.sources[tile] for tile in tiles if not self.of(tile)])
        for tile in tiles:
            copy = self.of(tile)
            outcome = Footprint.of(copy.info.grid) if copy else next(from_headers)
            yield tile, outcome if isinstance(outcome, Footprint) else None

    def delete(self, tiles: Iterable[int]) -> None:
        for tile in self._copies.keys() & tiles:
            self._path(tile).unlink(missing_ok=True)
            del self._copies[tile]

    def _is_small(self, tile: int, most_values: int) -> bool:
        ((_, footprint),) = self.footprints([tile])
        if footprint is None:
            return False
        return footprint.grid.window.size * len(self.reading.bands.bands) <= most_values

    def _path(self, tile: int) -> Path:
        return self.folder / f"{tile}.copy"


def _copy_tile(
    reading: TileReading, most_values: int, tile: tuple[Source, Path], workers: Workers
) -> CopiedScene | None:
    source, path = tile
    with reading.open(source, workers) as scene:
        if scene.info.extent.size * scene.info.band_count > most_values:
            return None
        return CopiedScene.of(scene, path)
