"""Score the partitions, choose K, and say how firm the choice is."""

import math
from collections.abc import Mapping

import numpy as np

from segment.base.methods import INDICES
from segment.base.workers import Map
from segment.cluster import Partition
from segment.errors import InputError
from segment.indices import Points, score
from segment.model.model import Curve, Evidence

ALWAYS_SCORED = ("sym", "ps", "i", "fvq")
_SHOWN_POINTS = 1200  # for the curves that are only shown
_RESAMPLES = 50

Key = tuple[int, str]  # K and algorithm


def weigh(
    trials: Mapping[Key, Partition], points: Points, index: str, seed: int, mapped: Map
) -> tuple[dict[int, Key], Evidence]:
    """The best trial for each K, and the evidence for the best K. `points` may be a first part of the sample."""
    adjusted = points.weighted or points.block is not None
    plain = Points(points.X[:_SHOWN_POINTS]) if adjusted else points
    # Doubling a random half varies a sum as much as a bootstrap does.
    counts = np.random.default_rng(seed).integers(0, 2, (1 + _RESAMPLES, len(points)), np.uint8) * 2.0
    counts[0] = 1

    def judge(trial: Partition) -> tuple[np.ndarray, dict[str, float]]:
        names = dict.fromkeys((*ALWAYS_SCORED, index))
        shown = {name: score(name, plain, trial.labels[: len(plain)])[0] for name in names if adjusted or name != index}
        values = score(index, points, trial.labels[: len(points)], counts)
        return values, dict.fromkeys(names, values[0]) | shown

    judged = dict(zip(trials, mapped(judge, trials.values()), strict=True))
    sign = -1 if INDICES[index].maximise else 1
    costs = {key: np.where(np.isnan(values), math.inf, sign * values) for key, (values, _) in judged.items()}
    order = sorted(trials, key=lambda key: (costs[key][0], key[0]))
    kept = dict(sorted({key[0]: key for key in reversed(order)}.items()))
    ranking = tuple(key[0] for key in order if kept[key[0]] == key and costs[key][0] < math.inf)
    if not ranking and len(kept) > 1:
        raise InputError(
            f"{INDICES[index].title} is undefined for every K on this scene. Give another --index, or one -k."
        )
    winners = np.argmin([costs[key][1:] for key in kept.values()], axis=0)
    curves = {name: _curve({k: judged[key][1][name] for k, key in kept.items()}) for name in judged[order[0]][1]}
    deciding = _curve({k: judged[key][0][0] for k, key in kept.items()})
    wins = {k: float(np.mean(winners == at)) for at, k in enumerate(kept)}
    return kept, Evidence(index, curves | {index: deciding}, curves[index], ranking or tuple(kept), wins)


def _curve(values: Mapping[int, float]) -> Curve:
    return {k: float(value) if math.isfinite(value) else None for k, value in values.items()}
