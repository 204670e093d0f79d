"""Put the files of one scene or comparison in the output folder, unless the same work has left them there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from segment.model.model import Model
from segment.runs.edited import edited_model
from segment.runs.folder import Folder, open_folder
from segment.runs.identity import Identity, model_digest
from segment.runs.request import Request

MODEL_KEY = "/model"  # A batch's own records in the progress file. No scene's name has a slash.
SUMMARY_KEY = "/summary"

Summary = TypeVar("Summary", bound=Any)  # a dataclass with `notes`


@dataclass(frozen=True)
class Staged(Generic[Summary]):
    """Files that are written, but not yet in place."""

    stage: Path
    model: Model
    summary: Summary
    clean_up: Callable[[], None] | None = None  # for what must last until they are in place


@dataclass(frozen=True, kw_only=True)
class Published(Generic[Summary]):
    """Files that are in place."""

    paths: dict[str, Path]
    model: Model
    summary: Summary
    reused: bool


def publish_once(
    name: str,
    request: Request,
    identity: Identity,
    *,
    paths_in: Callable[[Path, str], dict[str, Path]],
    summary_type: type[Summary],
    stage: Callable[[Request, Identity, Path], Staged[Summary]],
) -> Published[Summary]:
    """Have `stage` write the files under a staging folder, by the model that the user may have edited meanwhile."""
    run = request.options.run
    assert run.output is not None
    with open_folder(run.output, name, run.overwrite, request.model_path) as folder:
        paths = paths_in(folder.path, name)
        edited = None if request.model else edited_model(folder, name, identity, paths["model"])
        if edited:
            request = replace(request, model=edited, model_path=str(paths["model"]))
        if request.model:
            identity = identity._replace(model=model_digest(request.model))
        record = folder.finished(name, identity)
        if record:
            model = request.model or Model.load(paths["model"])
            summary = record.summary_as(summary_type)
        else:
            folder.check_free(name, [path.name for path in paths.values()], identity)
            staged = stage(request, identity, folder.staging)
            publish(folder, name, staged, identity, keeps_model=edited is not None)
            model, summary = staged.model, staged.summary
        summary = replace(summary, notes=(*summary.notes, *folder.keeper.notes()))
        return Published(paths=paths, model=model, summary=summary, reused=record is not None)


def publish(folder: Folder, name: str, staged: Staged, identity: Identity, keeps_model: bool) -> None:
    """Put in place some files that have a model of their own. It `keeps_model` if the user has edited that."""
    model_file = f"{name}_model.json"
    old = folder.progress.get(name)
    if old and model_file not in old.files:  # It was a tile, so its batch's mosaic would now show two maps.
        folder.retire(SUMMARY_KEY)
    if keeps_model:
        folder = replace(folder, given_model=model_file)
    folder.publish(name, staged.stage, identity._replace(model=model_digest(staged.model)), staged.summary)
    if staged.clean_up:
        staged.clean_up()
