"""Locks on an output folder. They are SQLite files, which can be shared on every system and die with their process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from segment.errors import InputError

_WAIT_SECONDS = 1


@contextmanager
def lock(file: Path, folder: Path, *, shared: bool) -> Iterator[None]:
    """Hold the lock `file` of an output folder, alone or with other sharers."""
    with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            database.execute("SELECT * FROM sqlite_master").fetchall()  # Only reading takes a shared lock.
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise InputError(
                f"Another run is writing to {folder}. Wait for it to end, or give another `output`."
            ) from None
        yield
