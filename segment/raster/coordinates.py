"""Coordinates as people write them."""

import math
import re
import unicodedata

_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[-+NSEW]?)(?P<degrees>{_NUMBER})[°o]?"
    rf"(?:(?<=[°o])(?P<minutes>{_NUMBER})['\u2019\u2032]?)?"
    rf"(?:(?<=['\u2019\u2032])(?P<seconds>{_NUMBER})[\"'\u201d\u2032]*)?"
    r"(?P<after>[NSEW]?)"
)
_PARTS_PER_DEGREE = {"degrees": 1, "minutes": 60, "seconds": 3600}
_NEGATIVE = {"-", "S", "W"}


def parse_coordinate(text: str) -> float:
    """The value of a number in any locale, or of an angle such as 45°30'10"S. NaN if the text is neither.

    A single comma or point is the decimal mark, since a coordinate is seldom a whole number under a million.
    """
    try:
        return float(text)  # Nearly all are plain, and a table may have millions.
    except ValueError:
        plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    plain = "".join(plain.split())
    if angle := _ANGLE.fullmatch(plain):
        return _degrees(angle)
    try:
        return float(_without_grouping(plain))
    except ValueError:
        return math.nan


def _degrees(angle: re.Match[str]) -> float:
    size = 0.0
    for part, per_degree in _PARTS_PER_DEGREE.items():
        if number := angle[part]:
            size += float(number.replace(",", ".")) / per_degree
    if _NEGATIVE & {angle["before"], angle["after"]}:
        return -size
    return size


def _without_grouping(number: str) -> str:
    """A number without marks between its thousands, and with a point as its decimal mark."""
    number = re.sub("['\u2019]", "", number)
    marks = re.findall("[.,]", number)
    if not marks or marks.count(marks[-1]) > 1:
        return re.sub("[.,]", "", number)
    whole, _, fraction = number.rpartition(marks[-1])
    return re.sub("[.,]", "", whole) + "." + fraction
