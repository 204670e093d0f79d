"""One scene, from its source to its files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segment.base.workers import Workers, in_background
from segment.model import storage as model_file
from segment.model.model import Model
from segment.runs.folder import open_folder, writing_to
from segment.runs.request import Request, paths_in, result_of
from segment.runs.result import NO_CONFIDENCE, Result
from segment.scenes.opening import open_scene
from segment.scenes.sampling import draw
from segment.scenes.scene import empty_scene_error

if TYPE_CHECKING:
    from segment.runs.drawing import Drawing


def run_scene(source: Any, request: Request, effort: Workers) -> Result:
    """Map a `Source` or an array into the output folder or, without one, into memory."""
    settings, on_disk = request.settings, not source.in_memory
    name, location = source.name, source.location
    if settings.output is None:
        return _in_memory(source, location, request, effort)
    identity = source.fingerprint()
    with open_folder(settings.output, name, settings.overwrite, request.model_path) as folder:
        paths = paths_in(folder.path, name, request.kinds())
        if record := folder.finished(name, request.identity, identity):
            model, summary = request.model or Model.load(paths["model"]), record.summary or {}
        else:
            folder.check_free(name, [path.name for path in paths.values()], request.identity, identity)
            stage, model, summary = stage_scene(source, request, folder.staging, effort)
            folder.publish(name, stage, request.identity, identity, summary)
    result = result_of(location, model, summary, paths, reused=record is not None)
    read = result.read
    return result if on_disk or read is None else replace(result, read=lambda kind: _like(source, read(kind), kind))


def _like(source: Any, values: np.ndarray | None, kind: str) -> Any:
    return None if values is None else source.like(values, kind)


def _load_kernels() -> None:
    """Importing numba and loading a first kernel take a fifth of a second, which reading the sample can hide."""
    from segment.label.labeller import warm_up

    warm_up()


@contextmanager
def _drawing(source: Any, request: Request, effort: Workers) -> Iterator[tuple["Drawing", list[str]]]:
    """Open a scene, ready to label by the given model or by one fitted on it. Yield the notes of that fit too."""
    settings, model = request.settings, request.model
    notes: list[str] = []
    with open_scene(source, settings, model.band_set if model else None, effort.map) as scene, ExitStack() as stack:
        if model is None:
            effort.progress("Sampling", 0, 1)
            with in_background(_load_kernels):
                sample = draw(scene, *settings.sample_limits(scene.info.band_count), settings.seed, effort.map)
            if sample is None:
                raise empty_scene_error(scene.info)
            from segment.fit.fit import fit

            model, notes = fit(sample, scene.info.band_set, scene.info.name, settings, effort)
            if model.band_set != scene.info.band_set:
                notes = [*scene.info.notes, *notes]
                scene = stack.enter_context(open_scene(source, settings, model.band_set, effort.map))
                notes = [note for note in notes if note not in scene.info.notes]
            del sample
        from segment.runs.drawing import Drawing

        yield Drawing(scene, model, settings, effort), notes


def stage_scene(source: Any, request: Request, staging: Path, effort: Workers) -> tuple[Path, Model, dict[str, Any]]:
    """Write all the files of a scene that has a model of its own into a new folder under `staging`."""
    with _drawing(source, request, effort) as (drawing, notes), new_stage(staging) as stage:
        paths = paths_in(stage, drawing.scene.name, request.kinds())
        with in_background(lambda: _draw_evidence(drawing, paths)):
            drawing.write_labels(paths)
        summary = drawing.summary(notes)
        paths["model"].write_text(model_file.dumps(drawing.model), encoding="utf-8")
        with in_background(lambda: _write_documents(drawing, paths, summary["notes"], request)):
            drawing.write_derived(paths)
    return stage, drawing.model, summary


def _draw_evidence(drawing: "Drawing", paths: dict[str, Path]) -> None:
    """This figure needs no labels, so it and matplotlib's import need not wait for them."""
    if "indices" in paths:
        from segment.export import index_figure

        index_figure.draw_indices(paths["indices"], drawing.scene.name, drawing.model)


def _write_documents(drawing: "Drawing", paths: dict[str, Path], notes: list[str], request: Request) -> None:
    if drawing.preview is None:
        return
    from segment.export import map_figure, report, tables

    drawing.effort.progress("Drawing", 0, 1)
    name, model, classes = drawing.scene.name, drawing.model, drawing.classes()
    map_figure.draw_map(paths["map"], name, model, classes, drawing.preview, drawing.scene.grid)
    with tables.class_table(paths["classes"], model.band_names, by_tile=False) as add:
        add(name, classes)
    views = [drawing.view("The scene on the left, its classes on the right")]
    report.write_report(
        paths["report"],
        name=name,
        model=model,
        classes=classes,
        views=views,
        notes=notes,
        provenance=request.provenance(),
        indices=paths["indices"],
    )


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


def _in_memory(source: Any, location: str, request: Request, effort: Workers) -> Result:
    request = replace(request, settings=replace(request.settings, labels_only=True))
    with _drawing(source, request, effort) as (drawing, notes), tempfile.TemporaryDirectory() as scratch:
        whole = drawing.scene.grid.window
        layers = np.zeros((1 + request.settings.confidence, *whole.shape), np.uint8)
        layers[1:] = NO_CONFIDENCE
        for window, block in drawing.blocks(Path(scratch)):
            layers[window.within(whole)] = block
    rasters = {kind: source.like(layer, kind) for kind, layer in zip(("labels", "confidence"), layers, strict=False)}
    return replace(result_of(location, drawing.model, drawing.summary(notes), {}, reused=False), read=rasters.get)
