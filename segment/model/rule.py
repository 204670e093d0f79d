"""How a fitted partition assigns points that it has not seen."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Rule:
    """A point joins the cluster that owns its best centre.

    The best centre is the nearest one or, when there are reference points, the one with the least
    point-symmetry distance.
    """

    centres: np.ndarray  # (centres, features), float64; a cluster may own several
    owners: np.ndarray  # (centres,), the cluster of each centre, from 0
    reference: np.ndarray | None = None  # (points, features), the distinct points that reflections are matched to
    theta: float = 0.0  # above this symmetry distance a point takes the nearest centre

    @property
    def k(self) -> int:
        return int(self.owners.max()) + 1
