"""What a band is, and how the bands of a model are found in a scene."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from segment.errors import InputError


@dataclass(frozen=True)
class Band:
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
    """The bands that a model was fitted on."""

    bands: tuple[Band, ...]
    offered: int  # how many bands the scene had, used or not
    sensor: str | None
    units: str | None  # reflectance or radiance by metadata; fractions or raw numbers by the look of the values

    def locate(self, offered: Sequence[Band], scene: str) -> list[int]:
        """Where each band is among those offered: by role, then by name, then by position."""
        by_role = {band.role: at for at, band in enumerate(offered) if band.role}
        by_name = {name_key(band.name): at for at, band in enumerate(offered) if band.named}
        found = [by_role.get(band.role or "", by_name.get(name_key(band.name))) for band in self.bands]
        names_agree = any(at is not None for at in found)
        places: list[int] = []
        for band, at in zip(self.bands, found, strict=True):
            if at is None and len(offered) == self.offered:
                renamed = names_agree and band.named and offered[band.position - 1].named
                at = None if renamed else band.position - 1
            if at is None or at in places or _conflict(band, offered[at]):
                raise InputError(
                    f"{scene} has {len(offered)} bands ({listing([band.name for band in offered])}), and none matches "
                    f"{band.name}{f' ({band.role})' if band.role else ''} of the model's {self.offered}. "
                    "Give a scene with the model's bands, or fit a new model."
                )
            places.append(at)
        return places

    def check_units(self, units: str | None, scene: str) -> None:
        kinds = {"reflectance" if unit == "fractions" else unit for unit in (self.units, units) if unit}
        if len(kinds) > 1:
            raise InputError(
                f"{scene} holds {units}, but the model's units are {self.units}. "
                "Give the product with its metadata file, rescale the scene, or fit a new model."
            )


def _conflict(wanted: Band, found: Band) -> bool:
    if wanted.role and found.role:
        return wanted.role != found.role
    return bool(wanted.wavelength and found.wavelength and abs(found.wavelength / wanted.wavelength - 1) > 0.05)


def name_key(name: str) -> str:
    """One spelling for B04, b4, SR_B4 and Band 4."""
    plain = re.sub(r"[\W_]+", "", name.lower())
    return re.sub(r"^(?:sr)?b(?:and)?0*(?=\d)", "b", plain)


def listing(names: Sequence[str], most: int = 14) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
