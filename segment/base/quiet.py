"""Hide a library's warning for a while, and leave the user's own warning filters as they are."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A comment in a regular expression, which tells our filter from an equal one of the user's.
_OUR_MARK = "(?#segment)"


@contextmanager
def ignoring(category: type[Warning], message: str = "") -> Iterator[None]:
    """Ignore, during a block, the warnings of a category whose text starts with a match of `message`.

    `warnings.catch_warnings` restores all filters, and so undoes what other threads did meanwhile. This removes only
    its own. Blocks with the same arguments share one filter, so they must not overlap.
    """
    pattern = re.compile(_OUR_MARK + message, re.IGNORECASE)
    warnings.filterwarnings("ignore", pattern.pattern, category)
    try:
        yield
    finally:
        with suppress(ValueError):  # The user may have reset the filters meanwhile.
            warnings.filters.remove(("ignore", pattern, category, None, 0))  # type: ignore[attr-defined]
