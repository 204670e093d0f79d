"""What a band is, and how the bands of a model are found in a scene."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from segment.errors import InputError

_WAVELENGTH_TOLERANCE = 0.05  # as a share of the wavelength


@dataclass(frozen=True)
class Band:
    """What is known of one band."""

    name: str
    position: int  # among the bands that the scene offers, from 1
    role: str | None = None
    wavelength: float | None = None  # nanometres

    @property
    def named(self) -> bool:
        """Whether the name says more than the position."""
        return not re.fullmatch(r"band \d+", self.name.lower())


@dataclass(frozen=True)
class BandSet:
    """The bands that a scene is read with, or that a model was fitted on."""

    bands: tuple[Band, ...]
    offered: int  # how many bands the scene had, used or not
    sensor: str | None
    units: str | None  # reflectance or radiance by metadata; fractions or raw numbers by the look of the values

    def locate(self, offered: Sequence[Band], scene: str) -> list[int]:
        """Where each band is among those offered, from 0: by role, then by name, then by position."""
        matches = _match_by_role_or_name(self.bands, offered)
        some_match = any(at is not None for at in matches)
        places: list[int] = []
        for band, at in zip(self.bands, matches, strict=True):
            if at is None:
                at = self._match_by_position(band, offered, some_match)
            if at is None or at in places or _conflict(band, offered[at]):
                raise self._no_match(band, offered, scene)
            places.append(at)
        return places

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
        if not units or not self.units:
            return
        if units == self.units or {units, self.units} == {"reflectance", "fractions"}:
            return
        raise InputError(
            f"{scene} holds {units}, but the model's units are {self.units}. "
            "Give the product with its metadata file, rescale the scene, or fit a new model."
        )


def _match_by_role_or_name(bands: Sequence[Band], offered: Sequence[Band]) -> list[int | None]:
    by_role = {band.role: at for at, band in enumerate(offered) if band.role}
    by_name = {name_key(band.name): at for at, band in enumerate(offered) if band.named}
    matches: list[int | None] = []
    for band in bands:
        if band.role and band.role in by_role:
            matches.append(by_role[band.role])
        else:
            matches.append(by_name.get(name_key(band.name)))
    return matches


def _conflict(wanted: Band, found: Band) -> bool:
    """Whether two bands are known to see different light."""
    if wanted.role and found.role:
        return wanted.role != found.role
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
