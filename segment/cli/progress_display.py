"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segment.cli.progress_bar import ProgressBar

_SECONDS_BETWEEN_LINES = 2
_SECONDS_BETWEEN_LOOKS = 0.25


class ProgressDisplay:
    """A clock of its own shows even a step that reports only once."""

    def __init__(self, quiet: bool, note: Callable[..., None]) -> None:
        """`note` prints any notes that were held back, and then its arguments."""
        self._quiet = quiet
        self._note = note
        self._on_terminal = sys.stderr.isatty()  # rich's bar puts a stand-in in its place, which may not say.
        self._bar: ProgressBar | None = None
        self._line: str | None = None
        self._stopped = threading.Event()
        self._lock = threading.RLock()

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._quiet:
            threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self.stop()

    def update(self, activity: str, done: int, total: int) -> None:
        with self._lock:
            if self._quiet or self._stopped.is_set():
                return
            self._line = f"{activity}: {done:,} of {total:,}" if total > 1 else activity
            if self._on_terminal:
                self._note()
                self._show_bar(activity, done, total)

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            if self._bar:
                self._bar.stop()

    def _show_bar(self, activity: str, done: int, total: int) -> None:
        if self._bar is None:
            from segment.cli.progress_bar import ProgressBar

            self._bar = ProgressBar()
        self._bar.update(activity, done, total)

    def _watch(self) -> None:
        """A log gets nothing until the input is open, so that bad input gets its one line and no more."""
        shown = None
        due = time.monotonic() + _SECONDS_BETWEEN_LINES
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            with self._lock:
                if self._stopped.is_set() or time.monotonic() < due:
                    continue
                if self._on_terminal and self._line is None:
                    self._show_bar("Opening", 0, 1)
                elif not self._on_terminal and self._line != shown:
                    shown = self._line
                    self._note(shown)
                    due = time.monotonic() + _SECONDS_BETWEEN_LINES
