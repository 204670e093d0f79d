"""A STAC item as a source: its bands with their roles, scale, offset and nodata, and its cloud mask."""

import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pystac

from segment.base.bands import listing
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.inputs import band_words, sensors
from segment.inputs.assets import Asset
from segment.inputs.memory import safe_name
from segment.inputs.names import band_word, base_name, has_raster_suffix
from segment.inputs.quality import QUALITY_LAYERS, Codes, Quality, quality_named
from segment.inputs.sensors import SENTINEL2, Sensor
from segment.inputs.source import Source

Facts = dict[str, Any]  # of one band, under the names of STAC 1.0

_NO_DATA_ROLES = {"thumbnail", "overview", "visual", "metadata", "tiles", "graphic"}
_RASTER_TYPES = re.compile(r"tiff|jp2|vrt", re.IGNORECASE)
_CLOUD_NAME = re.compile(r"(?!.*(free|confidence|no.?cloud|topo|terrain)).*(cloud|cirrus)", re.IGNORECASE)
_NODATA_NAME = re.compile(r"fill|no.?data", re.IGNORECASE)
_FIRST_BASELINE_WITH_OFFSET = "04.00"
_NANOMETRES = 1000  # in a micrometre


def item_of(feature: dict[str, Any], path: str, in_collection: bool) -> pystac.Item:
    """The item in a file or at an address. Its relative links count from there, or in a collection from its own."""
    try:
        item = pystac.Item.from_dict({"stac_version": "1.0.0", "links": [], **feature}, migrate=False)
    except (pystac.STACError, pystac.STACTypeError, KeyError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:100]
        raise InputError(f"{redact(path)} holds an item that is not valid STAC ({cause}). Save it again.") from None
    base = redact(path) if is_remote(path) else os.path.abspath(path)
    own = item.get_self_href()
    if in_collection and own and pystac.utils.is_absolute_href(own):
        base = own
    for asset in item.assets.values():
        asset.href = pystac.utils.make_absolute_href(asset.href, base)
        if is_remote(path) and not asset.href.startswith(("http://", "https://", "s3://", "gs://", "az://")):
            asset.href = ""  # A server must not have us read this computer's files.
    return item


def source_of(item: pystac.Item, location: str) -> Source:
    """The scene of an item. `location` is what a user would type for it."""
    rasters = {key: asset for key, asset in item.assets.items() if _is_raster(key, asset)}
    masks = _masks(rasters)
    candidates = {key: asset for key, asset in rasters.items() if not _quality(key, asset)}
    sensor = _sensor(item)
    bands = _sensor_bands(sensor, candidates) if sensor else []
    if not bands:
        sensor = None
        bands = _listed_bands(candidates)
    if not bands:
        raise InputError(
            f"The item {item.id} has no GeoTIFF or JPEG 2000 asset with bands, among {listing(list(item.assets))}. "
            "Search a collection of imagery."
        )
    if sensor is SENTINEL2:
        bands = [_with_sentinel2_scaling(band, item) for band in bands]

    time = item.datetime or item.common_metadata.start_datetime
    return Source(
        name=safe_name(item.id),
        assets=(*bands, *masks),
        sensor=sensor,
        units="reflectance" if sensor and any(band.scale and band.scale < 1e-3 for band in bands) else None,
        item=location,
        date=time.date().isoformat() if time else None,
    )


def _is_raster(key: str, asset: pystac.Asset) -> bool:
    if not asset.href or _NO_DATA_ROLES.intersection(asset.roles or ()) or key.lower().startswith(("visual", "tci")):
        return False
    if asset.media_type:
        return bool(_RASTER_TYPES.search(asset.media_type))
    return has_raster_suffix(base_name(asset.href))


def _href(asset: pystac.Asset) -> str:
    return (asset.get_absolute_href() or asset.href).removeprefix("file://")


def _facts(asset: pystac.Asset) -> list[Facts]:
    """What an asset says of each of its bands, in either layout. STAC 1.1 may put what they share on the asset."""
    fields = asset.extra_fields
    lists = [fields.get(key) or [] for key in ("eo:bands", "raster:bands", "bands")]
    found = []
    for at in range(max(1, *map(len, lists))):
        facts: Facts = {}
        for part in (fields, *(own[at] for own in lists if at < len(own))):
            facts |= {re.sub(r"^(eo|raster):", "", key): value for key, value in part.items()}
        found.append(facts)
    return found


def _asset(href: str, name: str, facts: Facts) -> Asset:
    """A band with the facts of its item, which then replace the file's own. A scale without an offset has none."""
    scale, offset, nodata, wavelength = (
        _number(facts.get(key)) for key in ("scale", "offset", "nodata", "center_wavelength")
    )
    if scale is not None or offset is not None:
        scale, offset = scale or 1.0, offset or 0.0
    return Asset(
        href, name, wavelength=wavelength and wavelength * _NANOMETRES, scale=scale, offset=offset, nodata=nodata
    )


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _sensor(item: pystac.Item) -> Sensor | None:
    if by_id := sensors.sensor_by_id(item.id):
        return by_id
    with suppress(InputError):
        return sensors.sensor_called(str(item.properties.get("platform") or item.properties.get("constellation")))
    return None


