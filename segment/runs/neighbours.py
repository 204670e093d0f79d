"""Which tiles of a batch adjoin on one pixel grid. The time and the memory grow in step with the number of tiles."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from segment.base.window import Window
from segment.inputs.source import Source
from segment.raster.footprints import Footprint, PlacedTile, by_crs, pixel_boxes

_SIZE_DIGITS = 7  # Pixel sizes that agree this far are the same.
_STEPS_PER_PIXEL = 256  # Corners within half a step of a grid's lines lie on it.
_WORD = re.compile(r"[^\W_]+")


class Neighbours:
    """For each tile, by its position in the batch, those that lie within a halo of it on its pixel grid."""

    def __init__(self, sources: Sequence[Source], footprints: Sequence[Footprint | None], halo: int) -> None:
        self._sources = sources
        self._halo = halo
        self._boxes: dict[int, Window] = {}
        self._adjoining: dict[int, list[int]] = defaultdict(list)
        for boxes in _boxes_by_grid(footprints):
            self._boxes.update(boxes)
            self._link(boxes)

    def of(self, tile: int) -> list[int]:
        """A tile's neighbours, in an order that does not depend on that of the batch."""
        return sorted(self._adjoining.get(tile, ()), key=self._boxes.__getitem__)

    def strips(self, tile: int, neighbour: int, *, seen_from: int) -> dict[str, Window]:
        """The parts of a neighbour in a tile's halo, each by a key, in the rows and columns of one of the two."""
        box = self._boxes[tile]
        outer = box.grow(self._halo)
        sides = {
            "above": outer._replace(bottom=box.top),
            "below": outer._replace(top=box.bottom),
            "left": box._replace(left=outer.left, right=box.left),
            "right": box._replace(left=box.right, right=outer.right),
        }
        origin = self._boxes[seen_from]
        reached = {f"{side} {tile}": window.clip(self._boxes[neighbour]) for side, window in sides.items()}
        return {key: window.moved(-origin.top, -origin.left) for key, window in reached.items() if window.size}

    def _link(self, boxes: dict[int, Window]) -> None:
        """Find the neighbours among the tiles of one grid."""
        cell_shape = _typical_shape(list(boxes.values()))
        stacks = _stacks(boxes, cell_shape)
        index = _BoxIndex(cell_shape)
        for stack in stacks:
            around = Window.around(boxes[tile] for tile in stack)
            for earlier in index.meeting(around.grow(self._halo)):
                for one, other in self._of_one_date(stack, stacks[earlier]):
                    if _adjoin(boxes[one], boxes[other], self._halo):
                        self._adjoining[one].append(other)
                        self._adjoining[other].append(one)
            index.add(around)

    def _of_one_date(self, stack: list[int], other_stack: list[int]) -> list[tuple[int, int]]:
        """Pair the tiles of two places: those whose paths agree in every word that is found at both places."""
        if len(stack) == len(other_stack) == 1:
            return [(stack[0], other_stack[0])]
        words = {tile: _words(self._sources[tile]) for tile in stack}
        other_words = {tile: _words(self._sources[tile]) for tile in other_stack}
        shared = frozenset().union(*words.values()) & frozenset().union(*other_words.values())
        tiles = _told_apart(words, shared)
        other_tiles = _told_apart(other_words, shared)
        return [(tile, other_tiles[key]) for key, tile in tiles.items() if key in other_tiles]


_Words = frozenset[tuple[int, str]]  # those of a path, each with its position


def _words(source: Source) -> _Words:
    return frozenset(enumerate(_WORD.findall(source.absolute().location)))


def _told_apart(words: dict[int, _Words], shared: _Words) -> dict[_Words, int]:
    """Tiles by which of the shared words they have, without those that have the same as another."""
    alike = defaultdict(list)
    for tile, own in words.items():
        alike[own & shared].append(tile)
    return {key: tiles[0] for key, tiles in alike.items() if len(tiles) == 1}


