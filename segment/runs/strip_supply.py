"""Have each tile's strips cut before it is labelled, and delete them once no tile needs them."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from segment.base.bands import BandSet
from segment.base.options import ReadOptions
from segment.base.workers import Progress
from segment.inputs.source import Source
from segment.raster.footprints import Footprint
from segment.runs.neighbours import Neighbours
from segment.runs.strip_files import StoredStrip, StripCutter, TileToCut
from segment.runs.tiles import Failure, TileMap, read_footprint


def read_footprints(
    sources: Sequence[Source], options: ReadOptions, bands: BandSet, map_tiles: TileMap, progress: Progress
) -> list[Footprint | None]:
    """Where each tile lies. None for one that has no place, or cannot be opened."""
    footprints: list[Footprint | None] = []
    for outcome in map_tiles(partial(read_footprint, options, bands), sources):
        if outcome is None or isinstance(outcome, Failure):
            footprints.append(None)
        else:
            footprints.append(outcome._replace(crs=sys.intern(outcome.crs)))  # One copy serves all the tiles.
        progress("Finding neighbours", len(footprints), len(sources))
    return footprints


@dataclass(frozen=True, kw_only=True)
class StripSupply:
    """The strips for one pass over a batch. Tiles go by their position in it."""

    sources: Sequence[Source]
    neighbours: Neighbours
    waiting: set[int]  # the tiles that are yet to be labelled
    cutter: StripCutter
    map_tiles: TileMap
    progress: Progress
    folder: Path
    _cut: dict[int, Failure | None] = field(default_factory=dict)  # the tiles that were cut, and how that went

    def cut_for(self, tiles: Iterable[int]) -> None:
        """Cut those neighbours of some tiles that have not been cut yet."""
        uncut = sorted(self._neighbours_of(tiles).difference(self._cut))
        outcomes = self.map_tiles(self.cutter, map(self._to_cut, uncut))
        for done, (tile, outcome) in enumerate(zip(uncut, outcomes, strict=True), 1):
            self._cut[tile] = outcome
            self.progress("Reading tile edges", done, len(uncut))

    def strips_of(self, tile: int) -> tuple[StoredStrip, ...]:
        """The strips around a tile whose neighbours have been cut."""
        strips = []
        for neighbour in self.neighbours.of(tile):
            if self._cut[neighbour] is None:
                window = self.neighbours.strip(tile, neighbour, seen_from=tile)
                strips.append(StoredStrip(self._path(neighbour), tile, window))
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
        windows = {taker: self.neighbours.strip(taker, tile, seen_from=tile) for taker in takers}
        return TileToCut(self.sources[tile], self._path(tile), windows)

    def _path(self, tile: int) -> Path:
        return self.folder / f"{tile}.strips"
