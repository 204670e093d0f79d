"""The measures of a map against a reference."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

Design: TypeAlias = Literal["stratified", "census", "unknown", "questions", "patches"]

# A dictionary, since no attribute can be called "class". A margin is half of a 95% interval.
ClassEstimate = TypedDict(
    "ClassEstimate",
    {
        "class": str,
        "mapped_ha": float | None,
        "area_ha": float | None,
        "margin_ha": float | None,
        "mapped_share": float,
        "share": float | None,
        "share_margin": float | None,
        "users_accuracy": float | None,
        "users_margin": float | None,
        "producers_accuracy": float | None,
        "producers_margin": float | None,
    },
)


@dataclass(frozen=True)
class Assessment:
    """How well a map agrees with a reference.

    Each class of the map is first matched to a reference class. The accuracies and kappa depend on that match, and
    `ari`, `nmi` and `minkowski` do not. A measure is None where it is undefined.

    Attributes
    ----------
    classes
        The names of the reference classes, and then of the map's classes that the reference lacks, in the order of
        every list below.
    confusion
        Counts of observations, with a row for each reference class and a column for each class as mapped.
    overall_accuracy
        The share of observations that are mapped as their reference class, from 0 to 1.
    producers_accuracy
        For each class, the share of its reference observations that are mapped as it.
    users_accuracy
        For each class, the share of the observations mapped as it that truly are it.
    kappa
        Cohen's kappa: 1 for full agreement, and 0 for that of chance.
    ari
        The adjusted Rand index: 1 for the same partition, and about 0 for an unrelated one.
    nmi
        Normalised mutual information, from 0 to 1 for the same partition.
    minkowski
        The Minkowski score: 0 for the same partition, and higher for a worse one.
    matching
        The reference class that each class of the map counts as, by the map's value.
    matched_by
        How each class of the map was matched, by the map's value: "name" or "overlap".
    observations
        The number of reference pixels and points that lie on labelled pixels of the map.
    design
        How the reference was chosen: "stratified" for points from `check_points`, "census" if it covers the map,
        "unknown" for other points, "questions" for those from `ask`, and "patches" for polygons or part of a raster.
    weighted_accuracy, weighted_margin
        The share of the map's area that is right, and half of its 95% interval. None for "patches".
    areas
        For each class, its `mapped_ha`, its adjusted `area_ha` with `margin_ha`, the same as shares of the map, and
        its user's and producer's accuracies, weighted by area, with their margins.
    taught
        How many of the places that are known to have taught the map are in the reference.
    statement
        A paragraph for a report.
    notes
        Sentences on how the classes were matched, on what was left out, and on what the figures are good for.
    outputs
        The paths of the files written, by kind.
    """

    classes: list[str]
    confusion: list[list[int]]
    overall_accuracy: float
    producers_accuracy: list[float | None]
    users_accuracy: list[float | None]
    kappa: float | None
    ari: float
    nmi: float
    minkowski: float | None
    matching: dict[int, str]
    matched_by: dict[int, str]
    observations: int
    design: Design
    weighted_accuracy: float | None
    weighted_margin: float | None
    areas: list[ClassEstimate]
    taught: int
    statement: str
    notes: list[str]
    outputs: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain values: the object that the command prints as JSON."""
        return asdict(self)
