"""The exit statuses of the command."""

DONE = 0
FAILED = 1  # bad input, or a failed tile
BAD_USAGE = 2
INTERRUPTED = 130
