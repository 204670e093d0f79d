"""All that labelling needs: the bands, the feature transform, the assignment rule and the legend."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segment.base.bands import BandSet
from segment.errors import InputError
from segment.model.legend import Legend, edited
from segment.model.rule import Rule

Curve = dict[int, float | None]  # by K; None where undefined


@dataclass(frozen=True, eq=False)
class Transform:
    """From a pixel's band values, and those of its neighbours, to its features."""

    origin: np.ndarray  # (bands,); a band's level is (value - origin) / spread
    spread: np.ndarray  # (bands,)
    limits: np.ndarray  # (2, bands), which levels are clipped to
    root: bool  # whether to take the square root of each level
    middle: np.ndarray  # (bands,), taken from the levels after that
    matrix: np.ndarray  # (features, bands), which mixes them
    smoothing: float = 0.0  # the squared distance at which a neighbour counts a quarter; 0 for no smoothing
    knee: float = 0.0  # the distance from the centre beyond which features are compressed; 0 for never

    @property
    def reach(self) -> int:
        return int(self.smoothing > 0)


@dataclass(frozen=True, eq=False)
class Candidate:
    """The partition that the search found for one K. Its clusters run from dark to bright."""

    algorithm: str
    rule: Rule
    legend: Legend  # as fitted, one class a cluster
    means: np.ndarray  # (clusters, features)
    radius: float  # A pixel this far from every mean is unlike the sample.
    separability: np.ndarray  # (clusters, clusters), Jeffries-Matusita distances from 0 to 2


@dataclass(frozen=True)
class Evidence:
    """Why this K."""

    index: str
    scores: dict[str, Curve]  # `scores[index]` is the curve that decides
    plain: Curve  # the deciding index as published, before any penalty
    ranking: tuple[int, ...]  # from the best K to the worst
    wins: dict[int, float]  # the share of resamples in which each K is best
    clear: bool = True  # False when the scene has no clear classes
    sample: int = 0


@dataclass(frozen=True, eq=False)
class Model:
    band_set: BandSet
    stretch: np.ndarray  # (2, bands), the values that pictures show as black and as white
    transform: Transform
    candidates: dict[int, Candidate]
    chosen: int  # the K of the candidate in use
    classes: Legend
    evidence: Evidence
    reading: dict[str, Any]  # the options that said what counts as data, which `apply` repeats

    @property
    def k(self) -> int:
        """The number of classes, after any merges."""
        return len(self.classes)

    @property
    def candidate(self) -> Candidate:
        return self.candidates[self.chosen]

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.band_set.bands]

    @property
    def cluster_values(self) -> np.ndarray:
        """The class of each cluster."""
        values = np.zeros(self.chosen, np.uint8)
        for entry in self.classes:
            values[list(entry.clusters)] = entry.value
        return values

    @property
    def palette(self) -> np.ndarray:
        """(k + 1, 4) RGBA bytes, with nodata transparent."""
        return np.array([(0, 0, 0, 0), *((*entry.rgb, 255) for entry in self.classes)], np.uint8)

    def with_k(self, k: int) -> "Model":
        """The same model at another K of its sweep, with that K's unedited legend."""
        if k not in self.candidates:
            raise InputError(
                f"The model has no partition for K={k}. Pick from {', '.join(map(str, self.candidates))}, "
                "or fit again with a wider -k."
            )
        return replace(self, chosen=k, classes=self.candidates[k].legend)

    def relabel(
        self,
        merge: Iterable[Sequence[int]] = (),
        name: Mapping[int, str] | None = None,
        color: Mapping[int, str] | None = None,
    ) -> "Model":
        """Merge, name and recolour classes. Numbers mean the classes before the merge; afterwards they run 1..K."""
        return replace(self, classes=edited(self.classes, merge, name or {}, color or {}))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        from segment.model.storage import load

        return load(os.fspath(path))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        from segment.model.storage import save

        save(self, os.fspath(path), overwrite)
