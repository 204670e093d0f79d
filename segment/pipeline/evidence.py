"""Score the partitions, choose K, and say how firm the choice is."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from segment.cluster import Assigner, Partition
from segment.errors import InputError
from segment.indices import INDICES, Points
from segment.model import Curve, Evidence
from segment.pipeline.features import FeatureMaker, Features
from segment.workers import Map

ALWAYS_SCORED = ("sym", "ps", "i", "fvq")
BLOCK = 1000  # The deciding index is averaged over blocks of this many points.
_SHOWN_POINTS = 1500  # for the curves that are only shown
_MOST_POINTS = 50_000
_RESAMPLES = 100
_LEAST_COHERENCE = 0.01

Key = tuple[int, str]  # K and algorithm


@dataclass(frozen=True)
class Trial:
    """A partition, with the cluster of each point of the balanced sample."""

    partition: Partition
    labels: np.ndarray


class Jury:
    """Holds the points that every partition is scored on, so that all share their KD-trees."""

    def __init__(self, features: Features, chosen: np.ndarray, index: str, steps: Collection[str], seed: int) -> None:
        self._index, self._chosen = index, chosen[:_MOST_POINTS]
        X = features.points.T[self._chosen]
        count = max(round(len(X) / BLOCK), 1) if "average" in steps and index != "hcvi" else 1
        self._blocks = [Points(block) for block in np.array_split(X, count)]
        self._shown = self._blocks[0] if count == 1 else Points(X[:_SHOWN_POINTS])
        counts = np.random.default_rng(seed).poisson(1, (_RESAMPLES, len(self._blocks[0])))
        self._weights = np.vstack([np.ones(counts.shape[1]), counts])
        self._pairs = _opposite_neighbours(features, self._chosen) if "coherence" in steps else None

    def judge(self, trial: Trial) -> np.ndarray:
        """The deciding score, and then its value in each resample."""
        index, labels = INDICES[self._index], np.array_split(trial.labels[: len(self._chosen)], len(self._blocks))
        values = np.array(
            [
                index.score(block, own, self._weights[:, : len(own)])
                for block, own in zip(self._blocks, labels, strict=True)
            ]
        )
        values = values[~np.isnan(values[:, 0])]
        if not len(values):
            return np.full(len(self._weights), np.nan)
        # Errors are what add up, and an index to maximise divides by its error.
        with np.errstate(divide="ignore"):
            score = 1 / np.mean(1 / values, axis=0) if index.maximise else values.mean(axis=0)
        return score * self._coherence(trial) ** (1 if index.maximise else -1)

    def show(self, trial: Trial) -> dict[str, float]:
        """Each index as published."""
        labels = trial.labels[: len(self._shown)]
        return {
            name: INDICES[name].score(self._shown, labels)[0] for name in dict.fromkeys((*ALWAYS_SCORED, self._index))
        }

    def _coherence(self, trial: Trial) -> float:
        """How much more often than by chance the pixels on either side of a pixel share a cluster: Cohen's kappa."""
        if self._pairs is None:
            return 1.0
        k, labels = trial.partition.rule.k, np.empty(self._pairs.shape[1], np.uint8)
        Assigner(trial.partition.rule)(self._pairs, np.arange(k, dtype=np.uint8), labels)
        one, other = labels.reshape(2, -1)
        chance = np.square(np.bincount(labels) / len(labels)).sum()
        kappa = (np.mean(one == other) - chance) / max(1 - chance, 1e-12)
        return max(kappa, _LEAST_COHERENCE) * (1 - 1 / k)


def _opposite_neighbours(features: Features, chosen: np.ndarray) -> np.ndarray | None:
    """(features, 2 * pairs): the left or upper pixel of each pair, then the right or lower. They are not smoothed."""
    if features.roughness is None:
        return None
    chosen = chosen[: len(chosen) // 2 + 1]
    patches, valid = features.patches, features.valid
    across, down = chosen[valid[1, chosen, 0] & valid[1, chosen, 2]], chosen[valid[0, chosen, 1] & valid[2, chosen, 1]]
    sides = [
        patches[:, row, :, column].take(own, axis=1)
        for own, row, column in ((across, 1, 0), (down, 0, 1), (across, 1, 2), (down, 2, 1))
    ]
    return FeatureMaker(features.transform).compressed(np.hstack(sides)) if len(across) + len(down) else None


def weigh(trials: Mapping[Key, Trial], jury: Jury, index: str, mapped: Map) -> tuple[dict[int, Key], Evidence]:
    """The best trial for each K, and the evidence for the best K."""
    sign = -1 if INDICES[index].maximise else 1
    scores = dict(zip(trials, mapped(jury.judge, trials.values()), strict=True))
    costs = {key: np.nan_to_num(sign * values, nan=math.inf) for key, values in scores.items()}
    order = sorted(trials, key=lambda key: (costs[key][0], key[0]))
    kept = dict(sorted({key[0]: key for key in reversed(order)}.items()))
    ranking = tuple(
        k for k, algorithm in order if kept[k] == (k, algorithm) and not math.isnan(scores[k, algorithm][0])
    )
    if not ranking and len(kept) > 1:
        raise InputError(
            f"{INDICES[index].title} is undefined for every K on this scene. Give another --index, or one -k."
        )
    winners = np.argmin([costs[key][1:] for key in kept.values()], axis=0)
    shown = dict(zip(kept, mapped(jury.show, [trials[key] for key in kept.values()]), strict=True))
    curves = {name: _curve({k: own[name] for k, own in shown.items()}) for name in next(iter(shown.values()))}
    return kept, Evidence(
        index,
        curves | {index: _curve({k: scores[key][0] for k, key in kept.items()})},
        curves[index],
        ranking or tuple(kept),
        {k: float(np.mean(winners == at)) for at, k in enumerate(kept)},
    )


def _curve(values: Mapping[int, float]) -> Curve:
    return {k: float(value) if math.isfinite(value) else None for k, value in values.items()}
