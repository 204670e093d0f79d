"""Points for a person to name, and their files. Hours of answers go into those, so a changed one is never lost."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from segment.compare.point_records import PointRecord, Strata, read_record, record_path
from segment.errors import InputError
from segment.inputs.paths import STATE_FOLDER
from segment.raster.grid import Grid
from segment.raster.places import control_crs, map_crs
from segment.raster.point_files import Point, points_at, write_point_layer, write_point_table
from segment.runs.keeping import Keeper, checksum
from segment.runs.locks import lock
from segment.runs.staging import writing_to

_JOURNAL_ENDINGS = ("-wal", "-shm", "-journal")  # While a GeoPackage is open, its latest edits are in these.


@dataclass(frozen=True, kw_only=True)
class PointsResult:
    """Places whose class a person is to fill in.

    Attributes
    ----------
    points : tuple of Point
        Each with its `id`, its `x`, `y`, `lon` and `lat`, and its `row` and `column`.
    outputs : dict of str to str
        The paths of the files written: "points" for the CSV file, and "geopackage" with the `vector` extra.
    notes : tuple of str
        What was decided, or set aside.
    """

    points: tuple[Point, ...] = field(repr=False)
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The object that the command's `--json` prints."""
        return {
            "status": "done",
            "points": [point._asdict() for point in self.points],
            "outputs": self.outputs,
            "notes": list(self.notes),
            "error": None,
        }


def write_points(
    grid: Grid,
    rows: np.ndarray,
    columns: np.ndarray,
    path: Path | None,
    *,
    first_id: int = 1,
    overwrite: bool = False,
    notes: Sequence[str] = (),
    strata: Strata | None = None,
) -> PointsResult:
    """Number the centres of some pixels, and write them to the CSV file at `path`, if there is one, and its GeoPackage.

    Files that are there already need `overwrite`, unless they are these very points and untouched. Changed ones are
    then set aside. `strata` is for points that were drawn at random, and `notes` go into the result.
    """
    points = points_at(grid, rows, columns, first_id)
    notes = list(notes)
    if control_crs(grid):
        notes.append("Only control points or RPCs place the scene: x and y are pixels, and lon and lat are rough.")
    if path is None:
        return PointsResult(points=points, notes=tuple(notes))

    outputs = {"points": path}
    if find_spec("pyogrio"):
        outputs["geopackage"] = _layer_path(path)
    state = path.parent / STATE_FOLDER
    keeper = Keeper(path.parent)
    with writing_to(path.parent):
        state.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=state) as stage:
            staged = Path(stage, path.name)
            write_point_table(staged, points)
            if "geopackage" in outputs:
                write_point_layer(_layer_path(staged), points, grid)
            with lock(state / "points.lock", path.parent, shared=False):
                _make_room(path, staged, overwrite, keeper)
                _publish(staged, path, _record(grid, points, strata, staged))

    paths = {kind: os.fspath(file) for kind, file in outputs.items()}
    return PointsResult(points=points, outputs=paths, notes=(*notes, *keeper.notes()))


def _layer_path(table: Path) -> Path:
    return table.with_suffix(".gpkg")


def _record(grid: Grid, points: Sequence[Point], strata: Strata | None, table: Path) -> PointRecord:
    crs = map_crs(grid)
    return PointRecord(
        transform=tuple(grid.affine)[:6],
        crs=crs.wkt if crs else None,
        rows=[point.row for point in points],
        columns=[point.column for point in points],
        strata=strata,
        layer_checksum=checksum(_layer_path(table)),
    )


def _make_room(table: Path, staged: Path, overwrite: bool, keeper: Keeper) -> None:
    """Refuse to replace the files of a table, or set them aside together unless all are as we wrote them."""
    layer = _layer_path(table)
    journals = [Path(f"{layer}{ending}") for ending in _JOURNAL_ENDINGS]
    present = [file for file in (table, layer, *journals) if os.path.lexists(file)]
    if not present:
        return
    for file in present:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Move it, or give another `output`.")

    written = _checksums_as_written(table)
    changed = [file for file in present if file not in written or written[file] != checksum(file)]
    if changed and not overwrite:
        raise InputError(
            f"{changed[0]} exists, and may hold answers. Give another `output`, or `overwrite=True` to set it aside."
        )
    if changed:
        for file in present:
            keeper.set_aside(file)
        return
    if not overwrite and checksum(table) != checksum(staged):
        raise InputError(f"{table} exists with other points. Give `overwrite=True` to replace it, or another `output`.")
    layer.unlink(missing_ok=True)


def _checksums_as_written(table: Path) -> dict[Path, str | None]:
    """The checksums that we gave a table and its GeoPackage. There are none if the table is not as we wrote it."""
    found = checksum(table)
    if found is None:
        return {}
    record = read_record(record_path(table.parent, found))
    if record is None:
        return {}
    return {table: found, _layer_path(table): record.layer_checksum}


def _publish(staged: Path, table: Path, record: PointRecord) -> None:
    """Move the files into place, the record first, so that a stop on the way leaves none that we do not know."""
    staged_record = staged.with_suffix(".json")
    staged_record.write_bytes(msgspec.json.encode(record))
    place = record_path(table.parent, str(checksum(staged)))
    place.parent.mkdir(exist_ok=True)
    os.replace(staged_record, place)
    os.replace(staged, table)
    if record.layer_checksum:
        os.replace(_layer_path(staged), _layer_path(table))
