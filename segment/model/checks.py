"""What the parts of a model check about themselves, beyond their types."""

from typing import Annotated

import numpy as np
from msgspec import Meta

_LARGEST = 1e300

Finite = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
Positive = Annotated[float, Meta(gt=0, le=_LARGEST)]


def require(condition: object, otherwise: str) -> None:
    """Raise a ValueError, which the loader reports as a damaged file and anywhere else is a bug."""
    if not condition:
        raise ValueError(otherwise)


def require_shape(array: np.ndarray, name: str, *shape: int | None) -> None:
    """Check the length of each axis. None stands for any length."""
    require(array.ndim == len(shape), f"{name} has the wrong shape")
    for wanted, found in zip(shape, array.shape, strict=True):
        require(wanted in (None, found), f"{name} has the wrong size")
