"""Divide one class of a model by the search and the index, on a sample of that class."""

from dataclasses import replace

import numpy as np

from segment.base.limits import MAX_K
from segment.base.options import FitOptions
from segment.base.workers import Workers
from segment.errors import InputError
from segment.features.fitting import Features
from segment.fit.candidates import DESCRIBED_POINTS, describe_trial
from segment.fit.clarity import has_valley
from segment.fit.fit import search_and_choose
from segment.fit.naming import Namer
from segment.fit.outliers import with_outliers_marked
from segment.fit.palette import shades_of
from segment.fit.search import steps_of
from segment.fit.weights import pixel_weights
from segment.model.legend import Class, Legend, numbered_name
from segment.model.model import Candidate, Model
from segment.model.split import Split
from segment.points.points import Points
from segment.scenes.sample import Sample


def with_class_split(model: Model, value: int, sample: Sample, options: FitOptions, workers: Workers) -> Model:
    """The model with a class in parts, from dark to bright. The first keeps its value, and the others come last."""
    least, most = options.k
    room = MAX_K - model.k + 1
    if least > room:
        raise InputError(f"{least} parts would give the model more than {MAX_K} classes. Merge some first.")
    options = replace(options, k=(least, min(most, room)))

    sample = with_outliers_marked(sample).usual()
    features = Features.of(model.recipe, sample)
    points = Points(sample.points.T, pixel_weights(features, steps_of(options)))
    choice = search_and_choose(points, options, model.recipe, workers)
    if choice is None:
        raise InputError(
            f"Class {value} has {len(points.distinct)} distinct pixels, too few to cut into {least} parts. "
            "Give a smaller `k`, or another class."
        )
    namer = Namer(model.band_set, sample.pixels[:, :DESCRIBED_POINTS].astype(np.float64))
    parts = describe_trial(choice.best, points, sample, namer)
    clear = has_valley(points.X, choice.best.partition.labels)
    split = Split(
        joined=tuple((model.cluster_values - 1).tolist()),
        divided=value - 1,
        rule=parts.rule,
        evidence=replace(choice.evidence, clear=clear, sample=len(sample)),
    )
    legend = _legend(model.classes, split)
    partition = replace(
        model.candidate,
        splits=(*model.candidate.splits, split),
        legend=legend,
        separability=_separability(model, split, parts),
    )
    return replace(model, classes=legend, partition=partition)


def _legend(classes: Legend, split: Split) -> Legend:
    """One class for each cluster after the split. The parts are named and coloured after the whole."""
    whole = classes[split.divided]
    legend = {entry.value: replace(entry, clusters=(entry.value - 1,)) for entry in classes}
    colors = shades_of(whole.color, split.rule.k, taken=[entry.color for entry in classes if entry is not whole])
    names = _part_names(whole, classes, split)
    last_id = max(entry.id for entry in classes)
    for part, cluster in enumerate(split.parts.tolist()):
        id = last_id + part if part else whole.id
        value = cluster + 1
        legend[value] = replace(whole, value=value, name=names[part], color=colors[part], id=id, clusters=(cluster,))
    return tuple(legend.values())


def _part_names(whole: Class, classes: Legend, split: Split) -> list[str]:
    """Forest gives Forest 1 and Forest 2, and Forest 2 gives Forest 2.1, without any name that is in use."""
    if whole.naming == "numbered":
        return [numbered_name(cluster + 1) for cluster in split.parts.tolist()]
    separator = "." if whole.name[-1].isdigit() else " "
    used = {entry.name for entry in classes}
    names = [f"{whole.name}{separator}{number}" for number in range(1, split.cluster_count + 1)]
    return [name for name in names if name not in used][: split.rule.k]


def _separability(model: Model, split: Split, parts: Candidate) -> np.ndarray:
    """Each part is taken to be as near to another class as the whole was."""
    wholes = np.arange(split.cluster_count)
    wholes[split.parts] = split.divided
    distances = model.separability[np.ix_(wholes, wholes)]
    distances[np.ix_(split.parts, split.parts)] = parts.separability
    return distances
