"""The measures of finished objects, which wait on disk until their polygons are traced."""

from pathlib import Path

import numpy as np

from segment.objects.tallies import ObjectTable


class TableFile:
    """A row for each object of a scene, in the order of their numbers."""

    def __init__(self, path: Path, band_count: int) -> None:
        self.path = path
        by_band = np.dtype((np.float64, (band_count,)))
        self._row = np.dtype({"names": ObjectTable._fields, "formats": [np.uint8, np.uint8, by_band, by_band]})
        path.write_bytes(b"")

    def append(self, table: ObjectTable) -> None:
        """Add the objects that have the next numbers."""
        rows = np.rec.fromarrays(list(table), self._row)
        with self.path.open("ab") as file:
            file.write(rows.tobytes())

    def read(self, numbers: np.ndarray) -> ObjectTable:
        """The objects with these numbers, which count from 1."""
        rows = np.memmap(self.path, self._row, mode="r")[numbers - 1]
        return ObjectTable(*(rows[name] for name in ObjectTable._fields))
