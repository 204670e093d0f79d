"""The classes of a map: their numbers, names and colours, and the clusters that each holds."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np

from segment.errors import InputError
from segment.model.checks import require

Naming = Literal["numbered", "suggested", "given"]

_MAX_NAME = 200
_ONE_LINE = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


@dataclass(frozen=True, kw_only=True)
class Class:
    """One class of a map.

    Attributes
    ----------
    value : int
        Its number in the label raster. The values run from 1, so a merge changes them.
    name, color : str
        Its name, and its colour as #rrggbb.
    naming : {"numbered", "suggested", "given"}
        Whether the name is only its number, a guess from its spectrum, or the user's.
    id : int
        What edits know it by. No edit of another class changes it.
    clusters : tuple of int
        The clusters of the model's rule that it holds, from 0.
    """

    value: int
    name: str
    color: str
    naming: Naming
    id: int
    clusters: tuple[int, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _ONE_LINE.fullmatch(self.name):
            raise InputError(f"{self.name!r} cannot name class {self.value}. Give one line of text.")
        if len(self.name) > _MAX_NAME:
            raise InputError(f"The name of class {self.value} is past the limit of {_MAX_NAME} letters. Shorten it.")
        object.__setattr__(self, "color", _as_hex(self.color))

    @property
    def suggested(self) -> bool:
        """Whether the name is only a guess."""
        return self.naming == "suggested"

    @property
    def title(self) -> str:
        return class_title(self.name, self.suggested)

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.color[1:]))


Legend = tuple[Class, ...]


def class_title(name: str, suggested: bool) -> str:
    """A class's name as people are shown it, with a guess marked as one."""
    if suggested:
        return f"{name} (suggested)"
    return name


def class_key(name: str) -> str:
    """What is the same in all spellings of a name, whatever their case, spaces or encoding of accents."""
    words = unicodedata.normalize("NFKC", name).casefold().split()
    return " ".join(words)


def palette_of(legend: Legend) -> np.ndarray:
    """(classes + 1, 4) RGBA bytes by value, with nodata transparent."""
    palette = np.zeros((len(legend) + 1, 4), np.uint8)
    for entry in legend:
        palette[entry.value] = (*entry.rgb, 255)
    return palette


def given_colors(legend: Legend) -> dict[str, str]:
    """The colours of the classes that the user has named, by their `class_key`."""
    return {class_key(entry.name): entry.color for entry in legend if entry.naming == "given"}


def numbered_name(value: int) -> str:
    """The name of a class that has no other."""
    return f"Class {value}"


def check_legend(legend: Legend, cluster_count: int) -> None:
    """Check that the classes run from 1, and share out the clusters between them."""
    values = [entry.value for entry in legend]
    clusters = [cluster for entry in legend for cluster in entry.clusters]
    require(values == list(range(1, len(legend) + 1)), "the classes' values must run from 1")
    require(all(entry.clusters for entry in legend), "a class holds no cluster")
    require(sorted(clusters) == list(range(cluster_count)), "the classes must hold each cluster once")
    require(len({entry.id for entry in legend}) == len(legend), "two classes have one id")


def _as_hex(color: str) -> str:
    """A hex code or a CSS colour, as #rrggbb."""
    text = str(color).strip().lower()
    if re.fullmatch(r"#?[0-9a-f]{6}", text):
        return "#" + text.removeprefix("#")

    from PIL import ImageColor

    try:
        rgb = ImageColor.getrgb(text)[:3]
        return "#" + bytes(rgb).hex()
    except ValueError:
        raise InputError(f"{color!r} is not a colour. Give one like #1f78b4 or forestgreen.") from None
