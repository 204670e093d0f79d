"""The commands that turn a model into another."""

import os
from pathlib import Path

from segment.base.options import OUTPUT_FOLDER
from segment.cli import flags
from segment.cli.statuses import DONE
from segment.cli.terminal import Terminal
from segment.errors import UsageError


def relabel(
    model: flags.ModelFile,
    merge: flags.Merge = None,
    name: flags.Name = None,
    color: flags.Color = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Merge, name and recolour the classes of a model.

    Numbers mean the classes before the merge.
    """
    if not (merge or name or color):
        raise UsageError("There is nothing to change. Give --merge, --name or --color.")
    merges = [_merged_classes(text) for text in merge or ()]
    names = _by_class(name or [], "--name", example="1=Water")
    colors = _by_class(color or [], "--color", example="1=#1f78b4")

    path = os.path.join(os.path.expanduser(output), os.path.basename(model))
    terminal = Terminal(quiet, json)

    from segment.model.model import Model
    from segment.runs.keeping import Keeper
    from segment.runs.staging import writing_to

    keeper = Keeper(Path(path).parent)
    with terminal.showing_failure():
        edited = Model.load(model).relabel(merges, names, colors)
        if overwrite:  # What it replaces may hold other edits.
            with writing_to(keeper.folder):
                keeper.copy_aside(Path(path))
        edited.save(path, overwrite)
    terminal.show_edited_model(edited, path, keeper.notes())
    return DONE


def _merged_classes(text: str) -> list[int]:
    words = text.split(",")
    if not all(word.strip().isdecimal() for word in words):
        raise _not_understood("--merge", text, example="2,5")
    values = [int(word) for word in words]
    if len(set(values)) < 2:
        raise UsageError("--merge needs two classes or more. Give, for example, --merge 2,5.")
    return values


def _by_class(pairs: list[str], flag: str, example: str) -> dict[int, str]:
    """The text of each NUMBER=TEXT, by its number."""
    found = {}
    for pair in pairs:
        number, equals_sign, text = pair.partition("=")
        if not equals_sign or not number.strip().isdecimal():
            raise _not_understood(flag, pair, example)
        found[int(number)] = text.strip()
    return found


def _not_understood(flag: str, given: str, example: str) -> UsageError:
    return UsageError(f"{flag} {given} is not understood. Give class numbers, as in {flag} {example}.")
