"""Describe a trial as a candidate of the model: its clusters in order, their names, and how far they reach."""

import numpy as np

from segment.fit.naming import Namer
from segment.fit.search import Trial
from segment.fit.separability import separability
from segment.model.model import Candidate
from segment.points.distances import lengths
from segment.points.points import Points
from segment.scenes.sample import Sample

DESCRIBED_POINTS = 3000  # shared between the clusters

_EXTRA_PER_CLUSTER = 200
# The radius is this many times the distance from their cluster's mean that this share of the points keep within.
_RADIUS_FACTOR = 1.25
_RADIUS_SHARE = 0.995
_LEAST_RADIUS = 1e-3  # of the spread of the means, for clusters that are single values


def describe_trial(trial: Trial, points: Points, sample: Sample, namer: Namer) -> Candidate:
    """The candidate for a trial, with its clusters numbered from dark to bright."""
    groups = first_members(trial.partition.labels, DESCRIBED_POINTS // trial.k + _EXTRA_PER_CLUSTER)
    spectra = np.array([sample.pixels[:, group].mean(axis=1, dtype=np.float64) for group in groups])
    by_brightness = namer.by_brightness(spectra)
    new_numbers = np.argsort(by_brightness)

    members = [points.X[groups[cluster]] for cluster in by_brightness]
    means = np.array([own.mean(axis=0) for own in members])
    distances = np.concatenate([lengths(own - mean) for own, mean in zip(members, means, strict=True)])
    return Candidate(
        algorithm=trial.algorithm,
        rule=trial.partition.rule.renumbered(new_numbers),
        legend=namer.legend(spectra[by_brightness]),
        means=means,
        radius=reach(distances, means),
        separability=separability(members),
    )


def first_members(labels: np.ndarray, most: int) -> list[np.ndarray]:
    """The numbers of the first points of each cluster."""
    by_cluster = np.argsort(labels.astype(np.uint8), kind="stable")  # Bytes sort in linear time.
    ends = np.cumsum(np.bincount(labels))
    return [group[:most] for group in np.split(by_cluster, ends[:-1])]


def reach(distances: np.ndarray, means: np.ndarray) -> float:
    """The distance from every mean at which a pixel is unlike a sample, whose own lie at these from theirs."""
    usual = np.sort(distances)[int(_RADIUS_SHARE * len(distances))]
    spread = lengths(means - means.mean(axis=0)).max()
    return float(_RADIUS_FACTOR * usual + _LEAST_RADIUS * spread)
