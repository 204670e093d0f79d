"""Setting aside a file that is in the way, but that we did not write or that a user has changed."""

import hashlib
import os
import shutil
import tempfile
import time
from functools import cached_property
from pathlib import Path

from segment.base.bands import listing
from segment.inputs.paths import STATE_FOLDER

KEPT_FOLDER = "kept"


def checksum(path: Path) -> str | None:
    """A digest of a file's content, which unlike its time survives copying the folder. None if it is no file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


class Keeper:
    """Keeps one run's share of such files together, in a dated folder inside the output folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names: list[str] = []

    def set_aside(self, path: Path) -> None:
        """Move a file there, if it exists."""
        if os.path.lexists(path):
            os.replace(path, self._place_for(path))

    def copy_aside(self, path: Path) -> None:
        """Copy a file there, if it exists."""
        if path.is_file():
            shutil.copy2(path, self._place_for(path))

    def notes(self) -> list[str]:
        if not self._names:
            return []
        return [f"Set aside in {self._own_folder}, as changed or no longer of this map: {listing(self._names, 6)}."]

    def _place_for(self, path: Path) -> Path:
        place = self._own_folder / path.name
        if os.path.lexists(place):  # A batch that is labelled twice may set the same name aside twice.
            place = place.with_name(f"{len(self._names)}_{path.name}")
        self._names.append(path.name)
        return place

    @cached_property
    def _own_folder(self) -> Path:
        kept = self.folder / KEPT_FOLDER
        kept.mkdir(exist_ok=True)
        made = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H-%M-%S_"), dir=kept)
        own = kept / Path(made).name  # as the user spells the folder
        shutil.copymode(kept, own)
        (own / STATE_FOLDER).mkdir()  # It marks the maps here as outputs, so that they are never taken for scenes.
        return own
