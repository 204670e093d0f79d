"""The drafts of one model on one scene, each on disk before the page hears of it. docs/model-format.md has the file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from segment.editor.drafts import Answer, Draft
from segment.errors import InputError
from segment.model import storage
from segment.model.model import Model

VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS drafts (number INTEGER PRIMARY KEY, title TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS position (number INTEGER NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS saved (name TEXT NOT NULL, checksum TEXT NOT NULL, PRIMARY KEY (name, checksum));
INSERT INTO position SELECT 0, 0 WHERE NOT EXISTS (SELECT * FROM position);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class _Content(msgspec.Struct):
    """A draft as it is stored. It holds its whole model, so that a later release need not repeat the edits."""

    model: dict[str, Any]
    answers: tuple[Answer, ...]
    colors: dict[str, str]
    accuracies: tuple[tuple[int, float], ...]


class History:
    """Drafts in a row, of which one is current. Number 0 is the model as it was opened, and is not stored."""

    def __init__(self, path: Path, first: Draft) -> None:
        self._path = path
        self._first = first
        self._lock = threading.RLock()
        self._database = sqlite3.connect(path, check_same_thread=False)
        try:
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise InputError(f"{path} holds edits from a newer release. Upgrade segment, or give another `output`.")
            self._database.executescript(_SCHEMA)
            self._number, self.revision = self._database.execute("SELECT * FROM position").fetchone()
            self.draft = self._draft(self._number)
        except sqlite3.OperationalError:
            raise
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise InputError(f"{path} is damaged ({error}). Move it away, or give another `output`.") from None

    def close(self) -> None:
        self._database.close()

    def current(self) -> tuple[int, Draft]:
        """The revision, which every change raises, and the draft that it stands for."""
        with self._lock:
            return self.revision, self.draft

    def title(self, ahead: int) -> str | None:
        """The title of the edit that undoing (0) or redoing (1) would concern, if there is one."""
        with self._lock:
            row = self._database.execute("SELECT title FROM drafts WHERE number = ?", [self._number + ahead]).fetchone()
        return row[0] if row else None

    def add(self, draft: Draft) -> None:
        """Make a draft the current one, in place of any that were undone."""
        content = _Content(storage.to_plain(draft.model), draft.answers, draft.colors, draft.accuracies)
        number = self._number + 1
        with self._moving_to(number, draft):
            self._database.execute("DELETE FROM drafts WHERE number >= ?", [number])
            self._database.execute(
                "INSERT INTO drafts VALUES (?, ?, ?)", [number, draft.title, msgspec.json.encode(content)]
            )

    def move(self, steps: int) -> None:
        """Undo (-1) or redo (1), if there is anything to."""
        if self.title(ahead=max(steps, 0)) is not None:
            number = self._number + steps
            with self._moving_to(number, self._draft(number)):
                pass

    def has_saved(self, name: str, checksum: str | None) -> bool:
        """Whether saving ever gave a file of this name this checksum."""
        with self._lock:
            query = self._database.execute("SELECT * FROM saved WHERE name = ? AND checksum = ?", [name, checksum])
            return query.fetchone() is not None

    def note_saved(self, name: str, checksum: str | None) -> None:
        with self._lock, self._database:
            self._database.execute("INSERT OR IGNORE INTO saved VALUES (?, ?)", [name, checksum])

    @contextmanager
    def _moving_to(self, number: int, draft: Draft) -> Iterator[None]:
        """Commit the block's changes and a new position together. If that fails, nothing has changed."""
        with self._lock:
            with self._database:
                yield
                self._database.execute("UPDATE position SET number = ?, revision = revision + 1", [number])
            self._number = number
            self.revision += 1
            self.draft = draft

    def _draft(self, number: int) -> Draft:
        if number == 0:
            return self._first
        with self._lock:
            query = self._database.execute("SELECT title, content FROM drafts WHERE number = ?", [number])
            title, text = query.fetchone()
        content = msgspec.json.decode(text, type=_Content)
        return Draft(
            title=title,
            model=storage.restored(content.model, str(self._path), Model),
            answers=content.answers,
            colors=content.colors,
            accuracies=content.accuracies,
        )
