"""Check options as people type them, in Python or on the command line, and turn them into `Options`."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar, get_args

from segment.base.limits import (
    MAX_K,
    MAX_OBJECT_SIZE,
    MAX_POINTS,
    MAX_SAMPLE_VALUES,
    MAX_SEED,
    MAX_SIEVE,
    MAX_THREADS,
    MAX_WEIGHT,
)
from segment.base.methods import AlgorithmName, IndexName, StepName
from segment.base.options import (
    SPECTRAL_INDICES,
    SQUARE_METRES_PER_HECTARE,
    STRICTNESS,
    Area,
    FinishOptions,
    FitOptions,
    Layer,
    Options,
    ReadOptions,
    RunOptions,
    Size,
)
from segment.errors import UsageError

Record = TypeVar("Record", ReadOptions, FitOptions, FinishOptions, RunOptions)

_RANGE_SEPARATOR = re.compile(r"(?<=\d)\s*(?:-|\N{EN DASH}|\.\.|:)")
_AREA = re.compile(r"(?P<number>[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)\s*(?P<unit>\D.*)")
_SQUARE_METRES_BY_UNIT = {
    **dict.fromkeys(["m2", "m\N{SUPERSCRIPT TWO}", "m^2", "sqm"], 1),
    **dict.fromkeys(["ha", "hectare", "hectares"], SQUARE_METRES_PER_HECTARE),
}
_WEIGHT = re.compile(r"(?P<source>.+):(?P<weight>-?\d*[.,]?\d+)")
_PIXEL_UNIT = re.compile(r"\s*(px|pixels?)$")
_LOSSY_CODEC = re.compile(r"JPEG|WEBP|JXL", re.IGNORECASE)
_HARMFUL_CREATION_OPTIONS = {
    "DISCARD_LSB",
    "MAX_Z_ERROR",
    "NBITS",
    "PROFILE",
    "SPARSE_OK",
    "TARGET_SRS",
    "TILING_SCHEME",
}


def parse_options(keywords: Mapping[str, object]) -> Options:
    """Check each keyword's value. None, like a keyword that is left out, stands for the default."""
    read = _parse_record(ReadOptions, keywords)
    if read.crs and not read.mosaic:
        raise UsageError("`crs` is that of a mosaic. Give `mosaic=True` too, even for one scene.")
    return Options(
        read=read,
        fit=_parse_record(FitOptions, keywords),
        finish=_parse_record(FinishOptions, keywords),
        run=_parse_record(RunOptions, keywords),
    )


def _parse_record(record: type[Record], keywords: Mapping[str, object]) -> Record:
    values = {}
    for option in fields(record):
        value = keywords.get(option.name)
        if value is not None and value is not option.default:
            values[option.name] = _PARSERS[option.name](option.name, value)
    return record(**values)


def refusal(name: str, value: object, problem: str, remedy: str) -> UsageError:
    """The error for a bad value of an option."""
    shown = " ".join(repr(value).replace("`", "'").split())
    if len(shown) > 80:
        shown = f"<{type(value).__name__}>"
    return UsageError(f"`{name}={shown}` {problem}. {remedy}.")


def parse_path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise refusal(name, value, "is not a path", "Give a str or a Path")
    return os.path.expanduser(value)


def parse_point_count(value: object, most: int = MAX_POINTS) -> int:
    """Check `n`, the number of points to choose."""
    return _whole_number(1, most, "n", value)


def parse_strictness(value: object) -> float:
    """Check `strictness`, where None stands for the default."""
    if value is None:
        return STRICTNESS
    remedy = "Give a number from 0.1 to 10, such as 1.5 to find less change"
    strictness = _number("strictness", value, remedy)
    if not 0.1 <= strictness <= 10:
        raise refusal("strictness", value, "is out of range", remedy)
    return strictness


def parse_port(value: object) -> int:
    """Check `port`, where 0 stands for any that is free."""
    return _whole_number(0, 2**16 - 1, "port", value)


def parse_paths(name: str, value: object, at_least_one: bool = False) -> list[str]:
    """Check one path, or a list of them."""
    if not isinstance(value, list | tuple):
        return [parse_path(name, value)]
    if at_least_one and not value:
        raise refusal(name, value, "is empty", "Give a path, or a list of them")
    return [parse_path(name, item) for item in value]


