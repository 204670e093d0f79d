"""What a run gives back."""

import base64
import html
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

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
        from PIL import Image

        labels = np.asarray(self.labels)
        step, picture = -(-max(labels.shape) // 640), io.BytesIO()
        Image.fromarray(self.model.palette[labels[::step, ::step]]).save(picture, "PNG")
        rows = "".join(
            f'<tr><td style="background:{entry.color}"></td><td>{entry.value}</td><td>{html.escape(entry.name)}</td>'
            f"<td>{entry.pixels:,}</td><td>{'' if entry.area_ha is None else f'{entry.area_ha:,.1f}'}</td></tr>"
            for entry in self.classes
        )
        return (
            '<div style="display:flex;gap:1em;align-items:start;flex-wrap:wrap">'
            f'<img alt="Map of {html.escape(self.scene)}" style="width:420px;image-rendering:pixelated" '
            f'src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
            f"<table><tr><th></th><th>Class</th><th>Name</th><th>Pixels</th><th>Hectares</th></tr>{rows}</table></div>"
        )


@dataclass(frozen=True)
class BatchResult:
    """A batch as a whole. The tiles that went well are only counted, so that memory does not grow with them."""

    model: Model | None = field(repr=False)  # None with `per_scene`
    counts: dict[str, int]  # tiles by status, and those `reused`
    problems: tuple[Result, ...] = field(repr=False)  # tiles that failed, were skipped or fit badly
    classes: tuple[ClassSummary, ...] = field(default=(), repr=False)  # totals; empty where tiles overlap
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
