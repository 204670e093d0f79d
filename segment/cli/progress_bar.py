"""A progress bar on the terminal, which is gone when the work is done."""

import sys

from rich.console import Console
from rich.progress import Progress


class ProgressBar:
    def __init__(self) -> None:
        self._display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
        self._task = self._display.add_task("")
        self._activity = ""
        self._display.start()

    def update(self, activity: str, done: int, total: int) -> None:
        if activity != self._activity:
            self._activity = activity
            self._display.reset(self._task, description=activity)
        self._display.update(self._task, completed=done, total=total)

    def stop(self) -> None:
        self._display.stop()
