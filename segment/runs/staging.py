"""Where files are made before they are put in place, and what a failure to write them is called."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec

from segment.errors import InputError

Arguments = ParamSpec("Arguments")

_IN_USE_ON_WINDOWS = (5, 32)  # access denied, and sharing violation
_FROM_CALLBACK = "It was raised by a callback that was given to segment."


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a failure to write into one line."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if _FROM_CALLBACK in getattr(error, "__notes__", ()):
            raise
        if getattr(error, "winerror", None) in _IN_USE_ON_WINDOWS:
            raise InputError(
                f"A file in {folder} cannot be replaced ({error}). Close it wherever it is open, as in QGIS."
            ) from None
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"The outputs cannot be written to {folder} ({reason}). "
            "Check its free space and permissions, or give another `output`."
        ) from None


def keeping_its_errors(callback: Callable[Arguments, object]) -> Callable[Arguments, None]:
    """Wrap a user's callback, which runs while outputs are written, so that `writing_to` lets its errors through."""

    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        try:
            callback(*arguments, **keywords)
        except Exception as error:
            error.add_note(_FROM_CALLBACK)
            raise

    return call


@contextmanager
def new_stage(staging: Path) -> Iterator[Path]:
    """A new folder for one attempt, so that a task that is tried again never meets its own remains.

    It stays, to be published, unless the block fails.
    """
    output_folder = staging.parent.parent
    with writing_to(output_folder):
        stage = Path(tempfile.mkdtemp(dir=staging))
        try:
            yield stage
        except BaseException:
            shutil.rmtree(stage, ignore_errors=True)
            raise


def empty_folder(stage: Path) -> None:
    """Delete what an earlier pass wrote into a stage."""
    for file in stage.iterdir():
        file.unlink()
