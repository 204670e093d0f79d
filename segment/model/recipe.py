"""The steps from a pixel's band values to its features, with their fitted values. `features.chain` runs them."""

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


class Spectral(Step, frozen=True):
    """Turns a pixel's bands into its first features: scales each band, and mixes them."""

    origin: np.ndarray  # (bands,); a band's level is (value - origin) / spread
    spread: np.ndarray  # (bands,)
    limits: np.ndarray  # (2, bands), which levels are clipped to
    root: bool  # whether to take the square root of each level
    middle: np.ndarray  # (bands,), taken from the levels after that
    matrix: np.ndarray  # (features, bands), which mixes them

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


class Smooth(Step, frozen=True):
    """Averages a pixel's features with those of eight neighbours, which count less the more they differ."""

    range_squared: Positive  # the squared difference at which a neighbour counts a quarter
    spacing: Annotated[int, Meta(ge=1)] = 1  # how many pixels away the neighbours are

    @property
    def halo(self) -> int:
        return self.spacing


class Compress(Step, frozen=True):
    """Pulls far features towards the centre, and puts those of invalid pixels there."""

    knee: Finite  # the distance from the centre beyond which features are compressed; 0 for never


@dataclass(frozen=True, eq=False)
class Recipe:
    """Steps in the order in which they run. The first, and only the first, is `Spectral`."""

    steps: tuple[Spectral | Smooth | Compress, ...]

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
        return sum(step.halo for step in self.steps)

    @property
    def feature_count(self) -> int:
        return len(self.spectral.matrix)
