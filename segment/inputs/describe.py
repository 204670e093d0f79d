"""Describe assets from their headers and their facts."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.bands import name_key
from segment.base.urls import redact
from segment.base.waiting import map_for
from segment.errors import InputError
from segment.inputs import band_words
from segment.inputs.assets import Asset
from segment.inputs.description import Description, MaskBand, OfferedBand, describe_bands, named_band
from segment.inputs.names import base_name
from segment.inputs.quality_masks import file_masks
from segment.inputs.sensors import Sensor
from segment.inputs.values import few_values
from segment.raster.access import Handles
from segment.raster.header import BandHeader, read_header
from segment.raster.reading import StoredBand

_COORDINATE_VARIABLE = re.compile(r"lat|lon|\w+_(bnds|bounds)", re.IGNORECASE)
_WAVELENGTH_TAGS = ("wavelength", "central_wavelength", "central_wavelength_um")
_TRAILING_WAVELENGTH = re.compile(r" \([\d.]+ \w+\)$")
_LEAST_NANOMETRES = 30  # No optical band lies below this, so a smaller number is in micrometres.
_SIGNED_PRODUCT_NODATA = -9999  # Landsat's Collection 1, Level 2, in which 0 is a value
_BASELINE = re.compile(r"_N(0\d{3})_")
_DATA_MASK_NAMES = ("", "datamask")
_DATA_MASK_TOPS = (1, 255, 65535)  # Browser downloads stretch the mask's 1 as they do the band.


class _Contents(NamedTuple):
    """What one file adds to a scene."""

    bands: list[OfferedBand]
    masks: list[MaskBand]


def describe_assets(
    name: str, assets: Sequence[Asset], sensor: Sensor | None, units: str | None, handles: Handles
) -> Description:
    """Describe the bands of assets in their order, with their own masks and then those of the QA layers."""
    band_assets = [asset for asset in assets if not asset.quality]
    if not band_assets:
        raise InputError(f"{name} has no bands. Give at least one raster that is not a QA layer.")
    each = map_for(band_assets[0].href)
    files = list(each(partial(_asset_contents, handles=handles), band_assets))
    paired = _carry_data_masks(files)

    bands = []
    masks = []
    for asset, contents in zip(band_assets, files, strict=True):
        if paired and _is_pair(contents):
            contents = _with_data_mask(contents)
        is_listed = len(asset.bands) == len(contents.bands)
        for at, band in enumerate(_in_layout(contents.bands, sensor)):
            if is_listed:  # What a catalogue lists is a band, whatever its colour tag.
                bands.append(_with_facts(replace(band, alpha=False, role=None), asset.bands[at], sensor, alone=True))
            else:
                bands.append(_with_facts(band, asset, sensor, alone=len(contents.bands) == 1))
        masks += contents.masks

    grids = [band.stored.grid for band in bands if band.stored]
    for asset in assets:
        if asset.quality and grids:
            masks += file_masks(asset, asset.quality, min(grids, key=lambda grid: grid.pixel_area), handles)
    description = describe_bands(name, bands, masks, sensor, units)
    return replace(description, baseline=_baseline(band_assets), offset_in_doubt=band_assets[0].offset_in_doubt)


def _asset_contents(asset: Asset, handles: Handles) -> _Contents:
    if asset.missing:
        return _Contents([OfferedBand(None)], [])
    return _file_contents(asset.href, handles)


def _baseline(assets: Sequence[Asset]) -> int | None:
    """The processing baseline in the name of a Sentinel-2 product, in a file's name or a folder above it."""
    found = _BASELINE.findall(os.path.abspath(redact(assets[0].href)))
    return int(found[-1]) if found else None


def _is_pair(contents: _Contents) -> bool:
    if len(contents.bands) != 2:
        return False
    return name_key(contents.bands[1].name) in _DATA_MASK_NAMES


def _carry_data_masks(files: Sequence[_Contents]) -> bool:
    """Whether there are several band files, whose second bands only say where there is data."""
    pairs = [contents for contents in files if _is_pair(contents)]
    if len(pairs) < 2:
        return False
    second = pairs[0].bands[1].stored
    assert second is not None
    values = few_values(second, most=2)
    return bool(values and values[-1] in _DATA_MASK_TOPS and values[0] in (0, values[-1]))


def _with_data_mask(pair: _Contents) -> _Contents:
    band, second = pair.bands
    assert second.stored is not None
    mask = MaskBand(replace(second.stored, nodata=()), _is_not_positive, in_format_1=False)
    return _Contents([band], [*pair.masks, mask])


def _is_not_positive(numbers: np.ndarray) -> np.ndarray:
    return ~(numbers > 0)


def _in_layout(bands: list[OfferedBand], sensor: Sensor | None) -> list[OfferedBand]:
    """Name the bands of a product that is one file. Its colour tags are often those of any four-band picture."""
    layout = sensor.layout(len(bands)) if sensor and sensor.stacked else None
    if not layout or any(band.name for band in bands):
        return bands
    named = []
    for position, (band, name) in enumerate(zip(bands, layout, strict=True), 1):
        named.append(replace(band, name=name, alpha=False, former_name=band.role or f"band {position}"))
    return named


