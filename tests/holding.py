"""Run the command in a process of its own, held at a known point, so that a test need not race it.

As a script, this is that process.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def held_run(*words, at, done=1):
    """Yield the process once its progress reaches `done` steps of the activity `at`. It waits there for `let_go`."""
    command = [sys.executable, "-P", __file__, *map(str, words)]
    environment = os.environ | {"HOLD_AT": f"{at} {done}"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "held\n", process.stderr.read()
            yield process
        finally:
            process.kill()


def let_go(process):
    process.stdin.close()


def wait_if_there(terminal, activity, done, total):
    if f"{activity} {done}" == os.environ["HOLD_AT"]:
        print("held", flush=True)
        while not select.select([sys.stdin], [], [], 0.05)[0]:  # Waking now and then lets a signal be handled.
            pass


if __name__ == "__main__":
    from segment.cli import main
    from segment.cli.terminal import Terminal

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    Terminal.progress = wait_if_there
    main()
