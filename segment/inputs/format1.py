"""Read a scene for a model of format 1 as that model's fit read it, though more is known of its product now."""

from dataclasses import replace

from segment.base.bands import BandSet
from segment.inputs.description import Description, OfferedBand
from segment.inputs.names import stem
from segment.inputs.sensors import sensor_by_names


def as_fitted_in_format_1(description: Description, wanted: BandSet) -> Description | None:
    """The description with the names, roles, masks and scales that such a model knows.

    None if the model is newer, or the scene is unlike the one that it was fitted on.
    """
    if wanted.revision or not _could_be_its_sensor(description, wanted):
        return None
    by_name = {name: band for band in description.bands for name in _other_names(band)}
    by_name |= {band.name: band for band in description.bands}
    by_name |= {band.former_name: band for band in description.bands if band.former_name}
    if any(band.name not in by_name for band in wanted.bands):
        return None

    renewed = {}
    for fitted in wanted.bands:
        band = by_name[fitted.name]
        renewed[band] = replace(band, name=fitted.name, role=fitted.role, wavelength=fitted.wavelength)
    bands = [renewed.get(band) or replace(band, role=None) for band in description.bands]
    units = description.units
    if _was_unscaled(description, wanted):
        bands = [_as_filed(band) for band in bands]
        units = wanted.units
    masks = tuple(mask for mask in description.masks if mask.in_format_1)
    return replace(description, bands=tuple(bands), masks=masks, sensor=wanted.sensor, units=units)


def _other_names(band: OfferedBand) -> list[str]:
    """What the fit may have called a band file: by its whole name, and with a number if it holds a data mask too."""
    whole_name = stem(band.file_name)
    return [whole_name, f"{whole_name} 1", f"{band.name} 1", f"{band.name} {band.name}"]


def _could_be_its_sensor(description: Description, wanted: BandSet) -> bool:
    """Whether the fit would have given this scene the model's sensor. It went by band names where it knew no ID."""
    if wanted.sensor == description.sensor:
        return True
    if wanted.sensor is None:
        return wanted.offered >= len(description.bands)
    by_names = sensor_by_names([band.name for band in description.bands])
    return by_names is not None and by_names.name == wanted.sensor


def _was_unscaled(description: Description, wanted: BandSet) -> bool:
    """Whether the fit ignored the metadata, as it did for several products in a stack, and for unknown sensors."""
    if wanted.sensor or not description.units:
        return False
    return description.sensor is None or description.units == wanted.units


def _as_filed(band: OfferedBand) -> OfferedBand:
    return replace(band, stored=band.filed or band.stored)
