"""Planes of a whole scene at several steps, kept in a file so that memory does not grow with the scene."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from io import BufferedRandom

import numpy as np

from segment.base.window import Window
from segment.editor.layers import paste


class Pyramid:
    """Takes patches from one thread, and gives windows to any. What has not come yet is zero."""

    def __init__(self, file: BufferedRandom, dtype: np.dtype) -> None:
        self._file = file
        self._dtype = dtype
        self._starts: dict[int, list[tuple[Window, int]]] = defaultdict(list)  # by step: each patch, and its offset
        self._lock = threading.Lock()

    def add(self, step: int, place: Window, planes: np.ndarray) -> None:
        with self._lock:
            start = self._file.seek(0, 2)
            self._file.write(planes.tobytes())
            self._starts[step].append((place, start))

    def read(self, step: int, window: Window, planes: Sequence[int]) -> np.ndarray:
        """(planes, rows, columns) of a window of the layer at this step."""
        out = np.zeros((len(planes), *window.shape), self._dtype)
        with self._lock:
            for place, start in self._starts[step]:
                if place.clip(window).size:
                    paste(place, self._patch(place, start, planes), window, out)
        return out

    def _patch(self, place: Window, start: int, planes: Sequence[int]) -> np.ndarray:
        found = np.empty((len(planes), *place.shape), self._dtype)
        for target, plane in zip(found, planes, strict=True):
            self._file.seek(start + plane * target.nbytes)
            self._file.readinto(target.data)
        return found
