"""Turning a caller's table and labels into arrays that the indices can trust."""

import numpy as np
from numpy.typing import ArrayLike

from segment.errors import InputError
from segment.points.points import Points


def checked_partition(X: ArrayLike, labels: ArrayLike) -> tuple[Points, np.ndarray]:
    """Return the points and their clusters from 0, or refuse what is not a partition into two or more."""
    table = _checked_table(X)
    clusters = numbered_labels(labels, "labels")
    if len(table) != len(clusters):
        raise InputError(f"X has {len(table)} rows but labels has {len(clusters)} values. Give one label a row.")
    if clusters.max() == 0:
        raise InputError("The labels make one cluster. A validity index needs at least two.")
    return Points(table), clusters


def numbered_labels(labels: ArrayLike, name: str) -> np.ndarray:
    """Return labels of any kind as integers from 0. `name` is what an error calls them."""
    values = np.asarray(labels)
    if values.ndim != 1 or not values.size:
        raise InputError(f"{name} has shape {values.shape}. Give a flat list with one value a point.")
    is_nan = values != values  # np.isnan refuses strings.
    if is_nan.any():
        raise InputError(f"{name} holds NaN. Drop the points that have no label.")
    try:
        _, numbers = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise InputError(f"{name} mixes kinds of value. Use only integers or only strings.") from error
    return numbers


def _checked_table(X: ArrayLike) -> np.ndarray:
    try:
        table = _as_floats(X)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of real numbers: {error}") from error
    if table.ndim != 2 or not table.size:
        raise InputError(f"X has shape {table.shape}. Give a row for each point and a column for each feature.")
    if not np.isfinite(table).all():
        raise InputError("X holds NaN or infinite values. Drop or fill those rows.")
    return table


def _as_floats(X: ArrayLike) -> np.ndarray:
    values = np.asarray(X)
    if np.iscomplexobj(values):  # numpy would drop the imaginary parts, with only a warning.
        raise TypeError("its values are complex.")
    return values.astype(np.float64)
