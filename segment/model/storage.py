"""The model as versioned JSON. docs/model-format.md describes the file.

The schema is the model's own records, which msgspec reads and writes by their annotations.
"""

import json
import os
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from segment.base.bands import BandSet
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.model import format1
from segment.model.checks import require
from segment.model.layout import laid_out

FORMAT = "segment-model"
VERSION = 3

_MAX_BYTES = 2**29
_MOST_INLINE_ROWS = 255  # A longer table is written once, under "points", since the rules of each K share theirs.
_BAND_SET_KEYS = tuple(field.name for field in fields(BandSet))

Stored = TypeVar("Stored")


def to_plain(model: object) -> dict[str, Any]:
    """The keys and values of a model's file."""
    tables: dict[int, np.ndarray] = {}

    def encode_array(array: np.ndarray) -> object:
        if array.ndim != 2 or len(array) <= _MOST_INLINE_ROWS:
            return array.tolist()
        tables.setdefault(id(array), array)
        return list(tables).index(id(array))

    data = msgspec.to_builtins(model, enc_hook=encode_array, str_keys=True)
    classes = data.pop("classes")
    band_set = data.pop("band_set")
    head = {"format": FORMAT, "format_version": VERSION, "k": len(classes), "classes": classes}
    return head | band_set | data | {"points": [table.tolist() for table in tables.values()]}


def dumps(model: object) -> str:
    """The text of a model's file."""
    return laid_out(to_plain(model))


def save(text: str, path: str, overwrite: bool) -> None:
    """Write a model's text through a temporary file, so that it appears whole or not at all."""
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists. Give `overwrite=True` to replace it, or write it elsewhere.")
    unfinished = Path(path).with_name(f".{os.getpid()}.partial")
    try:
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_text(text, encoding="utf-8")
        unfinished.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Free some space, or use another folder."
        ) from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


def load(path: str, record: type[Stored]) -> Stored:
    """Read a model's file, of any released format, into its `record` class."""
    if is_remote(path):
        raise InputError(f"{redact(path)} is an address, and a model is read from a file. Download it first.")
    return restored(_read_json(path), path, record)


def restored(data: object, path: str, record: type[Stored]) -> Stored:
    """The model whose keys and values, of any released format, were read from `path`."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is not a segment model. Give a STEM_model.json file.")
    version = data.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} has format version {version}, newer than this release's {VERSION}. Upgrade segment.")
    try:
        if version == 1:
            data = format1.upgraded(data)
        elif version not in (2, VERSION):  # Version 3 only added to 2.
            raise msgspec.ValidationError("format_version is unknown")
        return _from_plain(data, record)
    except msgspec.ValidationError as error:
        cause = " ".join(str(error).replace("`", "").split())
        raise InputError(
            f"{path} is damaged: {cause}. Edit only names and colours by hand; restore the file, or fit again."
        ) from None


def _read_json(path: str) -> object:
    remedy = "Give a STEM_model.json file"
    try:
        if os.path.getsize(path) > _MAX_BYTES:
            raise InputError(f"{path} is past the limit of 512 MiB for a model. {remedy}.")
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). {remedy}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct that line, or fit again.") from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not JSON text in UTF-8. {remedy}, saved as UTF-8.") from None


def _from_plain(data: dict[str, Any], record: type[Stored]) -> Stored:
    tables = msgspec.convert(data.get("points"), list[np.ndarray], dec_hook=partial(_decode_array, []))
    band_set = {key: data[key] for key in _BAND_SET_KEYS if key in data}
    nested = data | {"band_set": band_set}
    return msgspec.convert(nested, record, dec_hook=partial(_decode_array, tables), str_keys=True)


def _decode_array(tables: list[np.ndarray], wanted: type, value: object) -> np.ndarray:
    """An array from its nested lists, or from its number among the shared tables."""
    if isinstance(value, int):
        require(0 <= value < len(tables), f"there is no table {value} of points")
        return tables[value]
    array = np.array(value)
    require(array.dtype.kind in "if" and array.size and np.isfinite(array).all(), "expected an array of numbers")
    return array.astype(np.float64)
