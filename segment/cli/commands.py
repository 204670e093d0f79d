"""The commands. Each returns its exit status."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from segment.base.options import OUTPUT_FOLDER
from segment.base.parsing import parse_options
from segment.cli import flags
from segment.cli.terminal import Terminal
from segment.errors import UsageError

DONE = 0
FAILED = 1  # bad input, or a failed tile

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def fit(
    context: typer.Context,
    scenes: flags.Scenes,
    index: flags.Index = None,
    algorithm: flags.Algorithm = None,
    k: flags.K = None,
    paper: flags.Paper = None,
    without: flags.Without = None,
    bands: flags.Bands = None,
    sample: flags.Sample = None,
    seed: flags.Seed = None,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    per_scene: flags.PerScene = None,
    sieve: flags.Sieve = None,
    objects: flags.Objects = None,
    confidence: flags.Confidence = None,
    polygons: flags.Polygons = None,
    cog: flags.Cog = None,
    co: flags.Co = None,
    labels_only: flags.LabelsOnly = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    scheduler: flags.Scheduler = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
    version: flags.Version = False,
) -> int:
    """Turn a multiband scene, or a batch of tiles, into a land-cover map with no training data."""
    return _map_scenes(scenes, None, context.params, Terminal(quiet, json))


@app.command()
def apply(
    context: typer.Context,
    model: flags.ModelFile,
    scenes: flags.Scenes,
    k: flags.StoredK = None,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    sieve: flags.Sieve = None,
    objects: flags.Objects = None,
    confidence: flags.Confidence = None,
    polygons: flags.Polygons = None,
    cog: flags.Cog = None,
    co: flags.Co = None,
    labels_only: flags.LabelsOnly = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    scheduler: flags.Scheduler = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Label scenes with a saved model."""
    return _map_scenes(scenes, model, context.params, Terminal(quiet, json))


def _map_scenes(scenes: list[str], model: str | None, keywords: Mapping[str, Any], terminal: Terminal) -> int:
    """Map one scene or a batch, whichever the arguments turn out to be."""
    parse_options(keywords)  # A slip of the keyboard should not wait for the imports.

    from segment.runs.request import make_request
    from segment.runs.start import sources_of, start_batch, start_scene

    with terminal.showing_work(scenes[0]):
        request = make_request(scenes, keywords, model)
        sources = sources_of(scenes, request)
        if len(sources) == 1:
            terminal.show_scene(start_scene(sources, request, terminal.progress))
            return DONE

        show_tile = terminal.show_tile_and_k if request.options.fit.per_scene else terminal.show_tile
        batch = start_batch(sources, request, terminal.progress, show_tile)
        terminal.show_batch(batch)
        if batch.counts.get("failed") or not batch.counts.get("done"):
            return FAILED
        return DONE


@app.command()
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


@app.command()
def assess(
    labels: flags.Labels,
    reference: flags.Reference,
    field: flags.Field = None,
    match: flags.Match = None,
    nodata: flags.Unlabelled = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
) -> int:
    """Measure the accuracy of a map against a reference."""
    from segment import api

    keywords: dict[str, Any] = {"field": field, "match": match, "nodata": nodata, "threads": threads}
    terminal = Terminal(quiet=False, as_json=json)
    with terminal.showing_failure():
        assessment = api.assess(labels, reference, **keywords)
    terminal.show_assessment(assessment)
    return DONE
