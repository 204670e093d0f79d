"""How to read the QA layers of products. A new kind of layer is one row of `QUALITY_LAYERS`."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

_HIGH_CONFIDENCE = 0b11
_LARGEST_CODE = 2**16 - 1


@dataclass(frozen=True)
class Codes:
    """The numbers of a QA layer that mean one thing. It is plain data, so that a worker can be sent it."""

    bits: tuple[int, ...] = ()  # any one of these is set
    confidences: tuple[int, ...] = ()  # the lower bit of each pair that is at high confidence
    values: tuple[int, ...] = ()
    low_pair: tuple[int, ...] = ()  # the lowest two bits make one of these numbers
    unless: tuple[int, ...] = ()  # These values never have the meaning, whatever their bits.

    def found_in(self, numbers: np.ndarray) -> np.ndarray:
        """Where the numbers have this meaning."""
        if numbers.dtype.kind == "f":  # A stack has one type. Averaged or rescaled numbers are no longer codes.
            whole = (numbers == np.rint(numbers)) & (numbers >= 0) & (numbers <= _LARGEST_CODE)
            return np.asarray(whole & self.found_in(np.where(whole, numbers, 0).astype(np.uint16)))
        if self.bits or self.confidences or numbers.dtype != np.uint8:  # Bytes compare faster as they are.
            numbers = numbers.astype(np.uint16, copy=False)
        found = np.zeros(numbers.shape, bool)
        if self.bits:
            found = (numbers & sum(1 << bit for bit in self.bits)) != 0
        for bit in self.confidences:
            found |= (numbers >> bit) & _HIGH_CONFIDENCE == _HIGH_CONFIDENCE
        for value in self.values:
            found |= numbers == value
        for value in self.low_pair:
            found |= numbers & _HIGH_CONFIDENCE == value
        for value in self.unless:
            found &= numbers != value
        return found


@dataclass(frozen=True)
class Quality:
    """How to read a QA layer."""

    nodata: Codes
    clouds: Codes  # with their shadows, and cirrus
    bands: tuple[int, ...] = (1,)  # which bands of its file hold the codes
    fill_band: int | None = None  # another of its bands, whose lowest bit marks nodata
    largest: int | None = None  # A layer with greater numbers only shares its name.
    in_format_1: bool = False  # Models of format 1 were fitted with it, where it is a file of its own.


_LANDSAT_FILL = Codes(bits=(0,))
_SCENE_CLASSES = Quality(Codes(values=(0, 1)), Codes(values=(3, 8, 9, 10)))
_COLLECTION_1_SURFACE = Quality(_LANDSAT_FILL, Codes(bits=(3, 5), confidences=(8,)))
_COLLECTION_1 = Quality(_LANDSAT_FILL, Codes(bits=(4,), confidences=(7, 11)))
_NOT_ZERO = Codes(bits=tuple(range(16)))
CLOUD_FLAG = Quality(Codes(), Codes(values=(1,)))

# The keys find the layers by the names of their files or bands. Of a product's files, the earliest here is used.
QUALITY_LAYERS = {
    # Landsat Collection 2: dilated cloud, cirrus, cloud, shadow
    r"QA_PIXEL": Quality(_LANDSAT_FILL, Codes(bits=(1, 2, 3, 4)), in_format_1=True),
    # Collection 1, Level 2 and ARD: shadow, cloud; cirrus
    r"pixel_qa": replace(_COLLECTION_1_SURFACE, in_format_1=True),
    r"PIXELQA": _COLLECTION_1_SURFACE,
    # Collection 1, Level 1: cloud; shadow, cirrus
    r"_01_\w\w_BQA": replace(_COLLECTION_1, in_format_1=True),
    r"^BQA$": _COLLECTION_1,
    # Landsat 8 before the collections: cirrus, cloud
    r"[A-Z]{3}\d\d_BQA": Quality(_LANDSAT_FILL, Codes(confidences=(12, 14)), in_format_1=True),
    # Sentinel-2 L2A, also as SNAP names it: nodata and defective; shadow, cloud of two grades, cirrus
    r"(?<![a-z])SCL(?![a-z])": replace(_SCENE_CLASSES, in_format_1=True),
    r"quality_scene_classification": _SCENE_CLASSES,
    # Sentinel-2 L1C from baseline 04.00: a band of opaque cloud and one of cirrus, each 0 where it is clear
    r"MSK_CLASSI_B00": Quality(Codes(), _NOT_ZERO, bands=(1, 2), in_format_1=True),
    # Before that, polygons; and the same in Earth Engine, as flags or as bits
    r"MSK_CLOUDS_B00\.gml": CLOUD_FLAG,
    r"MSK_CLASSI_(OPAQUE|CIRRUS)": CLOUD_FLAG,
    r"(?<![a-z])QA60(?!\d)": Quality(Codes(), Codes(bits=(10, 11))),
    # HLS: cloud, beside cloud or shadow, shadow. HLS never writes 5, which other uses of Fmask have for water.
    r"(?<![a-z])Fmask(?![a-z])": Quality(Codes(values=(255,)), Codes(bits=(1, 2, 3), unless=(5,)), largest=255),
    # PlanetScope: bands of shadow, light haze, heavy haze and cloud, and then the bits of the older mask
    r"(?<![a-z])udm2(?![a-z0-9])": Quality(Codes(), _NOT_ZERO, bands=(3, 4, 5, 6), fill_band=8),
    # MODIS reflectance: cloudy or mixed; shadow, the internal cloud flag; cirrus
    r"StateQA|state_(1km|500m|250m)": Quality(
        Codes(values=(_LARGEST_CODE,)), Codes(low_pair=(1, 2), bits=(2, 10), confidences=(8,))
    ),
    # MODIS vegetation indices, whose fill is -1
    r"SummaryQA|pixel_reliability": Quality(Codes(values=(255, _LARGEST_CODE)), Codes(values=(3,))),
}


@lru_cache(maxsize=1024)  # The tiles of a batch have the same names for their bands.
def quality_named(file_name: str) -> Quality | None:
    """How to read a file or a band, if it is named like a known QA layer."""
    for pattern, quality in QUALITY_LAYERS.items():
        if re.search(pattern, file_name, re.IGNORECASE):
            return quality
    return None
