"""Days, as the names of products and bands write them."""

import re
from contextlib import suppress
from datetime import date, datetime

_YEAR = r"(?:19[7-9]|20\d)\d"
# Each pattern, with how to read it once its separators have gone.
_DATES = {
    rf"(?<!\d){_YEAR}([-_.]?)[01]\d\1[0-3]\d(?:T\d{{6}})?(?!\d)": "%Y%m%d",
    rf"(?<!\d){_YEAR}[0-3]\d\d(?!\d)": "%Y%j",
}


def split_date(name: str) -> tuple[str | None, str]:
    """The first day that a name holds, in ISO form, and the rest of the name."""
    for pattern, form in _DATES.items():
        for match in re.finditer(pattern, name):
            with suppress(ValueError):
                day = datetime.strptime(re.sub(r"\D", "", match[0].partition("T")[0]), form).date()
                sides = (name[: match.start()], name[match.end() :])
                return day.isoformat(), " ".join(side.strip("_-. ") for side in sides).strip()
    return None, name


def day_number(label: str) -> int | None:
    """The number of a day in ISO form. None for any other label."""
    with suppress(ValueError):
        return date.fromisoformat(label).toordinal()
    return None
