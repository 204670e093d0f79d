"""How a fitted partition assigns points that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from segment.model.checks import Finite, Positive, require_shape


@dataclass(frozen=True, eq=False)
class Enclave:
    """A ball of points that one cluster owns, whatever the centres say."""

    centre: np.ndarray  # (features,)
    radius: Positive
    owner: int


@dataclass(frozen=True, eq=False)
class Rule:
    """A point joins the cluster that owns the enclave that it lies in, or else its best centre.

    The best centre is the nearest one or, when there are reference points, the one with the least
    point-symmetry distance.
    """

    centres: np.ndarray  # (centres, features), float64; a cluster may own several
    owners: np.ndarray  # (centres,), the cluster of each centre, from 0
    reference: np.ndarray | None = None  # (points, features), the distinct points that reflections are matched to
    theta: Finite = 0.0  # above this symmetry distance a point takes the nearest centre
    enclaves: tuple[Enclave, ...] = ()  # where they overlap, the later wins

    def __post_init__(self) -> None:
        # The kernels do not check their bounds.
        require_shape(self.centres, "centres", None, None)
        require_shape(self.owners, "owners", len(self.centres))
        if self.reference is not None:
            require_shape(self.reference, "reference", None, self.feature_count)
        for enclave in self.enclaves:
            require_shape(enclave.centre, "an enclave", self.feature_count)
        object.__setattr__(self, "owners", self.owners.astype(np.intp, copy=False))

    @property
    def k(self) -> int:
        """The number of clusters."""
        return max(self.clusters) + 1

    @property
    def clusters(self) -> set[int]:
        """The clusters that own a centre or an enclave."""
        return {*self.owners.tolist(), *(enclave.owner for enclave in self.enclaves)}

    def renumbered(self, new_numbers: np.ndarray) -> "Rule":
        """The same rule with a new number for each cluster."""
        enclaves = tuple(replace(enclave, owner=int(new_numbers[enclave.owner])) for enclave in self.enclaves)
        return replace(self, owners=new_numbers[self.owners], enclaves=enclaves)

    @property
    def feature_count(self) -> int:
        return self.centres.shape[1]
