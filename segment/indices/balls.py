"""HCVI, which judges clusters of any shape by the gaps between small balls that cover them."""

import numpy as np

from segment.kernels.balls import FEWEST_POINTS, extreme_gaps, split_balls
from segment.points.distances import lengths
from segment.points.points import Points, cluster_means

TOLERANCE = 0.05  # of the points' mean distance from their mean


def ball_of_each(points: Points) -> np.ndarray:
    return split_balls(points.X, TOLERANCE * lengths(points.X - points.X.mean(axis=0)).mean())


def kept_points(points: Points, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut the balls along the labels. Returns the points that are not noise and their balls, by cluster and ball."""
    keys = labels.astype(np.int64) * len(points) + points.shared(ball_of_each)
    _, pieces, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    large = sizes >= FEWEST_POINTS
    order = np.argsort(pieces, kind="stable")
    kept = order[large[pieces[order]]]
    return kept, (np.cumsum(large) - 1)[pieces[kept]]


def hcvi(points: Points, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A resample drops the balls that it leaves too few points, and the others keep the gaps that they had."""
    undefined = np.full(len(weights), np.nan)
    kept, balls = kept_points(points, labels)
    if not len(kept):
        return undefined
    ball_starts = _run_starts(balls)
    centres = cluster_means(points.X[kept], balls)
    radii = np.maximum.reduceat(lengths(points.X[kept] - centres[balls]), ball_starts)
    clusters = labels[kept[ball_starts]]
    largest_in, least_in, least_out, least_positive_out = extreme_gaps(np.ascontiguousarray(centres.T), radii, clusters)
    overlap_in, overlap_out = least_in.min(), least_positive_out.min()
    if np.inf in (overlap_in, overlap_out):
        return undefined
    present = np.add.reduceat(weights[:, kept], ball_starts, axis=1, dtype=np.float64) >= FEWEST_POINTS
    starts = _run_starts(clusters)
    compactness = np.maximum.reduceat(np.where(present, np.maximum(largest_in, overlap_in), 0), starts, axis=1)
    separation = np.minimum.reduceat(np.where(present, np.maximum(least_out, overlap_out), np.inf), starts, axis=1)
    counted = (compactness > 0).sum(axis=1)
    return np.divide((compactness / separation).sum(axis=1), counted, out=undefined, where=counted > 1)


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(ordered, prepend=-1))
