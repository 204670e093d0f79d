"""Facts about sensors and band names. A new sensor is one row of `SENSORS`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from segment.base.bands import name_key


@dataclass(frozen=True)
class Sensor:
    name: str
    product_id: str  # finds the product's ID in a file name
    bands: dict[str, tuple[str, float]]  # name: role, and centre wavelength in nanometres
    typical: str  # matches the space-joined band names of a stack that can only be from this sensor

    def band_name(self, word: str) -> str | None:
        return next((name for name in self.bands if name_key(name) == name_key(word)), None)


# These roles see the air or heat, or repeat other bands, so a product leaves them out by default.
NOT_SURFACE = {"coastal", "vapour", "cirrus", "pan", "thermal", "thermal2"}

_LANDSAT_ID = r"L[{0}](?:0[{1}]_L\w{{3}}_\d{{6}}_\d{{8}}_\d{{8}}_\d\d_\w\w|[{1}]\d{{13}}[A-Z]{{3}}\d\d)"
SENSORS = (
    Sensor(
        "Sentinel-2 MSI",
        r"S2[A-D]_MSIL(?:1C|2A)_\w+?_T\d\d[A-Z]{3}_\d{8}T\d{6}|T\d\d[A-Z]{3}_\d{8}T\d{6}",
        {
            "B01": ("coastal", 443),
            "B02": ("blue", 490),
            "B03": ("green", 560),
            "B04": ("red", 665),
            "B05": ("rededge1", 705),
            "B06": ("rededge2", 740),
            "B07": ("rededge3", 783),
            "B08": ("nir", 842),
            "B8A": ("nir2", 865),
            "B09": ("vapour", 945),
            "B10": ("cirrus", 1375),
            "B11": ("swir1", 1610),
            "B12": ("swir2", 2190),
        },
        r".*\bB8A\b.*|(?=.*\bB08\b)(?!.*\bB10\b)(B\d\d ?){2,11}|B2 B3 B4( B[567])* B8( B11)?( B12)?",
    ),
    Sensor(
        "Landsat OLI",
        _LANDSAT_ID.format("CO", "89"),
        {
            "B1": ("coastal", 443),
            "B2": ("blue", 482),
            "B3": ("green", 562),
            "B4": ("red", 655),
            "B5": ("nir", 865),
            "B6": ("swir1", 1609),
            "B7": ("swir2", 2201),
            "B8": ("pan", 590),
            "B9": ("cirrus", 1373),
            "B10": ("thermal", 10895),
            "B11": ("thermal2", 12005),
        },
        r"(SR_B\d )*SR_B6\b.*|(B0?1 )?B0?2 B0?3 B0?4 B0?5 B0?6 B0?7(( B8)?( B0?9)? B10 B11| B10)",
    ),
    Sensor(
        "Landsat TM or ETM+",
        _LANDSAT_ID.format("TE", "457"),
        {
            "B1": ("blue", 485),
            "B2": ("green", 560),
            "B3": ("red", 660),
            "B4": ("nir", 835),
            "B5": ("swir1", 1650),
            "B6": ("thermal", 11450),
            "B6_VCID_1": ("thermal", 11450),
            "B6_VCID_2": ("thermal2", 11450),
            "B7": ("swir2", 2220),
            "B8": ("pan", 710),
        },
        r"(SR_)?B1 (SR_)?B2 (SR_)?B3 (SR_)?B4 (SR_)?B5 (B6_\w+ )*(SR_)?B7\b.*",
    ),
    Sensor(
        "Landsat MSS",
        _LANDSAT_ID.format("M", "45"),
        {"B1": ("green", 550), "B2": ("red", 650), "B3": ("rededge2", 750), "B4": ("nir", 950)},
        r"(?!)",
    ),
)


@dataclass(frozen=True)
class Quality:
    """How to read a product's QA layer."""

    file_name: str
    fill: Callable[[np.ndarray], np.ndarray]
    clouds: Callable[[np.ndarray], np.ndarray]
    bands: tuple[int, ...] = (1,)


