"""The commands that check a map."""

import typer

from segment.base.options import OUTPUT_FOLDER
from segment.cli import flags
from segment.cli.keywords import keywords_of
from segment.cli.statuses import DONE
from segment.cli.terminal import Terminal


def check_points(
    context: typer.Context,
    labels: flags.Labels,
    n: flags.CheckCount = None,
    seed: flags.PointSeed = None,
    output: flags.Output = OUTPUT_FOLDER,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Draw a stratified random sample of a map, for assess."""
    from segment.api import checking

    terminal = Terminal(quiet, json)
    with terminal.showing_failure():
        result = checking.check_points(**keywords_of(context), progress=terminal.progress)
    terminal.show_points(result, next_step="segment assess")
    return DONE


def assess(
    context: typer.Context,
    labels: flags.Labels,
    reference: flags.Reference,
    field: flags.Field = None,
    match: flags.Match = None,
    nodata: flags.Unlabelled = None,
    output: flags.ReportFolder = None,
    overwrite: flags.Overwrite = False,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
    json: flags.Json = False,
) -> int:
    """Measure the accuracy of a map against a reference."""
    from segment.api import checking

    terminal = Terminal(quiet, json)
    with terminal.showing_failure():
        assessment = checking.assess(**keywords_of(context), progress=terminal.progress)
    terminal.show_assessment(assessment)
    return DONE
