"""What the user sees. Results go to stdout; progress, notes and errors go to stderr.

This is loaded for `--help` too, so whatever needs numpy is imported where it is used.
"""

from __future__ import annotations

import json
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from segment.base.spelling import with_flags
from segment.base.urls import redact
from segment.cli.progress_display import ProgressDisplay
from segment.errors import InputError, UsageError

if TYPE_CHECKING:
    from segment.compare.assessment import Assessment
    from segment.label.summary import ClassSummary
    from segment.model.model import Model
    from segment.runs.change_result import ChangeResult
    from segment.runs.points import PointsResult
    from segment.runs.result import BatchResult, DoneResult, Result

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def complain(message: str) -> None:
    print(f"Error: {_printable(with_flags(message))}", file=sys.stderr)


def _printable(text: str) -> str:
    """The text with its control characters escaped, so that users' text stays text."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Terminal(logging.Handler):
    """Shows one command's progress, notes and results."""

    def __init__(self, quiet: bool, as_json: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self._as_json = as_json
        self._held_notes: list[str] = []
        self._progress = ProgressDisplay(quiet, self._note)

    @contextmanager
    def showing_work(self, scene: str) -> Iterator[None]:
        """Show the library's notes during the block, and its failure as the result of `scene`."""
        from segment.runs.result import Result

        logger = logging.getLogger("segment")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        try:
            with self.showing_failure(**Result(scene=redact(scene), status="failed").to_dict()):
                yield
        finally:
            logger.removeHandler(self)

    @contextmanager
    def showing_failure(self, **keys: object) -> Iterator[None]:
        """Show progress during a block. If it fails on bad input, print that as JSON with these keys, and raise it."""
        try:
            with self._progress.running():
                yield
        except UsageError:
            raise
        except InputError as error:
            self._print_json(keys | {"status": "failed", "error": str(error)})
            raise

    def emit(self, record: logging.LogRecord) -> None:
        """Hold a note until the work is under way, so that bad input gets its one line and no more."""
        self._held_notes.append(record.getMessage())
        if getattr(record, "urgent", False):
            self._note()

    def progress(self, activity: str, done: int, total: int) -> None:
        self._progress.update(activity, done, total)

    def show_scene(self, result: DoneResult) -> None:
        self._show_map(result.model, result.classes, result.notes)
        self._print_json(result.to_dict())
        self._say("Already done, with the same input and settings:" if result.reused else "Wrote:")
        self._list_files(result.outputs)

    def show_tile(self, result: Result) -> None:
        from segment.label.summary import misfit, poor_fit_note

        self._note()
        self._print_json(result.to_dict())
        if result.status == "failed":
            complain(str(result.error))
        elif result.status == "skipped":
            self._note(f"Skipped: {result.error}")
        elif cause := misfit(result.far_share or 0, result.drift):
            self._note(poor_fit_note(result.name, cause))

    def show_tile_and_k(self, result: Result) -> None:
        """Show a tile that has a model of its own."""
        self.show_tile(result)
        if result.status == "done":
            self._say(f"{result.scene}: K = {result.k}")

    def show_batch(self, result: BatchResult) -> None:
        self._show_map(result.model, result.classes, result.notes)
        counts = Counter(result.counts)
        self._say(
            f"Tiles: {counts['done']:,} done ({counts['reused']:,} of them earlier), "
            f"{counts['skipped']:,} skipped, {counts['failed']:,} failed."
        )
        self._list_files(result.outputs)

    def show_change(self, result: ChangeResult) -> None:
        from segment.cli.tables import change_lines

        self._progress.stop()
        self._note(*result.notes)
        self._print_json(result.to_dict())
        self._say("", *change_lines(result), "")
        self._say("Already done, with the same input and settings:" if result.reused else "Wrote:")
        self._list_files(result.outputs)

    def show_edited_model(self, model: Model, path: str, notes: Sequence[str]) -> None:
        from segment.cli.tables import class_lines

        self._note(*notes)
        classes = [
            {"value": entry.value, "name": entry.name, "color": entry.color, "suggested": entry.suggested}
            for entry in model.classes
        ]
        self._print_json(
            {"status": "done", "k": model.k, "classes": classes, "outputs": {"model": path}, "error": None}
        )
        self._say(*class_lines(model), "", f"Wrote {path}. Draw it with segment apply.")

    def show_points(self, result: PointsResult, next_step: str) -> None:
        """Show the files of some points, and the command to give them to once they are filled in."""
        self._progress.stop()
        self._note(*result.notes)
        self._print_json(result.to_dict())
        self._say(f"Wrote {len(result.points):,} points:")
        self._list_files(result.outputs)
        which = "either file" if len(result.outputs) > 1 else "the file"
        self._say(f"Fill in the class of each point in {which}, and give that file to {next_step}.")

    def show_editor(self, url: str, output: str) -> None:
        """Show the editor's address. It is the command's result, so it is printed even when quiet."""
        self._print_json({"status": "serving", "url": url, "output": output, "error": None})
        if not self._as_json:
            print(url, flush=True)
        self._note(f"Open that address on this computer. Each edit is stored in {output}. Ctrl-C stops the editor.")

    def show_assessment(self, result: Assessment) -> None:
        from segment.cli.tables import assessment_lines

        self._print_json(result.to_dict())
        self._note(*result.notes)
        self._say(*assessment_lines(result))
        if result.outputs:
            self._say("", "Wrote:")
            self._list_files(result.outputs)

    def _show_map(self, model: Model | None, classes: Sequence[ClassSummary], notes: Sequence[str]) -> None:
        from segment.cli.tables import class_lines
        from segment.export import wording

        self._progress.stop()
        self._note(*notes)
        if model:
            self._say("", *map(with_flags, wording.choice(model)), "")
            self._say(*class_lines(model, classes), "")

    def _list_files(self, outputs: dict[str, str]) -> None:
        for path in outputs.values():
            self._say(f"  {path}")

    def _note(self, *notes: str) -> None:
        """Print the notes that were held back, and then these."""
        held = self._held_notes
        self._held_notes = []
        if not self._quiet:
            for note in (*held, *notes):
                print(_printable(with_flags(note)), file=sys.stderr, flush=True)

    def _say(self, *lines: str) -> None:
        if not self._quiet and not self._as_json:
            print("\n".join(map(_printable, lines)), flush=True)

    def _print_json(self, result: dict[str, Any]) -> None:
        if not self._as_json:
            return
        if result.get("notes"):
            result = result | {"notes": [with_flags(note) for note in result["notes"]]}
        if result.get("error"):
            result = result | {"error": with_flags(result["error"])}
        print(json.dumps(result, allow_nan=False), flush=True)
