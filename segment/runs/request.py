"""What was asked for, and what follows from that alone: the files to write, their identity, and their results."""

import os
import platform
import shlex
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.settings import Settings
from segment.base.urls import is_remote, redact
from segment.label.summary import ClassSummary
from segment.model import storage as model_file
from segment.model.model import Model
from segment.raster.access import GDAL_VERSION
from segment.raster.writing import read_band
from segment.runs.folder import digest
from segment.runs.result import Result
from segment.scenes.masks import mask_fingerprint

_SUFFIXES = {"labels": "tif", "confidence": "tif", "polygons": "gpkg", "overlay": "png", "map": "png", "indices": "png"}
_SUFFIXES |= {"classes": "csv", "report": "html", "model": "json"}


@dataclass(frozen=True, eq=False)
class Request:
    arguments: tuple[str, ...]  # as typed, without any token
    settings: Settings
    model: Model | None = None  # to apply, instead of fitting one
    model_path: str | None = None
    batch: bool = False

    def kinds(self) -> list[str]:
        """The outputs of a scene. A tile shares its model, tables and report with the rest of its batch."""
        settings, tile = self.settings, self.batch and not self.settings.per_scene
        kinds = ["labels", *["confidence"] * settings.confidence, *["polygons"] * settings.polygons]
        if not settings.labels_only:
            kinds += ["overlay"] if tile else ["overlay", "map", "indices", "classes", "report"]
        return kinds if tile else [*kinds, "model"]

    @cached_property
    def identity(self) -> str:
        """The same for two requests that give the same outputs from the same input."""
        mask = self.settings.mask
        options = self.settings.changed() | ({"mask": mask_fingerprint(mask)} if mask else {})
        return digest(options, self.batch, self.model and model_file.dumps(self.model))

    def provenance(self) -> dict[str, str]:
        words = ["segment", *self.arguments]
        if self.model:
            words[1:1] = ["apply", self.model_path or "MODEL"]
        mask = self.settings.mask
        flags = replace(self.settings, mask=redact(mask) if mask and is_remote(mask) else mask).flags()
        if self.model and "-k" not in flags and self.model.chosen != self.model.evidence.ranking[0]:
            flags += ["-k", str(self.model.chosen)] * (self.model.classes == self.model.candidate.legend)
        versions = [f"{name} {import_module(name).__version__}" for name in ("segment", "numpy", "numba", "rasterio")]
        versions += [f"GDAL {GDAL_VERSION}", f"Python {platform.python_version()}"]
        return {"Command": shlex.join(words + flags), "Versions": ", ".join(versions)}


def paths_in(folder: Path, name: str, kinds: list[str]) -> dict[str, Path]:
    return {kind: folder / f"{name}_{kind}.{_SUFFIXES[kind]}" for kind in kinds}


def result_of(location: str, model: Model, summary: dict[str, Any], paths: dict[str, Path], reused: bool) -> Result:
    outputs = {kind: os.fspath(path) for kind, path in paths.items()}
    return Result(
        location,
        "done",
        model,
        tuple(ClassSummary(**entry) for entry in summary["classes"]),
        outputs,
        tuple(summary["notes"]),
        summary["far_share"],
        reused=reused,
        read=partial(_read_output, {kind: os.path.abspath(path) for kind, path in outputs.items()}),
    )


def _read_output(outputs: dict[str, str], kind: str) -> np.ndarray | None:
    return read_band(outputs[kind]) if kind in outputs else None
