"""What a run gives back."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.label.summary import ClassSummary, SceneSummary, misfit
from segment.model.evidence import Curve
from segment.model.model import Model
from segment.runs.rasters import Rasters

if TYPE_CHECKING:
    from segment.compare.maps import MapInMemory
    from segment.runs.rasters import Raster

_OPTION_FOR_RASTER = {"confidence": "`confidence=True`", "objects": "a size for `objects`"}


@dataclass(frozen=True, kw_only=True)
class Result:
    """What became of one scene, or of one tile of a batch.

    Attributes
    ----------
    scene : str
        Its path or address, without any token.
    name : str
        The stem of its output files.
    status : {"done", "skipped", "failed"}
        Only a tile of a batch can be skipped, for having no valid pixel, or fail. Then `error` says why.
    model : Model or None
        The model that labelled it.
    classes : tuple of ClassSummary
        Each class's name, colour, area and spectrum.
    outputs : dict of str to str
        The paths of the files written, by kind, such as "labels" and "report".
    notes : tuple of str
        What the run decided, masked or left out.
    far_share : float or None
        The share of its pixels that are far from every class.
    drift : float
        How far its classes lie from those of a model that was given, as a share of the way to their neighbours.
    reused : bool
        Whether the outputs were there already, from the same input and options.
    """

    scene: str
    name: str = ""
    status: Literal["done", "skipped", "failed"]
    model: Model | None = field(default=None, repr=False)
    classes: tuple[ClassSummary, ...] = field(default=(), repr=False)
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    far_share: float | None = None
    drift: float = 0.0
    error: str | None = None
    reused: bool = False
    _rasters: Rasters | None = field(default=None, repr=False, compare=False)

    @property
    def k(self) -> int | None:
        """The number of classes."""
        if self.model is None:
            return None
        return self.model.k

    @property
    def scores(self) -> dict[str, Curve]:
        """Each validity index by K, None where it is undefined."""
        if self.model is None:
            return {}
        return self.model.evidence.scores

    @property
    def poor_fit(self) -> bool:
        """Whether over a tenth of the scene is far from every class, or its classes have drifted half way."""
        return misfit(self.far_share or 0, self.drift) is not None

    @cached_property
    def labels(self) -> Raster:
        """(rows, columns) uint8, with 0 for nodata. A DataArray if the scene came from xarray."""
        return self._raster("labels")

    @cached_property
    def confidence(self) -> Raster:
        """(rows, columns) uint8, from 0 on a class boundary to 100 at a centre, with 255 for nodata."""
        return self._raster("confidence")

    @cached_property
    def objects(self) -> Raster:
        """(rows, columns) uint32: the number of each pixel's object, from 1, with 0 for nodata."""
        return self._raster("objects")

    def _raster(self, kind: str) -> Raster:
        return self._rasters_with(kind).get(kind)

    def _rasters_with(self, kind: str) -> Rasters:
        if self._rasters is None:
            raise InputError(f"{self.scene} has no {kind}. {self.error}")
        if kind not in self._rasters.kinds:
            raise InputError(f"{self.scene} has no {kind}. Run again with {_OPTION_FOR_RASTER[kind]}.")
        return self._rasters

    def to_dict(self) -> dict[str, Any]:
        """The object that the command's `--json` prints."""
        return {
            "scene": self.scene,
            "status": self.status,
            "k": self.k,
            **_model_keys(self.model),
            "classes": [asdict(entry) for entry in self.classes],
            "far_share": self.far_share,
            "drift": self.drift,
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

        return result_html(self.scene, np.asarray(self.labels), self.model, self.classes)


def _model_keys(model: Model | None) -> dict[str, Any]:
    if model is None:
        return {"index": None, "algorithm": None, "bands": [], "scores": {}, "evidence": None, "lesson": None}
    evidence = model.evidence
    return {
        "index": evidence.index,
        "algorithm": model.candidate.algorithm,
        "bands": model.band_names,
        "scores": evidence.scores,
        "evidence": {
            "plain": evidence.plain,
            "wins": evidence.wins,
            "ranking": evidence.ranking,
            "clear": evidence.clear,
        },
        "lesson": model.lesson.to_dict() if model.lesson else None,
    }


@dataclass(frozen=True, kw_only=True, repr=False)
class DoneResult(Result):
    """A `Result` whose status is "done", so that it is sure to have a model."""

    model: Model

    @property
    def k(self) -> int:
        """The number of classes."""
        return self.model.k

    def __repr__(self) -> str:
        return f"<segment.Result for {self.scene}: {self.k} classes>"


@dataclass(frozen=True, kw_only=True)
class BatchResult:
    """A batch as a whole. The tiles that went well are only counted, so that memory does not grow with them.

    Attributes
    ----------
    model : Model or None
        The model of all the tiles. None with `per_scene`.
    counts : dict of str to int
        How many tiles are "done", "skipped" and "failed", and how many of those done were "reused".
    problems : tuple of Result
        The tiles that failed, were skipped or fit badly.
    classes : tuple of ClassSummary
        The totals of each class. Empty where tiles overlap, since they would count some ground twice.
    outputs : dict of str to str
        The paths of the batch's own files, by kind.
    notes : tuple of str
        What the run decided, masked or left out.
    """

    model: Model | None = field(repr=False)
    counts: dict[str, int]
    problems: tuple[Result, ...] = field(repr=False)
    classes: tuple[ClassSummary, ...] = field(default=(), repr=False)
    outputs: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def done_result(
    source: AnySource, model: Model, summary: SceneSummary, rasters: Rasters, outputs: dict[str, Path], reused: bool
) -> DoneResult:
    """The result of a scene that is labelled."""
    return DoneResult(
        scene=source.location,
        name=source.name,
        status="done",
        model=model,
        classes=summary.classes,
        outputs={kind: os.fspath(path) for kind, path in outputs.items()},
        notes=summary.notes,
        far_share=summary.far_share,
        drift=summary.drift,
        reused=reused,
        _rasters=rasters,
    )


def map_to_assess(result: Result) -> str | MapInMemory:
    """A result's labels, in a form that `compare` takes."""
    names = {entry.value: entry.name for entry in result.classes if not entry.suggested}
    return result._rasters_with("labels").to_assess("labels", names)
