"""What a source offers, as far as its headers tell: named bands, and the masks that come with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segment.base.bands import Band, Told
from segment.inputs import band_words, sensors
from segment.inputs.sensors import Sensor
from segment.raster.header import check_size
from segment.raster.reading import StoredBand


@dataclass(frozen=True, eq=False)
class OfferedBand:
    """One band that a source offers."""

    stored: StoredBand | None  # None if a product lists the band, but lacks it
    name: str = ""
    role: str | None = None
    wavelength: float | None = None
    position: int = 0  # from 1, once it is part of a description
    role_given: bool = False  # The role is a fact of its asset, which no guess overrules.
    alpha: bool = False  # It is marked as alpha, which is not always true.
    left_out_as: str | None = None  # why it is used only when it is asked for
    own_name: str = ""  # what its source calls it, before it is numbered or named for its role
    file_name: str = ""  # which may tell its product
    place: int = 0  # of its file, in the order that the user gave them
    part: str = ""  # Of several products in one scene, the one that it is from.
    former_name: str | None = None  # what models of format 1 call it, if not `name`
    filed: StoredBand | None = None  # the band as its file has it, if a product's facts have changed that
    date: str | None = None  # its step on a time axis
    variable: str = ""  # its name within that step

    @property
    def band(self) -> Band:
        """What a model keeps of it."""
        return Band(name=self.name, position=self.position, role=self.role, wavelength=self.wavelength)


@dataclass(frozen=True)
class MaskBand:
    """A band that rules pixels out: a dataset's mask, an alpha band or a QA layer."""

    stored: StoredBand
    is_nodata: Callable[[np.ndarray], np.ndarray]
    is_cloud: Callable[[np.ndarray], np.ndarray] | None = None
    part: str = ""  # Of several products or dates in one scene, the one whose clouds it marks.
    in_format_1: bool = True  # Models of format 1 were fitted with it.


@dataclass(frozen=True)
class Description:
    """The bands of a source, and their masks."""

    name: str
    bands: tuple[OfferedBand, ...]
    masks: tuple[MaskBand, ...] = ()
    sensor: str | None = None
    units: str | None = None
    baseline: int | None = None  # of Sentinel-2's processing, such as 510, where a path gives it
    told: Told | None = None
    date: str | None = None  # in ISO form, or another label for a step of a time series
    offset_in_doubt: bool = False  # Its catalogue may declare an offset that has been taken off already.

    def offered(self, band: Band) -> OfferedBand:
        """All that is known of one of the bands."""
        return next(offered for offered in self.bands if offered.position == band.position)


def named_band(stored: StoredBand, name: str) -> OfferedBand:
    """A band with what its name implies: a role, or that it is a QA or angle layer."""
    return OfferedBand(stored, name, role=band_words.role_in(name), left_out_as=band_words.why_no_band(name))


def describe_bands(
    name: str,
    bands: Sequence[OfferedBand],
    masks: Sequence[MaskBand] = (),
    sensor: Sensor | None = None,
    units: str | None = None,
) -> Description:
    """Make a description of bands: number them, and fill in the roles and names that they lack."""
    check_size(name, height=1, width=1, band_count=len(bands))
    names = [band.name for band in bands]
    file_names = dict.fromkeys(band.file_name for band in bands)
    sensor = sensor or sensors.sensor_mentioned(" ".join(file_names), names)
    sensor = sensor or sensors.sensor_by_names(names) or sensors.sensor_mentioned(name, names)
    return Description(
        name=name,
        bands=tuple(_numbered_and_named(_with_roles(bands, sensor))),
        masks=tuple(masks),
        sensor=sensor.name if sensor else None,
        units=units,
    )


def _with_roles(bands: Sequence[OfferedBand], sensor: Sensor | None) -> list[OfferedBand]:
    """Settle each role: as given, by the sensor, by the wavelength, or else by the name. A guess repeats no role."""
    wavelengths = [None if band.left_out_as else band.wavelength for band in bands]
    by_wavelength = band_words.roles_by_wavelength(wavelengths)
    taken = {band.role for band in bands if band.role_given}
    has_wide_nir = any(band.role == "nir" for band in bands) or "nir" in by_wavelength.values()
    settled = []
    for at, band in enumerate(bands):
        if band.role_given:
            settled.append(band)
            continue
        role = by_wavelength.get(at) or band.role
        wavelength = band.wavelength
        if role == "nir2" and not has_wide_nir:  # Catalogues call Landsat's only near infrared nir08.
            role = "nir"
        if sensor and (known := sensor.band_name(band.name)):
            role, wavelength = sensor.bands[known]
        if role in taken:
            role = None
        taken.add(role)
        settled.append(replace(band, role=role, wavelength=wavelength))
    return settled


def _numbered_and_named(bands: Sequence[OfferedBand]) -> list[OfferedBand]:
    """Give each band its position, and a name that no other has."""
    taken = set()
    named = []
    for position, band in enumerate(bands, 1):
        name = band.name or band.role or f"band {position}"
        if name in taken:
            name = f"{name} ({position})"
        taken.add(name)
        named.append(replace(band, name=name, own_name=band.name, position=position))
    return named
