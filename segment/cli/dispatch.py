"""From the words of a command line to an exit status."""

from collections.abc import Mapping, Sequence
from typing import Any

import typer

from segment.cli.commands import app
from segment.cli.statuses import BAD_USAGE, FAILED, INTERRUPTED
from segment.cli.terminal import complain
from segment.errors import InputError, UsageError

_DEFAULT_COMMAND = "fit"  # It has no name on the command line.
_HELP_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
_ParserError: Any = typer.BadParameter.__base__  # typer exports this kind of usage error, but not their common class.


def run_command(words: Sequence[str]) -> int:
    """Run a command, and return 0 if it is done, 1 for bad input or a failed tile, or 2 for bad usage."""
    named_commands = dict(typer.main.get_group(app).commands)
    command = named_commands.pop(_DEFAULT_COMMAND)
    command.epilog = _list_commands(named_commands)
    program = "segment"
    arguments = list(words)
    if arguments and arguments[0] in named_commands:
        name = arguments.pop(0)
        command = named_commands[name]
        program = f"segment {name}"

    try:
        if not arguments:
            command.main(["--help"], program, standalone_mode=False, **_HELP_SETTINGS)
            return BAD_USAGE
        return int(command.main(arguments, program, standalone_mode=False, **_HELP_SETTINGS))
    except _ParserError as error:
        complain(f"{error.format_message().rstrip('.')}. See {program} --help.")
        return BAD_USAGE
    except UsageError as error:
        complain(str(error))
        return BAD_USAGE
    except InputError as error:
        complain(str(error))
        return FAILED
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED


def _list_commands(commands: Mapping[str, Any]) -> str:
    """The end of the main help. The backspace keeps its lines from being joined."""
    lines = ["\b", "Other commands, each with its own --help:"]
    summaries = {}
    for name, command in commands.items():
        arguments = [parameter.metavar for parameter in command.params if parameter.param_type_name == "argument"]
        usage = " ".join(["segment", name, *arguments])
        summaries[usage] = command.help.splitlines()[0]
    width = max(map(len, summaries))
    for usage, summary in summaries.items():
        lines.append(f"  {usage:<{width}}  {summary}")
    return "\n".join(lines)
