"""The commands that check a map."""

from typing import Any

from segment.cli import flags
from segment.cli.statuses import DONE
from segment.cli.terminal import Terminal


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
    from segment.api import checking

    keywords: dict[str, Any] = {"field": field, "match": match, "nodata": nodata, "threads": threads}
    terminal = Terminal(quiet=False, as_json=json)
    with terminal.showing_failure():
        assessment = checking.assess(labels, reference, **keywords)
    terminal.show_assessment(assessment)
    return DONE
