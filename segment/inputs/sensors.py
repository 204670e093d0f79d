"""Facts about sensors and band names. A sensor is a row of `SENSORS`, and `metadata` reads its products."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from segment.base.bands import name_key
from segment.errors import InputError
from segment.inputs.band_words import why_no_band

_BAND_PREFIX = re.compile(r"^(ST_|sur_refl_|Nadir_Reflectance_)", re.IGNORECASE)


class SensorBand(NamedTuple):
    """One band of a sensor."""

    role: str
    wavelength: float | None  # its centre, in nanometres


@dataclass(frozen=True)
class Sensor:
    """The bands of a sensor, and the signs by which its files are known."""

    name: str
    bands: dict[str, SensorBand]
    product_id: str = "(?!)"  # a pattern that finds the product's ID in a file name
    typical_stack: str | None = None  # a pattern for space-joined band names that can only be this sensor's
    metadata_prefix: str | None = None  # how the name of its metadata file starts, where that holds no product ID
    unique_band: str | None = None  # a band name that no other sensor has
    choice: str = ""  # how to spell it for `sensor`
    spellings: str = "(?!)"  # a pattern for the other ways, in lower case and without separators
    mention: str = "(?!)"  # a pattern that finds its name in that of a file
    layouts: tuple[str, ...] = ()  # the space-joined bands of its usual stacks, one for each count
    stacked: bool = False  # Its products hold all their bands in one file, in one of the layouts.
    fill: tuple[float, ...] = (0.0,)  # the nodata of its products, whether they declare it or not
    unshared: tuple[str, ...] = ()  # the bands that the sensor which it is harmonised with lacks

    def band_name(self, word: str) -> str | None:
        """This sensor's spelling of a band's name, if it has that band."""
        key = name_key(_BAND_PREFIX.sub("", word))
        return next((name for name in self.bands if name_key(name) == key), None)

    def layout(self, count: int) -> list[str] | None:
        """The names of the bands in this sensor's usual stack of that many, if it has one."""
        return next((names for names in map(str.split, self.layouts) if len(names) == count), None)

    def why_left_out(self, name: str) -> str | None:
        """Why one of its bands is used only when it is asked for, if that is so."""
        if self.bands[name].role in NOT_SURFACE:
            return NO_SURFACE_BAND
        if name in self.unshared:
            return "not shared by the harmonised sensors"
        return None

    def owns_metadata(self, file_name: str) -> bool:
        """Whether a file is surely this sensor's metadata."""
        return self.metadata_prefix is not None and file_name.upper().startswith(self.metadata_prefix)


def _landsat_id(letters: str, satellites: str) -> str:
    """The pattern of a Landsat product's ID, as the collections spell it, as it was before them, or as an ARD tile."""
    collection = rf"0[{satellites}]_L\w{{3}}_\d{{6}}_\d{{8}}_\d{{8}}_\d\d_\w\w"
    earlier = rf"[{satellites}]\d{{13}}[A-Z]{{3}}\d\d"
    tile = rf"0[{satellites}]_(?:CU|AK|HI)_\d{{6}}_\d{{8}}_\d{{8}}_(?:C\d\d_V)?\d\d"
    return rf"L[{letters}](?:{collection}|{earlier}|{tile})"


