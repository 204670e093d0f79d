"""Compiled loops: arrays in, arrays out.

A cached kernel keeps the old code of a kernel in another file that it calls, so kernels call only within their file.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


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
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # Neither the install nor the user's cache folder is writable.
            return cast(Function, njit(**options)(function))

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
