"""Noticing that the user has edited the model among a scene's outputs."""

from dataclasses import replace
from pathlib import Path

from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.runs.folder import Folder
from segment.runs.identity import Identity


def edited_model(folder: Folder, name: str, identity: Identity, path: Path) -> Model | None:
    """The model of a finished scene, if it is no longer the one that was fitted. The same run then draws by it."""
    record = folder.same_work(name, identity)
    if record is None or not path.is_file() or folder.is_as_written(path.name, record):
        return None
    model = Model.load(path)
    if record.model is None:  # Format 1 kept no digest of the model, so only the legend can tell.
        drawn = record.summary_as(SceneSummary).classes
        if [(entry.name, entry.color) for entry in drawn] == [(entry.name, entry.color) for entry in model.classes]:
            return None
        folder.progress.put(name, replace(record, model="unknown"))
    return model
