"""The output folder: who may write to it, what is finished there, and how files appear whole.

Files are made in a staging folder and renamed into place. Progress and locks are SQLite files, which work alike on
every system and which a killed process neither tears nor leaves locked.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segment.errors import InputError
from segment.inputs.paths import STATE_FOLDER

PROGRESS_VERSION = 1
_STALE_SIDECARS = (".aux.xml", ".ovr", ".msk", ".vat.dbf")


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Record:
    """One set of outputs, and what it was made from."""

    settings: str
    input: str
    files: list[str]
    summary: dict[str, Any] | None  # None while the files are being put in place


@contextmanager
def writing_to(folder: str | Path) -> Iterator[None]:
    """Turn a failure to write into one line."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"The outputs cannot be written to {folder} ({reason}). "
            "Check its free space and permissions, or give another -o."
        ) from None


class Folder:
    def __init__(self, path: Path, staging: Path, progress: sqlite3.Connection, overwrite: bool, kept: str) -> None:
        self.path, self.staging, self.overwrite = path, staging, overwrite
        self._progress, self._kept = progress, kept

    def record(self, key: str) -> Record | None:
        row = self._progress.execute("SELECT * FROM records WHERE key = ?", (key,)).fetchone()
        return row and Record(row[1], row[2], json.loads(row[3]), json.loads(row[4]))

    def finished(self, key: str, settings: str, input: str) -> Record | None:
        """The record of these very outputs, if all of them are there."""
        record = None if self.overwrite else self.record(key)
        same = record and record.summary is not None and (record.settings, record.input) == (settings, input)
        return record if record and same and all((self.path / name).exists() for name in record.files) else None

    def check_free(self, key: str, names: Sequence[str], settings: str, input: str | None) -> None:
        """Refuse to replace a file, unless the same work wrote it or its run was killed. None stands for any input."""
        record = self.record(key)
        same = record and record.settings == settings and input in (None, record.input)
        ours = record.files if record and (same or record.summary is None) else []
        for name in (name for name in names if name != self._kept):
            if os.path.isdir(self.path / name):
                raise InputError(f"{self.path / name} is a folder. Move it, or give another -o.")
            if not self.overwrite and name not in ours and os.path.lexists(self.path / name):
                origin = (
                    "" if not record else " from other settings" if record.settings != settings else " from other input"
                )
                raise InputError(f"{self.path / name} exists{origin}. Give --overwrite to replace it, or another -o.")

    def release(self, keys: Iterable[str]) -> None:
        """Mark outputs as to be replaced, so that the rerun of a killed --overwrite goes on replacing them."""
        with self._progress:
            self._progress.executemany("UPDATE records SET summary = 'null' WHERE key = ?", ((key,) for key in keys))

    def publish(self, key: str, stage: Path, settings: str, input: str, summary: dict[str, Any]) -> None:
        """Move a stage's files into place, and remove what described the files that they replace."""
        names, old = sorted(set(os.listdir(stage)) - {self._kept}), self.record(key)
        former = old.files if old else []
        if old and not self.overwrite and old.summary is not None and (old.settings, old.input) == (settings, input):
            fresh = [name for name in names if not (self.path / name).exists()]  # The others may have been edited.
            stale: set[str] = set()
        else:
            fresh, stale = names, set(former)
            for name in names:
                if name.endswith((".tif", ".png", ".vrt")):
                    stale.update(name + suffix for suffix in _STALE_SIDECARS)
                    stale.update([os.path.splitext(name)[0] + ".qml"] if self.overwrite or old else [])
        self._store(key, Record(settings, input, sorted({*names, *former} - {self._kept}), None))
        for name in fresh:
            os.replace(stage / name, self.path / name)
        for name in stale - {*names, self._kept}:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self.path, os.path.basename(name)))
        self._store(key, Record(settings, input, names, summary))
        shutil.rmtree(stage)

    def _store(self, key: str, record: Record) -> None:
        row = (key, record.settings, record.input, json.dumps(record.files), json.dumps(record.summary))
        with self._progress:
            self._progress.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)


@contextmanager
def open_folder(output: str, scene: str | None, overwrite: bool, given_model: str | None = None) -> Iterator[Folder]:
    """Lock the folder for one scene, beside runs on other scenes, or wholly for a batch when `scene` is None.

    A `given_model` that lies in the folder is never replaced or removed.
    """
    path = Path(output)
    state = path / STATE_FOLDER
    created = [folder for folder in (state, path, *path.parents) if not os.path.lexists(folder)]
    staging = state / f"staging-{digest(scene and scene.lower())[:12]}"
    with writing_to(path), ExitStack() as stack:
        stack.callback(_remove_if_unused, state, created)
        state.mkdir(parents=True, exist_ok=True)
        stack.enter_context(_lock(state / "lock", path, shared=scene is not None))
        stack.enter_context(_lock(staging.with_suffix(".lock"), path, shared=False))
        for abandoned in [staging] if scene else state.glob("staging-*/"):
            shutil.rmtree(abandoned, ignore_errors=True)
        staging.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        progress = stack.enter_context(closing(_open_progress(state / "progress.sqlite")))
        given = Path(given_model or os.devnull).resolve()
        yield Folder(path, staging, progress, overwrite, given.name if given.parent == path.resolve() else "")


@contextmanager
def _lock(file: Path, folder: Path, shared: bool) -> Iterator[None]:
    with closing(sqlite3.connect(file, timeout=1, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            lock.execute("SELECT * FROM sqlite_master").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise InputError(f"Another run is writing to {folder}. Wait for it to end, or give another -o.") from None
        yield


def _open_progress(file: Path) -> sqlite3.Connection:
    progress = sqlite3.connect(file, timeout=60)
    try:
        if progress.execute("PRAGMA user_version").fetchone()[0] > PROGRESS_VERSION:
            raise InputError(f"{file} was written by a newer release. Upgrade segment, or give another -o.")
        progress.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST;"
            "CREATE TABLE IF NOT EXISTS records"
            " (key TEXT PRIMARY KEY, settings TEXT, input TEXT, files TEXT, summary TEXT);"
            f"PRAGMA user_version = {PROGRESS_VERSION};"
        )
    except BaseException as error:
        progress.close()
        if type(error) is sqlite3.DatabaseError:
            raise InputError(f"{file} is damaged. Delete it, and run again with --overwrite.") from None
        raise
    return progress


def _remove_if_unused(state: Path, created: list[Path]) -> None:
    """A run that made the folder and put nothing in it takes it away again."""
    with suppress(OSError, InputError, sqlite3.Error):
        if state in created:
            with (
                _lock(state / "lock", state, shared=False),
                closing(sqlite3.connect(state / "progress.sqlite")) as progress,
                suppress(sqlite3.OperationalError),
            ):
                if progress.execute("SELECT 1 FROM records").fetchone():
                    return
            shutil.rmtree(state)
    for folder in created:
        with suppress(OSError):
            folder.rmdir()