def _hls_id(kind: str) -> str:
    return rf"HLS\.{kind}\.T\d\d[A-Z]{{3}}\.\d{{7}}(?:T\d{{6}})?\.v\d\.\d"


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
    choice="sentinel-2",
    spellings=r"(sentinel|s)2[a-d]?(msi)?(l1c|l2a|sr)?|msi",
    mention=r"sentinel[\W_]?2(?!\d)|S2[A-D]?_(MSI|L1C|L2A|SR)",
    layouts=(
        "B02 B03 B04 B08",
        "B02 B03 B04 B08 B11 B12",
        "B02 B03 B04 B05 B06 B07 B08 B8A B11 B12",
        "B01 B02 B03 B04 B05 B06 B07 B08 B8A B09 B11 B12",
        "B01 B02 B03 B04 B05 B06 B07 B08 B8A B09 B10 B11 B12",
    ),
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
    choice="landsat-8",
    spellings=r"(landsat|l[co]?)0?(8|9|89)(oli)?|(landsat)?oli2?",
    mention=r"landsat[\W_]?0?[89](?!\d)|(?<![a-z])L[CO]0[89](?!\d)",
    layouts=(
        "B2 B3 B4 B5",
        "B2 B3 B4 B5 B6 B7",
        "B1 B2 B3 B4 B5 B6 B7",
        "B1 B2 B3 B4 B5 B6 B7 B10",
        "B1 B2 B3 B4 B5 B6 B7 B9 B10 B11",
        "B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11",
    ),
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
    choice="landsat-7",
    spellings=r"(landsat|l[te]?)0?(4|5|7|45)(e?tm)?|(landsat)?e?tm(plus)?",
    mention=r"landsat[\W_]?0?[457](?!\d|.*mss)|(?<![a-z])L[TE]0[457](?!\d)",
    layouts=(
        "B1 B2 B3 B4",
        "B1 B2 B3 B4 B5",
        "B1 B2 B3 B4 B5 B7",
        "B1 B2 B3 B4 B5 B6 B7",
        "B1 B2 B3 B4 B5 B6_VCID_1 B6_VCID_2 B7 B8",
    ),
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
    choice="landsat-mss",
    spellings=r"(landsat[45]?)?mss|lm0?[45]",
    layouts=("B1 B2 B3 B4",),
)
LANDSAT_EARLY_MSS = Sensor(
    name="Landsat 1-3 MSS",
    bands=dict(zip(("B4", "B5", "B6", "B7"), LANDSAT_MSS.bands.values(), strict=True)),
    product_id=_landsat_id("M", "123"),
    choice="landsat-1",
    spellings=r"(landsat|lm?)0?[123](mss)?",
    layouts=("B4 B5 B6 B7",),
)
HLS_L30 = Sensor(
    name="HLS L30",
    bands={f"B{name[1:]:0>2}": band for name, band in LANDSAT_OLI.bands.items() if band.role != "pan"},
    product_id=_hls_id("L30"),
    choice="hls-l30",
    spellings=r"l30",
    mention=r"HLS[\W_]?L30",
    layouts=("B02 B03 B04 B05 B06 B07", "B01 B02 B03 B04 B05 B06 B07 B09 B10 B11"),
    fill=(-9999,),
)
HLS_S30 = Sensor(
    name="HLS S30",
    # B8A is the band that is adjusted to Landsat's near infrared.
    bands=SENTINEL2.bands | {"B08": SensorBand("broadnir", 842), "B8A": SensorBand("nir", 865)},
    product_id=_hls_id("S30"),
    choice="hls-s30",
    spellings=r"s30",
    mention=r"HLS[\W_]?S30",
    layouts=("B02 B03 B04 B8A B11 B12", " ".join(SENTINEL2.bands)),
    fill=(-9999,),
    unshared=("B05", "B06", "B07", "B08"),
)
PLANETSCOPE = Sensor(
    name="PlanetScope",
    bands={
        "coastal_blue": SensorBand("coastal", 443),
        "blue": SensorBand("blue", 490),
        "green_i": SensorBand("green1", 531),
        "green": SensorBand("green", 565),
        "yellow": SensorBand("yellow", 610),
        "red": SensorBand("red", 665),
        "rededge": SensorBand("rededge1", 705),
        "nir": SensorBand("nir", 865),
    },
    product_id=r"\d{8}_\d{6}_(?:\d\d?_)?[0-9a-f]{4}(?=_[13]B_(?:Analytic|udm))",
    choice="planetscope",
    spellings=r"planet|ps[248]?|(super)?dove",
    layouts=("blue green red nir", "coastal_blue blue green_i green yellow red rededge nir"),
    stacked=True,
    fill=(),
)
MODIS = Sensor(
    name="MODIS",
    bands={
        "B01": SensorBand("red", 645),
        "B02": SensorBand("nir", 858),
        "B03": SensorBand("blue", 469),
        "B04": SensorBand("green", 555),
        "B05": SensorBand("nir3", 1240),
        "B06": SensorBand("swir1", 1640),
        "B07": SensorBand("swir2", 2130),
    },
    typical_stack=r"((sur_refl_b0|Nadir_Reflectance_Band)\d ?)+",
    choice="modis",
    spellings=r"m[oyc]d(09|13|43)\w*",
    mention=r"(?<![a-z])(M[OY]D(09|13)|MCD43|sur_refl_b0)",
    layouts=("B01 B02 B03 B04 B05 B06 B07",),
    fill=(-28672,),
)
SENTINEL1 = Sensor(
    name="Sentinel-1",
    bands={name: SensorBand(name.lower(), None) for name in ("VV", "VH", "HH", "HV")},
    choice="sentinel-1",
    spellings=r"(sentinel|s)1[a-d]?(grd|rtc)?|sar|radar",
    layouts=("VV", "VV VH", "VV VH angle"),
    fill=(),
)
ALPHAEARTH = Sensor(
    name="AlphaEarth",
    bands={},
    typical_stack=r"(A[0-6]\d ?){64}",
    choice="alphaearth",
    spellings=r"aef|(google)?satelliteembedding",
    fill=(-128,),
)
TESSERA = Sensor(
    name="TESSERA",
    bands={},
    typical_stack=r"(Tessera_Band_\d+ ?)+",
    choice="tessera",
    spellings=r"geotessera",
    fill=(),
)
SENSORS = (
    HLS_L30,
    HLS_S30,
    SENTINEL2,
    LANDSAT_OLI,
    LANDSAT_TM,
    LANDSAT_MSS,
    LANDSAT_EARLY_MSS,
    PLANETSCOPE,
    MODIS,
    SENTINEL1,
    ALPHAEARTH,
    TESSERA,
)
PRODUCT_ID = re.compile("|".join(sensor.product_id for sensor in SENSORS), re.IGNORECASE)
SENSOR_NAMED = {sensor.name: sensor for sensor in SENSORS}

