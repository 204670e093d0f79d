"""From a sample to a model."""

from dataclasses import replace

import numpy as np

from segment.bands import BandSet, listing
from segment.cluster import ALGORITHMS, Assigner, Partition, partitions
from segment.errors import InputError
from segment.indices.points import Points, cluster_means, lengths
from segment.model import Candidate, Model
from segment.model_file import READING_OPTIONS
from segment.pipeline import balance, naming
from segment.pipeline.evidence import Jury, Key, Trial, weigh
from segment.pipeline.features import Features, fit_features
from segment.pipeline.structure import has_clear_classes, separability
from segment.raster.sampling import Sample
from segment.settings import MAX_SAMPLE_VALUES, STEPS, Settings
from segment.workers import Map, Progress

SAMPLE = 24_000
_SAMPLE_VALUES = 2_500_000  # With each pixel's neighbours, a sample of many bands is large.
_DESCRIBED_POINTS = 4000
_RADIUS = 1.25  # times the distance from their cluster's mean that 99.5% of the sample keep within


def _algorithms(settings: Settings) -> list[str]:
    return list(ALGORITHMS) if settings.algorithm == "auto" else [settings.algorithm]


def sample_limits(settings: Settings, bands: int) -> tuple[int | None, int]:
    """How many pixels to sample, with None for all; and the most that may be taken."""
    if settings.sample is None:
        size = min(ALGORITHMS["gak"].sample if settings.paper else SAMPLE, _SAMPLE_VALUES // bands)
        return size, size
    most = min(MAX_SAMPLE_VALUES // bands, *(ALGORITHMS[name].max_points for name in _algorithms(settings)))
    return settings.sample if isinstance(settings.sample, int) else None, most


def fit(
    sample: Sample, band_set: BandSet, name: str, settings: Settings, mapped: Map, progress: Progress
) -> tuple[Model, list[str]]:
    """Return the model, and notes on what was decided."""
    sample, band_set, notes = _varying(sample, band_set, name)
    steps = set() if settings.paper else set(STEPS) - set(settings.without)
    features = fit_features(sample, steps, raw=settings.paper)
    weights = np.ones(len(sample))
    if "balance" in steps:
        weights = balance.weights(features)
    chosen = balance.resample(weights, len(sample))
    trials = _search(features, weights, chosen, name, settings, mapped, progress)
    progress("Scoring", 0, 1)
    kept, evidence = weigh(trials, Jury(features, chosen, settings.index, steps, settings.seed), settings.index, mapped)
    if unreached := [str(k) for k in range(settings.k[0], settings.k[1] + 1) if k not in kept]:
        notes.append(f"The sample has too few distinct pixels or clusters for K = {listing(unreached, 5)}.")
    levels = naming.levels(band_set, sample.pixels[:, :_DESCRIBED_POINTS])
    candidates = {
        k: _candidate(key, trials[key], features, sample, chosen, band_set, levels) for k, key in kept.items()
    }
    best = candidates[evidence.ranking[0]]
    labels = _labels(Partition(chosen, best.rule), features.points)
    stretch = np.quantile(sample.pixels[:, :_DESCRIBED_POINTS].astype(np.float64), (0.01, 0.99), axis=1)
    reading = {option: value for option, value in settings.changed().items() if option in READING_OPTIONS}
    evidence = replace(evidence, clear=has_clear_classes(features, labels, best.means), sample=len(sample))
    return Model(band_set, stretch, features.transform, candidates, best.rule.k, best.legend, evidence, reading), notes


def _varying(sample: Sample, band_set: BandSet, name: str) -> tuple[Sample, BandSet, list[str]]:
    varies = (sample.pixels != sample.pixels[:, :1]).any(axis=1)
    if varies.all():
        return sample, band_set, []
    if not varies.any():
        raise InputError(
            f"{name} has one value at every valid pixel sampled, so it has no classes. Check --bands and --nodata."
        )
    constant = [band.name for band, used in zip(band_set.bands, varies, strict=True) if not used]
    bands = tuple(band for band, used in zip(band_set.bands, varies, strict=True) if used)
    return (
        replace(sample, values=sample.values[varies]),
        replace(band_set, bands=bands),
        [f"Left out {listing(constant)} (constant)."],
    )


def _search(
    features: Features,
    weights: np.ndarray,
    chosen: np.ndarray,
    name: str,
    settings: Settings,
    mapped: Map,
    progress: Progress,
) -> dict[Key, Trial]:
    ks, algorithms = range(settings.k[0], settings.k[1] + 1), _algorithms(settings)
    balanced = features.points.take(chosen, axis=1)
    trials, done = {}, 0

    def counted(task, items):  # type: ignore[no-untyped-def]
        nonlocal done
        for done, result in enumerate(mapped(task, items), done + 1):  # noqa: B020
            progress("Searching", done, len(ks) * len(algorithms))
            yield result

    for algorithm in algorithms:
        points = Points(balanced.T[: ALGORITHMS[algorithm].sample if settings.sample is None else None])
        for k, partition in partitions(
            points, ks, algorithm, seed=settings.seed, paper=settings.paper, map=counted
        ).items():
            trials[k, algorithm] = Trial(partition, _labels(partition, balanced))
    if not trials:
        raise InputError(
            f"{name} has {len(points.distinct)} distinct pixels in its sample, and cannot be cut into {ks[0]} classes. Give a smaller -k."
        )
    return trials


def _labels(partition: Partition, points: np.ndarray) -> np.ndarray:
    labels = np.empty(points.shape[1], np.uint8)
    Assigner(partition.rule)(points, np.arange(partition.rule.k, dtype=np.uint8), labels)
    return labels.astype(np.intp)


def _candidate(
    key: Key,
    trial: Trial,
    features: Features,
    sample: Sample,
    chosen: np.ndarray,
    band_set: BandSet,
    levels: dict[str, np.ndarray],
) -> Candidate:
    """Describe a partition, with its clusters numbered from dark to bright."""
    firsts = np.unique(trial.labels, return_index=True)[1]
    places = np.union1d(np.arange(min(_DESCRIBED_POINTS, len(chosen))), firsts)
    labels, points = trial.labels[places], features.points.T[chosen[places]].astype(np.float64)
    spectra = cluster_means(sample.pixels.T[chosen[places]].astype(np.float64), labels)
    order = np.argsort(spectra.sum(axis=1), kind="stable")
    ranks = np.argsort(order)
    labels = ranks[labels]
    means = cluster_means(points, labels)
    rule = replace(trial.partition.rule, owners=ranks[trial.partition.rule.owners])
    radius = (
        _RADIUS * np.quantile(lengths(points - means[labels]), 0.995) + 1e-3 * lengths(means - means.mean(axis=0)).max()
    )
    return Candidate(
        key[1],
        rule,
        naming.suggest(band_set, spectra[order], levels),
        means,
        float(radius),
        separability(points, labels, means),
    )
