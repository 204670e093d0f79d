"""One scene, from its source to its result."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from segment.base.workers import Workers, in_background
from segment.inputs.source import AnySource, Source
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.runs.edited import edited_model
from segment.runs.folder import Folder, open_folder
from segment.runs.identity import Identity, RunIdentity, model_digest
from segment.runs.mapping import map_scene
from segment.runs.parts import Parts
from segment.runs.rasters import RasterArrays, RasterFiles, whole_rasters
from segment.runs.request import Request
from segment.runs.result import DoneResult, done_result
from segment.runs.staging import empty_folder, new_stage

if TYPE_CHECKING:
    from segment.label.scene_map import SceneMap

# Whatever needs numba is imported inside the functions, so that loading it can overlap with reading the sample.

MODEL_KEY = "/model"  # A batch's own records in the progress file. No scene's name has a slash.
SUMMARY_KEY = "/summary"


class StagedScene(NamedTuple):
    """The files of a scene, written but not yet in place."""

    stage: Path
    model: Model
    summary: SceneSummary


def run_scene(source: AnySource, request: Request, workers: Workers) -> DoneResult:
    """Map a scene into the output folder or, without one, into memory."""
    run = request.options.run
    if run.output is None:
        return _map_in_memory(source, request, workers)

    name = source.name
    identity = RunIdentity(request).of_scene(source)
    with open_folder(run.output, name, run.overwrite, request.model_path) as folder:
        paths = request.output_paths(folder.path, name)
        model = request.model or edited_model(folder, name, identity, paths["model"])
        if model:
            identity = identity._replace(model=model_digest(model))
        record = folder.finished(name, identity)
        if record:
            model = model or Model.load(paths["model"])
            summary = record.summary_as(SceneSummary)
        else:
            folder.check_free(name, [path.name for path in paths.values()], identity)
            is_edited = model is not request.model
            if is_edited:
                request = replace(request, model=model, model_path=str(paths["model"]))
            parts = None
            if request.options.read.mosaic and isinstance(source, Source):
                parts = Parts(source=source, request=request, identity=identity, staging=folder.staging)
            staged = stage_scene(source, request, folder.staging, workers, parts)
            publish_scene(folder, name, staged, identity, keeps_model=is_edited)
            if parts:
                parts.discard()
            _, model, summary = staged
        summary = replace(summary, notes=(*summary.notes, *folder.keeper.notes()))
        return done_result(source, model, summary, RasterFiles(source, paths), paths, reused=record is not None)


def publish_scene(folder: Folder, name: str, staged: StagedScene, identity: Identity, keeps_model: bool) -> None:
    """Put in place the files of a scene that has a model of its own. It `keeps_model` if the user has edited that."""
    model_file = f"{name}_model.json"
    old = folder.progress.get(name)
    if old and model_file not in old.files:  # It was a tile, so its batch's mosaic would now show two maps.
        folder.retire(SUMMARY_KEY)
    if keeps_model:
        folder = replace(folder, given_model=model_file)
    folder.publish(name, staged.stage, identity._replace(model=model_digest(staged.model)), staged.summary)


def stage_scene(
    source: AnySource, request: Request, staging: Path, workers: Workers, parts: Parts | None = None
) -> StagedScene:
    """Write all the files of a scene that has a model of its own into a new folder under `staging`."""
    with new_stage(staging) as stage:
        paths = request.output_paths(stage, source.name)

        def write_labels(scene_map: "SceneMap") -> None:
            from segment.runs import outputs

            empty_folder(stage)
            with in_background(lambda: outputs.write_index_figure(scene_map, paths)):
                outputs.write_rasters(scene_map, paths)

        scene_map, summary = map_scene(source, request, workers, write_labels, parts)

        from segment.runs import outputs

        paths["model"].write_text(scene_map.model.to_json(), encoding="utf-8")
        with in_background(lambda: outputs.write_documents(source, scene_map, summary, paths, request)):
            outputs.write_layers(scene_map, paths)
    return StagedScene(stage, scene_map.model, summary)


def _map_in_memory(source: AnySource, request: Request, workers: Workers) -> DoneResult:
    request = request.without_pictures()
    arrays: dict[str, np.ndarray] = {}

    def hold_labels(scene_map: "SceneMap") -> None:
        arrays.clear()
        with tempfile.TemporaryDirectory() as scratch:
            arrays.update(whole_rasters(scene_map.blocks(Path(scratch)), scene_map.info.grid))

    scene_map, summary = map_scene(source, request, workers, hold_labels)
    rasters = RasterArrays(source, arrays, scene_map.info.grid)
    return done_result(source, scene_map.model, summary, rasters, outputs={}, reused=False)