def _by_preference(assets: dict[str, pystac.Asset]) -> list[tuple[str, pystac.Asset]]:
    """Assets with GeoTIFFs first, and then the finest: one band may be there in several formats and sizes."""

    def preference(key: str) -> tuple[bool, list[str]]:
        return "jp2" in f"{assets[key].media_type} {key}".lower(), re.findall(r"_(\d\d)m$", key)

    return [(key, assets[key]) for key in sorted(assets, key=preference)]


def _sensor_bands(sensor: Sensor, assets: dict[str, pystac.Asset]) -> list[Asset]:
    """The assets of one band each that are the sensor's, in its order and under its names."""
    by_role = {band.role: name for name, band in sensor.bands.items()}
    by_role.setdefault("nir2", by_role.get("nir", ""))  # Catalogues call Landsat's only near infrared nir08.
    found: dict[str, Asset] = {}
    for key, asset in _by_preference(assets):
        facts, *others = _facts(asset)
        if others or band_words.is_helper(key):
            continue
        words = (str(facts.get("name", "")).rpartition("_")[2], key.partition("_")[0])
        name = next(filter(None, map(sensor.band_name, words)), None)
        name = name or by_role.get(band_words.role_in(key) or band_words.role_in(str(facts.get("common_name"))) or "")
        name = name or sensor.band_name(band_word(asset.href) or "")
        if name:
            found.setdefault(name, _asset(_href(asset), name, facts))
    return [found[name] for name in sensor.bands if name in found]


def _listed_bands(assets: dict[str, pystac.Asset]) -> list[Asset]:
    """The data of an unknown sensor: the assets with spectral bands if there are any, and else all."""
    data = [(key, asset) for key, asset in _by_preference(assets) if not band_words.is_helper(key)]
    spectral = [(key, asset) for key, asset in data if {"common_name", "center_wavelength"} & _facts(asset)[0].keys()]
    found: dict[tuple[str, ...], Asset] = {}
    for key, asset in spectral or data:
        href = _href(asset)
        facts = _facts(asset)
        defaults = [key] if len(facts) == 1 else [f"{key} {number}" for number in range(1, len(facts) + 1)]
        names = [own.get("common_name") or own.get("name") or name for own, name in zip(facts, defaults, strict=True)]
        bands = tuple(_asset(href, str(name), own) for name, own in zip(names, facts, strict=True))
        found.setdefault(tuple(names), bands[0] if len(bands) == 1 else Asset(href, bands=bands))
    return list(found.values())


def _with_sentinel2_scaling(band: Asset, item: pystac.Item) -> Asset:
    """The Planetary Computer gives no factors, and Earth Search gives an offset that it may have taken off."""
    properties = item.properties
    baseline = properties.get("s2:processing_baseline") or properties.get("processing:version")
    if band.scale is None and baseline:
        return replace(band, scale=1e-4, offset=-0.1 if str(baseline) >= _FIRST_BASELINE_WITH_OFFSET else 0.0)
    is_applied = properties.get("earthsearch:boa_offset_applied")
    if is_applied and not band.href.endswith(".jp2"):  # Those are ESA's own files.
        return replace(band, offset=0.0)
    return replace(band, offset_in_doubt=is_applied is False and bool(band.offset))


def _masks(assets: dict[str, pystac.Asset]) -> list[Asset]:
    """The best cloud mask: a product's known layer, or else one whose classes the item describes."""
    known = list(QUALITY_LAYERS.values())
    masks = [
        Asset(_href(asset), quality=found) for key, asset in _by_preference(assets) if (found := _quality(key, asset))
    ]
    return sorted(masks, key=lambda mask: known.index(mask.quality) if mask.quality in known else len(known))[:1]


def _quality(key: str, asset: pystac.Asset) -> Quality | None:
    if known := quality_named(key) or quality_named(base_name(asset.href)):
        return known
    facts = _facts(asset)[0]
    clouds = _codes(facts, _CLOUD_NAME)
    if clouds == Codes():
        return None
    return Quality(nodata=_codes(facts, _NODATA_NAME), clouds=clouds)


def _codes(facts: Facts, meaning: re.Pattern[str]) -> Codes:
    """The single bits and the values that the classification extension gives names with some meaning."""
    flags = [field for field in facts.get("classification:bitfields", ()) if field.get("length") == 1]
    classes = facts.get("classification:classes", ())
    return Codes(
        bits=tuple(field["offset"] for field in flags if meaning.match(field.get("name", ""))),
        values=tuple(entry["value"] for entry in classes if meaning.match(entry.get("name", ""))),
    )
