"""What is known of a scene before any answer."""

from dataclasses import dataclass
from functools import cached_property

from segment.features.fitting import Features
from segment.learning.cells import Cells

CELLS = 256


@dataclass(frozen=True, eq=False)
class Ground:
    """A scene's sample, in the features that a model is taught in."""

    features: Features

    @cached_property
    def cells(self) -> Cells:
        """Its kinds of ground."""
        return Cells.of(self.features, CELLS)
