"""The commands that make maps."""

from collections.abc import Mapping
from typing import Any

import typer

from segment.base.options import OUTPUT_FOLDER
from segment.base.parsing import parse_options
from segment.cli import flags
from segment.cli.statuses import DONE, FAILED
from segment.cli.terminal import Terminal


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
    layer: flags.Layer = None,
    mosaic: flags.Mosaic = None,
    crs: flags.Crs = None,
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
