"""Bring a scene's values into its product's units, or into those of a model, where no metadata has done so."""

import numpy as np

from segment.base.bands import REFLECTANCES, Band, BandSet, Scaling, is_numbered, listing
from segment.errors import InputError
from segment.inputs.description import Description
from segment.inputs.factors import fixed_scaling, is_thermal
from segment.inputs.sensors import ALPHAEARTH, SENTINEL2
from segment.scenes import baseline, radar
from segment.scenes.converted import Converted, Restated, decibels, dequantised
from segment.scenes.scene import Scene

_LEAST_NUMBER = 10  # Reflectance that has been scaled stays below this.
_USUAL_REFLECTANCE = (-0.05, 1.6)  # of a band's median
_DARKER_THAN_BLACK = -0.03  # Correcting for the air leaves water a little below 0.
_MOST_DARKER_THAN_BLACK = 0.05  # of the pixels
_EMBEDDING_BANDS = 64
_LENGTH_TOLERANCE = 0.05


def calibrated(scene: Scene, values: np.ndarray, description: Description, wanted: BandSet | None) -> Scene:
    """The scene in known units, judged by some stored (bands, pixels) of its data."""
    if not values.size:
        return scene
    if description.offset_in_doubt:
        scene = _without_false_offset(scene, values)
    scene = _with_fixed_factors(scene, values, description, wanted)
    scene = _with_sentinel2_offset(scene, values, description, wanted)
    if wanted and not wanted.revision:  # Models of format 1 were fitted on values that were never converted.
        return scene
    scaled = values * scene.info.scales[:, None] + scene.info.offsets[:, None]
    return _as_embedding(scene, scaled, wanted) or _in_decibels(scene, scaled, description, wanted)


def _without_false_offset(scene: Scene, values: np.ndarray) -> Scene:
    """The scene without its declared offset, if that would make much of it darker than black."""
    info = scene.info
    scaled = values * info.scales[:, None] + info.offsets[:, None]
    if np.mean(scaled.min(axis=0) < _DARKER_THAN_BLACK) < _MOST_DARKER_THAN_BLACK:
        return scene
    scalings = {at: Scaling(scale, 0.0) for at, scale in enumerate(info.scales.tolist())}
    note = "The catalogue's offset is ignored, since the pixels have had it taken off already."
    return Restated(scene, scalings, units=info.band_set.units, notes=[note])


def _hold_numbers(scene: Scene, values: np.ndarray, description: Description, places: list[int]) -> bool:
    """Whether the bands at some places still hold a product's numbers: not scaled, nor stretched into bytes."""
    info = scene.info
    if not places or (info.scales[places] != 1).any() or info.offsets[places].any():
        return False
    stored = description.offered(info.band_set.bands[places[0]]).stored
    if not stored or stored.dtype.itemsize == 1:
        return False
    return bool(np.median(values[places], axis=1).max() > _LEAST_NUMBER)


def _with_fixed_factors(scene: Scene, values: np.ndarray, description: Description, wanted: BandSet | None) -> Scene:
    """Scale a product's bands by the factors that all of its kind have, unless the values show that someone has."""
    scalings = {}
    reflective = []
    for at, band in enumerate(scene.info.band_set.bands):
        offered = description.offered(band)
        scaling = fixed_scaling(offered, description.sensor)
        if wanted and not offered.own_name and wanted.bands[at].darkest is None:
            scaling = wanted.bands[at].assumed  # A band without a name is taken for the one that was fitted.
        if scaling:
            scalings[at] = scaling
        if scaling and not is_thermal(offered):
            reflective.append(at)

    if wanted and wanted.units not in REFLECTANCES and not any(band.assumed for band in wanted.bands):
        only_multiplied = not any(scaling.offset for scaling in scalings.values())
        if only_multiplied or not wanted.revision:
            return scene
    # In a stack of products, some may have been scaled by their metadata.
    scalings = {at: scaling for at, scaling in scalings.items() if scene.info.scales[at] == 1}
    reflective = [at for at in reflective if at in scalings]
    if not _hold_numbers(scene, values, description, reflective or list(scalings)):
        return scene
    least, most = _USUAL_REFLECTANCE
    for at in reflective:
        if not least < np.median(values[at]) * scalings[at].scale + scalings[at].offset < most:
            return scene
    return Restated(scene, scalings, units="reflectance")


