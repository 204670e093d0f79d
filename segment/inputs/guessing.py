"""Guess the facts of a scene's files from their names, and from their product's metadata."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from segment.base.bands import name_key
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs.archives import members
from segment.inputs.assets import Asset
from segment.inputs.metadata import Metadata, read_metadata
from segment.inputs.names import band_word, base_name, is_archive, is_metadata, natural_key, repeats_bands, stem
from segment.inputs.quality import QUALITY_LAYERS, quality_named
from segment.inputs.sensors import ROLE_ORDER, SENSORS, Sensor, is_helper

_NAME_ENDING = 24  # the characters at the end of a name that say which layer of a product it is


class Facts(NamedTuple):
    """What a source would have been given, had it been known."""

    assets: list[Asset]
    sensor: Sensor | None = None
    units: str | None = None


def guess_facts(name: str, paths: Sequence[str], product: bool, location: str) -> Facts:
    """Work out which band each file holds, how it scales, and which file is the QA layer."""
    files = _unpacked(paths)
    if len(files) == 1 and not product:
        return Facts([Asset(files[0])])

    metadata = read_metadata(files)
    rasters = [path for path in files if not is_metadata(path)]
    band_files = [path for path in rasters if not is_helper(stem(path)[-_NAME_ENDING:])] or rasters
    sensor = _product_sensor(name, files, band_files)
    bands = _product_assets(sensor, band_files, metadata) if sensor else _plain_assets(band_files)
    if all(asset.missing for asset in bands):
        raise InputError(f"{location} has none of its band files. Download the whole product.")
    return Facts(bands + _quality_assets(rasters), sensor, metadata.units)


def _unpacked(paths: Sequence[str]) -> list[str]:
    files = []
    for path in paths:
        if is_archive(path):
            files += members(path)
        else:
            files.append(path)
    return files


def _product_sensor(name: str, files: list[str], band_files: list[str]) -> Sensor | None:
    """The sensor of files that are surely one product's. Any camera's bands may be called B1 to B11."""
    words = {word for word in map(band_word, band_files) if word}
    one_of_each_band = words and not repeats_bands(band_files)
    if not one_of_each_band and not any(map(is_metadata, files)):
        return None
    names = [name, *map(base_name, files)]
    for sensor in SENSORS:
        if sensor.unique_band in words or any(map(sensor.owns_metadata, names)):
            return sensor
    for sensor in SENSORS:
        if re.search(sensor.product_id, " ".join(names), re.IGNORECASE):
            return sensor
    return None


def _product_assets(sensor: Sensor, paths: list[str], metadata: Metadata) -> list[Asset]:
    """The bands that a product has or lists, in its sensor's order."""
    present = _file_of_each_band(sensor, paths)
    listed = _file_of_each_band(sensor, metadata.listed)
    assets = []
    for name in sensor.bands:
        if name in present:
            asset = Asset(present[name], name)
        elif name in listed:
            asset = Asset(listed[name], name, missing=True)
        else:
            continue
        if scaling := metadata.scalings.get(name_key(name)):
            asset = replace(asset, scale=scaling.scale, offset=scaling.offset)
        assets.append(asset)
    return assets


def _file_of_each_band(sensor: Sensor, paths: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for path in sorted(paths, key=_preference):
        if name := sensor.band_name(band_word(path) or ""):
            files.setdefault(name, path)
    return files


def _preference(path: str) -> tuple[bool, list[str]]:
    """A key that puts surface reflectance first, and then the finest resolution."""
    above_surface = "_sr_" not in path.lower()
    resolutions = re.findall(r"[R_](\d\d)m", path)
    return above_surface, resolutions


def _plain_assets(paths: list[str]) -> list[Asset]:
    """Band files of no known product, in natural band order."""
    by_name = dict(zip(_shortest_names(paths), paths, strict=True))
    return [Asset(by_name[name], name) for name in sorted(by_name, key=_band_order)]


def _shortest_names(paths: list[str]) -> list[str]:
    """The shortest names that tell files apart."""
    words = [band_word(path) or "" for path in paths]
    if all(words) and len(set(words)) == len(paths):
        return words
    stems = [stem(path) for path in paths]
    if len(set(stems)) == len(paths):
        return stems
    return [redact(path) for path in paths]


def _band_order(name: str) -> tuple[int, list[tuple[int, str]]]:
    """A key that puts roles first, from blue to infrared, and then other names in natural order."""
    rank = ROLE_ORDER.index(name) if name in ROLE_ORDER else len(ROLE_ORDER)
    return rank, natural_key(name)


def _quality_assets(paths: list[str]) -> list[Asset]:
    """The best QA layer, if there is one. Of its resolutions, the finest has the name that sorts first."""
    qualities = {path: quality_named(base_name(path)) for path in sorted(paths)}
    for best in QUALITY_LAYERS.values():
        for path, quality in qualities.items():
            if quality is best:
                return [Asset(path, quality=quality)]
    return []
