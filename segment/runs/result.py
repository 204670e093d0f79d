"""What a run gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from segment.errors import InputError
from segment.label.summary import ClassSummary
from segment.model.model import Curve, Model

NO_CONFIDENCE = 255
POOR_FIT = 0.1  # A scene is flagged when more than this share of it is far from every class.


@dataclass(frozen=True)
class Result:
    scene: str
    status: Literal["done", "skipped", "failed"]
    model: Model | None = field(default=None, repr=False)
    classes: tuple[ClassSummary, ...] = field(default=(), repr=False)
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    far_share: float | None = None  # of the pixels, far from every class
    error: str | None = None
    reused: bool = False  # The outputs were already there.
    read: Callable[[str], Any] | None = field(default=None, repr=False, compare=False)

    @property
    def k(self) -> int | None:
        return self.model.k if self.model else None

    @property
    def scores(self) -> dict[str, Curve]:
        return self.model.evidence.scores if self.model else {}

    @property
    def poor_fit(self) -> bool:
        return (self.far_share or 0) > POOR_FIT

    @cached_property
    def labels(self) -> Any:
        """(rows, columns) uint8, with 0 for nodata; a DataArray if the scene was one."""
        return self._raster("labels")

    @cached_property
    def confidence(self) -> Any:
        """(rows, columns) uint8, from 0 on a class boundary to 100 at a centre, with 255 for nodata."""
        return self._raster("confidence")

    def _raster(self, name: str) -> Any:
        if self.read is None or (values := self.read(name)) is None:
            raise InputError(f"{self.scene} has no {name}. {self.error or f'Run again with {name}=True.'}")
        return values

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        model = self.model
        return {
            "scene": self.scene,
            "status": self.status,
            "k": self.k,
            "index": model and model.evidence.index,
            "algorithm": model and model.candidate.algorithm,
            "bands": model.band_names if model else [],
            "scores": self.scores,
            "evidence": model and {key: getattr(model.evidence, key) for key in ("plain", "wins", "ranking", "clear")},
            "classes": [vars(entry) for entry in self.classes],
            "far_share": self.far_share,
            "poor_fit": self.poor_fit,
            "outputs": self.outputs,
            "notes": list(self.notes),
            "error": self.error,
        }

    def _repr_html_(self) -> str | None:
        """The map and its class table, for a notebook."""
        if self.model is None:
            return None
        from segment.export.notebook import result_html

        return result_html(self.scene, self.labels, self.model, self.classes)


@dataclass(frozen=True)
class BatchResult:
    """A batch as a whole. The tiles that went well are only counted, so that memory does not grow with them."""

    model: Model | None = field(repr=False)  # None with `per_scene`
    counts: dict[str, int]  # tiles by status, and those `reused`
    problems: tuple[Result, ...] = field(repr=False)  # tiles that failed, were skipped or fit badly
    classes: tuple[ClassSummary, ...] = field(default=(), repr=False)  # totals; empty where tiles overlap
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
