"""Options as the command spells them. The library writes `keep_clouds=True`, and the command shows --keep-clouds."""

import ast
import re

_SHORT_FLAGS = {"k": "-k", "n": "-n", "output": "-o"}
_KEYWORD = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>[^`]*))?`")
_FUNCTION = re.compile(r"`segment\.(?P<name>[a-z_]+)`")


def flag(keyword: str) -> str:
    """The flag of a Python keyword."""
    return _SHORT_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def switch(keyword: str, on: bool) -> str:
    """The flag that turns an option on or off."""
    if on:
        return flag(keyword)
    return flag(f"no_{keyword}")


def with_flags(message: str) -> str:
    """Respell each backquoted keyword in a message as a flag, and each function as a command."""
    message = _FUNCTION.sub(lambda match: f"segment {match['name'].replace('_', '-')}", message)
    return _KEYWORD.sub(_respell, message)


def _respell(match: re.Match[str]) -> str:
    name, text = match["name"], match["value"]
    if text is None:
        return flag(name)
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        value = text
    if isinstance(value, bool):
        return switch(name, value)
    return f"{flag(name)} {value}"
