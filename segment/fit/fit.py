"""From a sample to a model."""

from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np

from segment.base.bands import BandSet, listing
from segment.base.methods import INDICES, StepName
from segment.base.options import FitOptions, ReadOptions, changed
from segment.base.workers import Workers
from segment.errors import InputError
from segment.features.fitting import fit_features, raw_features
from segment.features.spectral import usual_range
from segment.fit.candidates import DESCRIBED_POINTS, describe_trial
from segment.fit.choose_k import Choice, choose_k
from segment.fit.clarity import has_edges, has_valley
from segment.fit.naming import Namer
from segment.fit.search import search
from segment.fit.weights import pixel_weights
from segment.indices import hcvi_coverage
from segment.model.model import Model, Reading
from segment.points.points import Points
from segment.scenes.sample import Sample

SYM_BLOCK = 1000

_MOST_SYM_BLOCKS = 100
_STRETCH_QUANTILES = (0.02, 0.98)


@dataclass(frozen=True)
class Fitted:
    model: Model
    notes: list[str]  # what the fit decided


def fit(
    sample: Sample, band_set: BandSet, name: str, options: FitOptions, reading: ReadOptions, workers: Workers
) -> Fitted:
    """Fit a model to the sample of the scene or batch called `name`, which was read with the options `reading`."""
    steps: set[str] = set()
    if not options.paper:
        steps = set(get_args(StepName)) - set(options.without)
        sample = _without_outliers(sample)
    sample, band_set, notes = _without_constant_bands(sample, band_set, name)

    features = raw_features(sample) if options.paper else fit_features(sample, steps)
    points = Points(features.points.T, pixel_weights(features, steps))
    trials = search(points, options, workers)
    if not trials:
        raise InputError(
            f"{name} has {len(points.distinct)} distinct pixels in its sample, and the search cannot cut them into "
            f"{options.ks[0]} classes. Give a smaller `k`."
        )

    workers.progress("Scoring", 0, 1)
    scored_points = _points_to_score(points, options.index, in_blocks="blocks" in steps)
    choice = choose_k(trials, scored_points, options.index, options.seed, workers.map)
    notes += _notes_on_choice(choice, scored_points, options)

    described = sample.pixels[:, :DESCRIBED_POINTS].astype(np.float64)
    namer = Namer(band_set, described)
    candidates = {k: describe_trial(trial, points, sample, namer) for k, trial in choice.trials.items()}
    sharp = features.roughness is not None and has_edges(sample)
    clear = sharp or has_valley(points.X, choice.best.partition.labels)
    model = Model(
        classes=candidates[choice.best.k].legend,
        chosen=choice.best.k,
        band_set=band_set,
        reading=_repeated_options(reading),
        evidence=replace(choice.evidence, clear=clear, sample=len(sample)),
        stretch=np.quantile(described, _STRETCH_QUANTILES, axis=1),
        recipe=features.recipe,
        candidates=candidates,
    )
    return Fitted(model, notes)


def _without_outliers(sample: Sample) -> Sample:
    """The sample without pixels far outside a band's usual range. They are still labelled.

    A few hot pixels would be a class, and so far from the rest that they would decide K.
    """
    low, high = usual_range(sample).widened()
    usual = ((sample.pixels >= low) & (sample.pixels <= high)).all(axis=0)
    if usual.all() or usual.mean() < 0.5:  # The most of a sample cannot be outliers.
        return sample
    return sample.take(np.flatnonzero(usual))


def _without_constant_bands(sample: Sample, band_set: BandSet, name: str) -> tuple[Sample, BandSet, list[str]]:
    """The sample and its bands without those that have one value, and a note on any."""
    varies = (sample.pixels != sample.pixels[:, :1]).any(axis=1)
    if varies.all():
        return sample, band_set, []
    if not varies.any():
        raise InputError(
            f"{name} has one value at every valid pixel sampled, so it has no classes. Check `bands` and `nodata`."
        )
    kept = tuple(band_set.bands[at] for at in np.flatnonzero(varies))
    constant = [band_set.bands[at].name for at in np.flatnonzero(~varies)]
    note = f"Left out {listing(constant)} (constant)."
    return replace(sample, values=sample.values[varies]), replace(band_set, bands=kept), [note]


def _points_to_score(points: Points, index: str, in_blocks: bool) -> Points:
    """As many of the points as the index can score in reasonable time."""
    count = INDICES[index].points
    block = None
    if in_blocks and index == "sym":
        count = _MOST_SYM_BLOCKS * SYM_BLOCK
        block = SYM_BLOCK
    return Points(points.X[:count], points.weights[:count], block)


def _notes_on_choice(choice: Choice, scored_points: Points, options: FitOptions) -> list[str]:
    notes = []
    unreached = [str(k) for k in options.ks if k not in choice.trials]
    if unreached:
        notes.append(f"The sample has too few distinct pixels or clusters for K = {listing(unreached, 5)}.")
    labels = choice.best.partition.labels[: len(scored_points)]
    if options.index == "hcvi" and labels.any():
        coverage = hcvi_coverage(scored_points.X, labels)
        notes.append(f"HCVI scores {coverage:.0%} of the points; the rest are noise to it.")
    return notes


def _repeated_options(reading: ReadOptions) -> Reading:
    """Those of the options given that the model keeps."""
    kept = {name: value for name, value in changed(reading).items() if name in Reading.__annotations__}
    return cast(Reading, kept)
