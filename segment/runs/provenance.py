"""How to repeat a run, for its report."""

import platform
import shlex
from importlib import import_module

from segment.base.options import Area
from segment.base.spelling import flag, switch
from segment.base.urls import is_remote, redact
from segment.model.model import Model
from segment.raster.access import GDAL_VERSION
from segment.runs.request import Request

_VERSIONED = ("segment", "numpy", "numba", "rasterio")
# How to take back each option that a model repeats.
_OFF_FLAGS = {"keep_clouds": "--no-keep-clouds", "resolution": "--resolution=native"}


def provenance(request: Request) -> dict[str, str]:
    """The command that does what the request did, and the versions that it ran on."""
    versions = [f"{name} {import_module(name).__version__}" for name in _VERSIONED]
    if request.options.finish.objects:
        versions.append(f"scikit-image {import_module('skimage').__version__}")
    versions.append(f"GDAL {GDAL_VERSION}")
    versions.append(f"Python {platform.python_version()}")
    return {"Command": shlex.join(_command(request)), "Versions": ", ".join(versions)}


def _command(request: Request) -> list[str]:
    words = ["segment"]
    if request.model:
        words += ["apply", request.model_path or request.saved_model_path or "MODEL"]
    words += request.arguments

    changed = request.options.changed()
    for name, value in changed.items():
        words += _option_words(name, value)
    if request.model:
        words += [off for name, off in _OFF_FLAGS.items() if name in request.model.reading and name not in changed]
        if "k" not in changed and _is_at_another_k(request.model):
            words += ["-k", str(request.model.chosen)]
    return words


def _is_at_another_k(model: Model) -> bool:
    """Whether the model is as `with_k` left it."""
    if model.partition:
        return False
    return model.chosen != model.evidence.ranking[0] and model.classes == model.candidate.legend


def _option_words(name: str, value: object) -> list[str]:
    if name == "mask":
        return [f"--mask={_mask_word(value)}"]
    if isinstance(value, bool):
        return [switch(name, value)]
    if isinstance(value, Area) or not isinstance(value, tuple):
        return [f"{flag(name)}={value}"]
    if name == "k":
        ends = sorted(set(value))
        return ["-k", "-".join(map(str, ends))]
    if name == "co":
        return [f"--co={key}={text}" for key, text in value]
    return [f"{flag(name)}={','.join(value)}"]


def _mask_word(mask: object) -> str:
    if not isinstance(mask, str):
        return "MASK"
    if is_remote(mask):
        return redact(mask)
    return mask
