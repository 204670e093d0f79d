"""The errors that a user can put right. Anything else is a bug and keeps its traceback."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message is one line with the value, the cause and the remedy.

    It names options as Python keywords in backquotes, such as `keep_clouds=True`. The command respells them as flags.
    """


class UsageError(InputError):
    """An option's value makes no sense, whatever the scene."""


class EmptySceneError(InputError):
    """A scene has no valid pixel."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse early, and without importing anything, when an optional dependency is missing."""
    if not all(find_spec(module) for module in modules):
        raise InputError(f"{purpose} needs the {extra} extra. In the segment checkout, run: pip install '.[{extra}]'")
