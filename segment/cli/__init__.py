"""The command line: parse, call, show. This is the only code that prints."""

import atexit
import gc
import logging
import os
import signal
import sys


def _mute_libraries() -> None:
    """libtiff, HDF5 and PROJ print failures that we report ourselves. Python keeps the real stderr."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    logging.getLogger().addHandler(logging.NullHandler())


def main() -> None:
    # Our own threads fill the cores, and BLAS would start more of them just to idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so collecting as they go only slows the start.
    gc.set_threshold(200_000, 20, 20)
    # A thread that comes back from GDAL or a kernel should not wait 5 ms for one that is importing or drawing.
    sys.setswitchinterval(0.002)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _mute_libraries()
    from segment.cli.commands import run_command

    status = run_command(sys.argv[1:])
    # Every file is closed and every line is flushed as it is printed. Taking the interpreter apart only costs time.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)
