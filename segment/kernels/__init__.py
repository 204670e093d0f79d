"""Compiled loops: arrays in, arrays out.

A cached kernel keeps the old code of a kernel in another file that it calls, so kernels call only within their file.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """What `cache=True` gives, except that loading a kernel does not load the whole compiler first.

    That takes a sixth of a small run. These are numba's inner workings, so pyproject.toml caps its version.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
            # Two first runs at once, on different pixel types, can save their code under one name.
            return found if found and tuple(found.signature.args) == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full cache folder should cost time, not the run.
            super().save_overload(sig, data)


def kernel(*, fastmath: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """Compile a function on first use, to run without the GIL.

    `fastmath` lets sums be reordered, so that a result can depend on its position in the array. Kernels that
    label pixels leave it off: labels must not change with the window.
    """

    def decorate(function: Function) -> Function:
        options: dict[str, Any] = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": {"reassoc", "contract", "nsz", "arcp"} if fastmath else {"contract"},
            "inline": "always" if inline else "never",
        }
        compiled: Any = njit(**options)(function)
        with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return decorate


class _CompileNotice(event.Listener):
    """Explains the pause of a first run. Loading a kernel from the cache raises no event."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__name__):
            self.said = True
            logging.getLogger("segment").info(
                "Compiling the kernels once; later runs start at once.", extra={"urgent": True}
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