def _with_facts(band: OfferedBand, asset: Asset, sensor: Sensor | None, alone: bool) -> OfferedBand:
    """A band of a file under the facts of its asset, of which it is the only band if `alone`."""
    band = replace(band, file_name=base_name(asset.href), place=asset.place, part=asset.part, filed=band.stored)
    if asset.name is not None:
        name = asset.name if alone else f"{asset.name} {band.name or _index(band)}"
        band = replace(band, name=name, role=band.role or band_words.role_in(name))
        if sensor and sensor.band_name(asset.name):
            band = _with_fill(band, sensor.fill)
    band = _with_fill(band, asset.fill)
    if asset.left_out_as:
        band = replace(band, left_out_as=asset.left_out_as)
    if alone and asset.role:
        band = replace(band, role=asset.role, role_given=True)
    if alone and asset.wavelength:
        band = replace(band, wavelength=asset.wavelength)
    if band.stored:
        band = replace(band, stored=_with_given_numbers(band.stored, asset))
    return band


def _index(band: OfferedBand) -> int:
    assert band.stored is not None
    return band.stored.index


def _with_fill(band: OfferedBand, fill: tuple[float, ...]) -> OfferedBand:
    stored = band.stored
    if not fill or not stored or _SIGNED_PRODUCT_NODATA in stored.nodata:
        return band
    return replace(band, stored=replace(stored, nodata=(*stored.nodata, *fill)))


def _with_given_numbers(stored: StoredBand, asset: Asset) -> StoredBand:
    if asset.scale is not None:
        stored = replace(stored, scale=asset.scale)
    if asset.offset is not None:
        stored = replace(stored, offset=asset.offset)
    if asset.nodata is not None:
        stored = replace(stored, nodata=(asset.nodata,))
    return stored


def _file_contents(path: str, handles: Handles) -> _Contents:
    header = read_header(path, handles)
    if not header.bands:
        return _Contents(_variables(path, header.subdatasets, handles), [])
    first = header.bands[0].stored
    if header.palette:
        return _palette_colours(first, header.palette)
    masks = []
    if header.has_mask_band:
        stored = replace(first, is_mask=True, dtype=np.dtype("uint8"), nodata=())
        masks.append(MaskBand(stored, np.logical_not))
    return _Contents([_offered(band) for band in header.bands], masks)


def _offered(header: BandHeader) -> OfferedBand:
    band = named_band(header.stored, header.description)
    role = band.role
    if not role and header.colour in band_words.ROLE_ORDER:
        role = header.colour
    return replace(
        band,
        name=_TRAILING_WAVELENGTH.sub("", header.description),
        role=role,
        wavelength=_wavelength(header),
        alpha=header.colour == "alpha",
        left_out_as="marked bad" if header.marked_bad else band.left_out_as,
        date=header.date,
        variable=header.tags.get("NETCDF_VARNAME", ""),
    )


def _wavelength(header: BandHeader) -> float | None:
    """A band's wavelength in nanometres, from its tags or else its description."""
    tagged = [value for key, value in header.tags.items() if key.lower() in _WAVELENGTH_TAGS]
    if tagged and tagged[0]:
        match = re.match(r"\s*(\d+\.?\d*)", tagged[0])
    else:
        match = re.search(r"(\d+\.?\d*) ?(nm|nanom|microm)", header.description, re.IGNORECASE)
    if not match:
        return None
    number = float(match[1])
    if number < _LEAST_NANOMETRES:
        return number * 1000
    return number


def _variables(path: str, subdatasets: Sequence[str], handles: Handles) -> list[OfferedBand]:
    """The bands of those variables of a NetCDF or HDF5 file that share the grid with most data."""
    by_grid = defaultdict(list)
    for subdataset in subdatasets:
        variable = re.split(r"[:/]", subdataset)[-1]
        if _COORDINATE_VARIABLE.fullmatch(variable):
            continue
        bands = _file_contents(subdataset, handles).bands
        for band in bands:
            assert band.stored is not None
            named = replace(
                named_band(band.stored, variable), wavelength=band.wavelength, date=band.date, variable=variable
            )
            if len(bands) > 1:
                named = replace(named, name=f"{variable} {band.stored.index}", role=None)
            grid = band.stored.grid
            by_grid[grid.window, grid.affine].append(named)
    if not by_grid:
        raise InputError(f"{redact(path)} holds no raster bands. Give a file with at least one gridded variable.")
    value_counts = {(window, affine): window.size * len(bands) for (window, affine), bands in by_grid.items()}
    return by_grid[max(value_counts, key=value_counts.__getitem__)]


def _palette_colours(stored: StoredBand, palette: dict[int, tuple[int, ...]]) -> _Contents:
    """Red, green and blue bands from one with a palette, and a mask of its transparent and nodata numbers."""
    size = max(np.iinfo(stored.dtype).max + 1, len(palette))
    table = np.zeros((4, size), np.uint8)
    table[:, list(palette)] = np.array(list(palette.values())).T
    red, green, blue, alpha = table
    shown = (alpha > 0) & ~np.isin(np.arange(size), stored.nodata)

    stored = replace(stored, nodata=())
    bands = []
    for role, values in {"red": red, "green": green, "blue": blue}.items():
        bands.append(OfferedBand(replace(stored, palette=values), name=role, role=role))
    mask = MaskBand(replace(stored, palette=shown.view(np.uint8)), np.logical_not)
    return _Contents(bands, [mask])
