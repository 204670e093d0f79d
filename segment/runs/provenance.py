"""How to repeat a run and to go on from it, for its report."""

import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from segment.base.options import Area, changed
from segment.base.spelling import flag, switch
from segment.base.urls import redact
from segment.export.commands import Commands, Words, command
from segment.raster.access import GDAL_VERSION
from segment.runs.request import Request

_VERSIONED = ("segment", "numpy", "numba", "rasterio")
# How to take back each option that a model repeats.
_OFF_FLAGS = {"keep_clouds": "--no-keep-clouds", "resolution": "--resolution=native"}


def commands_after(request: Request, model_file: str, labels_file: str | None, tile: Sequence[str] = ()) -> Commands:
    """The commands for a map whose files have these names. In a batch, `tile` holds the paths of one of its tiles."""
    options = request.options
    assert options.run.output is not None
    folder = _as_argument(options.run.output)
    model = os.path.join(folder, model_file)
    reading = (*_flags(changed(options.read), but="bands"), *_taken_back(request))
    finishing = _flags(changed(options.finish))

    scenes = None
    one_scene = None
    if request.arguments and isinstance(options.read.mask, str | None):
        scenes = tuple(map(_as_argument, request.arguments))
        one_scene = tuple(map(_as_argument, tile)) or scenes

    again = None
    first = None
    all_flags = (*_flags(options.changed()), *_taken_back(request))
    if scenes:
        start = ("apply", _as_argument(request.model_path or model)) if request.model else ()
        again = command(*start, *scenes, *all_flags, "-o", os.path.join(folder, "again"))
        if changed(options.fit) and request.model_path and Path(request.model_path).resolve() == Path(model).resolve():
            first = again  # The given model was not rewritten, so it is still at another K.
            model = os.path.join(folder, "again", model_file)

    return Commands(
        folder=folder,
        model=model,
        first=first,
        labels=labels_file and os.path.join(folder, labels_file),
        scenes=one_scene if options.fit.per_scene else scenes,
        one_scene=one_scene,
        reading=reading,
        finishing=finishing,
        again=again,
        options=shlex.join(all_flags),
        versions=_versions(request),
    )


def _versions(request: Request) -> str:
    versions = [f"{name} {import_module(name).__version__}" for name in _VERSIONED]
    if request.options.finish.objects:
        versions.append(f"scikit-image {import_module('skimage').__version__}")
    return ", ".join([*versions, f"GDAL {GDAL_VERSION}", f"Python {platform.python_version()}"])


def _as_argument(path: str) -> str:
    """A path that cannot be taken for a flag."""
    if path.startswith("-"):
        return os.path.join(os.curdir, path)
    return path


def _taken_back(request: Request) -> Words:
    """The flags that turn off what the request's model would repeat, where the request did so."""
    if request.model is None:
        return ()
    turned_off = request.model.reading.keys() - changed(request.options.read).keys()
    return tuple(off for name, off in _OFF_FLAGS.items() if name in turned_off)


def _flags(options: Mapping[str, object], but: str = "") -> Words:
    return tuple(word for name, value in options.items() if name != but for word in _option_words(name, value))


def _option_words(name: str, value: object) -> list[str]:
    if name == "layer" and isinstance(value, tuple):
        return [f"--layer={layer._replace(source=redact(layer.source))}" for layer in value]
    if name == "mask":
        return [f"--mask={redact(value) if isinstance(value, str) else 'MASK'}"]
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
