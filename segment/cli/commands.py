"""The four commands."""

import os
from typing import Annotated, Any

import typer

import segment
from segment.base.settings import OUTPUT_FOLDER, Settings
from segment.cli import options as o
from segment.cli.terminal import Terminal, complain
from segment.errors import InputError, UsageError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
_OTHER_COMMANDS = """\b
Other commands, each with its own --help:
  segment apply MODEL SCENE...      label with a saved model
  segment relabel MODEL             merge, name and recolour classes
  segment assess LABELS REFERENCE   measure accuracy"""


def run_command(words: list[str]) -> int:
    """Return the exit status: 0 done, 1 bad input or a failed tile, 2 bad usage."""
    commands = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    named = bool(words) and words[0] in ("apply", "relabel", "assess")
    command, name = (commands[words[0]], f"segment {words[0]}") if named else (commands["fit"], "segment")
    try:
        return command.main(words[named:] or ["--help"], name, standalone_mode=False, **_HELP) or 2 * (
            not words[named:]
        )
    except InputError as error:
        complain(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if getattr(error, "exit_code", None) != 2:  # typer does not export the class of its usage errors.
            raise
        complain(f"{error.format_message().rstrip('.')}. See {name} --help.")  # type: ignore[attr-defined]
        return 2


def _show_version(asked: bool) -> None:
    if asked:
        print(f"segment {segment.__version__}")
        raise typer.Exit


@app.command(epilog=_OTHER_COMMANDS)
def fit(
    context: typer.Context,
    scenes: o.Scenes,
    index: o.Index = None,
    algorithm: o.Algorithm = None,
    k: o.K = None,
    paper: o.Paper = None,
    without: o.Without = None,
    bands: o.Bands = None,
    sample: o.Sample = None,
    seed: o.Seed = None,
    nodata: o.Nodata = None,
    mask: o.Mask = None,
    keep_clouds: o.KeepClouds = None,
    resolution: o.Resolution = None,
    stack: o.Stack = None,
    per_scene: o.PerScene = None,
    sieve: o.Sieve = None,
    confidence: o.Confidence = None,
    polygons: o.Polygons = None,
    cog: o.Cog = None,
    co: o.Co = None,
    labels_only: o.LabelsOnly = None,
    output: o.Output = OUTPUT_FOLDER,
    overwrite: o.Overwrite = False,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
    json: o.Json = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> int:
    """Turn a multiband scene, or a batch of tiles, into a land-cover map with no training data."""
    return _map(**{key: value for key, value in context.params.items() if key != "version"})


@app.command()
def apply(
    context: typer.Context,
    model: o.ModelFile,
    scenes: o.Scenes,
    k: o.StoredK = None,
    nodata: o.Nodata = None,
    mask: o.Mask = None,
    keep_clouds: o.KeepClouds = None,
    resolution: o.Resolution = None,
    stack: o.Stack = None,
    sieve: o.Sieve = None,
    confidence: o.Confidence = None,
    polygons: o.Polygons = None,
    cog: o.Cog = None,
    co: o.Co = None,
    labels_only: o.LabelsOnly = None,
    output: o.Output = OUTPUT_FOLDER,
    overwrite: o.Overwrite = False,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
    json: o.Json = False,
) -> int:
    """Label scenes with a saved model."""
    return _map(**context.params)


def _map(scenes: list[str], quiet: bool, json: bool, model: str | None = None, **options: Any) -> int:
    options = {name: value for name, value in options.items() if value != ()}
    Settings.parse(**options)  # A slip of the keyboard should not wait for the imports.
    from segment.api import process

    with Terminal(quiet, json) as terminal:
        try:
            result = process(scenes, options, terminal.progress, model, terminal.show_tile)
        except InputError as error:
            terminal.show_failure(scenes, error)
            raise
        return terminal.show(result)


@app.command()
def relabel(
    model: o.ModelFile,
    merge: o.Merge = None,
    name: o.Name = None,
    color: o.Color = None,
    output: o.Output = OUTPUT_FOLDER,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> int:
    """Merge, name and recolour the classes of a model. Numbers mean the classes before the merge."""
    merges = [[_class_number(word, "--merge", group, "2,5") for word in group.split(",")] for group in merge or ()]
    if any(len(set(group)) < 2 for group in merges):
        raise UsageError("--merge needs two classes or more. Give, for example, --merge 2,5.")
    if not (merge or name or color):
        raise UsageError("There is nothing to change. Give --merge, --name or --color.")
    names, colors = _by_class(name, "--name", "1=Water"), _by_class(color, "--color", "1=#1f78b4")
    edited, path = (
        segment.Model.load(model).relabel(merges, names, colors),
        os.path.join(output, os.path.basename(model)),
    )
    edited.save(path, overwrite)
    Terminal(quiet, False).show_legend(edited, path)
    return 0


def _class_number(word: str, flag: str, given: str, example: str) -> int:
    if not word.strip().isdecimal():
        raise UsageError(f"{flag} {given} is not understood. Give class numbers, as in {flag} {example}.")
    return int(word)


def _by_class(pairs: list[str] | None, flag: str, example: str) -> dict[int, str]:
    split = [(pair, *pair.partition("=")) for pair in pairs or ()]
    return {_class_number(number * bool(sign), flag, pair, example): text.strip() for pair, number, sign, text in split}


@app.command()
def assess(
    labels: Annotated[str, typer.Argument(metavar="LABELS", help="A STEM_labels.tif file, or a batch's mosaic.")],
    reference: Annotated[str, typer.Argument(metavar="REFERENCE", help="A raster, polygons or points, in any CRS.")],
    field: o.Field = None,
    threads: o.Threads = None,
    json: o.Json = False,
) -> int:
    """Measure the accuracy of a map against a reference."""
    Terminal(False, json).show_assessment(segment.assess(labels, reference, field=field, threads=threads))
    return 0
