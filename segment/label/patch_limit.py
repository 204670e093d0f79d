"""Refuse too many polygons while labelling, rather than after tracing them."""

import numpy as np

from segment.base.limits import MAX_POLYGONS
from segment.errors import InputError


class PatchLimit:
    """Counts the patches of a map that is to be traced."""

    def __init__(self, name: str, sieve: int) -> None:
        self._name = name
        self._sieve = sieve
        self._count = 0

    def add(self, labels: np.ndarray) -> None:
        from segment.label.sieve import count_patches

        self._count += count_patches(labels)
        if self._count > MAX_POLYGONS:
            larger_sieve = max(4 * self._sieve, 50)
            raise InputError(
                f"{self._name} has more than {MAX_POLYGONS:,} patches, the limit for `polygons`. "
                f"Remove the small ones with `sieve={larger_sieve}` or more."
            )
