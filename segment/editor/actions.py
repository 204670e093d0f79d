"""What the page may ask for, and the draft that each edit gives. All the work is that of the commands."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from segment.base.bands import listing
from segment.base.limits import MAX_K, MAX_SIDE
from segment.base.window import Window
from segment.base.workers import Workers
from segment.compare.answers import Answers
from segment.compare.class_names import cell_text
from segment.editor.drafts import Answer, Draft
from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.model.edits import find_class
from segment.model.legend import class_key
from segment.model.model import Model
from segment.runs.request import Request
from segment.runs.splitting import split_model, split_options
from segment.runs.teacher import Teacher
from segment.scenes.halo import read_with_halo
from segment.scenes.scene import Scene

_FIRST_ROUND = 10  # So many questions are spread over the scene. Each later one goes by all the answers before it.

Value = Annotated[int, Meta(ge=1, le=MAX_K)]
Position = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
Name = Annotated[str, Meta(max_length=200)]


class _Action(Struct, frozen=True, tag_field="kind", tag=str.lower, kw_only=True):
    revision: int  # of the draft that the page showed. Class numbers mean nothing without it.


class Undo(_Action, frozen=True):
    pass


class Redo(_Action, frozen=True):
    pass


class Rename(_Action, frozen=True):
    value: Value
    name: Name


class Recolor(_Action, frozen=True):
    value: Value
    color: Name


class Merge(_Action, frozen=True):
    values: Annotated[tuple[Value, ...], Meta(min_length=2)]


class Split(_Action, frozen=True):
    value: Value
    parts: Value | None = None  # None lets the index choose.


class ChooseK(_Action, frozen=True):
    k: Value


class Tell(_Action, frozen=True):
    """Says what a pixel is, or with no name that it cannot be told."""

    row: Position
    column: Position
    name: Name


class Forget(_Action, frozen=True):
    """Takes back the answer at a pixel."""

    row: Position
    column: Position


Edit = Rename | Recolor | Merge | Split | ChooseK | Tell | Forget
Action = Undo | Redo | Edit


@dataclass(frozen=True, kw_only=True)
class Workbench:
    """An open scene, and what edits need to work on it. Call it from one thread at a time."""

    source: AnySource
    request: Request
    scene: Scene
    teacher: Teacher
    workers: Workers
    answers_file: Path  # Answers go through a file, so that they are read just as `teach` reads the saved ones.

    def edited(self, draft: Draft, edit: Edit) -> tuple[Draft, list[str]]:
        """The draft after an edit, and what the user should be told."""
        model = draft.model
        match edit:
            case Rename(value=value, name=name):
                name = _checked_name(name)
                return draft.with_legend(f"naming {name}", model.relabel(name={value: name})), []
            case Recolor(value=value, color=color):
                title = f"recolouring {find_class(model.classes, value).name}"
                return draft.with_legend(title, model.relabel(color={value: color})), []
            case Merge(values=values):
                title = f"merging {listing([find_class(model.classes, value).name for value in values], 3)}"
                return draft.with_legend(title, model.relabel(merge=[values])), []
            case ChooseK(k=k):
                return self._replacing(draft, draft.with_legend(f"changing K to {k}", model.with_k(k)))
            case Split(value=value, parts=parts):
                title = f"splitting {find_class(model.classes, value).name}"
                options = split_options(model, {"k": parts})
                split = split_model(value, options, self.source, replace(self.request, model=model), self.workers)
                return replace(draft, title=title, model=split.model), split.notes
            case Tell(row=row, column=column, name=name):
                answer = self._checked_answer(draft, row, column, name)
                title = f"answering {answer.name}" if answer.name else "skipping a question"
                return self._taught(draft, title, (*_elsewhere(draft, row, column), answer))
            case Forget(row=row, column=column):
                return self._taught(draft, "removing an answer", _elsewhere(draft, row, column))

    def question(self, draft: Draft) -> tuple[int, int] | None:
        """The row and the column to ask about next, or None if there is nothing left to ask."""
        asked = {answer[:2] for answer in draft.answers}
        is_spreading = len(draft.answers) < _FIRST_ROUND and not self.request.given_model.lesson
        if is_spreading or not draft.names:
            rows, columns, _ = self.teacher.ask(max(_FIRST_ROUND, len(asked) + 1), answers=None)
        else:
            rows, columns, _ = self.teacher.ask(1, self._answers(draft))
        places = zip(rows.tolist(), columns.tolist(), strict=True)
        return next((place for place in places if place not in asked), None)

    def _checked_answer(self, draft: Draft, row: int, column: int, name: str) -> Answer:
        pixel = Window(row, row + 1, column, column + 1)
        if not pixel.clip(self.scene.info.extent).size or not read_with_halo(self.scene, pixel, 0).valid.any():
            raise InputError("That place is nodata, cloud or masked. Pick another.")
        if not name:
            return Answer(row, column, "")
        name = _checked_name(name)
        spellings = {class_key(known): known for known in draft.names}
        return Answer(row, column, spellings.get(class_key(name), name))

    def _taught(self, draft: Draft, title: str, answers: tuple[Answer, ...]) -> tuple[Draft, list[str]]:
        """The draft with other answers. Its model is taught once they have two classes."""
        new = replace(draft, title=title, answers=answers)
        if _named(answers) == _named(draft.answers):
            return new, []
        if len(new.names) < 2:
            if len(draft.names) >= 2:
                return self._replacing(draft, replace(new, model=self.request.given_model, accuracies=()))
            return new, []

        model = self.teacher.teach(draft.model, self._answers(new), draft.colors).model
        lesson = model.lesson
        assert lesson is not None
        accuracies = [point for point in draft.accuracies if point[0] < lesson.answers]
        accuracies.append((lesson.answers, lesson.scene_accuracy))
        return self._replacing(draft, replace(new, model=model, accuracies=tuple(accuracies)))

    def _answers(self, draft: Draft) -> Answers:
        draft.write_answers(self.answers_file, self.scene.info.grid)
        return self.teacher.read([str(self.answers_file)])

    def _replacing(self, old: Draft, new: Draft) -> tuple[Draft, list[str]]:
        """A draft whose map does not build on the old one's, with a word on any work that it leaves behind."""
        lost = [name for key, name in _given_names(old.model).items() if key not in _given_names(new.model)]
        if old.model.candidate.splits:
            lost.append("the split")
        if not lost:
            return new, []
        return new, [f"The new map does not have {listing(lost)}. Undo brings the last one back."]


def _checked_name(name: str) -> str:
    text = cell_text(name)
    if not text:
        raise InputError(f"{name!r} stands for no class in a table of answers. Give another name.")
    return text


def _elsewhere(draft: Draft, row: int, column: int) -> tuple[Answer, ...]:
    return tuple(answer for answer in draft.answers if answer[:2] != (row, column))


def _named(answers: tuple[Answer, ...]) -> list[Answer]:
    return [answer for answer in answers if answer.name]


def _given_names(model: Model) -> dict[str, str]:
    return {class_key(entry.name): entry.name for entry in model.classes if entry.naming == "given"}