def _with_sentinel2_offset(scene: Scene, values: np.ndarray, description: Description, wanted: BandSet | None) -> Scene:
    """Take off the offset that Sentinel-2's numbers may have, so that scenes of any baseline share one scale."""
    band_set = scene.info.band_set
    places = _sentinel2_places(band_set, wanted)
    if not places:
        return scene
    if not _hold_numbers(scene, values, description, places):
        return _as_models_numbers(scene, places, wanted)

    numbers = baseline.without_fill(values[places])
    bands = [(wanted or band_set).bands[at] for at in places]
    named_offset = baseline.offset_by_name(description.baseline, numbers)
    offset = named_offset
    if offset is None:
        offset = baseline.offset_by_values(bands, numbers)
    darkest = baseline.darkest_values(numbers)

    notes = []
    as_reflectance = named_offset is not None
    if wanted:
        as_reflectance = wanted.units in REFLECTANCES
        if bands[0].darkest is None:  # The model's scale came from metadata, or from nowhere.
            if not as_reflectance or (named_offset is None and wanted.sensor != SENTINEL2.name):
                return scene
        elif offset is None or bands[0].assumed is None:
            offset = _models_offset(scene.info.name, bands, darkest)
            if darkest.tolist() != [band.darkest for band in bands]:
                notes.append("Its Sentinel-2 baseline or the model's is unknown, so they are taken to be the same.")

    scalings = {}
    units = band_set.units
    if offset is not None:
        divisor = baseline.QUANTIFICATION if as_reflectance else 1
        scalings = dict.fromkeys(places, Scaling(1 / divisor, offset / divisor))
        units = "reflectance" if as_reflectance else units
    if offset:
        notes.append("Took off the 1000 that Sentinel-2 adds to its numbers from baseline 04.00.")
    darkest_at = dict(zip(places, darkest.tolist(), strict=True))
    return Restated(scene, scalings, units=units, darkest=darkest_at, notes=notes)


def _sentinel2_places(band_set: BandSet, wanted: BandSet | None) -> list[int]:
    """Where Sentinel-2's bands are: by the scene's own sensor or, if it has none, by the model's."""
    if band_set.sensor == SENTINEL2.name:
        return [at for at, band in enumerate(band_set.bands) if band.role or is_numbered(band)]
    if wanted and not band_set.sensor:
        return [at for at, band in enumerate(wanted.bands) if band.darkest is not None]
    return []


def _models_offset(name: str, fitted: list[Band], darkest: np.ndarray) -> float | None:
    """The offset that a model's scene got, for a scene that shows no sign of another."""
    if baseline.differ_by_offset(darkest, np.array([band.darkest for band in fitted])):
        raise InputError(
            f"The darkest values of {name} lie about 1000 from the model's in each band, as those of Sentinel-2 do "
            "across baseline 04.00. Give each scene with its MTD_MSIL file, or in a folder that is named for its "
            "product, such as S2A_MSIL2A_N0510_T33UXP."
        )
    assumed = fitted[0].assumed
    return round(assumed.offset / assumed.scale) if assumed else None


def _as_models_numbers(scene: Scene, places: list[int], wanted: BandSet | None) -> Scene:
    """A product that its metadata has scaled, in the numbers of a model that was fitted without any."""
    info = scene.info
    if not wanted or wanted.units in REFLECTANCES or info.band_set.units != "reflectance":
        return scene
    if not wanted.bands[places[0]].assumed:
        return scene
    factor = baseline.QUANTIFICATION
    scalings = {at: Scaling(info.scales[at] * factor, info.offsets[at] * factor) for at in places}
    return Restated(scene, scalings, units=wanted.units)


def _as_embedding(scene: Scene, values: np.ndarray, wanted: BandSet | None) -> Scene | None:
    """AlphaEarth's embedding, whether it is stored as such or in bytes. None for any other scene."""
    is_named = scene.info.band_set.sensor == ALPHAEARTH.name or (wanted and wanted.units == "embedding")
    is_quantised = np.array_equal(values, np.rint(values)) and np.abs(values).max() <= np.iinfo(np.int8).max
    if not is_named and not (is_quantised and _have_unit_length(dequantised(values))):
        return None
    scene = Restated(scene, {}, units="embedding")
    if not is_quantised:
        return scene
    return Converted(scene, dequantised, np.ones(len(values), bool), "The embedding is dequantised.")


def _have_unit_length(values: np.ndarray) -> bool:
    lengths = np.linalg.norm(values, axis=0)
    return len(values) == _EMBEDDING_BANDS and bool(abs(np.median(lengths) - 1) < _LENGTH_TOLERANCE)


def _in_decibels(scene: Scene, values: np.ndarray, description: Description, wanted: BandSet | None) -> Scene:
    """A scene whose radar bands are in decibels, since a few bright targets take up nearly all of power's range."""
    bands = scene.info.band_set.bands
    is_radar = np.array([radar.named_as_radar(band, description) for band in bands])
    if wanted and wanted.units == "fractions" and is_radar.all():  # The fit did not know them for radar.
        return scene
    if wanted and wanted.units == "decibels":
        is_radar[:] = True
    elif not is_radar.any():
        is_radar[:] = radar.looks_like_two_polarisations(values) or radar.looks_like_power(scene, values)
        if wanted and wanted.units == "fractions":
            return scene

    in_power = is_radar.copy()
    in_decibels = is_radar.copy()
    for at in np.flatnonzero(is_radar):
        in_power[at] = radar.could_be_power(values[at], is_ratio=radar.is_ratio(bands[at]))
        in_decibels[at] = radar.could_be_decibels(values[at])
    if (in_power | in_decibels).all():
        scene = Restated(scene, {}, units="decibels")
    if not in_power.any():
        return scene
    names = listing([bands[at].name for at in np.flatnonzero(in_power)])
    return Converted(scene, decibels, in_power, f"Converted {names} from radar power to decibels.")
