"""Describe assets from their headers and their facts, without reading a pixel."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs import sensors
from segment.inputs.assets import Asset
from segment.inputs.description import Description, MaskBand, OfferedBand, describe_bands, named_band
from segment.inputs.quality import Quality
from segment.inputs.sensors import Sensor
from segment.raster.access import Handles
from segment.raster.header import BandHeader, read_header
from segment.raster.reading import StoredBand

_COORDINATE_VARIABLE = re.compile(r"lat|lon|\w+_(bnds|bounds)", re.IGNORECASE)
_WAVELENGTH_TAGS = ("wavelength", "central_wavelength")
_TRAILING_WAVELENGTH = re.compile(r" \([\d.]+ \w+\)$")
_LEAST_NANOMETRES = 30  # No optical band lies below this, so a smaller number is in micrometres.
_SIGNED_PRODUCT_NODATA = -9999  # Landsat's Collection 1, Level 2, in which 0 is a value
_PRODUCT_NODATA = 0.0  # all other products, whether they declare it or not


class _Contents(NamedTuple):
    """What one file adds to a scene."""

    bands: list[OfferedBand]
    masks: list[MaskBand]


def describe_assets(
    name: str, assets: Sequence[Asset], sensor: Sensor | None, units: str | None, handles: Handles
) -> Description:
    """Describe the bands of assets in their order, with their own masks and then those of the QA layers."""
    bands = []
    masks = []
    quality_masks = []
    for asset in assets:
        if asset.quality:
            quality_masks += _quality_masks(asset.href, asset.quality, handles)
            continue
        contents = _Contents([OfferedBand(None)], []) if asset.missing else _file_contents(asset.href, handles)
        for band in contents.bands:
            bands.append(_with_facts(band, asset, sensor, alone=len(contents.bands) == 1))
        masks += contents.masks
    if not bands:
        raise InputError(f"{name} has no bands. Give at least one raster that is not a QA layer.")
    return describe_bands(name, bands, masks + quality_masks, sensor, units)


def _with_facts(band: OfferedBand, asset: Asset, sensor: Sensor | None, alone: bool) -> OfferedBand:
    """A band of a file under the facts of its asset, of which it is the only band if `alone`."""
    if asset.name is not None:
        name = asset.name if alone else f"{asset.name} {band.name or _index(band)}"
        band = replace(band, name=name, role=band.role or sensors.role_in(name))
        if sensor and (known := sensor.band_name(asset.name)):
            band = _as_product_band(band, sensor.bands[known].role)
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


def _as_product_band(band: OfferedBand, role: str) -> OfferedBand:
    """A band of a known sensor, with the nodata that products use. It is a default band if it sees the surface."""
    stored = band.stored
    if stored and _SIGNED_PRODUCT_NODATA not in stored.nodata:
        stored = replace(stored, nodata=(*stored.nodata, _PRODUCT_NODATA))
    left_out_as = "not a surface band" if role in sensors.NOT_SURFACE else None
    return replace(band, stored=stored, left_out_as=left_out_as)


def _with_given_numbers(stored: StoredBand, asset: Asset) -> StoredBand:
    if asset.scale is not None:
        stored = replace(stored, scale=asset.scale)
    if asset.offset is not None:
        stored = replace(stored, offset=asset.offset)
    if asset.nodata is not None:
        stored = replace(stored, nodata=(asset.nodata,))
    return stored


def _quality_masks(path: str, quality: Quality, handles: Handles) -> list[MaskBand]:
    masks = []
    for band in read_header(path, handles).bands:
        if band.stored.index in quality.bands:
            codes = replace(band.stored, nodata=(), dtype=np.dtype("uint16"))
            masks.append(MaskBand(codes, quality.nodata.found_in, quality.clouds.found_in))
    return masks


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
    if not role and header.colour in sensors.ROLE_ORDER:
        role = header.colour
    return replace(
        band,
        name=_TRAILING_WAVELENGTH.sub("", header.description),
        role=role,
        wavelength=_wavelength(header),
        alpha=header.colour == "alpha",
        left_out_as="marked bad" if header.marked_bad else band.left_out_as,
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
            named = replace(named_band(band.stored, variable), wavelength=band.wavelength)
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
