"""What the user says of a scene's bands with `band_names` and `sensor`, in place of what the scene says."""

from collections.abc import Sequence
from dataclasses import replace

from segment.base.bands import BandSet, Told, is_numbered, listing
from segment.base.options import ReadOptions
from segment.errors import InputError
from segment.inputs import band_words, sensors
from segment.inputs.description import Description, OfferedBand, describe_bands
from segment.inputs.sensors import Sensor


def as_told(description: Description, options: ReadOptions, wanted: BandSet | None) -> Description:
    """A description with the user's names and sensor, or else with those that a model got for such a scene."""
    told = Told(
        band_names=options.band_names,
        sensor=options.sensor,
        own_names=tuple(band.name for band in description.bands),
        own_sensor=description.sensor,
    )
    if not told.band_names and not told.sensor:
        if not wanted or not wanted.told or not _is_alike(description, told, wanted.told):
            return description
        told = wanted.told

    sensor = sensors.sensor_called(told.sensor) if told.sensor else None
    names = told.band_names
    if sensor and not names:
        names = _usual_names(description, sensor)
    if names:
        bands = _renamed(description, names)
    else:
        bands = [_without_guesses(band, description) for band in description.bands]
    renewed = describe_bands(description.name, bands, description.masks, sensor, description.units)
    return replace(renewed, baseline=description.baseline, told=told, date=description.date)


def _is_alike(description: Description, now: Told, then: Told) -> bool:
    """Whether a scene says of itself what the fitted one did, or has as many bands and says nothing of them."""
    if (now.own_names, now.own_sensor) == (then.own_names, then.own_sensor):
        return True
    return len(now.own_names) == len(then.own_names) and not any(map(_says_what_it_is, description.bands))


def _says_what_it_is(band: OfferedBand) -> bool:
    """Whether a band's name tells its light. A colour tag does not, since writers add those to any three bands."""
    return bool(band.own_name and band_words.role_in(band.own_name)) or is_numbered(band.band)


def _usual_names(description: Description, sensor: Sensor) -> tuple[str, ...]:
    """The names of a sensor's usual stack, for bands that have none of their own."""
    bands = description.bands
    if not sensor.layouts:
        return ()
    if not any(_says_what_it_is(band) or sensor.band_name(_given_name(band)) for band in bands):
        return _layout(description, sensor)
    strangers = [band.name for band in bands if is_numbered(band.band) and not sensor.band_name(band.name)]
    if strangers:
        raise InputError(
            f"{description.name} has {listing(strangers)}, which {sensor.name} has not. "
            "Give another `sensor`, or `band_names`."
        )
    return ()


def _given_name(band: OfferedBand) -> str:
    return band.own_name if band.band.named else ""


def _layout(description: Description, sensor: Sensor) -> tuple[str, ...]:
    for bands in _bands_to_name(description):
        if layout := sensor.layout(len(bands)):
            return tuple(layout)
    counts = ", ".join(str(len(layout.split())) for layout in sensor.layouts)
    raise InputError(
        f"{description.name} has {len(description.bands)} unnamed bands, but the usual stacks of {sensor.name} have "
        f"{counts}. Give `band_names` too, from {', '.join(sensor.bands)}."
    )


def _bands_to_name(description: Description) -> list[list[OfferedBand]]:
    """The bands that a list of names may be meant for: all, or else those that are no alpha band or helper layer."""
    bands = list(description.bands)
    if not any(map(_says_what_it_is, bands)):  # Only such names give files an order of their own.
        bands.sort(key=lambda band: band.place)
    return [bands, [band for band in bands if not band.alpha and not band.left_out_as]]


def _renamed(description: Description, names: Sequence[str]) -> list[OfferedBand]:
    chosen = next((bands for bands in _bands_to_name(description) if len(bands) == len(names)), None)
    if chosen is None:
        own_names = listing([band.name for band in description.bands])
        raise InputError(
            f"`band_names` has {len(names)} names, but {description.name} has {len(description.bands)} bands "
            f"({own_names}). Give one for each: a role ({', '.join(band_words.ROLE_ORDER)}), or a name such as B04."
        )
    renamed = [_with_name(band, name) for band, name in zip(chosen, names, strict=True)]
    return renamed + [band for band in description.bands if band not in chosen]


def _with_name(band: OfferedBand, name: str) -> OfferedBand:
    return replace(
        band,
        name=name,
        role=band_words.role_in(name),
        role_given=False,
        wavelength=None,
        alpha=name.lower() == "alpha",
        left_out_as=band_words.why_no_band(name),
    )


def _without_guesses(band: OfferedBand, description: Description) -> OfferedBand:
    """A band without what was taken from the sensor that its scene seemed to be of."""
    name = _given_name(band)
    if description.sensor and is_numbered(band.band):
        return replace(band, name=name, role=None, wavelength=None)
    return replace(band, name=name)
