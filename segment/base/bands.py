"""What a band is, and how the bands of a model are found in a scene."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from segment.errors import InputError

_WAVELENGTH_TOLERANCE = 0.05  # as a share of the wavelength
_NUMBERED = re.compile(r"b\d+a?")
_ALIKE_WHEN_PADDED = ("B02", "B03", "B04")  # blue, green and red in each product that spells them so

REFLECTANCES = ("reflectance", "fractions")  # the units that are taken for one another
REVISION = 2  # of the rules by which bands are recognised. Models of format 1 have none.


class Scaling(NamedTuple):
    """A band's true value is the stored one times the scale, plus the offset."""

    scale: float
    offset: float


@dataclass(frozen=True)
class Band:
    """What is known of one band."""

    name: str
    position: int  # among the bands that the scene offers, from 1
    role: str | None = None
    wavelength: float | None = None  # nanometres
    # The tiles of a batch may differ in these, and still have the same bands.
    assumed: Scaling | None = field(default=None, compare=False)  # the factors it got, though no metadata gave them
    darkest: float | None = field(default=None, compare=False)  # as stored, where that hints at an offset
    date: str | None = None  # in a time series, where its name ends with this
    layer: str | None = None  # the index that it is, or "raster 1" for a band of the first raster layer
    weight: float | None = None  # of a layer

    @property
    def named(self) -> bool:
        """Whether the name says more than the position."""
        return not re.fullmatch(r"band \d+", self.name.lower())

    @property
    def undated(self) -> "Band":
        """The band as its own date has it."""
        return replace(self, name=self.name.removesuffix(f" {self.date}"), date=None)


@dataclass(frozen=True)
class Told:
    """What the user said of a scene's bands, and what the scene itself had said."""

    band_names: tuple[str, ...]
    sensor: str | None
    own_names: tuple[str, ...]
    own_sensor: str | None


@dataclass(frozen=True)
class BandSet:
    """The bands that a scene is read with, or that a model was fitted on."""

    bands: tuple[Band, ...]
    offered: int  # how many bands the scene had, used or not
    sensor: str | None
    # Reflectance or radiance by a product's factors; fractions or raw numbers by the look of the values; decibels or
    # embedding where the values are converted to those, if they are not stored so.
    units: str | None
    revision: int | None = None
    told: Told | None = field(default=None, compare=False)

    @property
    def dates(self) -> list[str]:
        """The dates of a time series, in their order."""
        return list(dict.fromkeys(band.date for band in self.bands if band.date))

    def on_dates(self, dates: Sequence[str]) -> "BandSet":
        """These bands on each of some dates."""
        bands = [replace(band, name=f"{band.name} {date}", date=date) for date in dates for band in self.bands]
        return replace(self, bands=tuple(bands))

    def of_one_date(self) -> "BandSet":
        """The bands that each date of a time series must have."""
        return replace(self, bands=tuple(dict.fromkeys(band.undated for band in self.bands)))

    def without_layers(self) -> "BandSet":
        """The scene's own bands. They come first."""
        return replace(self, bands=tuple(band for band in self.bands if not band.layer))

    def has_units_of(self, units: str | None) -> bool:
        """Whether values in other units may be on the same scale."""
        return not units or not self.units or units == self.units or {units, self.units} == set(REFLECTANCES)

    def locate(self, offered: Sequence[Band], scene: str, sensor: str | None = None) -> list[int]:
        """Where each band is among those that a scene of a `sensor` offers, from 0: by role, name or position."""
        matches = _match_by_role_or_name(self.bands, offered)
        some_match = any(at is not None for at in matches)
        places: list[int] = []
        for band, at in zip(self.bands, matches, strict=True):
            if at is None:
                at = self._match_by_position(band, offered, some_match)
            if at is None or at in places or _conflict(band, offered[at]):
                raise self._no_match(band, offered, scene)
            if sensor != self.sensor and _only_numbers_agree(band, offered[at]):
                raise self._other_sensor(band, scene, sensor)
            places.append(at)
        return places

    def _other_sensor(self, band: Band, scene: str, sensor: str | None) -> InputError:
        if not self.sensor:
            remedy = "Fit the model again with `sensor` or `band_names`"
        elif not sensor:
            remedy = "Say what the scene holds with `sensor` or `band_names`"
        else:
            remedy = "Fit a model on bands that both have"
        unknown = "an unknown sensor"
        return InputError(
            f"{scene} is of {sensor or unknown} and the model of {self.sensor or unknown}, "
            f"so {band.name} may be another band in each. {remedy}."
        )

    def _match_by_position(self, band: Band, offered: Sequence[Band], some_match: bool) -> int | None:
        if len(offered) != self.offered:
            return None
        at = band.position - 1
        if some_match and band.named and offered[at].named:  # Where other names agree, another name is another band.
            return None
        return at

    def _no_match(self, band: Band, offered: Sequence[Band], scene: str) -> InputError:
        names = listing([other.name for other in offered])
        title = band.name
        if band.role:
            title += f" ({band.role})"
        return InputError(
            f"{scene} has {len(offered)} bands ({names}), and none matches {title} of the model's {self.offered}. "
            "Give a scene with the model's bands, or fit a new model."
        )

    def check_units(self, units: str | None, scene: str) -> None:
        """Refuse a scene whose values are surely on another scale."""
        if self.has_units_of(units):
            return
        raise InputError(
            f"{scene} holds {units}, but the model's units are {self.units}. "
            "Give the product with its metadata file, rescale the scene, or fit a new model."
        )