def _boxes_by_grid(footprints: Sequence[Footprint | None]) -> Iterator[dict[int, Window]]:
    """For each pixel grid, its tiles with their rows and columns on it."""
    placed = [(str(tile), footprint) for tile, footprint in enumerate(footprints) if footprint]
    for same_crs in by_crs(placed).values():
        by_size = defaultdict(list)
        for name, footprint in same_crs:
            size = tuple(f"{side:.{_SIZE_DIGITS}g}" for side in footprint.grid.pixel_size)
            by_size[size].append((name, footprint))
        for same_size in by_size.values():
            yield from _boxes_by_alignment(same_size)


def _boxes_by_alignment(tiles: list[PlacedTile]) -> Iterator[dict[int, Window]]:
    _, frame = tiles[0]
    corners = pixel_boxes(tiles, frame)[:, :2]
    steps = np.rint(corners * _STEPS_PER_PIXEL).astype(np.int64)
    pixels, fractions = np.divmod(steps, _STEPS_PER_PIXEL)
    grids: dict[bytes, dict[int, Window]] = defaultdict(dict)
    for (name, footprint), pixel, fraction in zip(tiles, pixels, fractions, strict=True):
        left, top = pixel.tolist()
        grids[fraction.tobytes()][int(name)] = Window(0, footprint.height, 0, footprint.width).moved(top, left)
    return iter(grids.values())


def _typical_shape(boxes: list[Window]) -> tuple[int, int]:
    """The root mean square of the heights and of the widths. A box covers few cells of that shape, on average."""
    shapes = np.array([box.shape for box in boxes], float)
    height, width = np.sqrt(np.square(shapes).mean(axis=0))
    return math.ceil(height), math.ceil(width)


def _stacks(boxes: dict[int, Window], cell_shape: tuple[int, int]) -> list[list[int]]:
    """Group the tiles that cover the same ground, so that many dates of one place are not compared in pairs."""
    stacks: list[list[int]] = []
    index = _BoxIndex(cell_shape)
    for tile in sorted(boxes, key=boxes.__getitem__):
        box = boxes[tile]
        for at in index.meeting(box):
            if _cover_same_ground(box, index.boxes[at]):
                stacks[at].append(tile)
                break
        else:
            stacks.append([tile])
            index.add(box)
    return stacks


def _cover_same_ground(one: Window, other: Window) -> bool:
    return one.clip(other).size > max(one.size, other.size) / 2


def _adjoin(one: Window, other: Window, halo: int) -> bool:
    """Whether two tiles lie within a halo of each other. One in the midst of the other is a clip of another scene."""
    if not one.grow(halo).clip(other).size:
        return False
    shared = one.clip(other)
    if not shared.size:
        return True
    around_shared = shared.grow(1)
    is_in_midst = around_shared in (around_shared.clip(one), around_shared.clip(other))
    return not is_in_midst and not _cover_same_ground(one, other)


class _BoxIndex:
    """Boxes, numbered as they are added, and filed under each cell of a lattice that they touch."""

    def __init__(self, cell_shape: tuple[int, int]) -> None:
        self.boxes: list[Window] = []
        self._cell_shape = cell_shape
        self._by_cell: dict[tuple[int, int], list[int]] = defaultdict(list)

    def add(self, box: Window) -> None:
        for cell in self._cells(box):
            self._by_cell[cell].append(len(self.boxes))
        self.boxes.append(box)

    def meeting(self, box: Window) -> list[int]:
        """The numbers of the boxes that share a pixel with this one."""
        near: set[int] = set()
        for cell in self._cells(box):
            near.update(self._by_cell.get(cell, ()))
        return [at for at in sorted(near) if self.boxes[at].clip(box).size]

    def _cells(self, box: Window) -> Iterator[tuple[int, int]]:
        height, width = self._cell_shape
        rows = range(box.top // height, math.ceil(box.bottom / height))
        columns = range(box.left // width, math.ceil(box.right / width))
        return product(rows, columns)
