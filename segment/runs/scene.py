"""One scene, from its source to its result."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from segment.base.options import Options
from segment.base.workers import Workers, in_background
from segment.fit.sample_size import sample_size
from segment.inputs.source import AnySource
from segment.label.summary import SceneSummary
from segment.model.model import Model
from segment.runs.folder import open_folder
from segment.runs.identity import Digest, Identity, settings_digest
from segment.runs.rasters import RASTER_KINDS, RasterArrays, RasterFiles
from segment.runs.request import Request
from segment.runs.result import DoneResult, done_result
from segment.runs.staging import new_stage
from segment.scenes.opening import open_scene
from segment.scenes.sampling import sample_scene
from segment.scenes.scene import Scene, empty_scene_error

if TYPE_CHECKING:
    from segment.fit.fit import Fitted
    from segment.label.scene_map import SceneMap

# Whatever needs numba is imported inside the functions, so that loading it can overlap with reading the sample.


class Staged(NamedTuple):
    """The files of a scene, written but not yet in place."""

    stage: Path
    summary: SceneSummary


def run_scene(source: AnySource, request: Request, workers: Workers) -> DoneResult:
    """Map a scene into the output folder or, without one, into memory."""
    run = request.options.run
    if run.output is None:
        return _map_in_memory(source, request, workers)

    name = source.name
    identity = Identity(settings_digest(request), Digest(source.fingerprint()))
    with open_folder(run.output, name, run.overwrite, request.model_path) as folder:
        paths = request.output_paths(folder.path, name)
        record = folder.finished(name, identity)
        if record:
            model = request.model or Model.load(paths["model"])
            summary = record.summary_as(SceneSummary)
        else:
            folder.check_free(name, [path.name for path in paths.values()], identity.settings, identity.input)
            model, (stage, summary) = stage_scene(source, request, folder.staging, workers)
            folder.publish(name, stage, identity, summary)
        return done_result(source, model, summary, RasterFiles(source, paths), paths, reused=record is not None)


def stage_scene(source: AnySource, request: Request, staging: Path, workers: Workers) -> tuple[Model, Staged]:
    """Write all the files of a scene that has a model of its own into a new folder under `staging`."""
    with _open_map(source, request, workers) as (scene_map, fit_notes), new_stage(staging) as stage:
        from segment.runs import outputs

        paths = request.output_paths(stage, source.name)
        with in_background(lambda: outputs.write_index_figure(scene_map, paths)):
            outputs.write_rasters(scene_map, paths)
        summary = scene_map.summary(fit_notes)
        paths["model"].write_text(scene_map.model.to_json(), encoding="utf-8")
        with in_background(lambda: outputs.write_documents(scene_map, summary, paths, request)):
            outputs.write_layers(scene_map, paths)
    return scene_map.model, Staged(stage, summary)


def _map_in_memory(source: AnySource, request: Request, workers: Workers) -> DoneResult:
    finish = replace(request.options.finish, labels_only=True)
    request = replace(request, options=replace(request.options, finish=finish))
    with _open_map(source, request, workers) as (scene_map, fit_notes), tempfile.TemporaryDirectory() as scratch:
        from segment.label.labeller import blank_planes

        grid = scene_map.info.grid
        planes = blank_planes(grid.window.shape, finish.confidence)
        for block in scene_map.blocks(Path(scratch)):
            planes[block.window.within(grid.window)] = block.planes
    rasters = RasterArrays(source, dict(zip(RASTER_KINDS, planes, strict=False)), grid)
    return done_result(source, scene_map.model, scene_map.summary(fit_notes), rasters, outputs={}, reused=False)


@contextmanager
def _open_map(source: AnySource, request: Request, workers: Workers) -> Iterator[tuple["SceneMap", list[str]]]:
    """Open a scene, ready to label by the given model or by one fitted on it. Yield the notes of that fit too."""
    options = request.options
    model = request.model
    notes: list[str] = []
    with ExitStack() as stack:
        wanted_bands = model.band_set if model else None
        scene = stack.enter_context(open_scene(source, options.read, wanted_bands, workers.map))
        if model is None:
            fitted = _fit_scene(scene, options, workers)
            model = fitted.model
            notes = fitted.notes
        if request.model is None and model.band_set != scene.info.band_set:
            # The fit left bands out, so the scene is read as it will be when the model is applied to it.
            first_notes = scene.info.notes
            scene = stack.enter_context(open_scene(source, options.read, model.band_set, workers.map))
            notes = [note for note in first_notes if note not in scene.info.notes] + notes

        from segment.label.scene_map import SceneMap

        yield SceneMap(scene, model, options.finish, workers), notes


def _fit_scene(scene: Scene, options: Options, workers: Workers) -> "Fitted":
    info = scene.info
    workers.progress("Sampling", 0, 1)
    with in_background(_load_kernels):
        sample = sample_scene(scene, sample_size(options.fit, info.band_count), options.fit.seed, workers.map)
    if sample is None:
        raise empty_scene_error(info)

    from segment.fit.fit import fit

    return fit(sample, info.band_set, info.name, options.fit, options.read, workers)


def _load_kernels() -> None:
    """Import numba and load a first kernel, which take a fifth of a second that reading the sample can hide."""
    from segment.label.areas import load_kernels

    load_kernels()
    import segment.label.scene_map  # noqa: F401
