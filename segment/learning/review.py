"""Say how well some answers predict each other."""

from collections.abc import Callable, Sequence

import numpy as np

from segment.learning.cells import Cells
from segment.learning.classifier import Examples, Learnt
from segment.model.lesson import Contradiction, HeldOut, Lesson, TaughtClass
from segment.points.distances import many_distances

_CONTRADICTED = 0.5  # the lead of another class over the one given
_MOST_CONTRADICTIONS = 100
_MOST_PLACES = 2000


def review(
    examples: Examples,
    learnt: Learnt,
    names: Sequence[str],
    cells: Cells,
    *,
    places: np.ndarray,
    title: Callable[[int], str],
    held_out: HeldOut,
) -> Lesson:
    """The record of a lesson. `places` has each pixel's x and y, and `title` tells how the user knows an answer."""
    is_right = learnt.held_out_scores.argmax(axis=1) == examples.labels
    counted = examples.stands_for * examples.can_be_checked[examples.groups]

    def accuracy(weights: np.ndarray) -> float | None:
        if not weights.any():
            return None
        return float(np.average(is_right, weights=weights))

    answer_counts = np.bincount(examples.group_labels).tolist()
    classes = []
    for label, name in enumerate(names):
        own = examples.labels == label
        pixels = round(examples.stands_for[own].sum())
        classes.append(
            TaughtClass(name=name, answers=answer_counts[label], pixels=pixels, accuracy=accuracy(counted * own))
        )

    expected = examples.group_means(learnt.held_out_scores).argmax(axis=1)
    _, first_pixels = np.unique(examples.groups, return_index=True)
    contradictions = []
    for group in np.argsort(-learnt.doubts, kind="stable")[:_MOST_CONTRADICTIONS].tolist():
        if learnt.doubts[group] > _CONTRADICTED:
            pixel = first_pixels[group]
            x, y = places[pixel].tolist()
            given = names[examples.labels[pixel]]
            contradictions.append(
                Contradiction(answer=title(group), given=given, expected=names[expected[group]], x=x, y=y)
            )

    kept = np.sort(np.random.default_rng(0).permutation(len(places))[:_MOST_PLACES])
    return Lesson(
        classes=tuple(classes),
        accuracy=accuracy(counted),
        scene_accuracy=_scene_accuracy(cells, examples, is_right),
        held_out=held_out,
        contradictions=tuple(contradictions),
        places=places[kept],
        place_classes=tuple(examples.labels[kept].tolist()),
    )


def _scene_accuracy(cells: Cells, examples: Examples, is_right: np.ndarray) -> float:
    """Weigh each answer by the ground that is most like it, since questions favour rare and doubtful cover."""
    nearest = many_distances(cells.centres, examples.points).argmin(axis=1)
    return float(cells.shares @ (is_right[nearest] & ~cells.unlike(examples.points)))
