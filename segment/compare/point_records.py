"""What we know of each points file that we wrote, kept out of sight in its folder.

It tells a file that is untouched from one that holds someone's work, and how its points were chosen. The file itself
must not show the latter, or whoever fills it in would see the mapped class.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from segment.inputs.paths import STATE_FOLDER


@dataclass(frozen=True, kw_only=True)
class Strata:
    """The classes of the map from which points were drawn at random."""

    values: list[int]  # the map's value at each point
    sizes: dict[int, float]  # by value: hectares, or pixels on a map that is not on the ground


@dataclass(frozen=True, kw_only=True)
class PointRecord:
    """The points of one file, on the grid that they were chosen on."""

    transform: tuple[float, ...]  # six terms
    crs: str | None
    rows: list[int]
    columns: list[int]
    strata: Strata | None  # None for points that were not drawn at random
    layer_checksum: str | None  # of the GeoPackage as it was written


def record_path(folder: Path, checksum: str) -> Path:
    """Where the record lies of a table that had this checksum when it was written."""
    return _records_folder(folder) / f"{checksum}.json"


def read_record(path: Path) -> PointRecord | None:
    """The record at a path, or None if there is none that can be read."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=PointRecord)
    except (OSError, msgspec.DecodeError):
        return None


def records_in(folders: Iterable[Path]) -> Iterator[PointRecord]:
    """The records of all the points files that were ever written to some folders."""
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        paths = sorted(_records_folder(folder).glob("*.json"))
        yield from filter(None, map(read_record, paths))


def _records_folder(folder: Path) -> Path:
    return folder / STATE_FOLDER / "points"
