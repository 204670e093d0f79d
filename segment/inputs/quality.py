"""How to read the QA layers of products. A new kind of layer is one row of `QUALITY_LAYERS`."""

import re
from dataclasses import dataclass

import numpy as np

_HIGH_CONFIDENCE = 0b11


@dataclass(frozen=True)
class Codes:
    """The numbers of a QA layer that mean one thing. It is plain data, so that a worker can be sent it."""

    bits: tuple[int, ...] = ()  # any one of these is set
    confidences: tuple[int, ...] = ()  # the lower bit of each pair that is at high confidence
    values: tuple[int, ...] = ()

    def found_in(self, numbers: np.ndarray) -> np.ndarray:
        """Where the numbers have this meaning."""
        any_bit = sum(1 << bit for bit in self.bits)
        found = (numbers & any_bit) != 0
        for bit in self.confidences:
            found |= (numbers >> bit) & _HIGH_CONFIDENCE == _HIGH_CONFIDENCE
        for value in self.values:
            found |= numbers == value
        return found


@dataclass(frozen=True)
class Quality:
    """How to read a QA layer."""

    nodata: Codes
    clouds: Codes  # with their shadows, and cirrus
    bands: tuple[int, ...] = (1,)  # which bands of its file hold the codes


# The keys find the layers by their file names. Where a product has several, the earliest here is used.
QUALITY_LAYERS = {
    # Landsat Collection 2: dilated cloud, cirrus, cloud, shadow
    r"QA_PIXEL": Quality(Codes(bits=(0,)), Codes(bits=(1, 2, 3, 4))),
    # Collection 1, Level 2: shadow, cloud; cirrus
    r"pixel_qa": Quality(Codes(bits=(0,)), Codes(bits=(3, 5), confidences=(8,))),
    # Collection 1, Level 1: cloud; shadow, cirrus
    r"_01_\w\w_BQA": Quality(Codes(bits=(0,)), Codes(bits=(4,), confidences=(7, 11))),
    # Landsat 8 before the collections: cirrus, cloud
    r"[A-Z]{3}\d\d_BQA": Quality(Codes(bits=(0,)), Codes(confidences=(12, 14))),
    # Sentinel-2 L2A: nodata and defective; shadow, cloud of two grades, cirrus
    r"(?<![a-z])SCL(?![a-z])": Quality(Codes(values=(0, 1)), Codes(values=(3, 8, 9, 10))),
    # Sentinel-2 L1C from baseline 04.00: a band of opaque cloud and one of cirrus, each 0 where it is clear
    r"MSK_CLASSI_B00": Quality(Codes(), Codes(bits=tuple(range(16))), bands=(1, 2)),
}


def quality_named(file_name: str) -> Quality | None:
    """How to read a file, if it is named like a known QA layer."""
    for pattern, quality in QUALITY_LAYERS.items():
        if re.search(pattern, file_name, re.IGNORECASE):
            return quality
    return None
