"""Decide which class of a reference each class of a map counts as."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.errors import InputError
from segment.model.legend import class_key

BY_NAME = "name"
BY_OVERLAP = "overlap"


class Matching(NamedTuple):
    """For each value of a map, in the order of the table's columns: what it counts as, and why."""

    classes: dict[int, str]  # a reference class, or its own name if the reference has no such class
    ways: dict[int, str]  # `BY_NAME` or `BY_OVERLAP`
    notes: list[str]


def match_classes(
    table: np.ndarray, classes: Sequence[str], values: Sequence[int], names: Mapping[int, str], match: str | None
) -> Matching:
    """Match the `values` of a map, which are the columns of a table of counts, to the `classes` of its rows.

    A class with one of the user's `names` is held to it, and any other takes the class that it overlaps most.
    `match` chooses one of those ways for all.
    """
    if match == BY_OVERLAP:
        names = {}
    elif match == BY_NAME and not names:
        raise InputError(
            "The map has no class that you named, so none can be matched by name. "
            "Name its classes first, or give `match='overlap'`."
        )
    elif match is None:
        _check_default(classes, values, names)

    spellings = {class_key(name): name for name in classes}
    matched = {}
    ways = {}
    for value, counts in zip(values, table.T, strict=True):
        if value in names or match == BY_NAME:
            name = names.get(value, f"unnamed {value}").strip()
            matched[value] = spellings.setdefault(class_key(name), name)
            ways[value] = BY_NAME
        else:
            matched[value] = classes[counts.argmax()]
            ways[value] = BY_OVERLAP
    return Matching(matched, ways, _notes(matched, ways, classes))


def _check_default(classes: Sequence[str], values: Sequence[int], names: Mapping[int, str]) -> None:
    """Refuse where the default would give a figure that says nothing of the map."""
    any_unnamed = any(value not in names for value in values)
    shared = {class_key(name) for name in names.values()} & {class_key(name) for name in classes}
    only_numbers = all(name.lstrip("-").isdigit() for name in classes)
    # A few names that a reference in words lacks are just wrong there. Otherwise the two may be different legends.
    if names and not shared and (only_numbers or not any_unnamed):
        raise InputError(
            f"The map's names ({listing(list(dict.fromkeys(names.values())))}) are none of the reference's "
            f"({listing(classes)}). Name the classes alike, or give `match='overlap'`, which flatters the accuracy."
        )
    if any_unnamed and len(classes) == 1:
        raise InputError(
            f"The reference has only the class {classes[0]} on the map, so any unnamed class would count as right. "
            "Name the map's classes and give `match='name'`, or give `nodata='none'` if a raster's nodata is a class."
        )


def _notes(matched: Mapping[int, str], ways: Mapping[int, str], classes: Sequence[str]) -> list[str]:
    by_overlap = [str(value) for value, way in ways.items() if way == BY_OVERLAP]
    absent = [name for name in dict.fromkeys(matched.values()) if name not in classes]
    flatters = (
        "A match made on the same pixels flatters the accuracy and kappa; "
        "ARI, NMI and the Minkowski score need no match."
    )
    if not by_overlap:
        notes = ["Each class of the map is scored by its name."]
    elif len(by_overlap) == len(ways):
        notes = [f"Each class of the map is matched to the reference class that it overlaps most. {flatters}"]
    else:
        notes = [
            f"Named classes are scored by their names. The others ({listing(by_overlap)}) are each matched to the "
            f"reference class that they overlap most. {flatters}",
            "Give `match='name'` to count whatever has no name as wrong.",
        ]
    if absent:
        notes.append(f"The reference has no {listing(absent)} on the map, so whatever is mapped as that is wrong.")
    return notes
