"""Ask about a scene, and teach a model from the answers."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.options import FitOptions, RunOptions
from segment.base.workers import Workers
from segment.compare.answers import Answers, read_answers
from segment.errors import InputError
from segment.features.fitting import Features
from segment.features.places import sample_at
from segment.features.teaching import teaching_features
from segment.inputs.source import AnySource
from segment.learning.classifier import Examples, learn
from segment.learning.questions import choose_questions
from segment.learning.review import review
from segment.learning.taught import taught_model
from segment.model.legend import class_key
from segment.model.model import Model
from segment.runs.editing import Edited
from segment.runs.points import PointsResult, write_points
from segment.runs.reader import SceneReader
from segment.runs.request import Request
from segment.scenes.sample import Sample
from segment.scenes.scene import empty_scene_error

_MOST_PIXELS = 12_000  # More answered pixels than these add nothing that a rule of centres can hold.
_ALIKE_SPELLING = 0.8
_MOST_COMPARED_NAMES = 50


class _Answered(NamedTuple):
    """The answers that lie on valid pixels."""

    sample: Sample
    examples: Examples
    names: list[str]  # of the examples' classes
    groups: np.ndarray  # the number that each of the examples' groups has among all the answers
    notes: list[str]


def teach_model(
    paths: Sequence[str], field: str | None, source: AnySource, request: Request, workers: Workers
) -> Edited:
    """The request's model, taught the classes that some files give to places of a scene."""
    model = request.given_model
    with SceneReader(source, request.options.read, workers, wanted=model.band_set) as reader:
        grid = reader.scene.info.grid
        answers = _read(paths, field, reader, workers)
        _check_two_classes(answers.classes)
        ground = _ground(reader, model)
        answered = _on_valid_pixels(answers, reader, ground, workers)
    _check_two_classes(answered.names, " on valid pixels")

    workers.progress("Learning", 0, 1)
    learnt = learn(answered.examples)
    _, rows, columns = answered.sample.places
    lesson = review(
        answered.examples,
        learnt,
        answered.names,
        places=grid.coordinates(columns + 0.5, rows + 0.5),
        title=lambda group: answers.title(int(answered.groups[group])),
        held_out=answers.kind,
    )
    taught = taught_model(model, ground, answered.sample, answered.examples, learnt.classifier, lesson)
    return Edited(taught, [*answers.notes, *answered.notes, *_notes_on_spelling(answered.names)])


def ask_questions(
    n: int, paths: Sequence[str], field: str | None, source: AnySource, request: Request, workers: Workers
) -> PointsResult:
    """Choose `n` places to ask about, other than those in some files of answers. The mask limits only where."""
    model = request.given_model
    options = request.options
    with SceneReader(source, replace(options.read, mask=None), workers, wanted=model.band_set) as reader:
        grid = reader.scene.info.grid
        answers = _read(paths, field, reader, workers) if paths else None
        ground = _ground(reader, model)
        if options.read.mask is not None:
            with SceneReader(source, options.read, workers, wanted=model.band_set) as masked:
                _, rows, columns = _sample(masked).places
            ground = Features.of(ground.recipe, _at(reader, rows, columns, ground, workers))

        asked = np.empty((0, ground.recipe.feature_count))
        classifier = None
        notes: list[str] = []
        if answers:
            answered = _on_valid_pixels(answers, reader, ground, workers)
            classifier = learn(answered.examples).classifier
            skipped = sample_at(reader.scene, answers.blank_rows, answers.blank_columns, ground.recipe, workers.map)
            asked = np.hstack([sample.points for sample in (answered.sample, skipped) if sample]).T.astype(np.float64)
            ground = _without_answered(ground, answers, grid.width)
            notes = [*answers.notes, *answered.notes]

    workers.progress("Choosing", 0, 1)
    _, rows, columns = ground.sample.places[:, choose_questions(ground, n, asked, classifier)]
    if len(rows) < n:
        notes.append(f"Only {len(rows):,} places differ enough to ask about.")
    path = _questions_path(source.name, paths, options.run)
    first_id = answers.last_id + 1 if answers else 1
    return write_points(grid, rows, columns, path, first_id=first_id, overwrite=options.run.overwrite, notes=notes)


def _read(paths: Sequence[str], field: str | None, reader: SceneReader, workers: Workers) -> Answers:
    workers.progress("Reading answers", 0, 1)
    return read_answers(paths, reader.scene.info.grid, field, most=_MOST_PIXELS, map=workers.map)


def _check_two_classes(names: Sequence[str], where: str = "") -> None:
    if len(names) < 2:
        raise InputError(f"All the answers{where} say {names[0]}. Add one of another class, since a map needs two.")


def _sample(reader: SceneReader) -> Sample:
    (sample, census, _), _ = reader.sample(FitOptions())
    if sample is None:
        raise empty_scene_error(reader.scene.info, census=census)
    return sample


def _ground(reader: SceneReader, model: Model) -> Features:
    """A sample of the scene, in the features that a model is taught in."""
    return teaching_features(model, _sample(reader), partial(reader.measure, reader.scene.info.band_set))


def _at(reader: SceneReader, rows: np.ndarray, columns: np.ndarray, ground: Features, workers: Workers) -> Sample:
    sample = sample_at(reader.scene, rows, columns, ground.recipe, workers.map)
    if sample is None:
        raise InputError(
            f"Every answer lies on nodata, cloud or masked ground of {reader.scene.info.name}. "
            "Check that they are places of this scene, and in the right CRS."
        )
    return sample


def _on_valid_pixels(answers: Answers, reader: SceneReader, ground: Features, workers: Workers) -> _Answered:
    chosen = answers.thinned(_MOST_PIXELS)
    sample = _at(reader, answers.rows[chosen], answers.columns[chosen], ground, workers)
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


def _without_answered(ground: Features, answers: Answers, width: int) -> Features:
    _, rows, columns = ground.sample.places.astype(np.int64)
    known = np.concatenate([answers.rows * width + answers.columns, answers.blank_rows * width + answers.blank_columns])
    is_new = ~np.isin(rows * width + columns, known)
    if not is_new.any():
        raise InputError("Every place that could be asked about has its answer. Give them to `segment.teach`.")
    return Features.of(ground.recipe, ground.sample.take(np.flatnonzero(is_new)))


def _notes_on_spelling(names: Sequence[str]) -> Iterator[str]:
    for one, other in combinations(names[:_MOST_COMPARED_NAMES], 2):
        is_series = any(letter.isdigit() for letter in one + other)
        likeness = difflib.SequenceMatcher(None, class_key(one), class_key(other)).ratio()
        if likeness >= _ALIKE_SPELLING and not is_series:
            yield f"{one} and {other} are two classes. If one is a slip, correct it and teach again."


def _questions_path(name: str, answer_paths: Sequence[str], options: RunOptions) -> Path | None:
    """The file for some questions. A later round takes the next number, and so never replaces the answers."""
    if options.output is None:
        return None
    answered = {Path(path).resolve().with_suffix("") for path in answer_paths}
    for number in count(1):
        path = Path(options.output, f"{name}_questions.csv" if number == 1 else f"{name}_questions_{number}.csv")
        is_earlier_round = bool(answer_paths) and path.exists() and not options.overwrite
        if not is_earlier_round and path.resolve().with_suffix("") not in answered:
            break
    return path
