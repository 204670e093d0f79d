"""HCVI, which judges clusters of any shape by the gaps between small balls that cover them."""

from typing import NamedTuple

import numpy as np

from segment.kernels.balls import FEWEST_POINTS, extreme_gaps, split_balls
from segment.points.distances import lengths
from segment.points.points import Points, cluster_means

TOLERANCE = 0.05  # of the points' mean distance from their mean


class Cover(NamedTuple):
    """The points that are not noise, in order of their cluster and then of their ball."""

    rows: np.ndarray
    balls: np.ndarray  # the ball of each, from 0


class _Gaps(NamedTuple):
    """For each ball, the extremes of its gaps to the balls inside and outside its cluster. An overlap is negative."""

    largest_inside: np.ndarray
    least_positive_inside: np.ndarray
    least_outside: np.ndarray
    least_positive_outside: np.ndarray


def hcvi(points: Points, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Compute HCVI for each row of `counts`: the mean over clusters of the largest inner gap over the least outer gap.

    A resample drops the balls that it leaves too few points, and the others keep the gaps that they had.
    """
    undefined = np.full(len(counts), np.nan)
    cover = cover_clusters(points, labels)
    if not len(cover.rows):
        return undefined
    ball_starts = _run_starts(cover.balls)
    clusters = labels[cover.rows[ball_starts]]
    gaps = _measure_gaps(points, cover, ball_starts, clusters)

    # An overlap counts as the least positive gap of its kind.
    inner_overlap = gaps.least_positive_inside.min()
    outer_overlap = gaps.least_positive_outside.min()
    if np.inf in (inner_overlap, outer_overlap):
        return undefined
    inner_gaps = np.maximum(gaps.largest_inside, inner_overlap)
    outer_gaps = np.maximum(gaps.least_outside, outer_overlap)

    ball_sizes = np.add.reduceat(counts[:, cover.rows], ball_starts, axis=1, dtype=np.float64)
    present = ball_sizes >= FEWEST_POINTS
    inner_gaps = np.where(present, inner_gaps, 0)
    outer_gaps = np.where(present, outer_gaps, np.inf)

    cluster_starts = _run_starts(clusters)
    compactness = np.maximum.reduceat(inner_gaps, cluster_starts, axis=1)
    separation = np.minimum.reduceat(outer_gaps, cluster_starts, axis=1)
    totals = (compactness / separation).sum(axis=1)
    clusters_with_balls = (compactness > 0).sum(axis=1)
    return np.divide(totals, clusters_with_balls, out=undefined, where=clusters_with_balls > 1)


def split_into_balls(points: Points) -> np.ndarray:
    """Return the ball of each point. The balls do not depend on any labels."""
    spread = lengths(points.X - points.X.mean(axis=0)).mean()
    return split_balls(points.X, TOLERANCE * spread)


def cover_clusters(points: Points, labels: np.ndarray) -> Cover:
    """Cut the balls along the cluster boundaries, and drop the pieces that are small enough to be noise."""
    piece_keys = labels.astype(np.int64) * len(points) + points.shared(split_into_balls)
    _, pieces, sizes = np.unique(piece_keys, return_inverse=True, return_counts=True)
    is_ball = sizes >= FEWEST_POINTS
    ball_numbers = np.cumsum(is_ball) - 1
    rows = np.argsort(pieces, kind="stable")
    rows = rows[is_ball[pieces[rows]]]
    return Cover(rows, ball_numbers[pieces[rows]])


def _measure_gaps(points: Points, cover: Cover, ball_starts: np.ndarray, clusters: np.ndarray) -> _Gaps:
    covered = points.X[cover.rows]
    centres = cluster_means(covered, cover.balls)
    distances = lengths(covered - centres[cover.balls])
    radii = np.maximum.reduceat(distances, ball_starts)
    return _Gaps(*extreme_gaps(np.ascontiguousarray(centres.T), radii, clusters))


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """Return where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(ordered, prepend=-1))
