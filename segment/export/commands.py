"""The commands that a report prints. Each is whole, and works when pasted where the map was made."""

import os
import shlex
from dataclasses import dataclass

Words = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Commands:
    """What to run next on a map. A method gives None if it would need a scene that was only in memory."""

    folder: str
    model: str  # the file of the map's own model
    first: str | None = None  # a command that writes that file, if the run could not
    labels: str | None  # the file of the whole map
    scenes: Words | None
    one_scene: Words | None  # for a batch, one of its tiles
    reading: Words  # the flags that say what is data
    finishing: Words
    again: str | None  # the run itself
    options: str  # all of its flags
    versions: str

    def at_k(self, k: int) -> str | None:
        """Draw the map at another K of the sweep."""
        return self._script(self._apply(self.model, self._inside(f"k{k}"), "-k", str(k)))

    def merging(self, one: int, other: int) -> str | None:
        return self._relabelling(f"merged_{one}_{other}", "--merge", f"{one},{other}")

    def naming(self) -> str | None:
        return self._relabelling("named", "--name", "1=My class", "--color", "1=#1f78b4")

    def editing(self) -> str | None:
        if self.one_scene is None:
            return None
        return self._script(command("edit", self.model, *self.one_scene, *self.reading))

    def checking(self) -> str | None:
        if self.labels is None:
            return None
        return command("check-points", self.labels, "-o", self._inside("checked"))

    def _relabelling(self, name: str, *edits: str) -> str | None:
        """Edit the model, and draw the new one if there is a scene to draw."""
        folder = self._inside(name)
        edited = os.path.join(folder, os.path.basename(self.model))
        lines = [command("relabel", self.model, *edits, "-o", folder)]
        if drawing := self._apply(edited, folder):
            lines.append(drawing)
        return self._script(*lines)

    def _apply(self, model: str, folder: str, *flags: str) -> str | None:
        if self.scenes is None:
            return None
        return command("apply", model, *self.scenes, *flags, *self.reading, *self.finishing, "-o", folder)

    def _script(self, *lines: str | None) -> str | None:
        if None in lines:
            return None
        return "\n".join(filter(None, [self.first, *lines]))

    def _inside(self, name: str) -> str:
        return os.path.join(self.folder, name)


def command(*words: str) -> str:
    """A line for a shell, in which every word stays text."""
    return shlex.join(["segment", *words])
