"""Cluster the changed pixels into kinds of change, by the genetic search and the index."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from segment.base.options import FitOptions
from segment.base.workers import Workers
from segment.changes.detector import strengths
from segment.changes.finding import ChangedPixels
from segment.cluster.assign import assign
from segment.fit.fit import search_and_choose
from segment.model.legend import Class, Legend
from segment.model.model import Model
from segment.model.rule import Rule
from segment.points.points import Points

UNCHANGED = 1

# Okabe and Ito's colours, which the colour-blind can tell apart, after a pale grey for unchanged ground.
_COLORS = ("#e4e4e0", "#d55e00", "#0072b2", "#f0e442", "#cc79a7", "#009e73", "#56b4e9", "#e69f00")
_KINDS = (2, len(_COLORS) - 1)
_FEWEST_PIXELS = 200  # Fewer are one kind.
_SAME_DIRECTION = 0.9  # a cosine, of about 25 degrees
_NAME_LETTERS = 80


@dataclass(frozen=True)
class Kinds:
    """The legend of a change raster: unchanged ground, and then the kinds of change from the commonest."""

    legend: Legend
    rule: Rule | None  # None if too few pixels changed to search
    values: np.ndarray  # of the rule's clusters

    def of(self, differences: np.ndarray) -> np.ndarray:
        """The value of each of some (features, changed pixels)."""
        if self.rule is None or not differences.size:
            return np.full(differences.shape[1], UNCHANGED + 1, np.uint8)
        return np.asarray(self.values[assign(self.rule, _points(differences))])


def fit_kinds(changed: ChangedPixels, model: Model, options: FitOptions, workers: Workers) -> Kinds:
    """The kinds among a sample of the changed pixels."""
    points = Points(_points(changed.differences))
    choice = None
    if len(points) >= _FEWEST_PIXELS:
        choice = search_and_choose(points, replace(options, k=_KINDS), model.recipe, workers)
    if choice is None:
        labels_by_kind = [changed.labels] if len(points) else []
        return Kinds(_legend(labels_by_kind, model), None, np.empty(0, np.uint8))

    rule = choice.best.partition.rule
    clusters = assign(rule, points.X)
    groups = _grouped_by_direction(points.X, clusters, rule.k)
    pixel_groups = groups[clusters]
    sizes = np.bincount(pixel_groups, minlength=groups.max() + 1)
    commonest_first = np.argsort(-sizes, kind="stable")
    labels_by_kind = [changed.labels[:, pixel_groups == group] for group in commonest_first]
    values = np.argsort(commonest_first)[groups] + UNCHANGED + 1
    return Kinds(_legend(labels_by_kind, model), rule, values.astype(np.uint8))


def _legend(labels_by_kind: list[np.ndarray], model: Model) -> Legend:
    """Unchanged ground, and a class for each kind, from the (dates, pixels) of its labels."""
    names = ["Unchanged", *_told_apart([_name(labels, model) for labels in labels_by_kind])]
    return tuple(
        Class(value=value, name=name, color=_COLORS[value - 1], naming="suggested", id=value, clusters=(value - 1,))
        for value, name in enumerate(names, UNCHANGED)
    )


def _grouped_by_direction(points: np.ndarray, clusters: np.ndarray, k: int) -> np.ndarray:
    """The kind of each cluster. An index cannot choose K = 1, so those that differ only in strength are joined."""
    sums = np.eye(k)[clusters].T @ points
    directions = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), np.finfo(float).tiny)
    groups = np.arange(k)
    for cluster in range(k):
        is_alike = directions[:cluster] @ directions[cluster] > _SAME_DIRECTION
        is_first = groups[:cluster] == np.arange(cluster)
        groups[cluster] = min(np.flatnonzero(is_alike & is_first), default=cluster)
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def _points(differences: np.ndarray) -> np.ndarray:
    """(pixels, features) in which the direction of a change counts for more than its strength."""
    features = differences.astype(np.float64)
    return np.ascontiguousarray((features / np.sqrt(strengths(features))).T)


def _name(labels: np.ndarray, model: Model) -> str:
    """A kind's commonest step between the (dates, pixels) of its labels."""
    if not labels.size:
        return "Change"
    ((step, count),) = Counter(map(tuple, labels.T.tolist())).most_common(1)
    before, after = (model.classes[value - 1].name[:_NAME_LETTERS] for value in step)
    name = f"Within {before}" if step[0] == step[1] else f"{before} to {after}"
    if count < labels.shape[1] / 2:
        return f"{name}, and others"
    return name


def _told_apart(names: list[str]) -> list[str]:
    return [
        f"{name}, kind {names[: at + 1].count(name)}" if names.count(name) > 1 else name
        for at, name in enumerate(names)
    ]
