"""The command that compares two dates."""

import typer

from segment.base.options import OUTPUT_FOLDER
from segment.base.parsing import parse_options
from segment.cli import flags
from segment.cli.keywords import keywords_of
from segment.cli.statuses import DONE
from segment.cli.terminal import Terminal


def change(
    context: typer.Context,
    before: flags.Before,
    after: flags.After,
    model: flags.SharedModel = None,
    strictness: flags.Strictness = None,
    index: flags.Index = None,
    algorithm: flags.Algorithm = None,
    k: flags.K = None,
    bands: flags.Bands = None,
    sample: flags.Sample = None,
    seed: flags.Seed = None,
    nodata: flags.Nodata = None,
    mask: flags.Mask = None,
    keep_clouds: flags.KeepClouds = None,
    resolution: flags.Resolution = None,
    band_names: flags.BandNames = None,
    sensor: flags.Sensor = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
    sieve: flags.Sieve = None,
    confidence: flags.Confidence = None,
    polygons: flags.Polygons = None,
    cog: flags.Cog = None,
    co: flags.Co = None,
    labels_only: flags.LabelsOnly = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Find what changed between two dates, into what, and how much."""
    parse_options(context.params)  # A slip of the keyboard should not wait for the imports.
    from segment.api import comparing

    terminal = Terminal(quiet, json)
    with terminal.showing_work(before):
        terminal.show_change(comparing.change(**keywords_of(context), progress=terminal.progress))
    return DONE
