"""Progress format 1: bringing its file up to date, and the text of a model that its digests were taken from.

A digest cannot be converted, so that text has to be written here exactly as model format 1 wrote it.
"""

import json
import sqlite3
from typing import Any

import numpy as np

from segment.base.bands import Band
from segment.model.format1 import SUGGESTED
from segment.model.layout import laid_out
from segment.model.legend import Legend
from segment.model.model import Model
from segment.model.recipe import Compress, Recipe, Smooth


def upgrade(database: sqlite3.Connection) -> None:
    """Turn the table of format 1 into that of format 2, within the caller's transaction."""
    database.execute("ALTER TABLE records ADD COLUMN method INTEGER NOT NULL DEFAULT 1")
    database.execute("ALTER TABLE records ADD COLUMN model TEXT")
    database.execute("ALTER TABLE records ADD COLUMN location TEXT")
    database.create_function("upgraded_files", 1, _upgraded_files)
    database.create_function("upgraded_summary", 1, _upgraded_summary)
    database.execute("UPDATE records SET files = upgraded_files(files), summary = upgraded_summary(summary)")


def _upgraded_files(text: str) -> str:
    """Format 1 kept no checksums, so any of its files may have been changed since."""
    return json.dumps(dict.fromkeys(json.loads(text)))


def _upgraded_summary(text: str) -> str:
    summary = json.loads(text)
    for entry in (summary or {}).get("classes", ()):
        entry["suggested"] = entry["name"].endswith(SUGGESTED)
        entry["name"] = entry["name"].removesuffix(SUGGESTED)
    return json.dumps(summary)


def model_texts(model: Model) -> list[str]:
    """Each text that format 1 could give this model. There is none if it could not hold it."""
    transform = _transform(model.recipe)
    has_enclaves = any(candidate.rule.enclaves for candidate in model.candidates.values())
    if transform is None or has_enclaves or model.fills or model.partition:
        return []
    content = _content(model, transform)
    # Wavelengths from the table of sensors were written as 490 after a fit, and as 490.0 after loading.
    texts = []
    for whole_numbers in (True, False):
        bands = [_band(band, whole_numbers) for band in model.band_set.bands]
        texts.append(laid_out(content | {"bands": bands}))
    return texts


def _content(model: Model, transform: dict[str, Any]) -> dict[str, Any]:
    tables: dict[int, np.ndarray] = {}

    def table_number(points: np.ndarray | None) -> int | None:
        if points is None:
            return None
        tables.setdefault(id(points), points)
        return list(tables).index(id(points))

    candidates = {}
    for k, candidate in model.candidates.items():
        candidates[k] = {
            "algorithm": candidate.algorithm,
            "centres": table_number(candidate.rule.centres),
            "owners": candidate.rule.owners.tolist(),
            "reference": table_number(candidate.rule.reference),
            "theta": candidate.rule.theta,
            "legend": _legend(candidate.legend),
            "means": candidate.means.tolist(),
            "radius": candidate.radius,
            "separability": candidate.separability.tolist(),
        }
    evidence_keys = ("index", "scores", "plain", "ranking", "wins", "clear", "sample")
    return {
        "format": "segment-model",
        "format_version": 1,
        "k": model.k,
        "classes": _legend(model.classes),
        "chosen": model.chosen,
        "bands": None,  # This holds its place in the order.
        "offered": model.band_set.offered,
        "sensor": model.band_set.sensor,
        "units": model.band_set.units,
        "reading": model.reading,
        "evidence": {key: getattr(model.evidence, key) for key in evidence_keys},
        "stretch": model.stretch.tolist(),
        "transform": transform,
        "candidates": candidates,
        "points": [points.tolist() for points in tables.values()],
    }


def _legend(legend: Legend) -> list[dict[str, Any]]:
    entries = []
    for entry in legend:
        name = entry.name + SUGGESTED if entry.suggested else entry.name
        entries.append({"value": entry.value, "name": name, "color": entry.color, "clusters": entry.clusters})
    return entries


def _band(band: Band, whole_numbers: bool) -> dict[str, Any]:
    wavelength = band.wavelength
    if wavelength is not None:
        wavelength = float(wavelength)
        if whole_numbers and wavelength.is_integer():
            wavelength = int(wavelength)
    return {"name": band.name, "position": band.position, "role": band.role, "wavelength": wavelength}


def _transform(recipe: Recipe) -> dict[str, Any] | None:
    match recipe.steps[1:]:
        case [Compress(knee=knee)]:
            smoothing = 0.0
        case [Smooth(range_squared=smoothing, spacing=1), Compress(knee=knee)]:
            pass
        case _:
            return None
    spectral = recipe.spectral
    if spectral.logarithm is not None:
        return None
    return {
        "origin": spectral.origin.tolist(),
        "spread": spectral.spread.tolist(),
        "limits": spectral.limits.tolist(),
        "root": spectral.root,
        "middle": spectral.middle.tolist(),
        "matrix": spectral.matrix.tolist(),
        "smoothing": smoothing,
        "knee": knee,
    }
