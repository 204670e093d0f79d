"""An open scene to ask about and to learn from."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.options import FitOptions
from segment.base.workers import Workers
from segment.compare.answers import Answers, read_answers
from segment.errors import InputError
from segment.features.fitting import Features
from segment.features.places import sample_at
from segment.features.teaching import teaching_features
from segment.learning.classifier import Examples, learn
from segment.learning.ground import Ground
from segment.learning.questions import choose_questions
from segment.learning.review import review
from segment.learning.taught import taught_model
from segment.model.legend import class_key
from segment.model.model import Model
from segment.runs.editing import Edited
from segment.runs.reader import SceneReader
from segment.scenes.sample import Sample
from segment.scenes.scene import empty_scene_error

_MOST_PIXELS = 12_000  # More answered pixels than these add nothing that a rule of centres can hold.
_ALIKE_SPELLING = 0.8
_MOST_COMPARED_NAMES = 50


class Questions(NamedTuple):
    """Pixels to ask about, the most telling first."""

    rows: np.ndarray
    columns: np.ndarray
    notes: list[str]


class _Answered(NamedTuple):
    """The answers that lie on valid pixels."""

    sample: Sample
    examples: Examples
    names: list[str]  # of the examples' classes
    groups: np.ndarray  # the number that each of the examples' groups has among all the answers
    notes: list[str]


class Teacher:
    """Chooses questions and learns from answers. It keeps what it has read, so that one more answer costs little."""

    def __init__(self, reader: SceneReader, model: Model, workers: Workers) -> None:
        self._reader = reader
        self._model = model
        self._workers = workers
        self._measured: Sample | None = None

    @cached_property
    def ground(self) -> Ground:
        """A sample of the scene, in the features that a model is taught in."""
        sample = plain_sample(self._reader)
        measure = partial(self._reader.measure, self._reader.scene.info.band_set)
        return Ground(teaching_features(self._model, sample, measure))

    def read(self, paths: Sequence[str], field: str | None = None) -> Answers:
        """The answers in some files."""
        self._workers.progress("Reading answers", 0, 1)
        return read_answers(paths, self._reader.scene.info.grid, field, most=_MOST_PIXELS, map=self._workers.map)

    def teach(self, model: Model, answers: Answers, colors: Mapping[str, str]) -> Edited:
        """The model with the answers' classes. `colors` has those that some are to have, by their `class_key`."""
        _check_two_classes(answers.classes)
        answered = self._on_valid_pixels(answers)
        _check_two_classes(answered.names, " on valid pixels")

        self._workers.progress("Learning", 0, 1)
        learnt = learn(answered.examples)
        _, rows, columns = answered.sample.places
        lesson = review(
            answered.examples,
            learnt,
            answered.names,
            self.ground.cells,
            places=self._reader.scene.info.grid.coordinates(columns + 0.5, rows + 0.5),
            title=lambda group: answers.title(int(answered.groups[group])),
            held_out=answers.kind,
        )
        taught = taught_model(model, self.ground, answered.sample, answered.examples, learnt.classifier, lesson, colors)
        return Edited(taught, [*answers.notes, *answered.notes, *_notes_on_spelling(answered.names)])

    def ask(self, count: int, answers: Answers | None, among: Sample | None = None) -> Questions:
        """Up to `count` places other than the answers', from all the scene or from `among` some of its pixels."""
        ground = self.ground
        recipe = ground.features.recipe
        if among:
            _, rows, columns = among.places
            ground = Ground(Features.of(recipe, self._some_at(rows, columns)))

        asked = np.empty((0, recipe.feature_count))
        classifier = None
        notes: list[str] = []
        is_open = np.ones(len(ground.features.sample), bool)
        if answers:
            answered = self._on_valid_pixels(answers)
            classifier = learn(answered.examples).classifier
            skipped = self._at(answers.blank_rows, answers.blank_columns)
            asked = np.hstack([sample.points for sample in (answered.sample, skipped) if sample]).T.astype(np.float64)
            is_open = _is_unanswered(ground.features.sample, answers)
            notes = [*answers.notes, *answered.notes]

        self._workers.progress("Choosing", 0, 1)
        _, rows, columns = ground.features.sample.places[:, choose_questions(ground, count, is_open, asked, classifier)]
        if len(rows) < count:
            notes.append(f"Only {len(rows):,} places differ enough to ask about.")
        return Questions(rows, columns, notes)

    def _at(self, rows: np.ndarray, columns: np.ndarray) -> Sample | None:
        """Those of some pixels that are valid, as `sample_at` gives them. None is read twice."""
        recipe = self.ground.features.recipe  # Sampling may open the scene again, so it comes first.
        codes = _codes(rows, columns)
        is_new = np.ones(len(codes), bool)
        parts = []
        if self._measured:
            is_new = ~np.isin(codes, _codes(*self._measured.places[1:]))
            parts.append(self._measured)
        if is_new.any() and (
            new := sample_at(self._reader.scene, rows[is_new], columns[is_new], recipe, self._workers.map)
        ):
            parts.append(new)
        if not parts:
            return None
        self._measured = Sample.joined(parts)

        known = _codes(*self._measured.places[1:])
        order = np.argsort(known)
        valid = np.flatnonzero(np.isin(codes, known))
        if not valid.size:
            return None
        return replace(self._measured.take(order[np.searchsorted(known[order], codes[valid])]), keys=valid)

    def _some_at(self, rows: np.ndarray, columns: np.ndarray) -> Sample:
        sample = self._at(rows, columns)
        if sample is None:
            raise InputError(
                f"Every answer lies on nodata, cloud or masked ground of {self._reader.scene.info.name}. "
                "Check that they are places of this scene, and in the right CRS."
            )
        return sample

    def _on_valid_pixels(self, answers: Answers) -> _Answered:
        chosen = answers.thinned(_MOST_PIXELS)
        sample = self._some_at(answers.rows[chosen], answers.columns[chosen])
        kept = chosen[sample.keys]
        classes, labels = np.unique(answers.labels[kept], return_inverse=True)
        groups, group_numbers = np.unique(answers.groups[kept], return_inverse=True)
        thinning = np.array(answers.class_pixels) / np.bincount(answers.labels[chosen])
        examples = Examples(
            points=sample.points.T.astype(np.float64),
            labels=labels,
            groups=group_numbers,
            stands_for=thinning[classes][labels],
        )

        notes = []
        tried = np.unique(answers.groups[chosen])
        if lost := np.setdiff1d(tried, groups).tolist():
            titles = listing([answers.title(group) for group in lost], 5)
            notes.append(f"{len(lost):,} of {len(tried):,} answers lie on nodata, and are skipped: {titles}.")
        names = [answers.classes[label] for label in classes]
        if missing := [name for name in answers.classes if name not in names]:
            notes.append(f"That leaves no answer for {listing(missing)}.")
        return _Answered(sample, examples, names, groups, notes)


