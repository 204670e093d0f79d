"""What is added up over the pixels of a region, and what that says of a finished object."""

from typing import NamedTuple

import numpy as np

from segment.kernels.regions import add_rows
from segment.kernels.tally import add_moments
from segment.model.model import Model
from segment.scenes.scene import SceneInfo


class ObjectTable(NamedTuple):
    """Some objects, one in each row."""

    labels: np.ndarray  # the class that most of its pixels have
    confidence: np.ndarray  # the mean of its pixels, where those of another class count as 0
    means: np.ndarray  # (objects, bands), after scale and offset; without columns unless bands were tallied
    spreads: np.ndarray


class Tally:
    """Lays out one row of sums for each region. Merging regions adds their rows.

    The row starts with the count of pixels and the sums of their features, which is all that merging looks at.
    """

    def __init__(self, model: Model, info: SceneInfo, feature_count: int, with_bands: bool) -> None:
        band_count = 0
        if with_bands:
            band_count = info.band_count
        self._scales = info.scales[:band_count]
        self._true_origin = model.band_origins[:band_count]
        self._origin = (self._true_origin - info.offsets[:band_count]) / self._scales
        self._value_count = model.k + 1

        self.merging_columns = 1 + feature_count
        widths = [self.merging_columns, self._value_count, self._value_count, band_count, band_count]
        self._column_ends = np.cumsum(widths)
        self.width = sum(widths)

    def sums(self, regions: np.ndarray, count: int, features: np.ndarray, records: np.ndarray) -> np.ndarray:
        """The rows of the regions 0 to `count` of a window, from its features and its pixels' records."""
        owners = regions.ravel()
        rows = count + 1
        sizes = np.bincount(owners, minlength=rows)
        feature_sums = [np.bincount(owners, feature.ravel(), rows) for feature in features]

        ballots = owners * self._value_count + records["label"].ravel()
        cell_count = rows * self._value_count
        votes = np.bincount(ballots, minlength=cell_count).reshape(rows, -1)
        confidence = np.bincount(ballots, records["confidence"].ravel(), cell_count).reshape(rows, -1)

        moments = np.zeros((rows, len(self._origin), 3))
        if moments.size:
            values = np.ascontiguousarray(np.moveaxis(records["values"], -1, 0))
            add_moments(values, 0, 0, regions, np.arange(len(regions)), self._origin, moments)
        return np.column_stack([sizes, *feature_sums, votes, confidence, moments[..., 1], moments[..., 2]])

    def table(self, sums: np.ndarray) -> ObjectTable:
        """Describe finished objects by their rows. A tie goes to the lower class."""
        merging, votes, confidence, totals, squares = np.split(sums, self._column_ends[:-1], axis=1)
        sizes = merging[:, :1]
        labels = votes.argmax(axis=1, keepdims=True)
        mean_confidence = np.take_along_axis(confidence, labels, axis=1) / sizes
        means = totals / sizes
        deviations = np.sqrt(np.maximum(squares / sizes - means**2, 0))
        return ObjectTable(
            labels=labels.ravel().astype(np.uint8),
            confidence=mean_confidence.ravel().round().astype(np.uint8),
            means=means * self._scales + self._true_origin,
            spreads=deviations * np.abs(self._scales),
        )


def grouped_sums(sums: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the rows of each group. The result has a row for every number that a row of `sums` has."""
    totals = np.zeros_like(sums)
    add_rows(sums, groups, totals)
    return totals
