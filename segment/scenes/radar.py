"""Tell radar backscatter from other values, and its power from its decibels."""

import re

import numpy as np

from segment.base.bands import Band
from segment.inputs.band_words import why_no_band
from segment.inputs.description import Description
from segment.inputs.sensors import SENTINEL1
from segment.scenes.converted import decibels
from segment.scenes.cropped import middle_of
from segment.scenes.scene import Scene

_RADAR_NAME = re.compile(r"(?<![a-z0-9])(vv|vh|hh|hv|(sigma|gamma|beta)_?(0|nought)|backscatter)(?![a-z0-9])", re.I)
_RADAR_FILE = re.compile(rf"{_RADAR_NAME.pattern}|sentinel[\W_]?1(?!\d)|S1[A-D]?_(IW|EW|GRD|RTC)", re.I)

_LEAST_POSITIVE_SHARE = 0.9  # Taking off the thermal noise leaves a few values below 0.
_MOST_MEDIAN_POWER = 1.0
_MOST_MEDIAN_RATIO = 30.0  # of a band such as VV/VH
_MOST_UNNAMED_BANDS = 2
_USUAL_DECIBELS = (-35, -3)
_USUAL_POLARISATION_GAP = (3, 15)

# In decibels. Optical bands may spread as far, or be as rough, but not both.
_LOOK_SIDE = 256
_FEWEST_PAIRS = 500
_ROUGH = 0.6  # between neighbours in the brighter half
_WIDE = 4.0  # the standard deviation
_LONG_TAIL = 7.0  # from the upper quartile to the brightest thousandth
_SPECKLED = 1.2  # as rough as this needs no tail


def named_as_radar(band: Band, description: Description) -> bool:
    """Whether a band is backscatter by its name, its sensor or, if it has no name, by that of its file."""
    if why_no_band(band.name):
        return False
    if _RADAR_NAME.search(band.name):
        return True
    if band.named:
        return False
    file_name = description.offered(band).file_name
    return description.sensor == SENTINEL1.name or bool(_RADAR_FILE.search(file_name or description.name))


def is_ratio(band: Band) -> bool:
    """Whether a band is named for two polarisations, as VV/VH is."""
    return len(re.findall(r"[hv]{2}", band.name.lower())) > 1


def could_be_power(values: np.ndarray, is_ratio: bool = False) -> bool:
    """Whether one band's values are small and positive. Decibels are negative, and amplitudes large."""
    values = values[np.isfinite(values) & (values != 0)]
    if not values.size or np.mean(values > 0) < _LEAST_POSITIVE_SHARE:
        return False
    most = _MOST_MEDIAN_RATIO if is_ratio else _MOST_MEDIAN_POWER
    return bool(np.median(values) < most)


def could_be_decibels(values: np.ndarray) -> bool:
    """Whether one band's values lie where those of backscatter in decibels do."""
    values = values[np.isfinite(values)]
    least, most = _USUAL_DECIBELS
    return bool(values.size and least < np.median(values) < most)


def looks_like_two_polarisations(values: np.ndarray) -> bool:
    """Whether unnamed (bands, pixels) are two in decibels, of which one is as much weaker as a crossed one is."""
    if len(values) != 2 or not all(map(could_be_decibels, values)):
        return False
    first, second = np.nanmedian(values, axis=1)
    least, most = _USUAL_POLARISATION_GAP
    return bool(least < abs(first - second) < most)


def looks_like_power(scene: Scene, values: np.ndarray) -> bool:
    """Whether bands that say nothing of themselves have radar's range in their (bands, pixels), and its speckle."""
    bands = scene.info.band_set.bands
    if len(bands) > _MOST_UNNAMED_BANDS or any(band.named or band.wavelength for band in bands):
        return False
    if not all(map(could_be_power, values)):
        return False
    pixels = scene.read(middle_of(scene, _LOOK_SIDE).info.extent)
    images = decibels(np.where(pixels.valid, pixels.values, np.nan))
    return all(map(_is_speckled, images, decibels(values)))


def _is_speckled(image: np.ndarray, levels: np.ndarray) -> bool:
    if np.count_nonzero(np.isfinite(image)) < _FEWEST_PAIRS:
        return False
    steps = np.abs(np.diff(image))[image[:, 1:] > np.nanmedian(image)]
    steps = steps[np.isfinite(steps)]
    if not steps.size or np.nanstd(levels) < _WIDE:
        return False
    roughness = np.median(steps)
    quartile, top = np.nanquantile(levels, (0.75, 0.999))
    return bool(roughness > _SPECKLED or (roughness > _ROUGH and top - quartile > _LONG_TAIL))
