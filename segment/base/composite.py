"""Which bands make a colour picture of a scene."""

from collections.abc import Sequence

import numpy as np

from segment.base.bands import Band

GAMMA = 0.75  # lightens the stretched bands

_COMPOSITES = {
    "Natural colour": ("red", "green", "blue"),
    "Colour infrared": ("nir", "red", "green"),
    "Short-wave infrared": ("swir1", "nir", "red"),
}
_SPECTROMETER_BANDS = 24
_SPECTROMETER_RGB = (0.14, 0.09, 0.04)  # how far along its bands these lie, if it spans 400 to 2500 nm
_BRIGHTEST_FRACTION = 1.5


def stretched(values: np.ndarray, black: float, white: float) -> np.ndarray:
    """A band's values as levels from 0 to 255."""
    levels = (values - black) / (white - black or 1)
    levels = np.fmin(np.fmax(levels, 0), 1)  # Unlike clip, these also drop NaN.
    return np.asarray(255 * levels.astype(np.float32) ** GAMMA)


def named_composites(bands: Sequence[Band]) -> dict[str, list[int]]:
    """The usual combinations that these bands can make, by their titles."""
    roles = [band.role for band in bands]
    found = {}
    for title, wanted in _COMPOSITES.items():
        if set(wanted) <= set(roles):
            found[title] = [roles.index(role) for role in wanted]
    return found


def composite_bands(bands: Sequence[Band], stretch: np.ndarray) -> list[int]:
    """The bands to show as red, green and blue."""
    if named := named_composites(bands):
        return next(iter(named.values()))

    own = [band for band in bands if not band.layer]
    count = sum(band.date == own[0].date for band in own)
    if count < 3:  # Several dates of an index make a better picture than one.
        count = len(own)
    if count < 3:
        return [0, count - 1, count - 1]
    if count > _SPECTROMETER_BANDS:
        return [round(share * count) for share in _SPECTROMETER_RGB]
    # Cameras store red first, in bytes; satellites store blue first.
    if count <= 4 and _BRIGHTEST_FRACTION < stretch[:, :count].max() <= 255:
        return [0, 1, 2]
    return [2, 1, 0]
