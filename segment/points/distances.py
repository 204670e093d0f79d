"""Euclidean lengths and distances."""

import numpy as np


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean norms along the last axis."""
    return np.sqrt(np.einsum("...f,...f->...", vectors, vectors))


def squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the squared distance between each pair of points from two lists, as (len(rows), len(columns)).

    It is fastest with the longer list as the columns.
    """
    squares = np.zeros((len(rows), len(columns)))
    column_features = np.ascontiguousarray(columns.T)
    for row_values, column_values in zip(rows.T, column_features, strict=True):
        differences = row_values[:, None] - column_values
        squares += np.square(differences, out=differences)
    return squares


def closeness(distances: np.ndarray) -> np.ndarray:
    """Return the least of each column of (centres, n) distances over each of them: 1 for the nearest centre.

    A point on a centre gets 1 there and 0 elsewhere, where the inverse of the distance would be infinite.
    """
    least = distances.min(axis=0)
    return np.divide(least, distances, out=np.ones_like(distances), where=distances > 0)


def many_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the distance between each pair of points from two long lists, as (len(rows), len(columns)).

    One matrix product makes it fast, and precise only for points about as far from each other as from the origin.
    """
    squares = rows @ (-2 * columns.T)
    squares += np.square(rows).sum(axis=1)[:, None]
    squares += np.square(columns).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))
