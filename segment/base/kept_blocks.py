"""Blocks that have been decoded and will be wanted again, so that no read decodes or fetches them twice.

GDAL's own cache cannot do this: it belongs to one handle, which one thread has, and it never goes to disk.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.spill import Spill
from segment.base.window import Window

_WANTED_BYTES = 2**26
_PASSED_BYTES = 2**25
_SPILLED_BYTES = 2**31  # A Sentinel-2 tile fits.

Decode = Callable[[Window, np.ndarray], None]  # fills an array with a window


class Blocks(NamedTuple):
    """How a file is cut into the pieces that are decoded whole."""

    extent: Window
    shape: tuple[int, int]
    are_slow: bool  # to decode, so much so that a copy on disk is far quicker
    are_fetched: bool
    hold_all_bands: bool  # If not, one band can be decoded without the others.

    def are_large(self, pixel_bytes: int) -> bool:
        return min(self.shape[0] * self.shape[1], self.extent.size) * pixel_bytes > _PASSED_BYTES


class _Key(NamedTuple):
    bands: Hashable
    block: Window


class _Shelf:
    """Arrays in memory, the longest unused first."""

    def __init__(self, most_bytes: int) -> None:
        self.arrays: OrderedDict[_Key, np.ndarray] = OrderedDict()
        self._room = most_bytes

    def take(self, key: _Key) -> np.ndarray | None:
        values = self.arrays.pop(key, None)
        if values is not None:
            self._room += values.nbytes
        return values

    def put(self, key: _Key, values: np.ndarray) -> list[tuple[_Key, np.ndarray]]:
        """Add an array, and return those that there is no more room for."""
        self.arrays[key] = values
        self._room -= values.nbytes
        evicted = []
        while self._room < 0:
            evicted.append(self.arrays.popitem(last=False))
            self._room += evicted[-1][1].nbytes
        return evicted


class KeptBlocks:
    """The blocks of one scene's files, in memory and then in a temporary file. It is safe to share between threads.

    A block that a read takes only a part of is kept until its last pixel has been read. `for_later_passes`, slow
    blocks all stay, and fetched ones stay until the first whole pass is under way.
    """

    def __init__(self, for_later_passes: bool = False) -> None:
        self._for_later_passes = for_later_passes
        self.in_whole_pass = False
        self._wanted = _Shelf(_WANTED_BYTES)
        self._passed = _Shelf(_PASSED_BYTES)  # A thread may be a little behind the one that read the last pixel.
        self._spill = Spill(_SPILLED_BYTES)
        self._decoding: dict[_Key, Future[np.ndarray]] = {}
        self._lock = threading.Lock()

    def read(self, bands: Hashable, blocks: Blocks, window: Window, out: np.ndarray, decode: Decode) -> None:
        """Fill `out` with a window of the bands that `bands` identifies."""
        covered = window.snap(*blocks.shape).clip(blocks.extent)
        keys = [_Key(bands, block) for block in covered.cut(*blocks.shape)]
        is_costly = blocks.are_slow or (blocks.are_fetched and not self.in_whole_pass)
        is_lasting = is_costly and self._for_later_passes
        if covered == window and not is_lasting and not any(map(self._has, keys)):
            decode(window, out)
            return
        are_large = blocks.are_large(len(out) * out.itemsize)  # They take many reads, which may come in any order.
        while keys:
            key = min(keys, key=self._decoding.__contains__)  # Other threads' blocks are waited for last.
            keys.remove(key)
            part = key.block.clip(window)
            has_last_pixel = (part.bottom, part.right) == (key.block.bottom, key.block.right)
            shelf = self._passed if has_last_pixel and not is_lasting and not are_large else self._wanted
            self._read_part(key, part, out[part.within(window)], shelf, decode)

    def close(self) -> None:
        with self._lock:
            self._spill.close()

    def _has(self, key: _Key) -> bool:
        return key in self._decoding or key in self._wanted.arrays or key in self._passed.arrays or key in self._spill

    def _read_part(self, key: _Key, part: Window, out: np.ndarray, shelf: _Shelf, decode: Decode) -> None:
        """Read a part of one block, and leave that on a shelf or on disk."""
        with self._lock:
            if key in self._spill and shelf is self._wanted:
                out[:] = self._spill.view(key)[part.within(key.block)]
                return
            get_values = self._claim(key, shelf, partial(_decoded, key.block, out, decode))
        out[:] = get_values()[part.within(key.block)]

    def _claim(self, key: _Key, shelf: _Shelf, decode: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
        """How to come by a block once the lock is released: it is there, another thread has it in hand, or this has."""
        if key in self._decoding:
            return self._decoding[key].result
        if key in self._passed.arrays:  # Its last pixel has been read already.
            shelf = self._passed
        found = [self._wanted.take(key), self._passed.take(key), self._spill.take(key)]
        for values in found:
            if values is not None:
                self._shelve(key, values, shelf)
                return partial(np.asarray, values)
        self._decoding[key] = Future()
        return partial(self._decode_for_all, key, shelf, decode)

    def _decode_for_all(self, key: _Key, shelf: _Shelf, decode: Callable[[], np.ndarray]) -> np.ndarray:
        try:
            values = decode()
        except BaseException as error:
            self._decoding.pop(key).set_exception(error)
            raise
        with self._lock:
            self._decoding.pop(key).set_result(values)
            self._shelve(key, values, shelf)
        return values

    def _shelve(self, key: _Key, values: np.ndarray, shelf: _Shelf) -> None:
        for evicted in shelf.put(key, values):
            if shelf is self._wanted:
                self._spill.put(*evicted)


def _decoded(block: Window, like: np.ndarray, decode: Decode) -> np.ndarray:
    values = np.empty((len(like), *block.shape), like.dtype)
    decode(block, values)
    return values
