"""The progress file, which records what is finished in an output folder. docs/batches.md describes it.

It is SQLite, which works alike on every system and which a killed process does not tear.
"""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from segment.errors import InputError
from segment.runs import progress1

VERSION = 2

_BUSY_SECONDS = 60
_CREATE_TABLE = """
CREATE TABLE IF NOT EXISTS records
(key TEXT PRIMARY KEY, settings TEXT, input TEXT, files TEXT, summary TEXT, method INTEGER NOT NULL)
"""

Summary = TypeVar("Summary")


@dataclass(frozen=True, kw_only=True)
class Record:
    """One set of outputs, and what it was made from."""

    settings: str
    input: str
    method: int
    files: list[str]
    summary: Any  # plain values; None while the files are being put in place

    @property
    def complete(self) -> bool:
        return self.summary is not None

    def summary_as(self, record: type[Summary]) -> Summary:
        return msgspec.convert(self.summary, record)


class ProgressFile:
    """The records of one output folder, by the name of their scene."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=_BUSY_SECONDS)
        try:
            self._prepare(path)
        except BaseException as error:
            self.close()
            if type(error) is sqlite3.DatabaseError:  # Its subclasses mean a full disk and the like.
                raise InputError(f"{path} is damaged. Delete it, and run again with `overwrite=True`.") from None
            raise

    def _prepare(self, path: Path) -> None:
        """Create the table, or bring that of an earlier format up to date."""
        database = self._database
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST;")
        with database:
            database.execute("BEGIN IMMEDIATE")  # Runs on other scenes may be opening it too.
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise InputError(f"{path} was written by a newer release. Upgrade segment, or give another `output`.")
            if version == 1:
                progress1.upgrade(database)
            if version < VERSION:
                database.execute(_CREATE_TABLE)
                database.execute(f"PRAGMA user_version = {VERSION}")

    def close(self) -> None:
        self._database.close()

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM records").fetchone() is None

    def get(self, key: str) -> Record | None:
        query = "SELECT settings, input, method, files, summary FROM records WHERE key = ?"
        row = self._database.execute(query, (key,)).fetchone()
        if row is None:
            return None
        settings, input, method, files, summary = row
        return Record(
            settings=settings, input=input, method=method, files=json.loads(files), summary=json.loads(summary)
        )

    def put(self, key: str, record: Record) -> None:
        row = (key, record.settings, record.input, json.dumps(record.files), json.dumps(record.summary), record.method)
        with self._database:
            self._database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", row)

    def mark_incomplete(self, keys: Iterable[str]) -> None:
        with self._database:
            self._database.executemany("UPDATE records SET summary = 'null' WHERE key = ?", [(key,) for key in keys])
