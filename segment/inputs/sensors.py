"""Facts about sensors and band names. A sensor is a row of `SENSORS`, and `metadata` reads its products."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from segment.base.bands import name_key


class SensorBand(NamedTuple):
    """One band of a sensor."""

    role: str
    wavelength: float  # its centre, in nanometres


@dataclass(frozen=True)
class Sensor:
    """The bands of a sensor, and the signs by which its files are known."""

    name: str
    bands: dict[str, SensorBand]
    product_id: str  # a pattern that finds the product's ID in a file name
    typical_stack: str | None = None  # a pattern for space-joined band names that can only be this sensor's
    metadata_prefix: str | None = None  # how the name of its metadata file starts, where that holds no product ID
    unique_band: str | None = None  # a band name that no other sensor has

    def band_name(self, word: str) -> str | None:
        """This sensor's spelling of a band's name, if it has that band."""
        key = name_key(word)
        return next((name for name in self.bands if name_key(name) == key), None)

    def owns_metadata(self, file_name: str) -> bool:
        """Whether a file is surely this sensor's metadata."""
        return self.metadata_prefix is not None and file_name.upper().startswith(self.metadata_prefix)


def _landsat_id(letters: str, satellites: str) -> str:
    """The pattern of a Landsat product's ID, as the collections spell it or as it was before them."""
    collection = rf"0[{satellites}]_L\w{{3}}_\d{{6}}_\d{{8}}_\d{{8}}_\d\d_\w\w"
    earlier = rf"[{satellites}]\d{{13}}[A-Z]{{3}}\d\d"
    return rf"L[{letters}](?:{collection}|{earlier})"


SENTINEL2 = Sensor(
    name="Sentinel-2 MSI",
    bands={
        "B01": SensorBand("coastal", 443),
        "B02": SensorBand("blue", 490),
        "B03": SensorBand("green", 560),
        "B04": SensorBand("red", 665),
        "B05": SensorBand("rededge1", 705),
        "B06": SensorBand("rededge2", 740),
        "B07": SensorBand("rededge3", 783),
        "B08": SensorBand("nir", 842),
        "B8A": SensorBand("nir2", 865),
        "B09": SensorBand("vapour", 945),
        "B10": SensorBand("cirrus", 1375),
        "B11": SensorBand("swir1", 1610),
        "B12": SensorBand("swir2", 2190),
    },
    product_id=r"S2[A-D]_MSIL(?:1C|2A)_\w+?_T\d\d[A-Z]{3}_\d{8}T\d{6}|T\d\d[A-Z]{3}_\d{8}T\d{6}",
    typical_stack=r".*\bB8A\b.*|(?=.*\bB08\b)(?!.*\bB10\b)(B\d\d ?){2,11}|B2 B3 B4( B[567])* B8( B11)?( B12)?",
    metadata_prefix="MTD_MSIL",
    unique_band="B8A",
)
LANDSAT_OLI = Sensor(
    name="Landsat OLI",
    bands={
        "B1": SensorBand("coastal", 443),
        "B2": SensorBand("blue", 482),
        "B3": SensorBand("green", 562),
        "B4": SensorBand("red", 655),
        "B5": SensorBand("nir", 865),
        "B6": SensorBand("swir1", 1609),
        "B7": SensorBand("swir2", 2201),
        "B8": SensorBand("pan", 590),
        "B9": SensorBand("cirrus", 1373),
        "B10": SensorBand("thermal", 10895),
        "B11": SensorBand("thermal2", 12005),
    },
    product_id=_landsat_id("CO", "89"),
    typical_stack=r"(SR_B\d )*SR_B6\b.*|(B0?1 )?B0?2 B0?3 B0?4 B0?5 B0?6 B0?7(( B8)?( B0?9)? B10 B11| B10)",
)
LANDSAT_TM = Sensor(
    name="Landsat TM or ETM+",
    bands={
        "B1": SensorBand("blue", 485),
        "B2": SensorBand("green", 560),
        "B3": SensorBand("red", 660),
        "B4": SensorBand("nir", 835),
        "B5": SensorBand("swir1", 1650),
        "B6": SensorBand("thermal", 11450),
        "B6_VCID_1": SensorBand("thermal", 11450),
        "B6_VCID_2": SensorBand("thermal2", 11450),
        "B7": SensorBand("swir2", 2220),
        "B8": SensorBand("pan", 710),
    },
    product_id=_landsat_id("TE", "457"),
    typical_stack=r"(SR_)?B1 (SR_)?B2 (SR_)?B3 (SR_)?B4 (SR_)?B5 (B6_\w+ )*(SR_)?B7\b.*",
)
LANDSAT_MSS = Sensor(
    name="Landsat MSS",
    bands={
        "B1": SensorBand("green", 550),
        "B2": SensorBand("red", 650),
        "B3": SensorBand("rededge2", 750),
        "B4": SensorBand("nir", 950),
    },
    product_id=_landsat_id("M", "45"),
)
SENSORS = (SENTINEL2, LANDSAT_OLI, LANDSAT_TM, LANDSAT_MSS)

ROLE_ORDER = ("coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir2", "swir1", "swir2")
# These roles see the air or heat, or repeat other bands, so a product leaves them out by default.
NOT_SURFACE = {"coastal", "vapour", "cirrus", "pan", "thermal", "thermal2"}

_MOST_SENSOR_BANDS = 23  # A stack with more is a time series or a spectrometer's.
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


def sensor_by_names(names: Sequence[str]) -> Sensor | None:
    """The sensor, when band names leave no doubt. B1 to B7 could be Landsat 5 or 8."""
    if len(names) > _MOST_SENSOR_BANDS:
        return None
    joined = " ".join(name for name in names if not is_helper(name))
    for sensor in SENSORS:
        if sensor.typical_stack and re.fullmatch(sensor.typical_stack, joined, re.IGNORECASE):
            return sensor
    return None
