"""The command line: parse, call, show. This is the only code that prints."""

import sys

from segment.cli import process


def main() -> None:
    """Run the command in a process that is ours alone, and end it."""
    process.tune()
    process.mute_native_libraries()

    from segment.cli.dispatch import run_command

    process.exit_at_once(run_command(sys.argv[1:]))
