"""Model format 1, as the keys and values of format 2."""

from typing import Any

import msgspec

from segment.model.legend import numbered_name

SUGGESTED = " (suggested)"  # how format 1 marked a suggested name


class _Class(msgspec.Struct):
    value: int
    name: str
    color: str
    clusters: list[int]


class _Candidate(msgspec.Struct):
    algorithm: Any
    centres: Any
    owners: Any
    reference: Any
    theta: Any
    legend: list[_Class]
    means: Any
    radius: Any
    separability: Any


class _Changed(msgspec.Struct):
    """The keys that format 2 changed. What is `Any` here is checked after the upgrade."""

    classes: list[_Class]
    transform: dict[str, Any]
    candidates: dict[str, _Candidate]


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """The content of a format 1 file in format 2."""
    old = msgspec.convert(data, _Changed)
    return data | {
        "classes": _legend(old.classes),
        "recipe": _recipe(old.transform),
        "candidates": {k: _candidate(candidate) for k, candidate in old.candidates.items()},
    }


def _legend(classes: list[_Class]) -> list[dict[str, Any]]:
    legend = []
    for entry in sorted(classes, key=lambda entry: entry.value):
        if entry.name.endswith(SUGGESTED):
            naming = "suggested"
        elif entry.name == numbered_name(entry.value):
            naming = "numbered"
        else:
            naming = "given"
        additions = {
            "name": entry.name.removesuffix(SUGGESTED),
            "naming": naming,
            "id": min(entry.clusters, default=0) + 1,
        }
        legend.append(msgspec.structs.asdict(entry) | additions)
    return legend


def _recipe(transform: dict[str, Any]) -> dict[str, Any]:
    steps = [transform | {"kind": "spectral"}]
    if transform.get("smoothing") != 0:
        steps.append({"kind": "smooth", "range_squared": transform.get("smoothing")})
    steps.append({"kind": "compress", "knee": transform.get("knee")})
    return {"steps": steps}


def _candidate(old: _Candidate) -> dict[str, Any]:
    rule = {"centres": old.centres, "owners": old.owners, "reference": old.reference, "theta": old.theta}
    return msgspec.structs.asdict(old) | {"rule": rule, "legend": _legend(old.legend)}
