"""Guess the facts of a scene's files from their names, and from their product's metadata."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from segment.base.bands import name_key
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs.archives import members
from segment.inputs.assets import NO_BAND_OF_PRODUCT, Asset
from segment.inputs.band_words import ROLE_ORDER, is_helper, was_band_in_format_1, why_no_band
from segment.inputs.cloud_files import cloud_files_beside
from segment.inputs.metadata import Metadata, read_metadata
from segment.inputs.names import (
    band_word,
    base_name,
    claims_folder,
    is_archive,
    is_metadata,
    natural_key,
    repeats_bands,
    stem,
)
from segment.inputs.quality import QUALITY_LAYERS, quality_named
from segment.inputs.sensors import PRODUCT_ID, SENSORS, Sensor, sensor_by_id

_NAME_ENDING = 24  # the characters at the end of a name that say which layer of a product it is
_ARD_BAND = re.compile(r"_(?:SR|TA|BT)(B\d+)$")  # as Collection 1 names them
_RESOLUTION = re.compile(r"R?\d\dm\b")


class Facts(NamedTuple):
    """What a source would have been given, had it been known."""

    assets: list[Asset]
    sensor: Sensor | None = None
    units: str | None = None


def guess_facts(name: str, paths: Sequence[str], product: bool, location: str) -> Facts:
    """Work out which band each file holds, how it scales, and which file is the QA layer."""
    files = _unpacked(paths)
    if len(files) == 1 and not product:
        return _one_file_facts(files[0])

    facts = _several_files_facts(name, files, location)
    places = {path: at for at, path in enumerate(files)}
    assets = [replace(asset, place=places.get(asset.href, len(files))) for asset in facts.assets]
    return facts._replace(assets=assets)


def _several_files_facts(name: str, files: list[str], location: str) -> Facts:
    products, others = _by_product(files)
    if len(products) > 1:
        return _joined_facts(products, others, location)
    return _scene_facts(name, files, location)


def _one_file_facts(path: str) -> Facts:
    sensor = sensor_by_id(base_name(path))
    if not sensor or not sensor.stacked or is_helper(stem(path)[-_NAME_ENDING:]):
        return Facts([Asset(path)])
    return Facts([Asset(path), *_quality_assets(cloud_files_beside(path))], sensor)


def _scene_facts(name: str, files: list[str], location: str) -> Facts:
    """The facts of one product with any further layers, or of plain band files."""
    metadata = read_metadata(files)
    rasters = [path for path in files if not is_metadata(path)]
    band_files = [path for path in rasters if not _is_layer(path)] or rasters
    if not band_files:
        raise InputError(f"{location} has none of its band files. Download the whole product.")
    sensor = _product_sensor(name, files, band_files)
    if sensor and sensor.stacked:
        bands = _stacked_product_assets(band_files)
    elif sensor:
        bands = _product_assets(sensor, band_files, metadata)
        if all(asset.missing for asset in bands):
            raise InputError(f"{location} has none of its band files. Download the whole product.")
        bands += _further_assets(sensor, band_files, bands)
    else:
        bands = _plain_assets(band_files)
    if not metadata.listed:
        bands += _layer_assets(rasters, band_files)

    quality = _quality_assets(rasters) or _quality_assets(cloud_files_beside(band_files[0]))
    return Facts(bands + quality, sensor, metadata.units)


def _is_layer(path: str) -> bool:
    """Whether a file is named like a QA layer, a picture or another that says nothing about the ground."""
    if quality_named(base_name(path)):
        return True
    ending = stem(path)[-_NAME_ENDING:]
    return bool(why_no_band(ending)) or (not _band_in(path) and is_helper(stem(path)))


def _by_product(files: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The files of each product that has bands among them, by its name; and the other files."""
    folders = [os.path.dirname(path) for path in files if claims_folder(path)]
    groups = defaultdict(list)
    for path in files:
        folder = next((folder for folder in folders if path.startswith(os.path.join(folder, ""))), None)
        if folder is not None:
            groups[folder].append(path)
        elif match := PRODUCT_ID.search(base_name(path)):
            groups[match[0].upper()].append(path)
    products = {key: paths for key, paths in groups.items() if _holds_bands(paths)}
    owned = {path for paths in products.values() for path in paths}
    return products, [path for path in files if path not in owned]


def _holds_bands(paths: list[str]) -> bool:
    sensor = sensor_by_id(base_name(paths[0]))
    if sensor and sensor.stacked:
        return not all(map(_is_layer, paths))
    return any(map(_band_in, paths))


def _joined_facts(products: dict[str, list[str]], others: list[str], location: str) -> Facts:
    """Several products as one scene. Each keeps its scaling, nodata and QA layer, and its bands their files' names."""
    assets = []
    units = set()
    for key in sorted(products, key=natural_key):
        facts = _scene_facts(key, products[key], location)
        units.add(facts.units)
        assets += [_as_part(asset, facts.sensor, key) for asset in facts.assets]
        assets += _layer_assets(products[key], [asset.href for asset in facts.assets])

    rasters = [path for path in others if not is_metadata(path)]
    assets += [Asset(path, stem(path)) for path in rasters if not _is_layer(path)]
    assets += _quality_assets(rasters)
    return Facts(assets, units=units.pop() if len(units) == 1 else None)


