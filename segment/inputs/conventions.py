"""What follows from knowing a scene's bands: which are used unasked, and which are masks."""

import re
from dataclasses import replace

from segment.base.bands import BandSet
from segment.base.options import ReadOptions
from segment.inputs import sensors
from segment.inputs.assets import NO_BAND_OF_PRODUCT
from segment.inputs.description import Description, MaskBand, OfferedBand
from segment.inputs.format1 import as_fitted_in_format_1
from segment.inputs.quality import QUALITY_LAYERS, quality_named
from segment.inputs.quality_masks import band_mask
from segment.inputs.sensors import Sensor
from segment.inputs.telling import as_told
from segment.inputs.values import few_values

_MOST_CODES = 16
_LEVEL_2_BAND = re.compile(r"S[RT]_B\d+")


def interpreted(description: Description, options: ReadOptions, wanted: BandSet | None) -> Description:
    """A source's description under what the user or a model says of it, and under its product's conventions."""
    description = as_told(description, options, wanted)
    if wanted and not description.told and (former := as_fitted_in_format_1(description, wanted)):
        return former

    sensor = sensors.SENSOR_NAMED.get(description.sensor or "")
    bands = list(description.bands)
    if sensor:
        bands = [_with_fill(band, sensor) for band in bands]
    if options.stack:
        bands = [_added(band) for band in bands]
    if _is_whole_product(description):
        bands = [_left_out_by_product(band, sensor) for band in bands]
    if not wanted and not options.bands:
        bands = _with_codes_left_out(bands)
    return replace(description, bands=tuple(bands), masks=(*description.masks, *_inner_masks(bands)))


def _with_fill(band: OfferedBand, sensor: Sensor) -> OfferedBand:
    """A band with its sensor's nodata. A 0 is left alone, since a stack may have been rescaled to reach it."""
    if not band.stored:
        return band
    fill = [value for value in sensor.fill if value]
    return replace(band, stored=replace(band.stored, nodata=(*band.stored.nodata, *fill)))


def _added(band: OfferedBand) -> OfferedBand:
    if band.left_out_as == NO_BAND_OF_PRODUCT:
        return replace(band, left_out_as=None)
    return band


def _is_whole_product(description: Description) -> bool:
    """Whether the bands are all that a product had, rather than a stack of those that someone chose."""
    bands = description.bands
    if any(quality_named(band.name) or _LEVEL_2_BAND.fullmatch(band.name) for band in bands):
        return True
    if not description.sensor:
        return False
    if description.told and description.told.sensor:
        return True
    file_names = {band.file_name for band in bands}
    return len(file_names) > 1 or sensors.SENSOR_NAMED[description.sensor].stacked


def _left_out_by_product(band: OfferedBand, sensor: Sensor | None) -> OfferedBand:
    if band.left_out_as:
        return band
    if sensor and (known := sensor.band_name(band.name)):
        return replace(band, left_out_as=sensor.why_left_out(known))
    if band.role in sensors.NOT_SURFACE or band.name.startswith("ST_B"):
        return replace(band, left_out_as=sensors.NO_SURFACE_BAND)
    return band


def _with_codes_left_out(bands: list[OfferedBand]) -> list[OfferedBand]:
    """Leave out each unnamed band of a few codes, if most bands are named and those are continuous."""
    used = [band for band in bands if band.stored and not band.left_out_as and not band.alpha]
    named = [band for band in used if band.band.named]
    unnamed = [band for band in used if not band.band.named]
    if len(named) <= len(unnamed):
        return bands
    coded = [band for band in unnamed if _holds_codes(band)]
    if not coded or _holds_codes(named[0]):
        return bands
    return [replace(band, left_out_as="a few codes") if band in coded else band for band in bands]


def _holds_codes(band: OfferedBand) -> bool:
    assert band.stored is not None
    values = few_values(band.stored, _MOST_CODES)
    return values is not None and len(values) > 1 and all(value.is_integer() for value in values)


def _inner_masks(bands: list[OfferedBand]) -> list[MaskBand]:
    """The masks of the QA bands in a stack."""
    masks = []
    for band in bands:
        quality = quality_named(band.own_name)
        is_own_file = quality_named(band.file_name) is not None
        if not quality or not band.stored or is_own_file or len(bands) == 1:
            continue
        if mask := band_mask(band.stored, quality, band.part or _date_of(band.name)):
            masks.append(mask)
    return masks


def _date_of(name: str) -> str:
    """What a QA band's name holds beside the layer's own, such as the date in 20230601_SCL."""
    return re.sub("|".join(QUALITY_LAYERS), "", name, flags=re.IGNORECASE)
