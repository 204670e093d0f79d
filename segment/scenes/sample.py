"""Sampled pixels, and a pool that merges samples.

Every pixel has a random key that depends only on the seed and its place, and a sample is the valid pixels with the
least keys. So masking a pixel does not redraw the others, and the samples of many tiles merge into one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

_SPARE_SHARE = 0.25  # Each time that so many more pixels have come, a pool lowers its ceiling.
_SPARE_VALUES = 2**20  # Dropping those above it takes a copy of all the others, so it waits for so many.


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Pixels with their places, and with their eight neighbours, from which a fit learns how rough the scene is.

    Features that look further are computed at the places, by `features.places`.
    """

    values: np.ndarray  # (bands, 3, pixels, 3), scaled; a neighbour that is not valid repeats the pixel
    valid: np.ndarray  # (3, pixels, 3). The patches lie side by side, as one image three rows high.
    places: np.ndarray  # (3, pixels): each pixel's tile, row and column. The tile of a single scene is 0.
    keys: np.ndarray  # (pixels,)
    features: np.ndarray | None = None  # (features, pixels), once there is a recipe
    outliers: np.ndarray | None = None  # (pixels,), marking any that a fit leaves out

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        return cls(
            values=np.concatenate([part.values for part in parts], axis=2),
            valid=np.concatenate([part.valid for part in parts], axis=1),
            places=np.concatenate([part.places for part in parts], axis=1),
            keys=np.concatenate([part.keys for part in parts]),
            features=None if parts[0].features is None else np.concatenate([part.points for part in parts], axis=1),
            outliers=_joined_outliers(parts),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def pixels(self) -> np.ndarray:
        """(bands, pixels), without the neighbours."""
        return self.values[:, 1, :, 1]

    @property
    def band_count(self) -> int:
        return len(self.values)

    @property
    def points(self) -> np.ndarray:
        """The features of a sample that has them."""
        assert self.features is not None
        return self.features

    @property
    def is_usual(self) -> np.ndarray:
        """Which pixels are no outliers."""
        if self.outliers is None:
            return np.ones(len(self), bool)
        return ~self.outliers

    def usual(self) -> "Sample":
        """The sample without its outliers."""
        if self.outliers is None:
            return self
        return replace(self.take(np.flatnonzero(self.is_usual)), outliers=None)

    def of_bands(self, kept: np.ndarray) -> "Sample":
        """The same pixels in only the bands that are marked."""
        if kept.all():
            return self
        return replace(self, values=self.values[kept])

    def take(self, chosen: np.ndarray) -> "Sample":
        """The pixels with these numbers."""
        return Sample(
            values=self.values.take(chosen, axis=2),
            valid=self.valid.take(chosen, axis=1),
            places=self.places.take(chosen, axis=1),
            keys=self.keys[chosen],
            features=None if self.features is None else self.features.take(chosen, axis=1),
            outliers=None if self.outliers is None else self.outliers[chosen],
        )


def _joined_outliers(parts: Sequence[Sample]) -> np.ndarray | None:
    if all(part.outliers is None for part in parts):
        return None
    return ~np.concatenate([part.is_usual for part in parts])


class Pool:
    """Keeps the `size` pixels with the least keys of all the samples added."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.ceiling = math.inf  # A pixel with a larger key can no longer get in, so nobody need fetch it.
        self._parts: list[Sample] = []
        self._count = 0
        self._under_ceiling = 0  # at most

    def __len__(self) -> int:
        return self._count

    def add(self, sample: Sample) -> None:
        self._parts.append(sample)
        self._count += len(sample)
        self._under_ceiling += len(sample)
        if self._under_ceiling <= (1 + _SPARE_SHARE) * self.size:
            return
        keys = np.concatenate([part.keys for part in self._parts])
        self.ceiling = float(np.partition(keys, self.size - 1)[self.size - 1])
        self._under_ceiling = self.size
        if (len(self) - self.size) * sample.band_count > _SPARE_VALUES:
            self._drop_above_ceiling()

    def _drop_above_ceiling(self) -> None:
        for at, part in enumerate(self._parts):
            self._parts[at] = part.take(np.flatnonzero(part.keys <= self.ceiling))
        self._count = sum(len(part) for part in self._parts)

    def drain(self) -> Sample | None:
        """Empty the pool into a sample, in the order of the keys, so that any first part is a random sample too."""
        if not len(self):
            return None
        if len(self) > self._under_ceiling:
            self._drop_above_ceiling()
        joined = Sample.joined([part for part in self._parts if len(part)])
        self._parts = []
        self._count = 0
        self._under_ceiling = 0
        order = np.argsort(joined.keys, kind="stable")
        return joined.take(order[: self.size])