def _as_part(asset: Asset, sensor: Sensor | None, part: str) -> Asset:
    if asset.quality:
        return replace(asset, part=part)
    joined = replace(asset, name=stem(asset.href), part=part)
    if not sensor or asset.name not in sensor.bands:
        return joined
    return replace(joined, left_out_as=sensor.why_left_out(asset.name), fill=sensor.fill)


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
    by_id = sensor_by_id(" ".join([name, *map(base_name, files)]))
    if by_id and by_id.stacked:
        return by_id
    own_files = [path for path in band_files if PRODUCT_ID.search(base_name(path))] or band_files
    words = {word for word in map(_band_in, own_files) if word}
    one_of_each_band = words and not repeats_bands(own_files)
    if not one_of_each_band and not any(map(is_metadata, files)):
        return None
    if by_id:
        return by_id
    for sensor in SENSORS:
        if sensor.unique_band in words or any(sensor.owns_metadata(base_name(path)) for path in files):
            return sensor
    return None


def _band_in(path: str) -> str | None:
    if match := _ARD_BAND.search(stem(path)):
        return match[1]
    return band_word(path)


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
        if name := sensor.band_name(_band_in(path) or ""):
            files.setdefault(name, path)
    return files


def _preference(path: str) -> tuple[bool, bool, list[str]]:
    """A key that puts the product's own files first, then surface reflectance, and then the finest resolution."""
    foreign = not PRODUCT_ID.search(base_name(path))
    above_surface = not re.search(r"_sr_|_srb\d", path.lower())
    resolutions = re.findall(r"[R_](\d\d)m", path)
    return foreign, above_surface, resolutions


def _further_assets(sensor: Sensor, paths: list[str], bands: list[Asset]) -> list[Asset]:
    """The rasters beside a product's bands, such as an index, but not other versions of those bands."""
    taken = {asset.href for asset in bands}
    has_id = any(PRODUCT_ID.search(base_name(path)) for path in taken)
    assets = []
    for path in paths:
        foreign = has_id and not PRODUCT_ID.search(base_name(path))
        is_version = sensor.band_name(_band_in(path) or "") and not foreign
        if path not in taken and not is_version:
            assets.append(Asset(path, stem(path), left_out_as=NO_BAND_OF_PRODUCT))
    return assets


def _stacked_product_assets(paths: list[str]) -> list[Asset]:
    """The file that holds all the bands of a product, surface reflectance for choice, and any further rasters."""
    own = min(paths, key=_preference)
    further = [path for path in paths if path != own]
    return [Asset(own), *(Asset(path, stem(path), left_out_as=NO_BAND_OF_PRODUCT) for path in further)]


def _layer_assets(paths: list[str], used: list[str]) -> list[Asset]:
    """The helper layers that a model of format 1 may have been fitted on. They are there to be asked for."""
    assets = []
    for path in paths:
        if path not in used and was_band_in_format_1(stem(path)):
            assets.append(Asset(path, stem(path), left_out_as=why_no_band(stem(path))))
    return assets


def _plain_assets(paths: list[str]) -> list[Asset]:
    """Band files of no known product, in natural band order."""
    by_name = dict(zip(_shortest_names(paths), paths, strict=True))
    return [Asset(by_name[name], name) for name in sorted(by_name, key=_band_order)]


def _shortest_names(paths: list[str]) -> list[str]:
    """The shortest names that tell files apart. Bands keep theirs beside a file that is named for none."""
    words = [band_word(path) for path in paths]
    names = [word or stem(path) for word, path in zip(words, paths, strict=True)]
    mostly_bands = words.count(None) < len(paths) / 2
    if mostly_bands and len(set(names)) == len(paths):
        return names
    stems = [stem(path) for path in paths]
    if len(set(stems)) == len(paths):
        return stems
    return [redact(path) for path in paths]


def _band_order(name: str) -> tuple[int, list[tuple[int, str]]]:
    """A key that puts roles first, from blue to infrared, and then other names in natural order."""
    rank = ROLE_ORDER.index(name) if name in ROLE_ORDER else len(ROLE_ORDER)
    return rank, natural_key(name)


def _quality_assets(paths: list[str]) -> list[Asset]:
    """The best QA layer of each date. Of its resolutions, the finest has the name that sorts first."""
    qualities = {path: quality_named(base_name(path)) for path in sorted(paths)}
    for best in QUALITY_LAYERS.values():
        by_date: dict[str, Asset] = {}
        for path, quality in qualities.items():
            if quality is best:
                by_date.setdefault(_RESOLUTION.sub("", redact(path)), Asset(path, quality=quality))
        if by_date:
            return list(by_date.values())
    return []
