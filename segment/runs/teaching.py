"""The commands' work of asking about a scene, and of teaching a model from the answers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from segment.base.options import RunOptions
from segment.base.workers import Workers
from segment.inputs.source import AnySource
from segment.model.legend import given_colors
from segment.runs.editing import Edited
from segment.runs.points import PointsResult, write_points
from segment.runs.reader import SceneReader
from segment.runs.request import Request
from segment.runs.teacher import Teacher, plain_sample


def teach_model(
    paths: Sequence[str], field: str | None, source: AnySource, request: Request, workers: Workers
) -> Edited:
    """The request's model, taught the classes that some files give to places of a scene."""
    model = request.given_model
    with SceneReader(source, request.options.read, workers, wanted=model.band_set) as reader:
        teacher = Teacher(reader, model, workers)
        return teacher.teach(model, teacher.read(paths, field), given_colors(model.classes))


def ask_questions(
    n: int, paths: Sequence[str], field: str | None, source: AnySource, request: Request, workers: Workers
) -> PointsResult:
    """Choose `n` places to ask about, other than those in some files of answers. The mask limits only where."""
    model = request.given_model
    options = request.options
    with SceneReader(source, replace(options.read, mask=None), workers, wanted=model.band_set) as reader:
        grid = reader.scene.info.grid
        teacher = Teacher(reader, model, workers)
        answers = teacher.read(paths, field) if paths else None
        among = None
        if options.read.mask is not None:
            with SceneReader(source, options.read, workers, wanted=model.band_set) as masked:
                among = plain_sample(masked)
        rows, columns, notes = teacher.ask(n, answers, among)

    path = _questions_path(source.name, paths, options.run)
    first_id = answers.last_id + 1 if answers else 1
    return write_points(grid, rows, columns, path, first_id=first_id, overwrite=options.run.overwrite, notes=notes)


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
