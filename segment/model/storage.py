"""The model as versioned JSON. docs/outputs.md describes the format."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from segment.base.bands import Band, BandSet
from segment.base.limits import MAX_K
from segment.base.methods import ALGORITHMS, INDICES
from segment.base.settings import Settings
from segment.errors import InputError
from segment.model.legend import Class, Legend
from segment.model.model import Candidate, Curve, Evidence, Model, Transform
from segment.model.rule import Rule

FORMAT, VERSION = "segment-model", 1
READING_OPTIONS = ("nodata", "keep_clouds", "resolution")
_MAX_BYTES = 2**29


def dumps(model: Model) -> str:
    """One line for each class, first in the file, because people edit those by hand."""
    tables: dict[int, tuple[int, np.ndarray]] = {}

    def table(points: np.ndarray) -> int:
        """Rules of different K share their larger point sets."""
        return tables.setdefault(id(points), (len(tables), points))[0]

    candidates = {
        k: {
            "algorithm": candidate.algorithm,
            "centres": table(candidate.rule.centres),
            "owners": candidate.rule.owners,
            "reference": None if candidate.rule.reference is None else table(candidate.rule.reference),
            "theta": candidate.rule.theta,
            "legend": [asdict(entry) for entry in candidate.legend],
            "means": candidate.means,
            "radius": candidate.radius,
            "separability": candidate.separability,
        }
        for k, candidate in model.candidates.items()
    }
    body = {
        "chosen": model.chosen,
        **asdict(model.band_set),
        "reading": model.reading,
        "evidence": asdict(model.evidence),
        "stretch": model.stretch,
        "transform": asdict(model.transform),
        "candidates": candidates,
        "points": [points for _, points in tables.values()],
    }
    classes = ",\n".join(f"    {_json(asdict(entry))}" for entry in model.classes)
    head = [f'"format": "{FORMAT}"', f'"format_version": {VERSION}', f'"k": {model.k}', f'"classes": [\n{classes}\n  ]']
    return "{\n  " + ",\n  ".join(head + [f'"{key}": {_json(value)}' for key, value in body.items()]) + "\n}\n"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, default=lambda array: array.tolist())


def save(model: Model, path: str, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists. Give --overwrite to replace it, or another folder with -o.")
    partial = Path(path).with_name(f".{os.getpid()}.partial")
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(dumps(model), encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Free some space, or use another folder."
        ) from None
    finally:
        if partial.exists():
            partial.unlink()


def load(path: str) -> Model:
    try:
        if os.path.getsize(path) > _MAX_BYTES:
            raise InputError(f"{path} is past the limit of 512 MiB for a model. Give a STEM_model.json file.")
        data = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Give a STEM_model.json file.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct that line, or fit again.") from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not JSON text in UTF-8. Give a STEM_model.json file, saved as UTF-8.") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is not a segment model. Give a STEM_model.json file.")
    version = data.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} has format version {version}, newer than this release's {VERSION}. Upgrade segment.")
    try:
        _expect(version == VERSION, "format_version is unknown")
        return _model(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Restore the file, or fit again.") from None


def _expect(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _numbers(values: Any, name: str, *shape: int | None) -> np.ndarray:
    array = np.array(values, np.float64)
    fits = array.ndim == len(shape) and all(size in (None, own) for size, own in zip(shape, array.shape, strict=True))
    _expect(fits and array.size and np.isfinite(array).all(), f"{name} has the wrong size or is not numbers")
    return array


def _model(data: dict[str, Any]) -> Model:
    bands = tuple(_band(band, int(data["offered"])) for band in data["bands"])
    transform = _transform(data["transform"], len(bands))
    points = [_numbers(table, "points", None, len(transform.matrix)) for table in data["points"]]
    candidates = {int(k): _candidate(entry, int(k), points) for k, entry in data["candidates"].items()}
    _expect(data["chosen"] in candidates, "chosen is none of the candidates")
    reading = {name: data["reading"][name] for name in READING_OPTIONS if name in data["reading"]}
    Settings.parse(**reading)
    return Model(
        BandSet(bands, int(data["offered"]), data["sensor"], data["units"] and str(data["units"])),
        _numbers(data["stretch"], "stretch", 2, len(bands)),
        transform,
        candidates,
        int(data["chosen"]),
        _legend(data["classes"], int(data["chosen"])),
        _evidence(data["evidence"], candidates),
        reading,
    )


def _band(data: dict[str, Any], offered: int) -> Band:
    _expect(1 <= data["position"] <= offered, "a band's position is out of range")
    role, wavelength = data["role"], data["wavelength"]
    return Band(str(data["name"]), int(data["position"]), role and str(role), wavelength and float(wavelength))


def _transform(data: dict[str, Any], bands: int) -> Transform:
    spread = _numbers(data["spread"], "spread", bands)
    limits = _numbers(data["limits"], "limits", 2, bands)
    _expect((spread > 0).all() and not (data["root"] and (limits < 0).any()), "a spread or a limit is negative")
    return Transform(
        _numbers(data["origin"], "origin", bands),
        spread,
        limits,
        bool(data["root"]),
        _numbers(data["middle"], "middle", bands),
        _numbers(data["matrix"], "matrix", None, bands),
        abs(float(_numbers(data["smoothing"], "smoothing"))),
        float(_numbers(data["knee"], "knee")),
    )


def _candidate(data: dict[str, Any], k: int, points: list[np.ndarray]) -> Candidate:
    centres = points[data["centres"]]
    owners = _numbers(data["owners"], "owners", len(centres)).astype(np.intp)
    _expect(2 <= k <= MAX_K and set(owners) == set(range(k)), f"the rule for K={k} has other clusters")
    _expect(data["algorithm"] in ALGORITHMS, "an algorithm is unknown")
    reference = None if data["reference"] is None else points[data["reference"]]
    return Candidate(
        data["algorithm"],
        Rule(centres, owners, reference, float(_numbers(data["theta"], "theta"))),
        _legend(data["legend"], k),
        _numbers(data["means"], "means", k, centres.shape[1]),
        float(data["radius"]),
        _numbers(data["separability"], "separability", k, k),
    )


def _legend(entries: list[dict[str, Any]], clusters: int) -> Legend:
    classes = [Class(int(x["value"]), x["name"], x["color"], tuple(map(int, x["clusters"]))) for x in entries]
    classes.sort(key=lambda entry: entry.value)
    held = sorted(cluster for entry in classes for cluster in entry.clusters)
    if [entry.value for entry in classes] != list(range(1, len(classes) + 1)) or held != list(range(clusters)):
        raise InputError(
            "the classes must run from 1 and hold each cluster once. "
            "Edit only names and colours by hand, and merge with segment relabel."
        )
    return tuple(classes)


def _curve(data: dict[str, Any], candidates: dict[int, Candidate]) -> Curve:
    return {k: None if data[str(k)] is None else float(_numbers(data[str(k)], "a score")) for k in candidates}


def _evidence(data: dict[str, Any], candidates: dict[int, Candidate]) -> Evidence:
    _expect(data["index"] in data["scores"] and set(data["scores"]) <= set(INDICES), "an index is unknown")
    _expect(data["ranking"] and set(data["ranking"]) <= set(candidates), "the ranking names other K")
    return Evidence(
        data["index"],
        {name: _curve(curve, candidates) for name, curve in data["scores"].items()},
        _curve(data["plain"], candidates),
        tuple(map(int, data["ranking"])),
        {k: float(data["wins"][str(k)]) for k in candidates},
        bool(data["clear"]),
        int(data["sample"]),
    )
