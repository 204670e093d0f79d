"""Keeping compiled kernels on disk, and loading them quickly. Only this file uses numba's inner workings.

Wherever those are missing or behave otherwise, numba's own `cache=True` is what remains.
"""

import functools
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numba

# A kernel loaded into a process that numba has not prepared for it can crash, which no `except` catches.
# So a newer numba loads in its own slower way, until the tests have passed with this raised.
NEWEST_CHECKED_NUMBA = (0, 68)

_COMPILING_ONCE = "Compiling the kernels once; later runs start at once."
_COMPILING_ALWAYS = "Compiling the kernels on every run: no cache folder is writable. Name one in NUMBA_CACHE_DIR."


def jit_with_cache(function: Callable[..., object], options: Mapping[str, object]) -> Callable[..., object]:
    """Wrap a function in `numba.njit`, with a cache on disk if any folder is writable."""
    jit: Any = functools.partial(numba.njit, **options)
    try:
        dispatcher = jit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        _explain_pause(_COMPILING_ALWAYS)
        return jit(cache=False)(function)
    with suppress(AttributeError):
        dispatcher._cache = _QuickCache(dispatcher._cache)
    return dispatcher


class _QuickCache:
    """Stands in front of one kernel's numba cache, to load it without loading the whole compiler first.

    That takes a sixth of a small run. It also lets a full or vanished cache folder cost time, and not the run.
    """

    def __init__(self, cache: Any) -> None:
        self._numba_cache = cache

    def __getattr__(self, name: str) -> object:
        return getattr(self._numba_cache, name)

    def load_overload(self, *arguments: Any, **keywords: Any) -> object:
        """Return the compiled code for a signature, or None to have numba compile it."""
        compiled = None
        with suppress(OSError):
            compiled = self._load(*arguments, **keywords)
        if compiled is None:
            _explain_pause(_COMPILING_ONCE)
        return compiled

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        """Store compiled code, if there is room."""
        with suppress(OSError):
            self._numba_cache.save_overload(*arguments, **keywords)

    def _load(self, *arguments: Any, **keywords: Any) -> object:
        # Whatever a changed numba raises here, its own way of loading is still right.
        with suppress(Exception):
            return self._load_quickly(*arguments, **keywords)
        return self._numba_cache.load_overload(*arguments, **keywords)

    def _load_quickly(self, signature: Any, context: Any) -> object:
        from numba.core.runtime import rtsys

        if numba.version_info.short <= NEWEST_CHECKED_NUMBA:
            rtsys.initialize(context)
            compiled = self._numba_cache._load_overload(signature, context)
        else:
            compiled = self._numba_cache.load_overload(signature, context)
        # Two first runs at once, on different pixel types, can save their code under one name.
        if compiled is None or tuple(compiled.signature.args) != tuple(signature):
            return None
        return compiled


@functools.cache
def _explain_pause(message: str) -> None:
    """Log why the run pauses, once in a process."""
    logging.getLogger("segment").info(message, extra={"urgent": True})
