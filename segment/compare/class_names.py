"""The names of classes as people type them."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from segment.base.bands import listing
from segment.base.spreadsheets import unquoted
from segment.errors import InputError
from segment.model.legend import class_key

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0")  # A column of numbers with gaps is often saved as 3.0.
_NO_ANSWER = re.compile(r"NA|(?i:#?n/a|nan|null)|[-?]+")
# The first group that a file has a field of decides, since a `name` beside a `class` is that of the site.
_USUAL_CLASS_FIELDS = (("class", "class_name", "classname", "class_id", "landcover"), ("label", "name", "type"))


def numbers_first(name: str) -> tuple[float, str]:
    """A key that sorts whole numbers by size, and other names after them."""
    if name.isdigit():
        return len(name), name
    return math.inf, name


def cell_text(cell: object) -> str:
    """A field's value as one tidy line, which is empty if it has none."""
    if cell is None:
        return ""
    if isinstance(cell, float):
        cell = f"{cell:.15g}"
    words = _CONTROL_CHARACTERS.sub(" ", str(cell)).split()
    text = unicodedata.normalize("NFC", unquoted(" ".join(words)))
    if _NO_ANSWER.fullmatch(text):
        return ""
    if number := _WHOLE_NUMBER.fullmatch(text):
        return number[1]
    return text


def common_spellings(names: Iterable[str]) -> dict[str, str]:
    """The one spelling to use for each of these: the commonest, and of equals Forest before forest before FOREST."""
    uses = Counter(names)
    alike = defaultdict(list)
    for name in uses:
        alike[class_key(name)].append(name)

    def preference(name: str) -> tuple[int, bool, str]:
        return -uses[name], name.isupper(), name

    return {name: min(alike[class_key(name)], key=preference) for name in uses}


def class_field(fields: Sequence[str], asked: str | None, file: str) -> str:
    """The field of a file that holds the classes: the one asked for, the one with a usual name, or the only one."""
    if asked:
        if asked in fields:
            return asked
        found = [name for name in fields if name.lower() == asked.lower()]
        problem = f"no field {asked}"
    else:
        found = _usual_class_fields(fields) or _other_than_id(fields)
        problem = "no field that clearly holds the class"
    if len(found) != 1:
        choices = listing(fields) or "(it has none)"
        raise InputError(f"{file} has {problem}. Give `field` with one of: {choices}.")
    return found[0]


def _usual_class_fields(fields: Sequence[str]) -> list[str]:
    for group in _USUAL_CLASS_FIELDS:
        if usual := [name for name in fields if name.lower() in group]:
            return usual
    return []


def _other_than_id(fields: Sequence[str]) -> list[str]:
    """The fields but for one that numbers the features, unless that is all there is."""
    return [name for name in fields if name.lower() != "id"] or list(fields)