def parse_field(value: object) -> str | None:
    """Check `field`, the column that holds the classes."""
    if value is not None and not isinstance(value, str):
        raise refusal("field", value, "is not a name", "Give the name of a column")
    return value


def _switch(name: str, value: object) -> bool:
    # Comparing, rather than checking the type, also lets in 0, 1 and numpy's booleans.
    if isinstance(value, Iterable) or value not in (True, False):
        raise refusal(name, value, "is neither on nor off", "Give True or False")
    return bool(value)


def _choice(choices: tuple[str, ...], name: str, value: object) -> str:
    word = str(value).strip().lower()
    if word not in choices:
        raise refusal(name, value, "is not known", f"Pick from {', '.join(choices)}")
    return word


def _whole_number(least: int, most: int, name: str, value: object, alternative: str = "") -> int:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,20}", text) or not least <= int(text) <= most:
        raise refusal(name, value, "is not allowed", f"Give a whole number from {least} to {most:,}{alternative}")
    return int(text)


def _number(name: str, value: Any, remedy: str) -> float:
    if isinstance(value, bool):
        raise refusal(name, value, "is not a number", remedy)
    try:
        return float(value)
    except (TypeError, ValueError):
        raise refusal(name, value, "is not a number", remedy) from None


def _words(name: str, value: object) -> tuple[str, ...]:
    """The words of a list, of a text with commas, or of a list of such texts."""
    items: Iterable[object] = [value]
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = value
    words = [word.strip() for item in items for word in str(item).split(",")]
    return tuple(word for word in words if word)


