"""Describe a source from its headers alone: every band it offers, named, with its role and scaling."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from segment.base.bands import Band, name_key
from segment.base.limits import MAX_BANDS, MAX_PIXELS, MAX_SIDE
from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs import paths as files
from segment.inputs import sensors
from segment.inputs.grouping import Source, band_word, repeats_bands
from segment.inputs.metadata import read_metadata
from segment.inputs.sensors import Sensor
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.scenes.assets import Flag, Layer, Scene

_MAX_BLOCK_BYTES = 2**31


def describe(source: Source, handles: Handles) -> Scene:
    paths = [file for path in source.paths for file in (files.members(path) if files.is_archive(path) else [path])]
    if len(paths) == 1 and not source.product:
        layers, flags = file_layers(paths[0], handles)
        return with_roles(Scene(source.name, layers[0].grid, tuple(layers), handles, flags=tuple(flags)))
    return _band_files(source, paths, handles)


def check_size(name: str, height: int, width: int, count: int) -> None:
    if count > MAX_BANDS:
        raise InputError(f"{name} has {count:,} bands, past the limit of {MAX_BANDS:,}. Save a subset of them.")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise InputError(
            f"{name} is {width:,} by {height:,} pixels, past the limit of {MAX_PIXELS:,} pixels and {MAX_SIDE:,} a "
            "side. Cut it into tiles and run them as a batch."
        )


def file_layers(path: str, handles: Handles) -> tuple[list[Layer], list[Flag]]:
    """The bands of one file, and its mask."""
    with handles.borrow(path) as dataset:
        check_size(redact(path), dataset.height, dataset.width, dataset.count)
        if not dataset.count:
            return _variables(path, dataset.subdatasets, handles), []
        layers = _layers(path, dataset)
        if dataset.count == 1 and dataset.colorinterp[0] == ColorInterp.palette:
            return _expand_palette(layers[0], dataset.colormap(1))
        masked = set(dataset.mask_flag_enums[0]) <= {MaskFlags.per_dataset}
    mask = replace(layers[0], index=0, dtype=np.dtype("uint8"), fills=())
    return layers, [Flag(mask, lambda values: values == 0)] if masked else []


def _layers(path: str, dataset: Any) -> list[Layer]:
    grid = Grid.of(dataset)
    lossy = dataset.driver == "JPEG" or "JPEG" in dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")
    good = re.findall(r"[\d.]+", dataset.tags(ns="ENVI").get("bbl", ""))
    columns = (dataset.dtypes, dataset.block_shapes, dataset.descriptions, dataset.colorinterp, dataset.nodatavals)
    scales, offsets = dataset.scales, dataset.offsets
    layers = []
    for at, (type_name, block, description, colour, nodata) in enumerate(zip(*columns, strict=True)):
        dtype = np.dtype(type_name.replace("complex_int16", "complex64"))
        if block[0] * block[1] * dtype.itemsize > _MAX_BLOCK_BYTES:
            raise InputError(f"{redact(path)} has blocks past the limit of 2 GiB. Save it with TILED=YES.")
        name = (description or "").strip()
        bad = at < len(good) and float(good[at]) == 0
        role = sensors.role_in(name) or (colour.name if colour.name in sensors.ROLE_ORDER else None)
        band = Band(re.sub(r" \([\d.]+ \w+\)$", "", name), at + 1, role, _wavelength(dataset.tags(at + 1), name))
        fills = () if nodata is None else (nodata,)
        unwanted = "marked bad" if bad else "QA or angle" if sensors.is_helper(name) else None
        facts = (path, at + 1, grid, dtype, block, band, fills, scales[at] or 1.0, offsets[at])
        layers.append(Layer(*facts, lossy=lossy, alpha=colour == ColorInterp.alpha, unwanted=unwanted))
    return layers


def _wavelength(tags: dict[str, str], description: str) -> float | None:
    text = next((value for key, value in tags.items() if key.lower() in ("wavelength", "central_wavelength")), None)
    match = (
        re.match(r"\s*(\d+\.?\d*)", text) if text else re.search(r"(\d+\.?\d*) ?(nm|nanom|microm)", description, re.I)
    )
    if not match:
        return None
    return float(match[1]) * (1000 if float(match[1]) < 30 else 1)  # No optical band lies below 30 nm.


def _variables(path: str, subdatasets: list[str], handles: Handles) -> list[Layer]:
    """Stack the variables of a NetCDF or HDF5 file that share the grid with most data."""
    by_grid = defaultdict(list)
    for subdataset in subdatasets:
        variable = re.split(r"[:/]", subdataset)[-1]
        if not re.fullmatch(r"lat|lon|\w+_(bnds|bounds)", variable, re.I):
            found = file_layers(subdataset, handles)[0]
            for layer in found:
                name = variable if len(found) == 1 else f"{variable} {layer.index}"
                unwanted = "QA or angle" if sensors.is_helper(variable) else None
                band = replace(layer.band, name=name, role=sensors.role_in(variable) if len(found) == 1 else None)
                by_grid[layer.grid.window, layer.grid.affine].append(replace(layer, band=band, unwanted=unwanted))
    if not by_grid:
        raise InputError(f"{redact(path)} holds no raster bands. Give a file with at least one gridded variable.")
    return max(by_grid.values(), key=lambda layers: len(layers) * layers[0].grid.window.size)


def _expand_palette(layer: Layer, colours: dict[int, tuple[int, ...]]) -> tuple[list[Layer], list[Flag]]:
    table = np.zeros((4, max(np.iinfo(layer.dtype).max + 1, len(colours))), np.uint8)
    table[:, list(colours)] = np.array(list(colours.values())).T
    hidden = (table[3] == 0) | np.isin(np.arange(table.shape[1]), layer.fills)
    layers = [
        replace(layer, band=Band(role, at + 1, role), palette=table[at], fills=())
        for at, role in enumerate(("red", "green", "blue"))
    ]
    return layers, [Flag(replace(layer, palette=hidden.view(np.uint8), fills=()), lambda values: values != 0)]


def with_roles(scene: Scene, sensor: Sensor | None = None) -> Scene:
    """Number the bands, and fill in the names and roles that they lack."""
    check_size(scene.name, scene.grid.height, scene.grid.width, len(scene.layers))
    sensor = sensor or sensors.sensor_by_names([layer.band.name for layer in scene.layers])
    by_wavelength = sensors.roles_by_wavelength([None if x.unwanted else x.band.wavelength for x in scene.layers])
    layers, roles, names = [], set(), set()
    for at, layer in enumerate(scene.layers):
        name, role, wavelength = layer.band.name, by_wavelength.get(at) or layer.band.role, layer.band.wavelength
        if sensor and (known := sensor.band_name(name)):
            role, wavelength = sensor.bands[known]
        role = None if role in roles else role
        name = name or role or f"band {at + 1}"
        name = f"{name} ({at + 1})" if name in names else name
        roles.add(role)
        names.add(name)
        layers.append(replace(layer, band=Band(name, at + 1, role, wavelength)))
    return replace(scene, layers=tuple(layers), offered=len(layers), sensor=sensor.name if sensor else None)


def _band_files(source: Source, paths: list[str], handles: Handles) -> Scene:
    metadata = read_metadata(paths)
    rasters = [path for path in paths if not files.is_metadata(path)]
    quality = _quality_flags(rasters, handles)
    rasters = [path for path in rasters if not sensors.is_helper(files.stem(path)[-24:])] or rasters
    sensor = _product_sensor(source, paths, rasters)
    if sensor:
        named, absent = _sensor_files(sensor, rasters), _sensor_files(sensor, metadata.listed)
    else:
        named, absent = _plain_files(rasters), {}
    if not named:
        raise InputError(f"{source.location} has none of its band files. Download the whole product.")
    scaling = {name_key(name): (scale, offset) for name, scale, offset in metadata.scaling}
    layers: list[Layer] = []
    flags: list[Flag] = []
    for name in [name for name in sensor.bands if name in named | absent] if sensor else named:
        found, masks = file_layers(named.get(name) or next(iter(named.values())), handles)
        flags += masks
        for layer in found:
            title = name if len(found) == 1 else f"{name} {layer.band.name or layer.index}"
            band = replace(layer.band, name=title, role=layer.band.role or sensors.role_in(title))
            layer = replace(layer, band=band, missing=name not in named)
            if sensor:
                scale, offset = scaling.get(name_key(name), (layer.scale, layer.offset))
                unwanted = "not a surface band" if sensor.bands[name][0] in sensors.NOT_SURFACE else None
                # Products fill with 0, declared or not, except Collection 1, Level 2 with its -9999.
                fills = layer.fills if -9999 in layer.fills else (*layer.fills, 0.0)
                layer = replace(layer, scale=scale, offset=offset, unwanted=unwanted, fills=fills)
            layers.append(layer)
    scene = Scene(source.name, layers[0].grid, tuple(layers), handles, flags=(*flags, *quality), units=metadata.units)
    return with_roles(scene, sensor)


def _product_sensor(source: Source, paths: list[str], rasters: list[str]) -> Sensor | None:
    """The sensor of files that are surely one product's. Any camera's bands may be called B1 to B11."""
    names = [source.name, *map(files.base_name, paths)]
    if not any(map(files.is_metadata, paths)) and (repeats_bands(rasters) or not any(map(band_word, rasters))):
        return None
    if any(name.upper().startswith("MTD_MSIL") for name in names) or "B8A" in map(band_word, rasters):
        return sensors.SENSORS[0]
    return next((sensor for sensor in sensors.SENSORS if re.search(sensor.product_id, " ".join(names), re.I)), None)


def _sensor_files(sensor: Sensor, paths: Sequence[str]) -> dict[str, str]:
    """The file of each band: the finest, and at the surface where there is a choice."""
    named: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: ("_sr_" not in path.lower(), re.findall(r"[R_](\d\d)m", path))):
        if name := sensor.band_name(band_word(path) or ""):
            named.setdefault(name, path)
    return named


def _plain_files(paths: list[str]) -> dict[str, str]:
    """Files in natural band order, under the shortest names that tell them apart."""
    words = [band_word(path) or "" for path in paths]
    if not all(words) or len(set(words)) < len(words):
        words = [files.stem(path) for path in paths]
    if len(set(words)) < len(words):
        words = [redact(path) for path in paths]
    ranks = {role: at for at, role in enumerate(sensors.ROLE_ORDER)}
    pairs = zip(words, paths, strict=True)
    return dict(sorted(pairs, key=lambda pair: (ranks.get(pair[0], len(ranks)), files.natural_key(pair[0]))))


def _quality_flags(paths: list[str], handles: Handles) -> list[Flag]:
    """From the best QA layer that there is, at its finest resolution."""
    found = [(path, quality) for path in sorted(paths) if (quality := sensors.quality_layer(files.base_name(path)))]
    if not found:
        return []
    path, quality = min(found, key=lambda pair: sensors.QUALITY_LAYERS.index(pair[1]))
    layers = [layer for layer in file_layers(path, handles)[0] if layer.index in quality.bands]
    plain = (replace(layer, palette=None, fills=(), dtype=np.dtype("uint16")) for layer in layers)
    return [Flag(layer, quality.fill, quality.clouds) for layer in plain]
