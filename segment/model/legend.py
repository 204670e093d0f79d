"""The classes of a map: their numbers, names and colours, and the clusters that each holds."""

import colorsys
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from segment.errors import InputError

_DISTINCT = (
    *("#3b6fb6", "#e8912d", "#3f9c5a", "#d1495b", "#8e6bbf", "#f0d04a"),
    *("#45b8c4", "#8c5a3c", "#ee9cc4", "#a8c957", "#23395d", "#b8b8b8"),
)
_MAX_NAME = 200


@dataclass(frozen=True)
class Class:
    value: int
    name: str
    color: str
    clusters: tuple[int, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]+", self.name):
            raise InputError(f"{self.name!r} cannot name class {self.value}. Give one line of text.")
        if len(self.name) > _MAX_NAME:
            raise InputError(f"The name of class {self.value} is past the limit of {_MAX_NAME} letters. Shorten it.")
        object.__setattr__(self, "color", _hex(self.color))

    @property
    def suggested(self) -> bool:
        return False

    @property
    def title(self) -> str:
        return self.name

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.color[1:]))


Legend = tuple[Class, ...]


def _hex(color: str) -> str:
    text = str(color).strip().lower()
    if re.fullmatch(r"#?[0-9a-f]{6}", text):
        return "#" + text[-6:]
    from PIL import ImageColor

    try:
        return "#" + bytes(ImageColor.getrgb(text)[:3]).hex()
    except ValueError:
        raise InputError(f"{color!r} is not a colour. Give one like #1f78b4 or forestgreen.") from None


def plain_name(value: int) -> str:
    return f"Class {value}"


def distinct_color(at: int) -> str:
    if at < len(_DISTINCT):
        return _DISTINCT[at]
    rgb = colorsys.hls_to_rgb(at * 0.618034 % 1, (0.35, 0.55, 0.72)[at % 3], 0.65)  # Golden steps never repeat a hue.
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def edited(
    legend: Legend, merges: Iterable[Sequence[int]], names: Mapping[int, str], colors: Mapping[int, str]
) -> Legend:
    """Merge, name and recolour classes, given by their numbers before the merge, and number the rest from 1."""
    joined = [set(merge) for merge in merges]
    for value in sorted({*names, *colors}.union(*joined)):
        if not 1 <= value <= len(legend):
            raise InputError(
                f"The model has {len(legend)} classes, so there is no class {value}. Pick from 1-{len(legend)}."
            )
    groups = [{entry.value} for entry in legend]
    for merge in joined:
        groups = [group for group in groups if not group & merge] + [set().union(*(g for g in groups if g & merge))]
    classes = []
    for value, group in enumerate(sorted(map(sorted, filter(None, groups))), 1):
        members = [legend[member - 1] for member in group]
        lead = next((entry for entry in members if entry.name != plain_name(entry.value)), members[0])
        name = _one(names, group, "names", plain_name(value) if lead.name == plain_name(lead.value) else lead.name)
        clusters = tuple(sorted(cluster for entry in members for cluster in entry.clusters))
        classes.append(
            replace(lead, value=value, name=name, color=_one(colors, group, "colours", lead.color), clusters=clusters)
        )
    return tuple(classes)


def _one(given: Mapping[int, str], group: list[int], what: str, otherwise: str) -> str:
    found = {given[value] for value in group if value in given}
    if len(found) > 1:
        raise InputError(f"Classes {', '.join(map(str, group))} are merged, but get different {what}. Give them one.")
    return found.pop() if found else otherwise
