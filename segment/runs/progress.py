"""The progress file, which records what is finished in an output folder. docs/model-format.md describes it.

It is SQLite, which works alike on every system and which a killed process does not tear.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from segment.errors import InputError
from segment.runs import progress1
from segment.scenes.sample import Sample

VERSION = 2

_BUSY_SECONDS = 60
_CREATE_RECORDS = """
CREATE TABLE IF NOT EXISTS records (
    key TEXT PRIMARY KEY, settings TEXT, input TEXT, files TEXT, summary TEXT,
    method INTEGER NOT NULL, model TEXT, location TEXT
)
"""
_CREATE_SAMPLES = "CREATE TABLE IF NOT EXISTS samples (key TEXT PRIMARY KEY, sample BLOB)"

Summary = TypeVar("Summary")


@dataclass(frozen=True, kw_only=True)
class Record:
    """One set of outputs, and what it was made from."""

    settings: str
    input: str
    method: int
    model: str | None  # a digest of the model that labelled; None where format 1 did not say, like the next
    location: str | None  # a digest of where the scene lies
    files: dict[str, str | None]  # the checksum of each file as it was written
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
        self._database.row_factory = sqlite3.Row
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
                database.execute(_CREATE_RECORDS)
                database.execute(_CREATE_SAMPLES)
                database.execute(f"PRAGMA user_version = {VERSION}")

    def close(self) -> None:
        self._database.close()

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM records").fetchone() is None

    def all_keys(self) -> list[str]:
        return [row["key"] for row in self._database.execute("SELECT key FROM records")]

    def get(self, key: str) -> Record | None:
        row = self._database.execute("SELECT * FROM records WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        return Record(
            settings=row["settings"],
            input=row["input"],
            method=row["method"],
            model=row["model"],
            location=row["location"],
            files=json.loads(row["files"]),
            summary=json.loads(row["summary"]),
        )

    def put(self, key: str, record: Record) -> None:
        row = vars(record) | {"key": key, "files": json.dumps(record.files), "summary": json.dumps(record.summary)}
        values = ":key, :settings, :input, :files, :summary, :method, :model, :location"
        with self._database:
            self._database.execute(f"INSERT OR REPLACE INTO records VALUES ({values})", row)

    def delete(self, key: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM records WHERE key = ?", (key,))

    def mark_incomplete(self, keys: Iterable[str]) -> None:
        with self._database:
            self._database.executemany("UPDATE records SET summary = 'null' WHERE key = ?", [(key,) for key in keys])

    def put_sample(self, key: str, sample: Sample) -> None:
        """Keep sampled pixels until the batch's model has been checked against them."""
        arrays = {}
        for name, array in vars(sample).items():
            if array is not None:
                arrays[name] = (array.dtype.str, array.shape, array.tobytes())
        with self._database:
            self._database.execute(
                "INSERT OR REPLACE INTO samples VALUES (?, ?)", (key, msgspec.msgpack.encode(arrays))
            )

    def samples(self) -> Iterator[tuple[str, Sample]]:
        for key, packed in self._database.execute("SELECT key, sample FROM samples ORDER BY key"):
            arrays = {}
            for name, (dtype, shape, data) in msgspec.msgpack.decode(packed).items():
                arrays[name] = np.frombuffer(data, dtype).reshape(shape)
            yield key, Sample(**arrays)

    def has_sample(self, key: str) -> bool:
        return self._database.execute("SELECT 1 FROM samples WHERE key = ?", (key,)).fetchone() is not None

    def delete_samples(self) -> None:
        with self._database:
            self._database.execute("DELETE FROM samples")
