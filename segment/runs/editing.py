"""Turn a model into another with the help of a scene, and map that scene by the new one."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from segment.base.workers import Workers
from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.model.model import Model
from segment.runs.request import Request
from segment.runs.result import DoneResult
from segment.runs.scene import run_scene


class Edited(NamedTuple):
    """A new model, and what the user should know of how it was made."""

    model: Model
    notes: list[str]


def map_by_edited(
    edit: Callable[[AnySource, Request, Workers], Edited], source: AnySource, request: Request, workers: Workers
) -> DoneResult:
    """Edit the request's model, and go on as `apply` would with the result."""
    output = request.options.run.output
    if output is not None:
        model_path = str(request.output_paths(Path(output), source.name)["model"])
        check_not_given(model_path, request.model_path)
    model, notes = edit(source, request, workers)
    request = replace(request, model=model, model_path=None)
    result = run_scene(source, request, workers)
    return replace(result, notes=(*notes, *result.notes))


def check_not_given(new: str, given: str | None) -> None:
    """Refuse a path for a new model that is the given one's."""
    if given is not None and os.path.exists(new) and os.path.samefile(new, given):
        raise InputError(f"The new model would replace {given}, which is never rewritten. Give another `output`.")