def plain_sample(reader: SceneReader) -> Sample:
    """The sample that a default fit takes of a scene."""
    sample, census, _ = reader.sample(FitOptions()).drawn
    if sample is None:
        raise empty_scene_error(reader.scene.info, census=census)
    return sample


def _codes(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One number for each pixel."""
    return np.asarray(rows.astype(np.int64) << 32 | columns)


def _check_two_classes(names: Sequence[str], where: str = "") -> None:
    if len(names) < 2:
        raise InputError(f"All the answers{where} say {names[0]}. Add one of another class, since a map needs two.")


def _is_unanswered(sample: Sample, answers: Answers) -> np.ndarray:
    known = np.concatenate([_codes(answers.rows, answers.columns), _codes(answers.blank_rows, answers.blank_columns)])
    is_new = ~np.isin(_codes(*sample.places[1:]), known)
    if not is_new.any():
        raise InputError("Every place that could be asked about has its answer. Give them to `segment.teach`.")
    return is_new


def _notes_on_spelling(names: Sequence[str]) -> Iterator[str]:
    for one, other in combinations(names[:_MOST_COMPARED_NAMES], 2):
        is_series = any(letter.isdigit() for letter in one + other)
        likeness = difflib.SequenceMatcher(None, class_key(one), class_key(other)).ratio()
        if likeness >= _ALIKE_SPELLING and not is_series:
            yield f"{one} and {other} are two classes. If one is a slip, correct it and teach again."
