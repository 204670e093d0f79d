"""All that labelling needs: the bands, the recipe of features, the rule that assigns them, and the legend."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

import numpy as np

from segment.base.bands import BandSet, listing
from segment.base.limits import MAX_K
from segment.base.methods import ALGORITHMS
from segment.errors import InputError
from segment.model import storage
from segment.model.checks import Finite, Positive, require, require_shape
from segment.model.edits import Edit, edits_by_value
from segment.model.evidence import Evidence
from segment.model.legend import Legend, check_legend, numbered_name, palette_of
from segment.model.lesson import Lesson
from segment.model.recipe import Recipe
from segment.model.rule import Rule
from segment.model.split import Split


class Reading(TypedDict, total=False):
    """The options of a fit that said what counts as data. `apply` repeats them."""

    nodata: Finite | Literal["none"]
    keep_clouds: bool
    resolution: Positive


@dataclass(frozen=True)
class FillDecision:
    """What a fit made of a value that no header explained."""

    value: Finite
    is_fill: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """A partition into clusters. Those that the search found for one K run from dark to bright."""

    algorithm: str
    rule: Rule
    splits: tuple[Split, ...] = ()  # which follow the rule, in this order
    legend: Legend  # as fitted, one class a cluster
    means: np.ndarray  # (means, features): of each cluster, or of each kind of ground that a lesson saw
    radius: Finite  # A pixel this far from every mean is unlike the sample.
    separability: np.ndarray  # (clusters, clusters), Jeffries-Matusita distances from 0 to 2

    def __post_init__(self) -> None:
        k = len(self.legend)
        require(self.algorithm in ALGORITHMS, "an algorithm is unknown")
        require(2 <= k <= MAX_K, "a legend has too few or too many classes")
        clusters = self.rule.clusters
        for split in self.splits:
            require(clusters == set(range(len(split.joined))), "a split follows other clusters")
            require(split.rule.feature_count == self.rule.feature_count, "a split has other features")
            clusters = set(range(split.cluster_count))
        require(clusters == set(range(k)), f"the rule for K={k} has other clusters")
        require_shape(self.means, "means", None, self.rule.feature_count)
        require_shape(self.separability, "separability", k, k)
        check_legend(self.legend, k)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model:
    """A fitted model: all that is needed to label a scene again, or another scene in the same way.

    Get one from `Result.model` or `Model.load`, and use it with `segment.apply` or `segment.run_batch`. A model never
    changes: `relabel` and `with_k` return a new one.

    Attributes
    ----------
    k : int
        The number of classes, after any merges.
    classes : tuple of Class
        The legend in use. Each class has a `value`, a `name` and a `color`.
    band_names : list of str
        The bands that it was fitted on.
    evidence : Evidence
        The scores behind the choice of K, in the fit that it started from.
    lesson : Lesson or None
        What it was taught from, and how well, if it was.

    Examples
    --------
    >>> model = segment.run("sample_scenes/olinda_landsat7.tif").model
    >>> model.relabel(merge=[(2, 3)], name={1: "Sea", 2: "Land"}).classes[1].name
    'Land'
    """

    classes: Legend
    chosen: int  # the K of the candidate in use, or of the one that was split or taught
    band_set: BandSet
    reading: Reading
    fills: tuple[FillDecision, ...] = ()
    evidence: Evidence
    stretch: np.ndarray  # (2, bands), the values that pictures show as black and as white
    recipe: Recipe
    candidates: dict[int, Candidate]  # by K; a taught model has other features, and so has none
    partition: Candidate | None = None  # in use instead of the chosen one, after a split or a lesson
    lesson: Lesson | None = None

    def __post_init__(self) -> None:
        bands = self.band_set.bands
        require(
            all(1 <= band.position <= self.band_set.offered for band in bands if not band.layer),
            "a band's position is out of range",
        )
        require_shape(self.stretch, "stretch", 2, len(bands))
        require_shape(self.recipe.spectral.origin, "origin", len(bands))
        require(self.chosen in self.evidence.wins, "chosen is none of the candidates")
        if self.lesson and self.partition:
            require(not self.candidates, "a taught model has candidates")
        else:
            require(self.evidence.wins.keys() == self.candidates.keys(), "the evidence is for other K")
        for k, candidate in self.candidates.items():
            require(len(candidate.legend) == k, f"the candidate for K={k} has other clusters")
        for candidate in (self.candidate, *self.candidates.values()):
            require(candidate.rule.feature_count == self.recipe.feature_count, "a rule has other features")
        check_legend(self.classes, len(self.candidate.legend))

    def __repr__(self) -> str:
        names = listing([entry.name for entry in self.classes])
        return f"<segment.Model of {self.k} classes ({names}) on {listing(self.band_names)}>"

    @property
    def k(self) -> int:
        """The number of classes, after any merges."""
        return len(self.classes)

    @property
    def candidate(self) -> Candidate:
        """The partition in use."""
        return self.partition or self.candidates[self.chosen]

    @property
    def band_origins(self) -> np.ndarray:
        """A value near the data of each band. Summing differences from it keeps squares precise."""
        return self.stretch[0]

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.band_set.bands]

    @property
    def cluster_values(self) -> np.ndarray:
        """The value of each cluster's class."""
        values = np.zeros(len(self.candidate.legend), np.uint8)
        for entry in self.classes:
            values[list(entry.clusters)] = entry.value
        return values

    @property
    def separability(self) -> np.ndarray:
        """(classes, classes) distances. A merged class is as close to another as the closest of its clusters."""
        between_clusters = self.candidate.separability
        members = [list(entry.clusters) for entry in self.classes]
        class_to_cluster = np.array([between_clusters[clusters].min(axis=0) for clusters in members])
        return np.array([class_to_cluster[:, clusters].min(axis=1) for clusters in members])

    @property
    def palette(self) -> np.ndarray:
        """(k + 1, 4) RGBA bytes by value, with nodata transparent."""
        return palette_of(self.classes)

    def with_k(self, k: int) -> "Model":
        """The same model at another K of its sweep, with that K's unedited legend and without any splits.

        Raises
        ------
        InputError
            If the fit did not search that K.
        """
        if self.lesson:
            raise InputError("A taught model has your classes, and no other K. Leave `k` out, or use `segment.split`.")
        if k not in self.candidates:
            searched = ", ".join(map(str, self.candidates))
            raise InputError(
                f"The model has no partition for K={k!r}. Pick from {searched}, or fit again with a wider `k`."
            )
        return replace(self, chosen=int(k), classes=self.candidates[k].legend, partition=None)

    def edited(self, edits: Iterable[Edit]) -> "Model":
        """The model after these edits, in their order."""
        classes = self.classes
        for edit in edits:
            classes = edit.apply(classes)
        return replace(self, classes=classes)

    def relabel(
        self,
        merge: Iterable[Sequence[int]] = (),
        name: Mapping[int, str] | None = None,
        color: Mapping[int, str] | None = None,
    ) -> "Model":
        """Merge, name and recolour classes. Numbers mean the classes before the merge; afterwards they run from 1.

        Two classes that are given one name become one class.

        Parameters
        ----------
        merge : list of groups of int
            The classes to join, such as [(2, 5), (3, 4)].
        name, color : dict of int to str
            New names, and new colours as hex codes or CSS names.

        Returns
        -------
        Model
            A new model. This one is unchanged.

        Raises
        ------
        InputError
            If a class does not exist, or merged classes get different names or colours.
        """
        return self.edited(edits_by_value(self.classes, merge or (), name or {}, color or {}))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read a model file of this release or an earlier one.

        Raises
        ------
        InputError
            If the file is missing, damaged, no model, or from a newer release.
        """
        return storage.load(os.fspath(path), Model)._with_hand_edits()

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the model as JSON, whole or not at all.

        Raises
        ------
        InputError
            If the file exists and `overwrite` is False, or it cannot be written.
        """
        storage.save(self.to_json(), os.fspath(path), overwrite)

    def to_json(self) -> str:
        """The text of the model's file."""
        return storage.dumps(self)

    def _with_hand_edits(self) -> "Model":
        """Take a name that was changed in the file for the user's own."""
        fitted = self.candidate.legend
        classes = []
        for entry in self.classes:
            automatic_names = {numbered_name(entry.value), *(fitted[cluster].name for cluster in entry.clusters)}
            if entry.name not in automatic_names:
                entry = replace(entry, naming="given")
            classes.append(entry)
        return replace(self, classes=tuple(classes))
