"""One scene, from its source to its files."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segment import model_file
from segment.jobs.drawing import Drawing, Effort
from segment.jobs.folder import open_folder, writing_to
from segment.jobs.request import Request, paths_in, result_of
from segment.model import Model
from segment.pipeline.fit import fit, sample_limits
from segment.pipeline.label import NO_CONFIDENCE
from segment.raster.arrays import array_name, like
from segment.raster.opening import open_scene
from segment.raster.sampling import draw
from segment.raster.scene import Scene
from segment.raster.sources import Source, fingerprint
from segment.raster.survey import empty_scene
from segment.result import Result

THUMBNAIL = 280


def run_scene(source: Any, request: Request, effort: Effort) -> Result:
    """Map a `Source` or an array into the output folder or, without one, into memory."""
    settings, on_disk = request.settings, isinstance(source, Source)
    name, location = (source.name, source.location) if on_disk else (array_name(source),) * 2
    if settings.output is None:
        return _in_memory(source, location, request, effort)
    identity = fingerprint(source.paths) if on_disk else _array_identity(source)
    with open_folder(settings.output, name, settings.overwrite) as folder:
        paths = paths_in(folder.path, name, request.kinds())
        given = paths["model"].name if request.is_given_model(paths["model"]) else ""
        if record := folder.finished(name, request.identity, identity):
            model, summary = request.model or Model.load(paths["model"]), record.summary or {}
        else:
            folder.check_free(
                name, [path.name for path in paths.values() if path.name != given], request.identity, identity
            )
            stage, model, summary = stage_scene(source, request, folder.staging, effort)
            if given:
                (stage / given).unlink()
            folder.publish(name, stage, request.identity, identity, summary, keep=given)
    result = result_of(location, model, summary, paths, reused=record is not None)
    read = result.read
    return result if on_disk or read is None else replace(result, read=lambda kind: like(source, read(kind), kind))


def _array_identity(array: Any) -> str:
    values = np.ascontiguousarray(array)
    facts = hashlib.sha256(
        repr((values.shape, values.dtype, getattr(array, "coords", 0), getattr(array, "attrs", 0))).encode()
    )
    facts.update(values.data)
    facts.update(np.ma.getmask(array).tobytes())
    return facts.hexdigest()


@contextmanager
def _modelled(source: Any, request: Request, effort: Effort) -> Iterator[tuple[Scene, Model, list[str]]]:
    """Open a scene with the given model, or with one fitted on it, and the notes of that fit."""
    settings, model = request.settings, request.model
    with open_scene(source, settings, model.band_set if model else None) as scene:
        if model:
            yield scene, model, []
            return
        effort.progress("Sampling", 0, 1)
        sample = draw(scene, *sample_limits(settings, len(scene.layers)), settings.seed, effort.mapped)
        if sample is None:
            raise empty_scene(scene)
        model, notes = fit(sample, scene.band_set, scene.name, settings, effort.mapped, effort.progress)
        del sample
        yield scene.narrowed(model.band_set.bands), model, notes


def stage_scene(source: Any, request: Request, staging: Path, effort: Effort) -> tuple[Path, Model, dict[str, Any]]:
    """Write all the files of a scene that has a model of its own into a new folder under `staging`."""
    with _modelled(source, request, effort) as (scene, model, notes), new_stage(staging) as stage:
        paths = paths_in(stage, scene.name, request.kinds())
        drawing = Drawing(scene, model, request.settings, effort, THUMBNAIL)
        drawing.write(paths)
        summary = drawing.summary(notes)
        paths["model"].write_text(model_file.dumps(model), encoding="utf-8")
        if drawing.preview:
            from segment.export import figures, report, tables

            effort.progress("Drawing", 0, 1)
            classes = drawing.classes()
            figures.draw_map(paths["map"], scene.name, model, classes, drawing.preview, scene.grid)
            figures.draw_indices(paths["indices"], scene.name, model)
            with tables.class_table(paths["classes"], model.band_names, by_tile=False) as add:
                add(scene.name, classes)
            views = [drawing.view("The scene on the left, its classes on the right")]
            report.write_report(
                paths["report"],
                scene.name,
                model,
                classes,
                views,
                summary["notes"],
                request.provenance(),
                paths["indices"],
            )
    return stage, model, summary


@contextmanager
def new_stage(staging: Path) -> Iterator[Path]:
    """A folder for one attempt, so that a task that is tried again never meets its own remains."""
    with writing_to(staging.parent.parent):
        stage = Path(tempfile.mkdtemp(dir=staging))
        try:
            yield stage
        except BaseException:
            shutil.rmtree(stage, ignore_errors=True)
            raise


def _in_memory(source: Any, location: str, request: Request, effort: Effort) -> Result:
    settings = replace(request.settings, labels_only=True)
    with _modelled(source, request, effort) as (scene, model, notes), tempfile.TemporaryDirectory() as scratch:
        drawing = Drawing(scene, model, settings, effort, THUMBNAIL)
        layers = np.zeros((1 + settings.confidence, *scene.grid.window.shape), np.uint8)
        layers[1:] = NO_CONFIDENCE
        for window, block in drawing.blocks(Path(scratch)):
            layers[window.within(scene.grid.window)] = block
    rasters = {kind: like(source, layer, kind) for kind, layer in zip(("labels", "confidence"), layers, strict=False)}
    return replace(result_of(location, model, drawing.summary(notes), {}, reused=False), read=rasters.get)
