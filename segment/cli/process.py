"""Settings of the whole process. Only the command makes them: a program that imports segment keeps its own."""

import atexit
import faulthandler
import gc
import io
import logging
import os
import signal
import sys
from typing import NoReturn

_STDERR = 2


def tune() -> None:
    """Set the interpreter up for one short run on threads."""
    # Our own threads fill the cores, and BLAS would start more of them just to idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so collecting as they go only slows the start.
    gc.set_threshold(200_000, 20, 20)
    # A thread that comes back from GDAL or a kernel should not wait 5 ms for one that is importing or drawing.
    sys.setswitchinterval(0.002)
    # Being told to stop should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def mute_native_libraries() -> None:
    """Drop what libtiff, HDF5 and PROJ print, since we report their failures ourselves, unless SEGMENT_DEBUG is set.

    Python keeps the real stderr, and reports a crash of native code there.
    """
    if not os.environ.get("SEGMENT_DEBUG"):
        real_stderr = os.dup(_STDERR)
        sys.stderr = os.fdopen(real_stderr, "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
        logging.getLogger().addHandler(logging.NullHandler())
    faulthandler.enable(sys.stderr)


def exit_at_once(status: int) -> NoReturn:
    """End the process without taking the interpreter apart, which only costs time once every file is closed."""
    run_exit_handlers = getattr(atexit, "_run_exitfuncs", None)
    if run_exit_handlers is None:  # The name is private, so another Python may lack it.
        sys.exit(status)
    run_exit_handlers()
    sys.stdout.flush()
    os._exit(status)
