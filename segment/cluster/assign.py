"""Applying a rule to pixels, and to the rows of a table."""

import numpy as np

from segment.cluster.cores import Cores
from segment.cluster.frame import Frame
from segment.cluster.searches import NearestSearch, Scan, SymmetrySearch, search_for, squares_from_nearest
from segment.model.rule import Enclave, Rule
from segment.points.distances import lengths

TREE_RUN = 1 << 15  # pixels searched at a time, which bounds the float64 copies


class Assigner:
    """Labels pixels by a rule. Build it once, and call it from any number of threads."""

    def __init__(self, rule: Rule) -> None:
        self._owners = rule.owners
        self._feature_count = rule.centres.shape[1]
        self._search = search_for(rule)
        self._cores = Cores(rule) if isinstance(self._search, NearestSearch) else None
        self._enclaves = rule.enclaves

    def __call__(
        self, features: np.ndarray, values: np.ndarray, out: np.ndarray, confidence: np.ndarray | None = None
    ) -> None:
        """Write the value of each pixel's cluster.

        Parameters
        ----------
        features : float32 ndarray of shape (features, n)
            The pixels.
        values : uint8 ndarray of shape (clusters,)
            What each cluster is labelled with.
        out : uint8 ndarray of shape (n,)
            Receives the labels.
        confidence : float32 ndarray of shape (n,), optional
            Receives 1 - best / second-best distance, where the second is that of the best centre with another
            value. It is 1 if there is none.
        """
        expected_shape = (self._feature_count, len(out))
        if features.shape != expected_shape:  # The kernels do not check their bounds.
            raise ValueError(f"features has shape {features.shape}, not {expected_shape}")
        centre_values = values[self._owners]
        if not isinstance(self._search, Scan):
            self._label_by_tree(self._search, features, centre_values, out, confidence)
        elif confidence is None:
            self._search.label(features, centre_values, out)
        else:
            self._search.label_with_confidence(features, centre_values, out, confidence)
        for enclave in self._enclaves:
            _label_enclave(enclave, features, values[enclave.owner], out, confidence)

    def _label_by_tree(
        self,
        search: NearestSearch | SymmetrySearch,
        features: np.ndarray,
        values: np.ndarray,
        out: np.ndarray,
        confidence: np.ndarray | None,
    ) -> None:
        if self._cores and confidence is None:
            searched = self._cores.label(features, values, out)
        else:
            searched = np.arange(len(out))
        for start in range(0, len(searched), TREE_RUN):
            run = searched[start : start + TREE_RUN]
            points = search.tree.rotate(features.take(run, axis=1).T)
            out[run] = values[search.best_centres(points)]
            if confidence is not None:
                confidence[run] = search.confidence(points, values, out[run])


def assign(rule: Rule, X: np.ndarray) -> np.ndarray:
    """Return the cluster of each row of X, whatever its units."""
    search = search_for(rule)
    if isinstance(search, Scan):
        labels = rule.owners[_scan_in_frame(rule.centres, X)]
    else:
        labels = rule.owners[search.best_centres(search.tree.rotate(X))]
    for enclave in rule.enclaves:
        labels[lengths(X - enclave.centre) <= enclave.radius] = enclave.owner
    return labels


def _label_enclave(
    enclave: Enclave, features: np.ndarray, value: int, out: np.ndarray, confidence: np.ndarray | None
) -> None:
    """Give an enclave its pixels. Confidence falls to 0 at its rim, from both sides."""
    squares = squares_from_nearest(enclave.centre[None], features)
    inside = squares <= np.float32(enclave.radius**2)
    if confidence is not None:
        ratios = np.sqrt(squares) / np.float32(enclave.radius)
        margins = 1 - np.where(inside, ratios, 1 / np.maximum(ratios, 1))
        changes_class = out != value
        np.copyto(confidence, margins, where=changes_class & (inside | (margins < confidence)))
    out[inside] = value


def _scan_in_frame(centres: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return each row's nearest centre. A table, unlike a scene's features, may not fit float32 as it is."""
    frame = Frame.around(centres)
    features = np.ascontiguousarray(frame.normalise(X).T, np.float32)
    numbers = np.arange(len(centres), dtype=np.uint8)
    nearest = np.empty(len(X), np.uint8)
    Scan(frame.normalise(centres)).label(features, numbers, nearest)
    return nearest
