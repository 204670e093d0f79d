"""Find the bands that show the ground's colour, by their roles or else by how they behave.

A guess here tints a legend and nothing else: it gives no band a role and no class a name.
"""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.composite import composite_bands

_NOT_LIGHT = ("decibels", "embedding")
_INDEX_OR_RADAR = re.compile(r"(?<![a-z])(nd[a-z]i|evi|[hv][hv])(?![a-z])", re.IGNORECASE)  # in the name of a band
_BLUE_FIRST = [2, 1, 0]
_LEAST_VISIBLE_CORRELATION = 0.65  # between any two of red, green and blue
_NIR_REACH = 7  # The near infrared is within this many bands after the red, or a fifth of all the bands.
_NIR_REACH_SHARE = 0.2

# A colour-infrared picture has this share of crimson pixels, whose first band is this many times their second.
_CRIMSON_SHARE = 0.1
_CRIMSON_RATIO = 1.4


class Light(NamedTuple):
    """The bands that stand for each kind of light, from 0. One band may stand for several."""

    red: int
    green: int
    blue: int
    nir: int | None


def find_light(band_set: BandSet, pixels: np.ndarray, stretch: np.ndarray) -> Light | None:
    """The bands of light among (bands, pixels), or None for a scene that has no natural colour."""
    if band_set.units in _NOT_LIGHT:
        return None
    shown = composite_bands(band_set.bands, stretch)
    # By the pixels first, since GDAL calls any three bands of bytes red, green and blue.
    if len(pixels) == 3 and shown == [0, 1, 2] and _is_color_infrared(pixels):
        return Light(red=1, green=2, blue=2, nir=0)

    roles = {band.role: at for at, band in enumerate(band_set.bands) if band.role}
    if "red" in roles and roles.keys() & {"green", "nir"}:
        green = roles.get("green", roles["red"])
        return Light(red=roles["red"], green=green, blue=roles.get("blue", green), nir=roles.get("nir"))
    if roles or len(pixels) < 3 or _INDEX_OR_RADAR.search(band_set.bands[0].name):
        return None

    # A stack of several dates may have as many bands as a spectrometer, and start with blue.
    for visible in (shown, _BLUE_FIRST):
        if _is_visible(pixels[visible]):
            red, green, blue = visible
            return Light(red=red, green=green, blue=blue, nir=_likely_nir(pixels, red, first=max(visible) + 1))
    return None


def _is_color_infrared(pixels: np.ndarray) -> bool:
    """Whether three bands show plants in crimson. Red soil and tiles differ: they have more green than blue."""
    first, second, third = pixels
    crimson = (first > _CRIMSON_RATIO * second) & (third >= second)
    return bool(crimson.mean() > _CRIMSON_SHARE)


def _is_visible(pixels: np.ndarray) -> bool:
    """Whether three bands rise and fall together, as visible light does and dates and embeddings do not."""
    correlations = [_correlation(one, other) for one, other in combinations(pixels, 2)]
    return min(correlations) > _LEAST_VISIBLE_CORRELATION


def _likely_nir(pixels: np.ndarray, red: int, first: int) -> int | None:
    """The band from `first` on that varies most unlike the red: leaves are dark in one and bright in the other."""
    reach = max(_NIR_REACH, round(_NIR_REACH_SHARE * len(pixels)))
    following = range(len(pixels))[first : first + reach]

    def own_spread(band: int) -> float:
        likeness = max(_correlation(pixels[band], pixels[red]), 0)
        return pixels[band].std() * (1 - likeness)

    return max(following, key=own_spread, default=None)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Pearson's correlation, or 0 if either band is constant."""
    covariance = np.mean((one - one.mean()) * (other - other.mean()))
    return float(covariance / (one.std() * other.std() or 1))