def _any_bit(*bits: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda qa: qa & sum(1 << bit for bit in bits) != 0


def _confident(qa: np.ndarray, bit: int) -> np.ndarray:
    return (qa >> bit) & 3 == 3


QUALITY_LAYERS = (
    # Landsat Collection 2: dilated cloud, cirrus, cloud, shadow
    Quality(r"QA_PIXEL", _any_bit(0), _any_bit(1, 2, 3, 4)),
    # Collection 1, Level 2: shadow, cloud, cirrus
    Quality(r"pixel_qa", _any_bit(0), lambda qa: _any_bit(3, 5)(qa) | _confident(qa, 8)),
    # Collection 1, Level 1: cloud, shadow, cirrus
    Quality(r"_01_\w\w_BQA", _any_bit(0), lambda qa: _any_bit(4)(qa) | _confident(qa, 7) | _confident(qa, 11)),
    # Landsat 8 before the collections: cirrus, cloud
    Quality(r"[A-Z]{3}\d\d_BQA", _any_bit(0), lambda qa: _confident(qa, 12) | _confident(qa, 14)),
    # Sentinel-2 L2A: nodata and defective; shadow, cloud of two grades, cirrus
    Quality(r"(?<![a-z])SCL(?![a-z])", lambda scl: scl <= 1, lambda scl: (scl == 3) | ((scl >= 8) & (scl <= 10))),
    # Sentinel-2 L1C from baseline 04.00: a band of opaque cloud and one of cirrus
    Quality(r"MSK_CLASSI_B00", _any_bit(), lambda mask: mask != 0, bands=(1, 2)),
)

_HELPER = re.compile(
    r"(?<![a-z0-9])(b?qa\d*|quality|[cf]*mask|msk|scl|aot|wvp|udm2?|[sv][za]a|azimuth|zenith|angles?|cld|snw"
    r"|cldprb|snwprb|datamask|latitude|longitude)(?![a-z0-9])",
    re.IGNORECASE,
)
_ROLE_WORDS = {
    "coastal": r"coastal\w*",
    "rededge1": r"red ?edge ?1?",
    "rededge2": r"red ?edge ?2",
    "rededge3": r"red ?edge ?3",
    "nir2": r"nir ?(2|08|narrow)",
    "nir": r"nir ?1?|near ?(infra ?red|ir)",
    "swir2": r"swir ?(2|22)",
    "swir1": r"swir ?(1|16)?",
    "thermal": r"thermal|lwir\d*|tir",
    "pan": r"pan(chromatic)?",
    "blue": r"blue",
    "green": r"green",
    "red": r"(?<!infra )red",
}
_ROLE_RANGES = {  # nanometres: least, best, most
    "blue": (450, 480, 515),
    "green": (520, 560, 600),
    "red": (620, 660, 690),
    "nir": (760, 850, 900),
    "swir1": (1550, 1610, 1750),
    "swir2": (2080, 2200, 2350),
}
ROLE_ORDER = ("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir2", "swir1", "swir2")


def is_helper(name: str) -> bool:
    """Whether a band or file is named like a QA, mask or angle layer."""
    return bool(_HELPER.search(name))


def quality_layer(file_name: str) -> Quality | None:
    return next((layer for layer in QUALITY_LAYERS if re.search(layer.file_name, file_name, re.I)), None)


def role_in(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name.lower())
    return next((role for role, word in _ROLE_WORDS.items() if re.search(rf"\b({word})\b(?! \d\b)", words)), None)


def roles_by_wavelength(wavelengths: Sequence[float | None]) -> dict[int, str]:
    """Give each role to the band that fits it best."""
    roles = {}
    for role, (least, best, most) in _ROLE_RANGES.items():
        fits = [(abs(nm - best), at) for at, nm in enumerate(wavelengths) if nm and least <= nm <= most]
        if fits:
            roles[min(fits)[1]] = role
    return roles


def sensor_by_names(names: Sequence[str]) -> Sensor | None:
    """The sensor, when band names leave no doubt. B1 to B7 could be Landsat 5 or 8."""
    joined = " ".join(name for name in names if not is_helper(name))
    fits = (sensor for sensor in SENSORS if len(names) < 24 and re.fullmatch(sensor.typical, joined, re.IGNORECASE))
    return next(fits, None)
