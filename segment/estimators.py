"""The clustering algorithms as scikit-learn estimators. They use the features as given."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from segment.base.methods import INDICES
from segment.cluster import Partition, assign, partitions
from segment.cluster.fuzzy import Fuzzy, Hierarchy
from segment.cluster.fuzzy.density import MEASURES
from segment.cluster.fuzzy.merging import ALPHA_CUT
from segment.cluster.partition import partition_by
from segment.errors import InputError, require_extra
from segment.indices import best_key, score
from segment.points.points import Points, cluster_means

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
        random_state: int | RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.index = index
        self.max_clusters = max_clusters
        self.paper = paper
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array-like of shape (n, features)
            The points. Scale the features first if their units differ.
        y : ignored
            Present for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter makes no sense, no K that was asked for can be reached, or the index is never defined.
        ValueError
            If X is not a table of finite numbers.
        """
        index = _checked_choice("index", self.index, self._indices)
        points = Points(validate_data(self, X, dtype=np.float64))
        found = self._partitions(points, self._ks_to_try(len(points)))
        if not found:
            raise InputError(
                f"`n_clusters={self.n_clusters!r}` cannot be reached with n_samples={len(points)}, "
                f"of which {len(points.distinct)} are distinct. Ask for fewer clusters."
            )
        self.scores_ = {k: self._score(index, points, partition) for k, partition in found.items()}
        self.n_clusters_ = self._choose_k(index)
        chosen = found[self.n_clusters_]
        self.labels_ = chosen.labels
        self.rule_ = chosen.rule
        self._describe_clusters(points)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find the cluster of each row, by the rule that gave `labels_`.

        Parameters
        ----------
        X : array-like of shape (n, features)
            Points with the features that were fitted.

        Returns
        -------
        ndarray of shape (n,)
            The clusters, from 0.
        """
        rows = self._checked_rows(X)
        return assign(self.rule_, rows)

    def _checked_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _ks_to_try(self, point_count: int) -> Sequence[int]:
        if self.n_clusters != "auto":
            return [_checked_count("n_clusters", self.n_clusters, least=1, otherwise='"auto"')]
        if self.max_clusters is not None:
            most = _checked_count("max_clusters", self.max_clusters, least=2, otherwise="None")
        else:
            most = max(math.isqrt(point_count), 2)
            if not self.paper:
                most = min(most, MOST_AUTO_CLUSTERS)
        return range(2, most + 1)

    def _choose_k(self, index: str) -> int:
        if self.n_clusters != "auto":
            (only_k,) = self.scores_
            return only_k
        maximise = index == "psi" or INDICES[index].maximise
        k = best_key(self.scores_, maximise)
        if k is None:
            raise InputError(f"The index {index} is undefined for every K on these data. Choose another `index`.")
        return k

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return check_random_state(self.random_state).randint(np.iinfo(np.int32).max)

    def _partitions(self, points: Points, ks: Sequence[int]) -> dict[int, Partition]:
        return partitions(points, ks, self._algorithm, seed=self._seed(), paper=self.paper)

    def _score(self, index: str, points: Points, partition: Partition) -> float:
        return score(index, points, partition.labels).item()

    def _describe_clusters(self, points: Points) -> None:
        """Set the fitted attributes that differ between the algorithms."""
        self.cluster_centers_ = cluster_means(points.X, self.labels_)


class GAKMeans(_Sweep):
    """GAK-means (Maulik and Bandyopadhyay): a genetic search for K centres with the least sum of unsquared distances.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters, or "auto" to let the index choose.
    index : {"sym", "ps", "i", "fvq", "xb", "hcvi"}, default="sym"
        The validity index that scores each K.
    max_clusters : int, optional
        The largest K that "auto" tries. By default the root of n, and at most 16 unless `paper` is set.
    paper : bool, default=False
        Use the published operators and settings, which are slower.
    random_state : int, RandomState or None, default=None
        An int gives the same result on every call.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        The cluster of each point, from 0.
    n_clusters_ : int
        The K given or chosen.
    cluster_centers_ : ndarray of shape (K, features)
        The clusters' means.
    scores_ : dict of int to float
        The index for each K that was reached, NaN where it is undefined.
    rule_ : Rule
        What `predict` applies.

    Examples
    --------
    >>> X = [[0], [1], [2], [20], [21], [22], [50], [51], [52]]
    >>> model = GAKMeans(index="xb", random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0], [21.0], [51.0]]
    """

    _algorithm = "gak"


class GAPS(_Sweep):
    """Genetic clustering by point symmetry (Bandyopadhyay and Saha), which can find rings and lines as well as blobs.

    Parameters
    ----------
    n_clusters, index, max_clusters, paper, random_state
        As for `GAKMeans`.

    Attributes
    ----------
    labels_, n_clusters_, cluster_centers_, scores_
        As for `GAKMeans`.
    rule_ : Rule
        The point-symmetry rule that `predict` applies, with the reference points `rule_.reference` and the
        threshold `rule_.theta`.

    Examples
    --------
    >>> model = GAPS(n_clusters=2, random_state=0).fit([[0], [1], [2], [20], [21], [22]])
    >>> model.cluster_centers_[model.predict([[3], [19]])].tolist()
    [[1.0], [21.0]]
    """

    _algorithm = "gaps"


class FuzzyDynamic(_Sweep):
    """Fuzzy dynamic clustering (Pal and Mitra), on two features or on the first two principal components of more.

    `labels_` and `predict` give the nearest centre, which near a boundary need not have the highest membership.

    Parameters
    ----------
    n_clusters, max_clusters
        As for `GAKMeans`.
    index : {"sym", "ps", "i", "fvq", "xb", "hcvi", "psi"}, default="sym"
        The validity index that scores each K. "psi" is the paper's own choice: the most separable k on one grid.
    measure : {"fuzziness", "entropy", "pi"}, default="fuzziness"
        How the points near a node make its density.
    radius : float, optional
        The paper's lambda. By default it shrinks until there are enough seeds.
    spacing : float, optional
        The paper's grid width d. By default half the radius.
    seeds : array-like of shape (seeds, features), optional
        Where to start, in place of the density's peaks.
    paper : bool, default=False
        Span all the points, and count every occupied node alike.
    random_state : ignored
        Nothing is random.

    Attributes
    ----------
    labels_, n_clusters_, scores_, rule_
        As for `GAKMeans`.
    cluster_centers_ : ndarray of shape (K, features)
        The centres, which are nodes of the grid.
    memberships_ : ndarray of shape (n, K)
        How far each point belongs to each cluster. Each row sums to 1.
    seeds_ : ndarray of shape (seeds, features)
        Where the merging started.
    psi_ : dict of int to float
        The separability at each k of the merging, from the number of seeds down to 2.

    Examples
    --------
    >>> model = FuzzyDynamic(n_clusters=2).fit([[0], [1], [2], [20], [21], [22]])
    >>> model.alpha_cut([[1], [21]], alpha=0.5).sum(axis=0).tolist()
    [1, 1]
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
        random_state: int | RandomState | None = None,
    ) -> None:
        super().__init__(n_clusters, index=index, max_clusters=max_clusters, paper=paper, random_state=random_state)
        self.measure = measure
        self.radius = radius
        self.spacing = spacing
        self.seeds = seeds

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """Find how far each row belongs to each cluster, by distance and by likeness in density.

        Parameters
        ----------
        X : array-like of shape (n, features)
            Points with the features that were fitted.

        Returns
        -------
        ndarray of shape (n, K)
            The memberships. Each row sums to 1.
        """
        return self._memberships(self._checked_rows(X))

    def alpha_cut(self, X: ArrayLike, alpha: float = ALPHA_CUT) -> np.ndarray:
        """Make hard clusters, which may overlap, of the memberships above a threshold.

        Parameters
        ----------
        X : array-like of shape (n, features)
            Points with the features that were fitted.
        alpha : float, default=0.3
            The threshold.

        Returns
        -------
        bool ndarray of shape (n, K)
            Whether each row is in each cluster.

        Raises
        ------
        InputError
            If alpha is not from 0 up to 1.
        """
        if not 0 <= alpha < 1:
            raise InputError(f"`alpha` is {alpha}. Give a membership from 0 up to 1.")
        return self.memberships(X) > alpha

    def initial_regions(self, X: ArrayLike) -> np.ndarray:
        """Find which of the first stage's regions, which may overlap, hold each row's nearest node.

        Parameters
        ----------
        X : array-like of shape (n, features)
            Points with the features that were fitted.

        Returns
        -------
        bool ndarray of shape (n, seeds)
            Whether each row is in the region of each of `seeds_`.
        """
        table = self._checked_rows(X)
        hierarchy = self._hierarchies[self.n_clusters_]
        grid = hierarchy.field.grid
        rows, columns = grid.nearest_nodes(hierarchy.places(table)).T
        regions = grid.regions(hierarchy.seeds)
        return regions[:, rows, columns].T

    def _memberships(self, table: np.ndarray) -> np.ndarray:
        hierarchy = self._hierarchies[self.n_clusters_]
        centres = hierarchy.levels[self.n_clusters_].centres
        return hierarchy.field.memberships(centres, hierarchy.places(table)).T

    def _partitions(self, points: Points, ks: Sequence[int]) -> dict[int, Partition]:
        self._hierarchies = self._find_hierarchies(points, ks)
        found = {}
        for k, hierarchy in self._hierarchies.items():
            partition = partition_by(hierarchy.rule(k), points)
            if partition is not None:
                found[k] = partition
        return found

    def _find_hierarchies(self, points: Points, ks: Sequence[int]) -> dict[int, Hierarchy]:
        fuzzy = Fuzzy(
            paper=self.paper,
            seeds=_checked_seeds(self.seeds, features=points.X.shape[1]),
            measure=_checked_choice("measure", self.measure, tuple(MEASURES)),
            radius=_checked_length("radius", self.radius),
            spacing=_checked_length("spacing", self.spacing),
        )
        hierarchies = {}
        for k in ks:
            if k > len(points.distinct):
                continue
            hierarchy = fuzzy.hierarchy_reaching(points, k)
            if hierarchy is not None:
                hierarchies[k] = hierarchy
        if hierarchies and self.index.lower() == "psi":  # Its values compare only on one grid.
            deepest = hierarchies[max(hierarchies)]
            return dict.fromkeys(hierarchies, deepest)
        return hierarchies

    def _score(self, index: str, points: Points, partition: Partition) -> float:
        if index == "psi":
            k = partition.rule.k
            return self._hierarchies[k].levels[k].psi
        return super()._score(index, points, partition)

    def _describe_clusters(self, points: Points) -> None:
        hierarchy = self._hierarchies[self.n_clusters_]
        self.cluster_centers_ = self.rule_.centres
        self.memberships_ = self._memberships(points.X)
        self.seeds_ = hierarchy.positions(hierarchy.seeds)
        self.psi_ = {k: level.psi for k, level in hierarchy.levels.items() if k > 1}


def _checked_choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"`{name}` is {value!r}. Pick from {', '.join(choices)}.")
    return value.lower()


def _checked_count(name: str, value: object, least: int, otherwise: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` is {value!r}. Give a whole number from {least}, or {otherwise}.")
    return int(value)


def _checked_length(name: str, value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"`{name}` is {value!r}. Give a positive number, or None.")
    return float(value)


def _checked_seeds(seeds: ArrayLike | None, features: int) -> np.ndarray | None:
    if seeds is None:
        return None
    table = check_array(seeds, dtype=np.float64, input_name="seeds")
    if table.shape[1] != features:
        raise InputError(f"`seeds` has {table.shape[1]} columns but X has {features}. They must match.")
    return table
