"""One scene, from its source to its result."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from segment.base.workers import Workers, in_background
from segment.inputs.source import AnySource, Source
from segment.label.summary import SceneSummary
from segment.runs.identity import Identity, RunIdentity
from segment.runs.mapping import map_scene
from segment.runs.parts import Parts
from segment.runs.publishing import Staged, publish_once
from segment.runs.rasters import RasterArrays, RasterFiles, whole_rasters
from segment.runs.request import Request
from segment.runs.result import DoneResult, done_result
from segment.runs.staging import empty_folder, new_stage

if TYPE_CHECKING:
    from segment.label.scene_map import SceneMap

# Whatever needs numba is imported inside the functions, so that loading it can overlap with reading the sample.


def run_scene(source: AnySource, request: Request, workers: Workers) -> DoneResult:
    """Map a scene into the output folder or, without one, into memory."""
    if request.options.run.output is None:
        return _map_in_memory(source, request, workers)

    def stage(request: Request, identity: Identity, staging: Path) -> Staged[SceneSummary]:
        if not request.options.read.mosaic or not isinstance(source, Source):
            return stage_scene(source, request, staging, workers)
        parts = Parts(source=source, request=request, identity=identity, staging=staging)
        return replace(stage_scene(source, request, staging, workers, parts), clean_up=parts.discard)

    identity = RunIdentity(request).of_scene(source)
    done = publish_once(
        source.name, request, identity, paths_in=request.output_paths, summary_type=SceneSummary, stage=stage
    )
    return done_result(source, done.model, done.summary, RasterFiles(source, done.paths), done.paths, done.reused)


def stage_scene(
    source: AnySource, request: Request, staging: Path, workers: Workers, parts: Parts | None = None
) -> Staged[SceneSummary]:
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
    return Staged(stage, scene_map.model, summary)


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
