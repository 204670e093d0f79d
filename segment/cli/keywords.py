"""From a command's flags to the keywords of its function."""

from typing import Any

import typer


def keywords_of(context: typer.Context) -> dict[str, Any]:
    """The arguments and flags that were given, but for those that only say what to print."""
    given = {name: value for name, value in context.params.items() if value is not None}
    del given["quiet"], given["json"]
    return given