def commonest(band_sets: Sequence[BandSet]) -> BandSet:
    """The bands that most tiles have, as a tile has them whose scale is not in doubt."""
    votes = Counter(sorted(band_sets, key=_scale_in_doubt))
    return max(votes, key=lambda bands: (votes[bands], bands.units is not None))


def _scale_in_doubt(band_set: BandSet) -> bool:
    return any(band.darkest is not None and band.assumed is None for band in band_set.bands)


def _match_by_role_or_name(bands: Sequence[Band], offered: Sequence[Band]) -> list[int | None]:
    by_role = {band.role: at for at, band in enumerate(offered) if band.role}
    by_name = {name_key(band.name): at for at, band in enumerate(offered) if band.named}
    matches: list[int | None] = []
    for band in bands:
        namesake = by_name.get(name_key(band.name))
        if namesake is not None and _same_light(band, offered[namesake]):
            matches.append(namesake)
        elif band.role and band.role in by_role:
            matches.append(by_role[band.role])
        else:
            matches.append(namesake)
    return matches


def _same_light(wanted: Band, found: Band) -> bool:
    """Whether two bands are one band of one instrument, to which two products may give different roles."""
    if not wanted.role or not found.role or not wanted.wavelength:
        return False
    return wanted.wavelength == found.wavelength and name_key(wanted.name) == name_key(found.name)


def _only_numbers_agree(wanted: Band, found: Band) -> bool:
    """Whether nothing pairs two bands but names such as B5, which each sensor gives to other light."""
    if (wanted.role and found.role) or (wanted.wavelength and found.wavelength):
        return False
    if wanted.name == found.name and wanted.name in _ALIKE_WHEN_PADDED:
        return False
    return is_numbered(wanted) and is_numbered(found)


def is_numbered(band: Band) -> bool:
    """Whether a band has a sensor's number for its name, such as B4 or SR_B4."""
    return band.named and bool(_NUMBERED.fullmatch(name_key(band.name)))


def _conflict(wanted: Band, found: Band) -> bool:
    """Whether two bands are known to see different light."""
    if wanted.role and found.role:
        return wanted.role != found.role and not _same_light(wanted, found)
    if wanted.wavelength and found.wavelength:
        return abs(found.wavelength / wanted.wavelength - 1) > _WAVELENGTH_TOLERANCE
    return False


def name_key(name: str) -> str:
    """One spelling for B04, b4, SR_B4 and Band 4."""
    plain = re.sub(r"[\W_]+", "", name.lower())
    return re.sub(r"^(?:sr)?b(?:and)?0*(?=\d)", "b", plain)


def listing(names: Sequence[str], most: int = 14) -> str:
    """Names joined by commas, with a count of those past `most`."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most} more"
    return shown
