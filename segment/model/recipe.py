"""The steps from a pixel's band values to its features, with their fitted values. `features.chain` runs them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from segment.model.checks import Finite, Positive, require, require_shape

MAX_HALO = 512


class Step(Struct, frozen=True, eq=False, tag_field="kind", tag=str.lower):
    """One step of a recipe. The model file names its kind after its class."""

    @property
    def halo(self) -> int:
        """How many pixels the step looks beyond a pixel, on each side."""
        return 0

    def feature_count(self, given: int) -> int:
        """How many features the step makes of so many. A number that it cannot take is a ValueError."""
        return given


class Spectral(Step, frozen=True):
    """Turns a pixel's bands into its first features: scales each band, and mixes them."""

    origin: np.ndarray  # (bands,); a band's level is (value - origin) / spread
    spread: np.ndarray  # (bands,)
    limits: np.ndarray  # (2, bands), which levels are clipped to
    root: bool  # whether to take the square root of each level
    middle: np.ndarray  # (bands,), taken from the levels after that
    matrix: np.ndarray  # (features, bands), which mixes them
    # (2, bands), a floor and a scale. Where the scale is not 0, value is first log(1 + (value - floor) / scale).
    logarithm: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_shape(self.origin, "origin", None)
        bands = len(self.origin)
        require_shape(self.spread, "spread", bands)
        require_shape(self.limits, "limits", 2, bands)
        require_shape(self.middle, "middle", bands)
        require_shape(self.matrix, "matrix", None, bands)
        require((self.spread > 0).all(), "a spread is not positive")
        if self.root:
            require((self.limits >= 0).all(), "a limit is negative")
        if self.logarithm is not None:
            require_shape(self.logarithm, "logarithm", 2, bands)

    def feature_count(self, given: int) -> int:
        return len(self.matrix)

    @property
    def keeps_raw_values(self) -> bool:
        """Whether the features are just the bands, as the published methods take them."""
        is_unmixed = np.array_equal(self.matrix, np.eye(len(self.spread)))
        return is_unmixed and bool((self.spread == 1).all())


class Smooth(Step, frozen=True):
    """Averages a pixel's features with those of eight neighbours, which count less the more they differ."""

    range_squared: Positive  # the squared difference at which a neighbour counts a quarter
    spacing: Annotated[int, Meta(ge=1)] = 1  # how many pixels away the neighbours are

    @property
    def halo(self) -> int:
        return self.spacing


class Texture(Step, frozen=True):
    """Adds a feature: `weight` times the log of `floor` plus a pixel's mean squared distance from its neighbours."""

    floor: Positive
    weight: Positive

    @property
    def halo(self) -> int:
        return 1

    def feature_count(self, given: int) -> int:
        return given + 1


class Mix(Step, frozen=True):
    """Makes new features of the old: `matrix` times those less `middle`."""

    middle: np.ndarray  # (old features,)
    matrix: np.ndarray  # (features, old features)

    def feature_count(self, given: int) -> int:
        require_shape(self.middle, "middle", given)
        require_shape(self.matrix, "matrix", None, given)
        return len(self.matrix)


class Compress(Step, frozen=True):
    """Pulls far features towards the centre, and puts those of invalid pixels there."""

    knee: Finite  # the distance from the centre beyond which features are compressed; 0 for never


class Halved(Step, frozen=True):
    """Runs steps on one pixel of every 2 x 2, and gives each pixel the result of the most alike of those beside it.

    It is a quarter of the work, and edges stay sharp. Only lines one pixel wide may be lost.
    """

    steps: tuple["LaterStep", ...]

    @property
    def halo(self) -> int:
        return 2 * halo_of(self.steps) + 2

    def feature_count(self, given: int) -> int:
        return _feature_count(self.steps, given)


class Joined(Step, frozen=True):
    """Runs each branch of steps on the same features, and gives the features of all, one branch after another."""

    branches: tuple[tuple["LaterStep", ...], ...]

    def __post_init__(self) -> None:
        require(self.branches, "a joined step has no branch")

    @property
    def halo(self) -> int:
        return max(map(halo_of, self.branches))

    def feature_count(self, given: int) -> int:
        return sum(_feature_count(branch, given) for branch in self.branches)


LaterStep = Texture | Smooth | Mix | Compress | Halved | Joined
AnyStep = Spectral | LaterStep


def halo_of(steps: Iterable[Step]) -> int:
    """How far some steps look, one after another."""
    return sum(step.halo for step in steps)


def _feature_count(steps: Iterable[Step], given: int) -> int:
    count = given
    for step in steps:
        count = step.feature_count(count)
    return count


@dataclass(frozen=True, eq=False)
class Recipe:
    """Steps in the order in which they run. The first, and only the first, is `Spectral`."""

    steps: tuple[AnyStep, ...]

    def __post_init__(self) -> None:
        spectral_steps = [at for at, step in enumerate(self.steps) if isinstance(step, Spectral)]
        require(spectral_steps == [0], "the recipe must start with its one spectral step")
        require(self.halo <= MAX_HALO, f"the recipe looks further than {MAX_HALO} pixels")

    @property
    def spectral(self) -> Spectral:
        first = self.steps[0]
        assert isinstance(first, Spectral)
        return first

    @property
    def halo(self) -> int:
        """How many pixels around a window its features depend on."""
        return halo_of(self.steps)

    @property
    def feature_count(self) -> int:
        return _feature_count(self.steps, 0)
