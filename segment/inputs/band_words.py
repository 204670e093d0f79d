"""What the name or the wavelength of a band says of it, whatever the sensor: its role, or that it is no band."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

ROLE_ORDER = ("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir2", "swir1", "swir2")

_HELPER_WORDS = (
    # Quality, masks and the air
    r"b?qa\d*|(state|detailed|summary|pixel|radsat|lineage|sraerosol|srcloud|sratmosopacity)qa|qc|quality",
    r"(cloud|data|[cf]*)mask|msk|scl|udm2?|cld|snw|cldprb|snwprb|aot|wvp|atmos_opacity|sr_aerosol",
    r"pixel_reliability|state_(1km|500m|250m)|q_scan|num_observations(_\w+)?|obscov|iobs_res|orbit_pnt|granule_pnt",
    # Angles, places and dates
    r"[sv][za]a|[sv]zen|raz|(solar|sun|view|sensor|relative)?(azimuth|zenith)|s[oe][az]4",
    r"((projected)?(local)?incidence)?angles?|latitude|longitude|day_?of_?(the_)?year",
    # What Landsat's surface temperature was worked out from
    r"ST_(ATRAN|CDIST|DRAD|EMIS|EMSD|TRAD|URAD)",
)
_HELPER = re.compile(rf"(?<![a-z0-9])({'|'.join(_HELPER_WORDS)})(?![a-z0-9])", re.IGNORECASE)
_FORMAT_1_HELPER = re.compile(
    r"(?<![a-z0-9])(b?qa\d*|quality|[cf]*mask|msk|scl|aot|wvp|udm2?|[sv][za]a|azimuth|zenith|angles?|cld|snw"
    r"|cldprb|snwprb|datamask|latitude|longitude)(?![a-z0-9])",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"(?<![a-z0-9])(tci|(true|false)[\W_]?colou?r)(?![a-z0-9])|^visual\b", re.IGNORECASE)
_DATE = re.compile(r"doy|date|time|year|julian_?day|(acquisition|acq|obs)_?(date|time)", re.IGNORECASE)
_ROLE_WORDS = {
    "coastal": r"coastal\w*",
    "rededge1": r"red ?edge ?1?",
    "rededge2": r"red ?edge ?2",
    "rededge3": r"red ?edge ?3",
    "vapour": r"nir ?09",
    "cirrus": r"cirrus",
    "nir2": r"nir ?(2|08|narrow)",
    "nir": r"nir ?1?|near ?(infra ?red|ir)",
    "swir2": r"swir ?(2|22)",
    "swir1": r"swir ?(1|16)?",
    "thermal": r"thermal|lwir\d*|tir",
    "pan": r"pan(chromatic)?",
    "blue": r"blue",
    "green1": r"green ?(i|05)",
    "green": r"green",
    "red": r"(?<!infra )red",
}


class _Range(NamedTuple):
    least: float
    best: float
    most: float


_ROLE_WAVELENGTHS = {
    "blue": _Range(450, 480, 515),
    "green": _Range(520, 560, 600),
    "red": _Range(620, 660, 690),
    "nir": _Range(760, 850, 900),
    "swir1": _Range(1550, 1610, 1750),
    "swir2": _Range(2080, 2200, 2350),
}


def is_helper(name: str) -> bool:
    """Whether a band or file is named like a QA, mask or angle layer."""
    return bool(_HELPER.search(name))


def was_band_in_format_1(name: str) -> bool:
    """Whether a name is that of a helper layer which models of format 1 took for a band."""
    return is_helper(name) and not _FORMAT_1_HELPER.search(name)


def why_no_band(name: str) -> str | None:
    """Why a band of this name says nothing about the ground, if it does not."""
    if is_helper(name) or _DATE.fullmatch(name):
        return "QA or angle"
    if _PICTURE.search(name):
        return "a picture"
    return None


@lru_cache(maxsize=1024)  # The tiles of a batch have the same names for their bands.
def role_in(name: str) -> str | None:
    """The role that a band's or a file's name spells out, such as red."""
    words = re.sub(r"[\W_]+", " ", name.lower())
    for role, pattern in _ROLE_WORDS.items():
        if re.search(rf"\b({pattern})\b(?! \d\b)", words):
            return role
    return None


def roles_by_wavelength(wavelengths: Sequence[float | None]) -> dict[int, str]:
    """Give each role to the band that fits it best. The keys are places among the wavelengths."""
    roles = {}
    for role, span in _ROLE_WAVELENGTHS.items():
        misfits = {}
        for at, wavelength in enumerate(wavelengths):
            if wavelength and span.least <= wavelength <= span.most:
                misfits[at] = abs(wavelength - span.best)
        if misfits:
            roles[min(misfits, key=misfits.__getitem__)] = role
    return roles
