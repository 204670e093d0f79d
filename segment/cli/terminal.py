"""What the user sees. Results go to stdout; progress, notes and errors go to stderr."""

from __future__ import annotations

import json
import logging
import re
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from segment.base.spelling import with_flags
from segment.base.urls import redact
from segment.errors import InputError, UsageError

if TYPE_CHECKING:
    from segment.compare.assessment import Assessment
    from segment.label.summary import ClassSummary
    from segment.model.model import Model
    from segment.runs.result import BatchResult, Result


_SECONDS_BETWEEN_LINES = 2


def _plain(text: str) -> str:
    """Users' text stays text: no control character reaches the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], with_flags(text))


def complain(message: str) -> None:
    print(f"Error: {_plain(message)}", file=sys.stderr)


def _table(rows: Sequence[Sequence[object]], text_columns: Sequence[int]) -> list[str]:
    cells = [[_plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = ["<" if at in text_columns else ">" for at in range(len(widths))]
    return ["  " + "  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in cells]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


class Terminal(logging.Handler):
    def __init__(self, quiet: bool, as_json: bool) -> None:
        super().__init__()
        self._quiet, self._json = quiet, as_json
        self._held: list[str] = []
        self._bar: Any = None
        self._stage = ""
        self._last_line = time.monotonic()

    def __enter__(self) -> Terminal:
        logger = logging.getLogger("segment")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        return self

    def __exit__(self, *raised: object) -> None:
        logging.getLogger("segment").removeHandler(self)
        self._stop_bar()

    def emit(self, record: logging.LogRecord) -> None:
        """Notes wait until the work is under way, so that bad input gets its one line and no more."""
        self._held.append(record.getMessage())
        if getattr(record, "urgent", False):
            self._note()

    def _note(self, *notes: str) -> None:
        held, self._held = self._held, []
        for note in () if self._quiet else (*held, *notes):
            print(_plain(note), file=sys.stderr, flush=True)

    def _say(self, *lines: str) -> None:
        if not self._quiet and not self._json:
            print("\n".join(map(_plain, lines)), flush=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._quiet:
            return
        if not sys.stderr.isatty():  # A log gets a line now and then.
            if total > 1 and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = time.monotonic()
                self._note(f"{stage}: {done:,} of {total:,}")
            return
        self._note()
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
            self._task = self._bar.add_task(stage)
            self._bar.start()
        if stage != self._stage:
            self._stage = stage
            self._bar.reset(self._task, description=stage)
        self._bar.update(self._task, completed=done, total=total)

    def _stop_bar(self) -> None:
        if self._bar:
            self._bar.stop()

    def _print_json(self, result: Result | Assessment) -> None:
        if self._json:
            print(with_flags(json.dumps(result.to_dict(), allow_nan=False)), flush=True)

    def show_failure(self, scenes: Sequence[str], error: InputError) -> None:
        from segment.runs.result import Result

        if not isinstance(error, UsageError):
            self._print_json(Result(redact(scenes[0]), "failed", error=str(error)))

    def show_tile(self, result: Result) -> None:
        self._note()
        self._print_json(result)
        if result.status == "failed":
            complain(f"{result.error}")
        elif result.status == "skipped":
            self._note(f"Skipped: {result.error}")
        elif result.poor_fit:
            self._note(result.notes[-1])
        if "model" in result.outputs and not result.outputs["model"].endswith("batch_model.json"):
            self._say(f"{result.scene}: K = {result.k}")

    def show(self, result: Result | BatchResult) -> int:
        """Show the end of a run, and return its exit status."""
        from segment.export import wording
        from segment.runs.result import Result

        self._stop_bar()
        self._note(*result.notes)
        if result.model:
            self._say("", *wording.choice(result.model), "", *self._classes(result.model, result.classes), "")
        files = [f"  {path}" for path in result.outputs.values()]
        if isinstance(result, Result):
            self._print_json(result)
            self._say("Already done, with the same input and settings:" if result.reused else "Wrote:", *files)
            return 0
        counts = {status: result.counts.get(status, 0) for status in ("done", "skipped", "failed", "reused")}
        self._say(
            "Tiles: {done:,} done ({reused:,} of them earlier), {skipped:,} skipped, {failed:,} failed.".format(
                **counts
            ),
            *files,
        )
        return int(counts["failed"] > 0 or not counts["done"])

    def _classes(self, model: Model, classes: Sequence[ClassSummary] = ()) -> list[str]:
        from segment.export import wording

        if not any(entry.pixels for entry in classes):
            return _table([("Class", "Name", "Colour"), *((x.value, x.name, x.color) for x in model.classes)], (1, 2))
        rows = [
            (x.value, x.name, f"{x.pixels:,}", "-" if x.area_ha is None else wording.area(x), wording.share(x, classes))
            for x in classes
        ]
        return _table([("Class", "Name", "Pixels", "Area", "Share"), *rows], (1,))

    def show_legend(self, model: Model, path: str) -> None:
        self._say(*self._classes(model), "", f"Wrote {path}. Draw it with segment apply.")

    def show_assessment(self, result: Assessment) -> None:
        self._print_json(result)
        self._note(*result.notes)
        rows: list[Sequence[object]] = [("Reference \\ map", *(name[:12] for name in result.classes), "Producer's")]
        for name, counts, accuracy in zip(result.classes, result.confusion, result.producers_accuracy, strict=True):
            rows.append((name, *(f"{count:,}" for count in counts), _percent(accuracy)))
        rows.append(("User's", *map(_percent, result.users_accuracy), ""))
        scores = {"Kappa": result.kappa, "ARI": result.ari, "NMI": result.nmi, "Minkowski score": result.minkowski}
        self._say(
            f"Matched: {'; '.join(f'{value} as {name}' for value, name in result.matching.items())}",
            "",
            *_table(rows, (0,)),
            "",
            f"Overall accuracy {result.overall_accuracy:.1%} on {result.observations:,} observations.",
            ", ".join(f"{name} {'undefined' if score is None else f'{score:.3f}'}" for name, score in scores.items())
            + ".",
        )
