"""From a model, a scene's sample and some answers to a model in the user's classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from segment.base.limits import MAX_K
from segment.fit.candidates import DESCRIBED_POINTS, first_members, reach
from segment.fit.naming import Namer
from segment.fit.separability import separability
from segment.learning.cells import Cells
from segment.learning.centres import imitating_rule
from segment.learning.classifier import Classifier, Examples
from segment.learning.ground import Ground
from segment.model.legend import Legend, class_key, numbered_name
from segment.model.lesson import Lesson
from segment.model.model import Candidate, Model
from segment.points.distances import lengths
from segment.scenes.sample import Sample

_SAME_UNNAMED_COVER = 0.9  # the distance within which unnamed cells are one cover
_OWN_CLASS_SHARE = 0.01  # Unnamed covers on less of the scene share a class,
_LEAST_UNNAMED_SHARE = 0.0004  # and less than this in all is a few odd pixels.
_NAMED = -1
_FAR_FACTOR = 1.5  # Cells are far smaller than clusters, and another scene's ground may lie between them.


def taught_model(
    model: Model,
    ground: Ground,
    answered: Sample,
    examples: Examples,
    classifier: Classifier,
    lesson: Lesson,
    colors: Mapping[str, str],
) -> Model:
    """The model with the lesson's classes, and after them a numbered class for each cover that no answer is like."""
    names = [entry.name for entry in lesson.classes]
    cells = ground.cells
    sample = Sample.joined([answered, ground.features.sample])
    points = sample.points.T.astype(np.float64)

    labels = classifier.scores(points).argmax(axis=1)
    own_labels, ground_labels = np.split(labels, [len(answered)])
    outvoted = ~np.isin(examples.labels, own_labels)
    while outvoted.any():  # Each of the user's classes must stay on the map.
        own_labels[outvoted] = examples.labels[outvoted]
        outvoted = ~np.isin(examples.labels, own_labels)
    covers = _unnamed_covers(cells, examples.points, most=MAX_K - len(names))[cells.labels]
    ground_labels[covers != _NAMED] = len(names) + covers[covers != _NAMED]

    groups = first_members(labels[::-1], DESCRIBED_POINTS // (labels.max() + 1) + 1)
    groups = [len(labels) - 1 - group for group in groups]  # From the end, so that the ground comes first.
    spectra = np.array([sample.pixels[:, group].mean(axis=1, dtype=np.float64) for group in groups])
    legend = _legend(model, names, spectra, ground.features.sample, colors)
    partition = Candidate(
        algorithm=model.candidate.algorithm,
        rule=imitating_rule(points, labels, answered=np.arange(len(answered))),
        legend=legend,
        means=cells.centres,
        radius=_FAR_FACTOR * reach(lengths(points[len(answered) :] - cells.centres[cells.labels]), cells.centres),
        separability=separability([points[group] for group in groups]),
    )
    return replace(
        model, classes=legend, recipe=ground.features.recipe, candidates={}, partition=partition, lesson=lesson
    )


def _unnamed_covers(cells: Cells, answered: np.ndarray, most: int) -> np.ndarray:
    """For each cell, the number from 0 of its cover if it is unlike every answer, and otherwise `_NAMED`."""
    covers = np.full(len(cells.centres), _NAMED)
    left = cells.unlike(answered)
    for cover in range(most):
        if cells.shares[left].sum() < _LEAST_UNNAMED_SHARE:
            break
        alike = lengths(cells.centres[:, None] - cells.centres) < _SAME_UNNAMED_COVER
        members = left & alike[(alike @ (cells.shares * left) * left).argmax()]
        if cells.shares[members].sum() < _OWN_CLASS_SHARE or cover == most - 1:
            members = left
        covers[members] = cover
        left = left & ~members
    return covers


def _legend(
    model: Model, names: Sequence[str], spectra: np.ndarray, sample: Sample, colors: Mapping[str, str]
) -> Legend:
    """Classes in the colours of their ground, but for those that `colors` has by their `class_key`."""
    namer = Namer(model.band_set, sample.pixels[:, :DESCRIBED_POINTS].astype(np.float64))
    by_brightness = namer.by_brightness(spectra)
    kept = {at: colors[class_key(name)] for at, name in enumerate(names) if class_key(name) in colors}
    painted = namer.legend(spectra[by_brightness], taken=list(kept.values()))

    classes = []
    for cluster, place in enumerate(np.argsort(by_brightness).tolist()):
        value = cluster + 1
        entry = replace(painted[place], value=value, id=value, clusters=(cluster,))
        if cluster < len(names):
            entry = replace(entry, name=names[cluster], naming="given", color=kept.get(cluster, entry.color))
        else:
            entry = replace(entry, name=numbered_name(value), naming="numbered")
        classes.append(entry)
    return tuple(classes)
