"""Have each tile's strips cut before it is labelled, and delete them once no tile needs them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from segment.base.window import Window
from segment.base.workers import Progress
from segment.inputs.source import Source
from segment.runs.neighbours import Neighbours
from segment.runs.strip_files import StoredStrip, TileReading, TileToCut, cut_strips
from segment.runs.tile_copies import TileCopies
from segment.runs.tiles import Failure, TileMap


@dataclass(frozen=True, kw_only=True)
class StripSupply:
    """The strips for one pass over a batch. Tiles go by their position in it."""

    sources: Sequence[Source]
    neighbours: Neighbours
    waiting: set[int]  # the tiles that are yet to be labelled
    reading: TileReading
    copies: TileCopies
    map_tiles: TileMap
    progress: Progress
    folder: Path
    _cut: dict[int, Failure | None] = field(default_factory=dict)  # the tiles that were cut, and how that went

    def is_yet_to_cut(self, tile: int) -> bool:
        """Whether a tile has strips that a waiting neighbour needs, and has not been cut."""
        return tile not in self._cut and not self.waiting.isdisjoint(self.neighbours.of(tile))

    def cut_for(self, tiles: Iterable[int]) -> None:
        """Cut those neighbours of some tiles that have not been cut yet."""
        uncut = sorted(self._neighbours_of(tiles).difference(self._cut))
        outcomes = self.map_tiles(partial(cut_strips, self.reading), map(self._to_cut, uncut))
        for done, (tile, outcome) in enumerate(zip(uncut, outcomes, strict=True), 1):
            self._cut[tile] = outcome
            self.progress("Reading tile edges", done, len(uncut))

    def strips_of(self, tile: int) -> tuple[StoredStrip, ...]:
        """The strips around a tile whose neighbours have been cut."""
        strips = []
        for neighbour in self.neighbours.of(tile):
            if self._cut[neighbour] is None:
                for key, window in self.neighbours.strips(tile, neighbour, seen_from=tile).items():
                    strips.append(StoredStrip(self._path(neighbour), key, window))
        return tuple(strips)

    def has_failed(self, tile: int) -> bool:
        """Whether a tile could not be cut. An empty one has not failed."""
        failure = self._cut[tile]
        return failure is not None and not failure.empty

    def release(self, tiles: Sequence[int]) -> None:
        """Note that some tiles have been dealt with, and delete the files that no other needs."""
        self.waiting.difference_update(tiles)
        for tile in self._neighbours_of(tiles):
            if self.waiting.isdisjoint(self.neighbours.of(tile)):
                self._path(tile).unlink(missing_ok=True)
                del self._cut[tile]

    def _neighbours_of(self, tiles: Iterable[int]) -> set[int]:
        return {neighbour for tile in tiles for neighbour in self.neighbours.of(tile)}

    def _to_cut(self, tile: int) -> TileToCut:
        takers = [other for other in self.neighbours.of(tile) if other in self.waiting]
        windows: dict[str, Window] = {}
        for taker in takers:
            windows |= self.neighbours.strips(taker, tile, seen_from=tile)
        return TileToCut(source=self.sources[tile], copy=self.copies.of(tile), path=self._path(tile), windows=windows)

    def _path(self, tile: int) -> Path:
        return self.folder / f"{tile}.strips"
