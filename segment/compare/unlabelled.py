"""Which values are unlabelled in a reference raster that declares no nodata."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from segment.compare import measures
from segment.compare.crosstab import NO_CLASS, Crosstab
from segment.errors import InputError

_HIGH_SENTINELS = (255, 9999, 32767, 65535)
_BINARY_MASKS = ({0, 1}, {0, 255})
_NAME_OF_NOTHING = re.compile(r"no.?data|none|background|un(labell?ed|classified|known|defined)", re.IGNORECASE)
_CLASS_LIKE_KAPPA = 0.8  # Places that nobody labelled do not follow the map's classes so closely.


class Unlabelled(NamedTuple):
    """The values to leave out, and notes that say so."""

    values: set[int]
    notes: list[str]


def unlabelled_values(counts: Crosstab, names: Mapping[int, str], marks_gaps: Callable[[], bool]) -> Unlabelled:
    """Work out what is unlabelled, from the counts by reference value and map value and the reference's own `names`.

    0 is usually unlabelled. It is a class if it has a name, if another value marks the gaps, or in a yes-or-no mask.
    """
    pixels: Counter[int] = Counter()
    for (number, _), count in counts.items():
        pixels[number] += count
    values = set(pixels)
    named = {number for number, name in names.items() if _is_class_name(name)}
    is_mask = values in _BINARY_MASKS

    unlabelled = set()
    if not is_mask:
        unlabelled = {number for number in values - named if _is_sentinel(number, values)}
    if 0 in values - named:
        if 0 in names:
            unlabelled.add(0)
        elif not (is_mask or unlabelled or marks_gaps()):
            _check_zero_is_no_class(counts)
            unlabelled.add(0)

    notes = []
    for number in sorted(unlabelled):
        notes.append(
            f"The reference declares no nodata, so {number} is taken as unlabelled ({pixels[number]:,} pixels). "
            "If it is a class, give `nodata='none'`."
        )
    if 0 in values - unlabelled:
        notes.append("The reference declares no nodata, and 0 is taken as a class. If it is not, give `nodata=0`.")
    return Unlabelled(unlabelled, notes)


def _is_sentinel(number: int, values: set[int]) -> bool:
    """Whether a number is one that marks gaps. In a run such as -2, -1, 0 or 254, 255 it is a code like the rest."""
    if number < 0:
        return not {number - 1, number + 1} & (values - {0})
    return number in _HIGH_SENTINELS and number - 1 not in values


def _is_class_name(name: str) -> bool:
    return bool(name.strip()) and not _NAME_OF_NOTHING.fullmatch(name.strip())


def _check_zero_is_no_class(counts: Crosstab) -> None:
    """Refuse to drop 0 where the map has classes that pick it out, as they would a kind of cover."""
    values = sorted({value for _, value in counts} - {NO_CLASS})
    table = np.zeros((2, len(values)))  # The first row is for 0, and the second for all other numbers.
    columns = {value: column for column, value in enumerate(values)}
    for (number, value), count in counts.items():
        if value in columns:
            row = 0 if number == 0 else 1
            table[row, columns[value]] += count
    if not table.any():
        return
    mostly_zero = table[0] > table[1]
    confusion = np.column_stack([table[:, mostly_zero].sum(axis=1), table[:, ~mostly_zero].sum(axis=1)])
    if (measures.kappa(confusion) or 0) > _CLASS_LIKE_KAPPA:
        raise InputError(
            "The reference declares no nodata, and its 0 follows the map's classes as a kind of cover would. "
            "Give `nodata='none'` if 0 is a class, or `nodata=0` if it is unlabelled."
        )
