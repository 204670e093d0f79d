"""From a sample to a model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from segment.base.bands import BandSet, listing
from segment.base.methods import INDICES
from segment.base.options import FitOptions, ReadOptions, changed
from segment.base.workers import Workers
from segment.errors import InputError
from segment.features.fitting import fit_features, raw_features
from segment.fit.candidates import DESCRIBED_POINTS, describe_trial
from segment.fit.choose_k import Choice, choose_k
from segment.fit.clarity import has_edges, has_valley
from segment.fit.naming import Namer
from segment.fit.outliers import with_outliers_marked
from segment.fit.rare import has_missed_cover
from segment.fit.rare_classes import Divided, has_room_for_rare_cover, with_rare_classes
from segment.fit.search import search, steps_of
from segment.fit.weights import pixel_weights
from segment.indices import hcvi_coverage
from segment.model.model import Model, Reading
from segment.model.recipe import Recipe
from segment.points.points import Points
from segment.scenes.sample import Sample

SYM_BLOCK = 1000

_MOST_SYM_BLOCKS = 100
# How much a K's score varies between seeds, as a share of it. Wide smoothing leaves many partitions nearly as good.
_SEARCH_NOISE = 0.015
_WIDE_SEARCH_NOISE = 0.04
STRETCH_QUANTILES = (0.02, 0.98)


class Fitted(NamedTuple):
    model: Model
    notes: list[str]  # what the fit decided
    sample: Sample | None = None  # that it was fitted on, in its bands and with its features


class FitInput(NamedTuple):
    """What a model is fitted on."""

    name: str  # of the scene or the batch
    sample: Sample
    band_set: BandSet
    reading: ReadOptions  # how it was read
    measure: Callable[[BandSet, Sample, Recipe], Sample]  # reads some of the bands again, for features that look far
    pixel_sides: tuple[float, float] | None  # in metres


def fit(given: FitInput, options: FitOptions, workers: Workers) -> Fitted:
    """Fit a recipe to a sample, cluster that for each K, and choose among those."""
    name = given.name
    steps = steps_of(options)
    sample = given.sample if options.paper else with_outliers_marked(given.sample)
    varies, band_set, notes = _varying_bands(sample.usual(), given.band_set, name)
    sample = sample.of_bands(varies)

    if options.paper:
        features = raw_features(sample)
    else:
        features = fit_features(
            sample,
            steps,
            partial(given.measure, band_set),
            units=band_set.units,
            layer_weights=[band.weight for band in band_set.bands if band.weight],
            pixel_metres=given.pixel_sides and max(given.pixel_sides),
        )
    sample = features.sample
    usual = sample.usual()
    points = Points(usual.points.T, pixel_weights(features, steps))
    choose = partial(search_and_choose, recipe=features.recipe, workers=workers)
    choice = choose(points, options)
    if choice is None:
        raise InputError(
            f"{name} has {len(points.distinct)} distinct pixels in its sample, and the search cannot cut them into "
            f"{options.ks[0]} classes. Give a smaller `k`."
        )
    sharp = features.roughness is not None and has_edges(usual)
    clear = sharp or has_valley(points.X, choice.best.partition.labels)
    notes += _notes_on_index(choice, points, options)

    divided = Divided(usual, points, choice)
    if has_room_for_rare_cover(options, enclave_count=0):
        divided = with_rare_classes(divided, sample, features.recipe, options, choose)
    choice = divided.choice

    described = usual.pixels[:, :DESCRIBED_POINTS].astype(np.float64)
    namer = Namer(band_set, described)
    describe = partial(describe_trial, points=divided.points, sample=divided.sample, namer=namer)
    candidates = dict(zip(choice.trials, workers.reporting("Naming")(describe, choice.trials.values()), strict=True))
    model = Model(
        classes=candidates[choice.best.k].legend,
        chosen=choice.best.k,
        band_set=band_set,
        reading=_repeated_options(given.reading),
        evidence=replace(choice.evidence, clear=clear, sample=len(usual)),
        stretch=np.quantile(described, STRETCH_QUANTILES, axis=1),
        recipe=features.recipe,
        candidates=candidates,
    )
    return Fitted(model, notes, sample)


def fit_missed_cover(fitted_on: Sample, whole: Sample, model: Model, options: FitOptions) -> bool:
    """Whether to fit again, on a sample of the whole scene, a model whose own sample was of a part."""
    can_add_class = has_room_for_rare_cover(options, len(model.candidate.rule.enclaves))
    return has_missed_cover(model, fitted_on, whole, can_add_class=can_add_class)


def search_and_choose(points: Points, options: FitOptions, recipe: Recipe, workers: Workers) -> Choice | None:
    """The best trial for each K, and the evidence for the best K. None if no K can be reached."""
    trials = search(points, options, workers)
    if not trials:
        return None
    noise = _search_noise(recipe, options)
    return choose_k(trials, _points_to_score(points, options), options, workers.reporting("Scoring"), noise)


def _search_noise(recipe: Recipe, options: FitOptions) -> float:
    if options.paper:
        return 0.0
    if recipe.halo > 1:
        return _WIDE_SEARCH_NOISE
    return _SEARCH_NOISE


def _varying_bands(sample: Sample, band_set: BandSet, name: str) -> tuple[np.ndarray, BandSet, list[str]]:
    """Which bands have more than one value, the set of those, and a note on any others."""
    varies = (sample.pixels != sample.pixels[:, :1]).any(axis=1)
    if varies.all():
        return varies, band_set, []
    if not varies[: len(band_set.without_layers().bands)].any():
        raise InputError(
            f"{name} has one value at every valid pixel sampled, so it has no classes. Check `bands` and `nodata`."
        )
    kept = tuple(compress(band_set.bands, varies))
    constant = [band.name for band in compress(band_set.bands, ~varies)]
    return varies, replace(band_set, bands=kept), [f"Left out {listing(constant)} (constant)."]


def _points_to_score(points: Points, options: FitOptions) -> Points:
    """As many of the points as the index can score in reasonable time."""
    count = INDICES[options.index].points
    block = None
    if options.index == "sym" and "blocks" in steps_of(options):
        count = _MOST_SYM_BLOCKS * SYM_BLOCK
        block = SYM_BLOCK
    return Points(points.X[:count], points.weights[:count], block)


def _notes_on_index(choice: Choice, points: Points, options: FitOptions) -> list[str]:
    if options.index != "hcvi":
        return []
    scored = _points_to_score(points, options)
    labels = choice.best.partition.labels[: len(scored)]
    if not labels.any():
        return []
    return [f"HCVI scores {hcvi_coverage(scored.X, labels):.0%} of the points; the rest are noise to it."]


def notes_on_classes(model: Model, options: FitOptions) -> list[str]:
    """What a user should know of the classes that a fit ended with."""
    notes = []
    unreached = [str(k) for k in options.ks if k not in model.candidates]
    if unreached:
        notes.append(f"The sample has too few distinct pixels or clusters for K = {listing(unreached, 5)}.")
    rare = sorted(enclave.owner + 1 for enclave in model.candidate.rule.enclaves)
    if rare:
        notes.append(f"Rare cover that stands apart has a class of its own: {listing([str(value) for value in rare])}.")
    return notes


def _repeated_options(reading: ReadOptions) -> Reading:
    """Those of the options given that the model keeps."""
    kept = {name: value for name, value in changed(reading).items() if name in Reading.__annotations__}
    if reading.crs:  # The pixel size is then in its units, which another run need not have.
        kept.pop("resolution", None)
    return cast(Reading, kept)
