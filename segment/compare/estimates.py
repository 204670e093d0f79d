"""Accuracies and areas, with their 95% intervals, from a stratified random sample.

Each is a ratio of two stratified totals. Where the strata are the map's classes, that gives the estimators of Olofsson
and others (2014). It also holds for any other strata, such as the classes of an earlier map.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

OFF_THE_MAP = -1

_DEVIATIONS = 1.96  # in half of a 95% interval
_WIDEST_VARIANCE = 0.25  # of numbers that differ by at most 1


class Estimate(NamedTuple):
    """A value, and half of its 95% interval. Both are None where nothing is known."""

    value: float | None = None
    margin: float | None = None

    def scaled(self, factor: float, doubt: float = 0) -> "Estimate":
        """The estimate in another unit, with a margin that is wider by `doubt` of that unit."""
        if self.value is None or self.margin is None:
            return self
        return Estimate(self.value * factor, self.margin * factor + doubt)


@dataclass(frozen=True, eq=False, kw_only=True)
class Tally:
    """A sample, as the count of its points of each kind. All arrays but `sizes` have an entry for each kind."""

    strata: np.ndarray  # the place of its stratum in `sizes`
    mapped: np.ndarray  # the number of the class that it is mapped as, or `OFF_THE_MAP`
    truth: np.ndarray  # that of its reference class, likewise
    counts: np.ndarray
    sizes: np.ndarray  # the area of each stratum, all of which have a point
    is_census: bool = False

    def overall_accuracy(self) -> Estimate:
        """The share of the area that is mapped as what it is."""
        on_map = self.mapped != OFF_THE_MAP
        return self._ratio(on_map & (self.mapped == self.truth), on_map)

    def share(self, number: int) -> Estimate:
        """The share of the area that truly is one class."""
        return self._ratio(self.truth == number, self.mapped != OFF_THE_MAP)

    def users_accuracy(self, number: int) -> Estimate:
        """The share of the area mapped as a class that truly is it."""
        mapped = self.mapped == number
        # A stratum that is mapped as something else has no bearing on this, however few its points.
        return self._ratio(mapped & (self.truth == number), mapped, bearing=self._sums(mapped) > 0)

    def producers_accuracy(self, number: int) -> Estimate:
        """The share of the true area of a class that is mapped as it."""
        true = self.truth == number
        return self._ratio(true & (self.mapped == number), true)

    def share_of_one_miss(self, number: int) -> float:
        """The most of the area that one point stands for, in the strata where none was found to be a class."""
        shares = self.sizes / self._sums(1) / self.sizes.sum()
        return float(shares[self._sums(self.truth == number) == 0].max(initial=0))

    def _ratio(self, part: np.ndarray, whole: np.ndarray, bearing: np.ndarray | bool = True) -> Estimate:
        """The area of the kinds in `part` over that of the kinds in `whole`."""
        points = self._sums(1)
        whole_area = self.sizes @ (self._sums(whole) / points)
        if not whole_area:
            return Estimate()
        ratio = float(self.sizes @ (self._sums(part) / points) / whole_area)
        if self.is_census:
            return Estimate(ratio, 0.0)

        residuals = part - ratio * whole
        means = self._sums(residuals) / points
        squares = self._sums((residuals - means[self.strata]) ** 2)
        # One point shows no spread, so its stratum is given the most that it could have.
        variances = np.where(bearing, _WIDEST_VARIANCE, np.zeros(len(points)))
        np.divide(squares, points - 1, out=variances, where=points >= 2)
        error = math.sqrt(self.sizes**2 @ (variances / points)) / whole_area
        return Estimate(ratio, float(_DEVIATIONS * error))

    def _sums(self, values: np.ndarray | float) -> np.ndarray:
        """The sum over each stratum's points of a value for each kind."""
        return np.bincount(self.strata, self.counts * values, minlength=len(self.sizes))
