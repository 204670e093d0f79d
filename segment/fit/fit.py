"""From a sample to a model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from segment.base.bands import BandSet, listing
from segment.base.methods import ALGORITHMS, INDICES
from segment.base.settings import STEPS, Settings
from segment.base.workers import Workers
from segment.cluster import Partition, assign, partitions
from segment.errors import InputError
from segment.features.chain import fit_features, usual_range
from segment.fit import naming
from segment.fit import weights as balance
from segment.fit.choose_k import Key, weigh
from segment.fit.separability import has_edges, has_valley, separability
from segment.indices import hcvi_coverage
from segment.model.model import Candidate, Model
from segment.model.storage import READING_OPTIONS
from segment.points.distances import lengths
from segment.points.points import Points
from segment.scenes.sampling import Sample

SYM_BLOCK, _MOST_BLOCKS = 1000, 100
_DESCRIBED_POINTS = 3000
_RADIUS = 1.25  # times the distance from their cluster's mean that 99.5% of the sample keep within


def fit(sample: Sample, band_set: BandSet, name: str, settings: Settings, effort: Workers) -> tuple[Model, list[str]]:
    """Return the model, and notes on what was decided."""
    steps = set() if settings.paper else set(STEPS) - set(settings.without)
    sample, band_set, notes = _varying(sample if settings.paper else _without_outliers(sample), band_set, name)
    features = fit_features(sample, steps, raw=settings.paper)
    points = Points(features.points.T, balance.weights(features, steps))
    trials = _search(points, name, settings, effort)
    effort.progress("Scoring", 0, 1)
    blocks = "blocks" in steps and settings.index == "sym"
    scored = slice(_MOST_BLOCKS * SYM_BLOCK if blocks else INDICES[settings.index].points)
    judged = Points(points.X[scored], points.weights[scored], SYM_BLOCK if blocks else None)
    kept, evidence = weigh(trials, judged, settings.index, settings.seed, effort.map)
    best = trials[kept[evidence.ranking[0]]]
    if unreached := [str(k) for k in range(settings.k[0], settings.k[1] + 1) if k not in kept]:
        notes.append(f"The sample has too few distinct pixels or clusters for K = {listing(unreached, 5)}.")
    if settings.index == "hcvi" and best.labels[scored].any():
        notes.append(
            f"HCVI scores {hcvi_coverage(judged.X, best.labels[scored]):.0%} of the points; the rest are noise to it."
        )
    pixels = sample.pixels[:, :_DESCRIBED_POINTS].astype(np.float64)
    levels = naming.levels(band_set, pixels)
    candidates = {k: _candidate(key[1], trials[key], points, sample, band_set, levels) for k, key in kept.items()}
    clear = (features.roughness is not None and has_edges(sample)) or has_valley(points.X, best.labels)
    return Model(
        band_set,
        np.quantile(pixels, (0.02, 0.98), axis=1),
        features.transform,
        candidates,
        best.rule.k,
        candidates[best.rule.k].legend,
        replace(evidence, clear=clear, sample=len(sample)),
        {option: value for option, value in settings.changed().items() if option in READING_OPTIONS},
    ), notes


def _without_outliers(sample: Sample) -> Sample:
    """A few hot pixels would be a class, and so far from the rest that they would decide K. They are still labelled."""
    low, high = usual_range(sample)
    usual = ((sample.pixels >= 2 * low - high) & (sample.pixels <= 2 * high - low)).all(axis=0)
    return sample if usual.all() or usual.mean() < 0.5 else sample.take(np.flatnonzero(usual))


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


def _search(points: Points, name: str, settings: Settings, effort: Workers) -> dict[Key, Partition]:
    """A partition of all the points for each K and algorithm."""
    ks, algorithms, done = range(settings.k[0], settings.k[1] + 1), settings.algorithms, count(1)

    def counted(task: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        for result in effort.map(task, items):
            effort.progress("Searching", next(done), len(ks) * len(algorithms))
            yield result

    def extended(partition: Partition) -> Partition:
        return replace(partition, labels=assign(partition.rule, points.X))

    trials: dict[Key, Partition] = {}
    for algorithm in algorithms:
        row = ALGORITHMS[algorithm]
        size = len(points) if settings.sample else min(row.sample, len(points))
        own = points if row.weighted else Points(points.X[balance.resample(points.weights, size)])
        found = partitions(own, ks, algorithm, seed=settings.seed, paper=settings.paper, map=counted)
        whole = found.values() if own is points else effort.map(extended, found.values())
        trials |= {(k, algorithm): partition for k, partition in zip(found, whole, strict=True)}
    if not trials:
        raise InputError(
            f"{name} has {len(points.distinct)} distinct pixels in its sample, and the search cannot cut them into "
            f"{ks[0]} classes. Give a smaller -k."
        )
    return trials


def _candidate(
    algorithm: str,
    partition: Partition,
    points: Points,
    sample: Sample,
    band_set: BandSet,
    levels: dict[str, np.ndarray],
) -> Candidate:
    """Describe a partition, with its clusters numbered from dark to bright."""
    k = partition.rule.k
    by_cluster = np.argsort(partition.labels.astype(np.uint8), kind="stable")
    groups = np.split(by_cluster, np.cumsum(np.bincount(partition.labels))[:-1])
    groups = [group[: _DESCRIBED_POINTS // k + 200] for group in groups]
    spectra = np.array([sample.pixels[:, group].mean(axis=1, dtype=np.float64) for group in groups])
    order = np.argsort(spectra.sum(axis=1), kind="stable")
    members = [points.X[groups[cluster]] for cluster in order]
    means = np.array([own.mean(axis=0) for own in members])
    distances = np.concatenate([lengths(own - mean) for own, mean in zip(members, means, strict=True)])
    radius = (
        _RADIUS * np.sort(distances)[int(0.995 * len(distances))] + 1e-3 * lengths(means - means.mean(axis=0)).max()
    )
    rule = replace(partition.rule, owners=np.argsort(order)[partition.rule.owners])
    return Candidate(
        algorithm, rule, naming.suggest(band_set, spectra[order], levels), means, float(radius), separability(members)
    )
