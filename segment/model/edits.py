"""Edits to a legend, as values: they can be kept in a list, undone by leaving them out, and sent as JSON.

An edit knows a class by its `id`, so it means the same whatever edits came before it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from msgspec import Struct

from segment.base.bands import listing
from segment.errors import InputError
from segment.model.legend import Class, Legend, Naming, class_key, numbered_name

_NAMING_STRENGTH: dict[Naming, int] = {"numbered": 0, "suggested": 1, "given": 2}


class _Edit(Struct, frozen=True, tag_field="kind", tag=str.lower):
    pass


class Merge(_Edit, frozen=True):
    """Joins classes. The result has the least of their ids, and the name and colour of the best named."""

    ids: tuple[int, ...]

    def apply(self, legend: Legend) -> Legend:
        members = [_class_with_id(legend, id) for id in set(self.ids)]
        if not members:
            return legend
        members.sort(key=lambda entry: entry.value)
        best_named = max(members, key=lambda entry: _NAMING_STRENGTH[entry.naming])
        clusters = [cluster for entry in members for cluster in entry.clusters]
        merged = replace(best_named, id=min(self.ids), value=members[0].value, clusters=tuple(sorted(clusters)))
        others = [entry for entry in legend if entry not in members]
        return _renumbered([*others, merged])


class Rename(_Edit, frozen=True):
    """Gives a class the user's name for it."""

    id: int
    name: str

    def apply(self, legend: Legend) -> Legend:
        renamed = replace(_class_with_id(legend, self.id), name=self.name, naming="given")
        return _with_class(legend, renamed)


class Recolor(_Edit, frozen=True):
    """Gives a class another colour."""

    id: int
    color: str

    def apply(self, legend: Legend) -> Legend:
        recolored = replace(_class_with_id(legend, self.id), color=self.color)
        return _with_class(legend, recolored)


Edit = Merge | Rename | Recolor


def find_class(legend: Legend, given: object) -> Class:
    """The class that has this value or, failing that, this name."""
    text = str(given).strip()
    found = [entry for entry in legend if str(entry.value) == text]
    found = found or [entry for entry in legend if class_key(entry.name) == class_key(text)]
    if len(found) != 1:
        choices = listing([f"{entry.value} ({entry.name})" for entry in legend])
        raise InputError(f"The model has no one class {given!r}. Pick from {choices}.")
    return found[0]


def _class_with_id(legend: Legend, id: int) -> Class:
    for entry in legend:
        if entry.id == id:
            return entry
    ids = ", ".join(str(entry.id) for entry in legend)
    raise InputError(f"No class has the id {id}; it may have been merged. Pick from {ids}.")


def _with_class(legend: Legend, changed: Class) -> Legend:
    classes = list(legend)
    classes[changed.value - 1] = changed
    return tuple(classes)


def _renumbered(classes: list[Class]) -> Legend:
    """The classes in the order of their values, which run from 1 again."""
    legend = []
    for value, entry in enumerate(sorted(classes, key=lambda entry: entry.value), 1):
        if entry.naming == "numbered":
            entry = replace(entry, name=numbered_name(value))
        legend.append(replace(entry, value=value))
    return tuple(legend)


def edits_by_value(
    legend: Legend, merges: Iterable[Sequence[int]], names: Mapping[int, str], colors: Mapping[int, str]
) -> list[Edit]:
    """The edits for merges, names and colours that know classes by their present values."""
    merged_values = _checked_merges(merges)
    for keyword, by_value in (("name", names), ("color", colors)):
        if not isinstance(by_value, Mapping):
            raise InputError(f"`{keyword}={by_value!r}` does not say which class. Give a dict, such as {{1: ...}}.")
    for values in (*merged_values, names, colors):
        _check_values(values, len(legend))

    merged_values += _with_one_name(legend, merged_values, names)

    edits: list[Edit] = []
    for group in _groups_after(merged_values, len(legend)):
        ids = tuple(legend[value - 1].id for value in group)
        name = _one_for(group, names, "names")
        color = _one_for(group, colors, "colours")
        if len(ids) > 1:
            edits.append(Merge(ids))
        if name is not None:
            edits.append(Rename(min(ids), name))
        if color is not None:
            edits.append(Recolor(min(ids), color))
    return edits


def _with_one_name(legend: Legend, merges: list[set[int]], names: Mapping[int, str]) -> list[set[int]]:
    """For each new name, the classes that would have it from the user."""
    values_by_name = defaultdict(set)
    for group in _groups_after(merges, len(legend)):
        new = [str(names[value]) for value in group if value in names]
        old = [legend[value - 1].name for value in group if legend[value - 1].naming == "given"]
        for name in (new or old)[:1]:
            values_by_name[class_key(name)].update(group)
    return [values_by_name[class_key(str(name))] for name in names.values()]


def _checked_merges(merges: Iterable[Sequence[int]]) -> list[set[int]]:
    try:
        return [set(values) for values in merges]
    except TypeError:
        raise InputError(f"`merge={merges!r}` is not a list of groups. Give, for example, `merge=[(2, 5)]`.") from None


def _check_values(values: Iterable[object], count: int) -> None:
    for value in values:
        if not isinstance(value, Integral) or not 1 <= int(value) <= count:
            raise InputError(f"The model has {count} classes, so there is no class {value!r}. Pick from 1-{count}.")


def _groups_after(merges: list[set[int]], count: int) -> list[list[int]]:
    """The values that end in each class. Merges that share a class join."""
    groups = [{value} for value in range(1, count + 1)]
    for merge in merges:
        touched = [group for group in groups if group & merge]
        groups = [group for group in groups if not group & merge]
        if touched:
            groups.append(set.union(*touched))
    return sorted(sorted(group) for group in groups)


def _one_for(group: list[int], by_value: Mapping[int, str], what: str) -> str | None:
    """What the user gave any class of a group."""
    given = [by_value[value] for value in group if value in by_value]
    if not given:
        return None
    if len({class_key(str(text)) for text in given}) > 1:
        listed = ", ".join(map(str, group))
        raise InputError(f"Classes {listed} are merged, but get different {what}. Give them one.")
    return given[0]
