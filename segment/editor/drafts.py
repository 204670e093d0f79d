"""All that a user has made so far, as one value. Undoing goes back to an earlier one."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.model.legend import class_key, given_colors
from segment.model.model import Model
from segment.raster.grid import Grid
from segment.raster.point_files import points_at, write_point_table


class Answer(NamedTuple):
    """A pixel that was named, or skipped if its name is empty."""

    row: int
    column: int
    name: str


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A model, and the answers that taught it or are yet to."""

    title: str  # of the edit that made it
    model: Model
    answers: tuple[Answer, ...] = ()
    colors: dict[str, str] = field(default_factory=dict)  # which teaching is to keep, by `class_key`
    accuracies: tuple[tuple[int, float], ...] = ()  # the lesson's `scene_accuracy` after so many answers

    @classmethod
    def of(cls, model: Model, grid: Grid) -> "Draft":
        """The start of editing a model. One that points on this scene taught goes on from those."""
        answers = _answers_in(model, grid)
        accuracies = ((len(answers), model.lesson.scene_accuracy),) if answers and model.lesson else ()
        return cls(title="", model=model, answers=answers, colors=given_colors(model.classes), accuracies=accuracies)

    @property
    def names(self) -> list[str]:
        """The classes that were answered, in the order of their first answers."""
        return list(dict.fromkeys(answer.name for answer in self.answers if answer.name))

    def with_legend(self, title: str, model: Model) -> "Draft":
        """The draft after an edit of the legend. Answers and colours follow their classes' new names."""
        if not model.lesson:
            return replace(self, title=title, model=model, colors=given_colors(model.classes))

        values = model.cluster_values
        renamed = {}
        colors = {}
        for old in self.model.classes:
            new = model.classes[values[old.clusters[0]] - 1]
            renamed[class_key(old.name)] = new.name
            if new.color != old.color or class_key(old.name) in self.colors:
                colors[class_key(new.name)] = new.color
        answers = tuple(
            answer._replace(name=renamed.get(class_key(answer.name), answer.name)) for answer in self.answers
        )
        return replace(self, title=title, model=model, answers=answers, colors=self.colors | colors)

    def write_answers(self, path: Path, grid: Grid) -> None:
        """Write the answers as a table that `teach` takes."""
        rows, columns, names = zip(*self.answers, strict=True)
        write_point_table(path, points_at(grid, np.array(rows), np.array(columns), first_id=1), names)


def pixel_at(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The row and the column of a place."""
    column, row = ~grid.affine @ (x, y)
    return int(row // 1), int(column // 1)


def _answers_in(model: Model, grid: Grid) -> tuple[Answer, ...]:
    """The answers that taught a model, if it holds them all and they lie on this grid."""
    lesson = model.lesson
    if lesson is None or lesson.held_out != "point" or len(lesson.places) != lesson.answers:
        return ()
    pixels = [pixel_at(grid, x, y) for x, y in lesson.places.tolist()]
    if not grid.window.holds(*np.transpose(pixels)).all():
        return ()

    names = [entry.name for entry in lesson.classes]
    if not model.candidate.splits:  # Each of its classes is then still a cluster, which may have a new name.
        names = [model.classes[value - 1].name for value in model.cluster_values]
    return tuple(Answer(*pixel, names[label]) for pixel, label in zip(pixels, lesson.place_classes, strict=True))