def _name(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise refusal(name, value, "is not a name", "Give it as text")
    return value.strip()


def _k_range(name: str, value: object) -> tuple[int, int]:
    ends: list[object]
    if isinstance(value, range):
        if value.step != 1:
            raise refusal(name, value, "skips some K", "Give a range with a step of 1")
        ends = [value.start, value.stop - 1]
    elif isinstance(value, tuple | list):
        ends = list(value)
    else:
        ends = list(_RANGE_SEPARATOR.split(str(value)))

    numbers = [_whole_number(2, MAX_K, name, end, ", or a range such as 2-16") for end in ends]
    if len(numbers) not in (1, 2) or numbers[0] > numbers[-1]:
        raise refusal(name, value, "is not a range", "Give its two ends, the smaller first, as in 2-16")
    return numbers[0], numbers[-1]


def _sample_size(name: str, value: object) -> int | str:
    if str(value).lower() == "all":
        return "all"
    return _whole_number(2, MAX_SAMPLE_VALUES, name, value, ", or all")


def _size(least: int, most: int, name: str, value: object) -> Size:
    """A number of pixels, or an area. How many pixels an area is, only a scene can say."""
    text = str(value).strip().lower()
    area = _AREA.fullmatch(text)
    if area and area["unit"] in _SQUARE_METRES_BY_UNIT:
        square_metres = float(area["number"]) * _SQUARE_METRES_BY_UNIT[area["unit"]]
        if not 0 < square_metres < math.inf:
            raise refusal(name, value, "is not an area", "Give one above zero, such as 0.5ha or 20m2")
        return Area(float(f"{square_metres:.12g}"))  # So 0.07ha is exactly 700m2.
    if _PIXEL_UNIT.search(text):
        value = _PIXEL_UNIT.sub("", text)
    return _whole_number(least, most, name, value, " for pixels, or an area such as 0.5ha or 20m2")


def _steps(name: str, value: object) -> tuple[str, ...]:
    steps = {_choice(get_args(StepName), name, word) for word in _words(name, value)}
    return tuple(sorted(steps))


def _nodata(name: str, value: object) -> float | str:
    if str(value).lower() == "none":
        return "none"
    number = _number(name, value, "Give the fill value, or none")
    if not math.isfinite(number):  # NaN and infinity are never data anyway.
        return "none"
    return number


def _resolution(name: str, value: object) -> float | None:
    if str(value).lower() == "native":
        return None
    remedy = "Give a positive number in the units of the CRS, or native"
    size = _number(name, value, remedy)
    if not 0 < size < math.inf:
        raise refusal(name, value, "is not a pixel size", remedy)
    return size


def _mask(name: str, value: object) -> object:
    """A mask's path as text. A mask in memory is checked against the scene, when that is open."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value


def _layers(name: str, value: object) -> tuple[Layer, ...]:
    """Layers from FILE, FILE:WEIGHT or an index, from a list of those, or from a dictionary of weights."""
    items: Iterable[object] = [value]
    if isinstance(value, Mapping):
        items = [f"{parse_path(name, source)}:{weight}" for source, weight in value.items()]
    elif isinstance(value, list | tuple):
        items = [str(item) if isinstance(item, Layer) else item for item in value]

    layers = {}
    for item in items:
        source = parse_path(name, item)
        weight = None
        if weighed := _WEIGHT.fullmatch(source):
            source, weight = weighed["source"], float(weighed["weight"].replace(",", "."))
            if not 0 < weight <= MAX_WEIGHT:
                raise refusal(name, item, "has no usable weight", f"Give one above 0 and up to {MAX_WEIGHT}")
        if source.lower() in SPECTRAL_INDICES:
            source = source.lower()
        elif source.isalnum() and not os.path.exists(source):
            raise refusal(name, item, "is no file and no index", f"Give a raster, or {', '.join(SPECTRAL_INDICES)}")
        layers[source] = Layer(source, weight)
    return tuple(layers.values())


def _crs(name: str, value: object) -> str:
    """A CRS as text. GDAL checks it, when the scenes are opened."""
    return str(value).strip()


def _creation_options(name: str, value: object) -> tuple[tuple[str, str], ...]:
    items: Iterable[object] = [value]
    if isinstance(value, Mapping):
        items = [f"{key}={text}" for key, text in value.items()]
    elif isinstance(value, list | tuple):
        items = ["=".join(map(str, item)) if isinstance(item, tuple) else item for item in value]

    options = {}
    for item in items:
        key, _, text = str(item).partition("=")
        if not key.strip() or not text.strip():
            raise refusal(name, item, "is not NAME=VALUE", "Give, for example, `co='COMPRESS=ZSTD'`")
        options[key.strip().upper()] = text.strip()

    for key, text in options.items():
        lossy = key in ("COMPRESS", "OVERVIEW_COMPRESS") and _LOSSY_CODEC.search(text)
        if lossy or key in _HARMFUL_CREATION_OPTIONS:
            problem = "is lossy, or could leave the labels incomplete or misplaced"
            remedy = "Leave it out; lossless choices are COMPRESS=DEFLATE, ZSTD and LZW"
            raise refusal(name, f"{key}={text}", problem, remedy)
    return tuple(sorted(options.items()))


def _scheduler(name: str, value: object) -> str:
    address = str(value)
    if address != "local" and not re.fullmatch(r"(\w+://)?\S+:\d+", address):
        raise refusal(name, value, "is not an address", "Give local, or tcp://HOST:PORT")
    return address


_PARSERS: dict[str, Callable[[str, object], Any]] = {
    "bands": _words,
    "nodata": _nodata,
    "mask": _mask,
    "keep_clouds": _switch,
    "resolution": _resolution,
    "stack": _switch,
    "band_names": _words,
    "sensor": _name,
    "layer": _layers,
    "mosaic": _switch,
    "crs": _crs,
    "index": partial(_choice, get_args(IndexName)),
    "algorithm": partial(_choice, get_args(AlgorithmName)),
    "k": _k_range,
    "sample": _sample_size,
    "seed": partial(_whole_number, 0, MAX_SEED),
    "paper": _switch,
    "without": _steps,
    "per_scene": _switch,
    "sieve": partial(_size, 0, MAX_SIEVE),
    "objects": partial(_size, 1, MAX_OBJECT_SIZE),
    "confidence": _switch,
    "polygons": _switch,
    "cog": _switch,
    "co": _creation_options,
    "labels_only": _switch,
    "output": parse_path,
    "overwrite": _switch,
    "threads": partial(_whole_number, 1, MAX_THREADS),
    "scheduler": _scheduler,
}
