"""The commands that make a model the user's own with the help of a scene."""

from contextlib import suppress

import typer

from segment.base.options import OUTPUT_FOLDER, SPLIT_FOLDER, TAUGHT_FOLDER
from segment.cli import flags
from segment.cli.keywords import keywords_of
from segment.cli.statuses import DONE
from segment.cli.terminal import Terminal


def ask(
    context: typer.Context,
    model: flags.ModelFile,
    scene: flags.Scene,
    n: flags.QuestionCount = None,
    answers: flags.Answers = None,
    field: flags.Field = None,
    nodata: flags.Nodata = None,
    mask: flags.AskMask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    layer: flags.Layer = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Choose the places whose class is most worth knowing, for teach."""
    from segment.api import editing

    terminal = Terminal(quiet, json)
    with terminal.showing_work(scene[0]):
        result = editing.ask(**keywords_of(context), progress=terminal.progress)
        terminal.show_points(result, next_step="segment teach" + (", with the earlier ones" if answers else ""))
    return DONE


def teach(
    context: typer.Context,
    model: flags.ModelFile,
    scene: flags.OneScene,
    points: flags.Points,
    field: flags.Field = None,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    layer: flags.Layer = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
    sieve: flags.Sieve = None,
    objects: flags.Objects = None,
    confidence: flags.Confidence = None,
    polygons: flags.Polygons = None,
    cog: flags.Cog = None,
    co: flags.Co = None,
    labels_only: flags.LabelsOnly = None,
    output: flags.Output = TAUGHT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Make a model and a map in your own classes, from named places."""
    from segment.api import editing

    terminal = Terminal(quiet, json)
    with terminal.showing_work(scene):
        terminal.show_scene(editing.teach(**keywords_of(context), progress=terminal.progress))
    return DONE


def split(
    context: typer.Context,
    model: flags.ModelFile,
    scene: flags.Scene,
    class_: flags.Class,
    k: flags.Parts = None,
    index: flags.SplitIndex = None,
    algorithm: flags.SplitAlgorithm = None,
    seed: flags.Seed = None,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    layer: flags.Layer = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
    sieve: flags.Sieve = None,
    objects: flags.Objects = None,
    confidence: flags.Confidence = None,
    polygons: flags.Polygons = None,
    cog: flags.Cog = None,
    co: flags.Co = None,
    labels_only: flags.LabelsOnly = None,
    output: flags.Output = SPLIT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Divide one class, and leave the others as they are."""
    from segment.api import editing

    terminal = Terminal(quiet, json)
    with terminal.showing_work(scene[0]):
        terminal.show_scene(editing.split(**keywords_of(context), progress=terminal.progress))
    return DONE


def edit(
    context: typer.Context,
    model: flags.ModelFile,
    scene: flags.Scene,
    port: flags.Port = None,
    browser: flags.Browser = True,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    stack: flags.Stack = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    layer: flags.Layer = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
    output: flags.EditedFolder = None,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """See the map in a browser, and edit and teach it there."""
    from segment.api import browsing

    terminal = Terminal(quiet, json)
    with terminal.showing_failure():
        editor = browsing.edit(**keywords_of(context))
    with editor, suppress(KeyboardInterrupt):  # That is how it is meant to end.
        terminal.show_editor(editor.url, editor.output)
        editor.wait()
    return DONE
