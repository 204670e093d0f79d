"""From a description to a scene: choose its bands and grid, and settle what counts as data."""

from dataclasses import replace

import numpy as np

from segment.base.bands import REVISION, BandSet
from segment.base.options import ReadOptions
from segment.base.workers import Map
from segment.inputs.description import Description
from segment.raster.reading import StoredBand
from segment.scenes.calibrating import calibrated
from segment.scenes.census import Validity
from segment.scenes.choosing import choose_bands, choose_grid, choose_masks
from segment.scenes.masks import Area
from segment.scenes.scene import Scene
from segment.scenes.stored import LARGEST_VALUE, StoredScene
from segment.scenes.survey import alpha_mask, surveyed

_BYTE_EXTREMES = {"u": (0, 255), "i": (-128,)}  # by the kind of byte: the nodata that real pixels reach too


def settled(
    stored: StoredScene,
    description: Description,
    options: ReadOptions,
    wanted: BandSet | None,
    *,
    area: Area | None,
    map: Map,
    validity: Validity,
    find_fill: bool = True,
) -> tuple[Scene, np.ndarray]:
    """The scene in known units after a first look at it, and the stored (bands, pixels) of data that were seen."""
    if wanted:
        validity = replace(validity, empty_bands=None)
    stored, data = surveyed(
        replace(stored, validity=validity), area, map, find_fill=find_fill and options.nodata is None
    )
    return calibrated(stored, data, description, wanted), data


def from_headers(description: Description, options: ReadOptions, wanted: BandSet | None) -> StoredScene:
    """The scene as its headers and the options have it."""
    description, alpha_notes = _with_alpha_as_mask(description)
    chosen, band_notes = choose_bands(description, options.bands, wanted)
    stored = [band.stored for band in chosen if band.stored]
    names = [band.name for band in chosen]
    grid, grid_notes = choose_grid(description.name, dict(zip(names, stored, strict=True)), options.resolution)

    masks = choose_masks(description, chosen)
    if options.keep_clouds:
        masks = tuple(replace(mask, is_cloud=None) for mask in masks)
    band_set = BandSet(
        bands=tuple(band.band for band in chosen),
        offered=description.bands[-1].position,
        sensor=description.sensor,
        units=description.units,
        revision=REVISION,
        told=description.told,
    )
    scene = StoredScene(
        name=description.name,
        grid=grid,
        band_set=band_set,
        bands=tuple(_with_nodata(band, options.nodata) for band in stored),
        masks=masks,
        notes=(*alpha_notes, *band_notes, *grid_notes),
    )
    return _with_byte_nodata_joint(scene)


def _with_alpha_as_mask(description: Description) -> tuple[Description, list[str]]:
    """Turn each true alpha band into a mask, so that a model fitted on RGB fits RGBA too. Return notes as well."""
    first, *others = description.bands
    bands = [first]
    masks = list(description.masks)
    notes = []
    for band in others:
        mask = None
        if band.alpha and band.stored:
            band_set = BandSet(bands=(band.band,), offered=1, sensor=None, units=None)
            mask = alpha_mask(StoredScene(description.name, band.stored.grid, band_set, bands=(band.stored,)))
        if mask:
            masks.append(mask)
            notes.append(f"Band {band.position} is an alpha mask.")
        else:
            bands.append(band)
    return replace(description, bands=tuple(bands), masks=tuple(masks)), notes


def _with_nodata(band: StoredBand, given: float | str | None) -> StoredBand:
    """A band with the nodata that the user has `given`, or else its own, as far as its type can hold that."""
    if given is None:
        values = [float(value) for value in band.nodata]
    elif given == "none":
        values = []
    else:
        values = [float(given)]
    nodata = tuple(value for value in dict.fromkeys(values) if _can_hold(band.dtype, value))
    if nodata == band.nodata:
        return band
    return replace(band, nodata=nodata)


def _can_hold(dtype: np.dtype, value: float) -> bool:
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return value.is_integer() and limits.min <= value <= limits.max
    return abs(value) < LARGEST_VALUE  # Larger values and NaN are never data anyway.


def _with_byte_nodata_joint(scene: StoredScene) -> StoredScene:
    """In 8-bit imagery, let nodata count only where every band has it.

    Dark water or a white roof reaches the value in single bands. The band files of a product avoid that.
    """
    first = scene.bands[0]
    alike_bytes = all(band.dtype.itemsize == 1 and band.nodata == first.nodata for band in scene.bands)
    if not alike_bytes or len(first.nodata) != 1:
        return scene
    (nodata,) = first.nodata
    stores = {band.store for band in scene.bands}
    is_product = scene.band_set.sensor is not None and len(stores) > 1
    if is_product or nodata not in _BYTE_EXTREMES[first.dtype.kind]:
        return scene
    bands = tuple(replace(band, nodata=()) for band in scene.bands)
    return replace(scene, bands=bands, joint_nodata=nodata)
