"""The clustering algorithms as scikit-learn estimators. They use the features as given."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from segment.base.methods import INDICES
from segment.cluster import Partition, assign, partitions
from segment.cluster.density import MEASURES
from segment.cluster.fuzzy import Fuzzy
from segment.cluster.merging import ALPHA
from segment.cluster.partition import partition_by
from segment.errors import InputError, require_extra
from segment.indices import Points, best_key, score
from segment.points.points import cluster_means

require_extra("sklearn", "segment.estimators", "sklearn")

from sklearn.base import BaseEstimator, ClusterMixin  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data  # noqa: E402

__all__ = ["GAPS", "FuzzyDynamic", "GAKMeans"]

MOST_AUTO_CLUSTERS = 16


class _Sweep(ClusterMixin, BaseEstimator):
    """Partitions the rows for one K, or for a range of K and lets an index choose."""

    _algorithm: str
    _indices: Sequence[str] = tuple(INDICES)

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        index: str = "sym",
        max_clusters: int | None = None,
        paper: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.index = index
        self.max_clusters = max_clusters
        self.paper = paper
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X, (n, features). `y` is ignored."""
        index = _one_of("index", self.index, self._indices)
        points = Points(validate_data(self, X, dtype=np.float64))
        found = self._partitions(points, self._candidates(len(points)))
        if not found:
            raise InputError(
                f"n_clusters={self.n_clusters!r} cannot be reached with n_samples={len(points)}, "
                f"of which {len(points.distinct)} are distinct. Ask for fewer clusters."
            )
        self.scores_ = {k: self._score(index, points, partition) for k, partition in found.items()}
        maximise = index not in INDICES or INDICES[index].maximise
        k = best_key(self.scores_, maximise) if self.n_clusters == "auto" else min(found)
        if k is None:
            raise InputError(f"The index {index} is undefined for every K on these data. Choose another index.")
        self.n_clusters_, self.labels_, self.rule_ = k, found[k].labels, found[k].rule
        self._describe(points)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row, by the rule that gave `labels_`."""
        rows = self._checked(X)
        return assign(self.rule_, rows)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _candidates(self, n: int) -> Sequence[int]:
        if self.n_clusters != "auto":
            return [_count("n_clusters", self.n_clusters, 1, '"auto"')]
        if self.max_clusters is not None:
            return range(2, _count("max_clusters", self.max_clusters, 2, "None") + 1)
        most = max(math.isqrt(n), 2)
        return range(2, (most if self.paper else min(most, MOST_AUTO_CLUSTERS)) + 1)

    def _partitions(self, points: Points, ks: Sequence[int]) -> dict[int, Partition]:
        state = self.random_state
        seed = int(state) if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        return partitions(points, ks, self._algorithm, seed=seed, paper=self.paper)

    def _score(self, index: str, points: Points, partition: Partition) -> float:
        return float(score(index, points, partition.labels)[0])

    def _describe(self, points: Points) -> None:
        self.cluster_centers_ = cluster_means(points.X, self.labels_)


class GAKMeans(_Sweep):
    """A genetic search for the K centres with the least sum of unsquared distances (Maulik and Bandyopadhyay).

    Parameters
    ----------
    n_clusters : a number, or "auto" to let the index choose.
    index : "sym", "ps", "i", "fvq", "xb" or "hcvi".
    max_clusters : the largest K that "auto" tries. By default the root of n, and at most 16 unless `paper` is set.
    paper : use the published operators and settings, which are slower.
    random_state : a seed, a `RandomState` or None.

    Attributes
    ----------
    labels_ : (n,), from 0.
    n_clusters_ : the K given or chosen.
    cluster_centers_ : (K, features), the means.
    scores_ : the index for each K tried, NaN where it is undefined.
    rule_ : what `predict` applies.
    """

    _algorithm = "gak"


class GAPS(_Sweep):
    """Genetic clustering by point symmetry (Bandyopadhyay and Saha), which can find rings and lines as well as blobs.

    The parameters and attributes are those of `GAKMeans`. `predict` applies the point-symmetry rule, with the
    reference points `rule_.reference` and the threshold `rule_.theta`.
    """

    _algorithm = "gaps"


class FuzzyDynamic(_Sweep):
    """Fuzzy dynamic clustering (Pal and Mitra), on two features or on the first two principal components of more.

    `labels_` and `predict` give the nearest centre, which near a boundary need not have the highest membership.

    Parameters
    ----------
    n_clusters, max_clusters : as for `GAKMeans`.
    index : as for `GAKMeans`, or "psi" for the paper's own choice: the most separable stage of one run.
    measure : "fuzziness", "entropy" or "pi".
    radius : the paper's lambda. By default it shrinks until there are enough seeds.
    spacing : the paper's grid width d. By default half the radius.
    seeds : (seeds, features), to start from in place of the measure's peaks.
    paper : span all the points, and count every occupied node alike.
    random_state : unused, since nothing is random.

    Attributes
    ----------
    labels_, n_clusters_, scores_, rule_ : as for `GAKMeans`.
    cluster_centers_ : (K, features), nodes of the grid.
    memberships_ : (n, K), each row summing to 1.
    seeds_ : (seeds, features), where the run started.
    psi_ : the separability at each k of the run, from the number of seeds down to 2.
    """

    _indices = (*INDICES, "psi")

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        index: str = "sym",
        max_clusters: int | None = None,
        measure: str = Fuzzy.measure,
        radius: float | None = None,
        spacing: float | None = None,
        seeds: ArrayLike | None = None,
        paper: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_clusters, index=index, max_clusters=max_clusters, paper=paper, random_state=random_state)
        self.measure = measure
        self.radius = radius
        self.spacing = spacing
        self.seeds = seeds

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """(n, K): how far each row belongs to each cluster, by distance and by likeness in density."""
        return self._memberships(self._checked(X))

    def alpha_cut(self, X: ArrayLike, alpha: float = ALPHA) -> np.ndarray:
        """(n, K) booleans: the hard clusters, which may overlap, of the memberships above `alpha`."""
        if not 0 <= alpha < 1:
            raise InputError(f"alpha is {alpha}. Give a membership from 0 up to 1.")
        return self.memberships(X) > alpha

    def initial_regions(self, X: ArrayLike) -> np.ndarray:
        """(n, seeds) booleans: the first stage's regions, which may overlap, that hold each row's nearest node."""
        rows = self._checked(X)
        run = self._runs[self.n_clusters_]
        row, column = run.field.grid.nearest_nodes(run.places(rows)).T
        return run.field.grid.regions(run.seeds)[:, row, column].T

    def _memberships(self, rows: np.ndarray) -> np.ndarray:
        run = self._runs[self.n_clusters_]
        return run.field.memberships(run.stages[self.n_clusters_].centres, run.places(rows)).T

    def _partitions(self, points: Points, ks: Sequence[int]) -> dict[int, Partition]:
        seeds = None if self.seeds is None else check_array(self.seeds, dtype=np.float64, input_name="seeds")
        if seeds is not None and seeds.shape[1] != points.X.shape[1]:
            raise InputError(f"seeds has {seeds.shape[1]} columns but X has {points.X.shape[1]}. They must match.")
        measure = _one_of("measure", self.measure, tuple(MEASURES))
        fuzzy = Fuzzy(self.paper, measure, _length("radius", self.radius), _length("spacing", self.spacing), seeds)
        self._runs = {k: run for k in ks if k <= len(points.distinct) and (run := fuzzy.reaching(points, k))}
        if self._runs and self.index.lower() == "psi":  # Its values compare only on one grid.
            self._runs = dict.fromkeys(self._runs, self._runs[max(self._runs)])
        return {k: found for k, run in self._runs.items() if (found := partition_by(run.rule(k), points))}

    def _score(self, index: str, points: Points, partition: Partition) -> float:
        k = partition.rule.k
        return self._runs[k].stages[k].psi if index == "psi" else super()._score(index, points, partition)

    def _describe(self, points: Points) -> None:
        run = self._runs[self.n_clusters_]
        self.cluster_centers_ = self.rule_.centres
        self.memberships_ = self._memberships(points.X)
        self.seeds_ = run.positions(run.seeds)
        self.psi_ = {k: stage.psi for k, stage in run.stages.items() if k > 1}


def _one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{name} is {value!r}. Pick from {', '.join(choices)}.")
    return value.lower()


def _count(name: str, value: object, least: int, otherwise: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number from {least}, or {otherwise}.")
    return int(value)


def _length(name: str, value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} is {value!r}. Give a positive number, or None.")
    return float(value)
