"""Compiled loops: arrays in, arrays out. They do not check their bounds.

A cached kernel keeps the old code of a kernel in another file that it calls, so kernels call only within their file.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from segment.kernels.cache import jit_with_cache

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(*, fastmath: bool = False, inline: bool = False, allocates: bool = True) -> Callable[[Function], Function]:
    """Compile a function on first use, to run without the GIL.

    `fastmath` lets sums be reordered, so that a result can depend on its position in the array. Kernels that
    label pixels leave it off: labels must not change with the window. `inline` copies it into its callers.
    One that never `allocates` need not count references to arrays, which in a short call takes most of the time.
    """
    liberties = {"contract"}
    if fastmath:
        liberties |= {"reassoc", "nsz", "arcp"}
    options = {"nogil": True, "error_model": "numpy", "fastmath": liberties}
    if not allocates:
        options["_nrt"] = False
    if inline:
        options["inline"] = "always"

    def decorate(function: Function) -> Function:
        return cast(Function, jit_with_cache(function, options))

    return decorate
