"""What a labelled scene amounts to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassSummary:
    value: int
    name: str
    color: str
    pixels: int
    area_ha: float | None  # None without a CRS
    mean: list[float] | None  # by band, after scale and offset
    spread: list[float] | None  # standard deviations

    @property
    def suggested(self) -> bool:
        return False

    @property
    def title(self) -> str:
        return self.name
