"""What a labelled scene amounts to, in plain values: a worker returns them, and the progress file keeps them."""

from dataclasses import dataclass

from segment.model.legend import Class, class_title
from segment.raster.footprints import Footprint

_MOST_FAR = 0.1
_MOST_DRIFT = 0.5


@dataclass(frozen=True, kw_only=True)
class ClassSummary:
    """One class of a finished map.

    Attributes
    ----------
    value : int
        Its number in the labels.
    name, color : str
        Its name, and its colour as #rrggbb.
    pixels : int
        How many pixels it has.
    area_ha : float or None
        Their area in hectares. None without a CRS.
    mean, spread : list of float, or None
        Their mean and standard deviation in each band, after scale and offset. None without pixels.
    suggested : bool
        Whether the name is only a guess from the class's spectrum.
    """

    value: int
    name: str
    color: str
    pixels: int
    area_ha: float | None
    mean: list[float] | None
    spread: list[float] | None
    suggested: bool

    @classmethod
    def of(
        cls, entry: Class, pixels: int, area_ha: float | None, mean: list[float] | None, spread: list[float] | None
    ) -> "ClassSummary":
        """The summary of a class of the model, from what was counted."""
        return cls(
            value=entry.value,
            name=entry.name,
            color=entry.color,
            pixels=pixels,
            area_ha=area_ha,
            mean=mean,
            spread=spread,
            suggested=entry.suggested,
        )

    @property
    def title(self) -> str:
        return class_title(self.name, self.suggested)


@dataclass(frozen=True, kw_only=True)
class SceneSummary:
    classes: tuple[ClassSummary, ...]
    notes: tuple[str, ...]
    decisions: tuple[str, ...]  # notes without counts, so that a batch can say once what holds for many tiles
    far_share: float
    footprint: Footprint | None
    drift: float = 0.0  # of the classes from those of a model that was given


def misfit(far_share: float, drift: float) -> str | None:
    """Why a model fits a scene badly, if it does."""
    if far_share > _MOST_FAR:
        return f"{far_share:.0%} of its pixels are far from every class"
    if drift > _MOST_DRIFT:
        return f"its classes have drifted {drift:.0%} of the way to their neighbours, as in another season"
    return None


def poor_fit_note(name: str, cause: str) -> str:
    return f"The model fits {name} badly: {cause}. Fit one on this scene or, to compare dates, use `segment.change`."
