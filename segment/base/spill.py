"""Arrays that wait in a temporary file, which has no name and so cannot be left behind."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

_SHARE_OF_FREE_SPACE = 0.25  # Outputs may need the same disk.


class _Slot(NamedTuple):
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype


class Spill:
    """It is only a cache: an array for which there is no room is dropped. One thread may use it at a time."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._file: IO[bytes] | None = None
        self._end = 0
        self._slots: dict[Hashable, _Slot] = {}
        self._free_starts: dict[int, list[int]] = defaultdict(list)  # by their bytes

    def __contains__(self, key: Hashable) -> bool:
        return key in self._slots

    def put(self, key: Hashable, values: np.ndarray) -> None:
        with suppress(OSError):
            file = self._opened()
            start = self._room_for(values.nbytes)
            if start is not None:
                file.seek(start)
                file.write(values.data)
                file.flush()
                self._slots[key] = _Slot(start, values.shape, values.dtype)

    def view(self, key: Hashable) -> np.ndarray:
        """An array as it lies in the file. It is good until the next `put`."""
        assert self._file is not None
        slot = self._slots[key]
        return np.memmap(self._file, slot.dtype, "r", slot.start, slot.shape)

    def take(self, key: Hashable) -> np.ndarray | None:
        """Bring an array back into memory, if it is here."""
        if key not in self._slots:
            return None
        values = np.array(self.view(key))
        self._free_starts[values.nbytes].append(self._slots.pop(key).start)
        return values

    def close(self) -> None:
        self._slots.clear()
        self._free_starts.clear()
        self._most_bytes = 0
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            free = shutil.disk_usage(tempfile.gettempdir()).free
            self._most_bytes = min(self._most_bytes, int(free * _SHARE_OF_FREE_SPACE))
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        return self._file

    def _room_for(self, size: int) -> int | None:
        if self._free_starts[size]:
            return self._free_starts[size].pop()
        if self._end + size > self._most_bytes:
            return None
        self._end += size
        return self._end - size
