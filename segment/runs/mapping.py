"""Fit and label one scene, and do either again if the labelling pass sees what the sample did not."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from segment.base.bands import BandSet
from segment.base.options import Options
from segment.base.workers import Workers, in_background
from segment.inputs.source import AnySource
from segment.label.sizes import LeastSizes
from segment.label.summary import SceneSummary
from segment.model.model import FillDecision
from segment.raster.ground import pixel_metres
from segment.runs.reader import Resampling, SceneReader
from segment.runs.request import Request
from segment.scenes.sample import Sample
from segment.scenes.scene import empty_scene_error

if TYPE_CHECKING:
    from segment.fit.fit import Fitted
    from segment.label.scene_map import SceneMap
    from segment.runs.parts import Parts

# Whatever needs numba is imported inside the functions, so that loading it can overlap with reading the sample.

REFIT_NOTE = (
    "Labelling found cover that the first sample had missed, so the model was fitted again on all of the ground."
)


class Mapped(NamedTuple):
    scene_map: SceneMap
    summary: SceneSummary


def map_scene(
    source: AnySource,
    request: Request,
    workers: Workers,
    take_labels: Callable[[SceneMap], None],
    parts: Parts | None = None,
) -> Mapped:
    """Map a scene by the request's model, or by one fitted on it.

    `take_labels` goes through the blocks of a map. If it is called again, the new map replaces the last.
    """
    options = request.options
    model = request.model
    with in_background(partial(import_module, "segment.kernels")), ExitStack() as stack:
        if model:
            reader = stack.enter_context(SceneReader(source, options.read, workers, wanted=model.band_set, parts=parts))
            scene_map, _ = reader.label(partial(reader.label_once, model, options.finish, take_labels))
            return Mapped(scene_map, scene_map.summary(may_drift=True))

        workers = stack.enter_context(workers.keeping_blocks())
        reader = stack.enter_context(SceneReader(source, options.read, workers, parts=parts))
        LeastSizes.of(options.finish, reader.scene.info)  # A size that does not suit the scene need not wait for a fit.
        while True:
            mapped = _fit_and_label(reader, options, workers, take_labels)
            if mapped:
                return mapped


def _fit_and_label(
    reader: SceneReader, options: Options, workers: Workers, take_labels: Callable[[SceneMap], None]
) -> Mapped | None:
    """The map of a scene, or None if labelling showed that the fit took the wrong pixels for data."""
    workers.progress("Sampling", 0, 1)
    with in_background(_load_kernels):
        (sample, census, complete), validity, _ = reader.sample(options.fit)
    info = reader.scene.info
    if sample is None:
        raise empty_scene_error(info, census=census)

    from segment.fit.fit import FitInput, fit, fit_missed_cover, notes_on_classes

    def fit_on(sample: Sample, band_set: BandSet) -> Fitted:
        given = FitInput(info.name, sample, band_set, options.read, reader.measure, pixel_metres(info.grid))
        fitted = fit(given, options.fit, workers)
        reader.narrow_to(fitted.model.band_set)
        fills = tuple(FillDecision(value, True) for value in validity.found_fills(census))
        return fitted._replace(model=replace(fitted.model, fills=fills))

    model, notes, fitted_on = fit_on(sample, info.band_set)
    resampling = None
    if not complete and not options.fit.paper:
        resampling = Resampling.like(sample, options.fit.seed)
    scene_map, whole = reader.label_once(model, options.finish, take_labels, resampling=resampling)
    if reader.corrected_by(scene_map.census):
        if model.band_set != info.band_set:
            reader.reopen(replace(reader.scene.info.validity, empty_bands=validity.empty_bands), wanted=None)
        return None

    if whole and fitted_on and fit_missed_cover(fitted_on, whole, model, options.fit):
        model = fit_on(whole, model.band_set).model
        notes.append(REFIT_NOTE)
        scene_map, _ = reader.label_once(model, options.finish, take_labels)
    scene_map.check_not_empty()
    opening_notes = [note for note in info.notes if note not in scene_map.info.notes]
    return Mapped(scene_map, scene_map.summary([*opening_notes, *notes, *notes_on_classes(model, options.fit)]))


def _load_kernels() -> None:
    """Load a first kernel, which takes a while that reading the sample can hide."""
    from segment.label.areas import load_kernels

    load_kernels()