# These roles see the air or heat, or repeat other bands, so a product leaves them out by default.
NOT_SURFACE = {"coastal", "vapour", "cirrus", "pan", "thermal", "thermal2"}
NO_SURFACE_BAND = "not a surface band"

_MOST_SENSOR_BANDS = 23  # A stack with more is a time series or a spectrometer's.
_NUMBERED_BAND = re.compile(r"(?<![a-z0-9])(b|band)\d", re.IGNORECASE)


def sensor_by_names(names: Sequence[str]) -> Sensor | None:
    """The sensor, when band names leave no doubt. B1 to B7 could be Landsat 5 or 8."""
    names = [name for name in names if not why_no_band(name)]
    if numbered := [name for name in names if _NUMBERED_BAND.search(name)]:  # An index beside them changes nothing.
        if len(numbered) > _MOST_SENSOR_BANDS:
            return None
        names = numbered
    joined = " ".join(names)
    for sensor in SENSORS:
        if sensor.typical_stack and re.fullmatch(sensor.typical_stack, joined, re.IGNORECASE):
            return sensor
    return None


def sensor_by_id(text: str) -> Sensor | None:
    """The sensor whose product ID is in a name."""
    return next((sensor for sensor in SENSORS if re.search(sensor.product_id, text, re.IGNORECASE)), None)


def sensor_mentioned(text: str, names: Sequence[str]) -> Sensor | None:
    """The one sensor that a file's name speaks of, if it has each of the numbered bands among these."""
    numbered = [name for name in names if _NUMBERED_BAND.search(name) and not why_no_band(name)]
    mentioned = [sensor for sensor in SENSORS if re.search(f"{sensor.product_id}|{sensor.mention}", text, re.I)]
    fitting = [sensor for sensor in mentioned if all(map(sensor.band_name, numbered))]
    if numbered and len(fitting) == 1:
        return fitting[0]
    return None


def sensor_called(word: str) -> Sensor:
    """The sensor that a user means by a word, such as S2 or landsat-8."""
    plain = _without_separators(word)
    for sensor in SENSORS:
        if plain in map(_without_separators, (sensor.choice, sensor.name)) or re.fullmatch(sensor.spellings, plain):
            return sensor
    choices = ", ".join(sorted(sensor.choice for sensor in SENSORS))
    raise InputError(f"`sensor={word!r}` is not known. Pick from {choices}, or give `band_names`.")


def _without_separators(word: str) -> str:
    return re.sub(r"[\W_]+", "", word.lower())
