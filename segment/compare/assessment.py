"""The measures of a map against a reference."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Assessment:
    """A map against a reference. The confusion matrix has reference classes as rows and mapped ones as columns."""

    classes: list[str]
    confusion: list[list[int]]
    overall_accuracy: float
    producers_accuracy: list[float | None]
    users_accuracy: list[float | None]
    kappa: float | None
    ari: float
    nmi: float
    minkowski: float | None
    matching: dict[int, str]  # the reference class that each class of the map counts as
    observations: int
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
