"""Applying a rule, and then each split of its classes."""

from collections.abc import Sequence

import numpy as np

from segment.cluster.assign import Assigner
from segment.model.model import Model
from segment.model.split import Split


class ClassAssigner:
    """Gives pixels the values of a model's classes. Build it once, and call it from any number of threads."""

    def __init__(self, model: Model) -> None:
        candidate = model.candidate
        self._assign = Assigner(candidate.rule)
        self._splits = [(split, Assigner(split.rule)) for split in candidate.splits]
        self._values = model.cluster_values
        self._stand_ins = _stand_ins(candidate.splits, self._values)

    def __call__(self, features: np.ndarray, out: np.ndarray, confidence: np.ndarray | None = None) -> None:
        """Write each pixel's value and confidence, as `Assigner` does. A split can only lower the confidence."""
        if not self._splits:
            self._assign(features, self._values, out, confidence)
            return

        self._assign(features, self._stand_ins[0], out, confidence)
        for (split, assign), stand_ins in zip(self._splits, self._stand_ins[1:], strict=True):
            out[:] = np.array(split.joined, np.uint8)[out]
            members = np.flatnonzero(out == split.divided)
            parts = np.empty(len(members), np.uint8)
            margins = None if confidence is None else np.empty(len(members), np.float32)
            assign(features.take(members, axis=1), stand_ins[split.parts], parts, margins)
            out[members] = parts
            if confidence is not None and margins is not None:
                confidence[members] = np.minimum(confidence[members], margins)
        out[:] = self._values[out]


def _stand_ins(splits: Sequence[Split], values: np.ndarray) -> list[np.ndarray]:
    """Before each split and after the last, the first cluster that ends in the same classes as each.

    Confidence then does not fall between two clusters that a later merge has made one class.
    """
    destinies = [frozenset([value]) for value in values.tolist()]
    stages = [destinies]
    for split in reversed(splits):
        after = list(destinies)
        after[split.divided] = frozenset().union(*(destinies[part] for part in split.parts))
        destinies = [after[cluster] for cluster in split.joined]
        stages.insert(0, destinies)
    return [_first_alike(stage) for stage in stages]


def _first_alike(destinies: list[frozenset[int]]) -> np.ndarray:
    """A cluster that is yet to be divided stands only for itself."""
    firsts = []
    for cluster, destiny in enumerate(destinies):
        firsts.append(destinies.index(destiny) if len(destiny) == 1 else cluster)
    return np.array(firsts, np.uint8)
