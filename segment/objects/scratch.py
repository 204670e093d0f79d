"""Arrays that wait on disk, so that memory does not grow with the scene."""

import pickle
import threading
from collections.abc import Iterator
from io import BufferedRandom
from typing import Generic, TypeVar

import numpy as np

from segment.base.window import Window

Item = TypeVar("Item")


class ScratchImage:
    """One record for each pixel of an extent, in a file. Threads may share it."""

    def __init__(self, file: BufferedRandom, extent: Window, dtype: np.dtype) -> None:
        self.dtype = dtype
        self._file = file
        self._extent = extent
        self._lock = threading.Lock()

    def write(self, window: Window, records: np.ndarray) -> None:
        with self._lock:
            for row, line in enumerate(records.view(np.uint8), window.top):
                self._seek(row, window.left)
                self._file.write(line.data)

    def read(self, window: Window) -> np.ndarray:
        """The records of any window that meets the extent. Those beyond it are zero."""
        inside = window.clip(self._extent)
        records = np.zeros(window.shape, self.dtype)
        lines = records[inside.within(window)].view(np.uint8)
        with self._lock:
            for row, line in enumerate(lines, inside.top):
                self._seek(row, inside.left)
                self._file.readinto(line.data)
        return records

    def _seek(self, row: int, column: int) -> None:
        extent = self._extent
        pixels_before = (row - extent.top) * extent.width + column - extent.left
        self._file.seek(pixels_before * self.dtype.itemsize)


class ScratchStack(Generic[Item]):
    """Items in a file of our own, which come back last first."""

    def __init__(self, file: BufferedRandom) -> None:
        self._file = file
        self._starts: list[int] = []

    def push(self, item: Item) -> None:
        self._starts.append(self._file.tell())
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def backwards(self) -> Iterator[Item]:
        for start in reversed(self._starts):
            self._file.seek(start)
            yield pickle.load(self._file)
