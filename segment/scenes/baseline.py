"""The 1000 that Sentinel-2 adds to its numbers from processing baseline 04.00, where no metadata tells of it.

The date cannot settle it: old scenes were processed again, and some providers take the 1000 off.
"""

from collections.abc import Sequence

import numpy as np

from segment.base.bands import Band

OFFSET = -1000.0
QUANTIFICATION = 10_000

_FIRST_BASELINE_WITH_OFFSET = 400
_DARKEST_SHARE = 0.005
# All in stored numbers. Correcting for the air leaves some reflectance a little below 0.
_TOO_DARK_FOR_OFFSET = 800
_TOO_DARK_FOR_ITS_NAME = 500
_LEAST_VISIBLE_WITH_OFFSET = 950
_MOST_WATER_INFRARED = 1400
_WATER_VISIBLE_OVER_INFRARED = 100
_MOST_LEAF_RED = 1600
_LEAF_NIR_OVER_RED = 2200
_SHIFT_TOLERANCE = 250


def without_fill(values: np.ndarray) -> np.ndarray:
    """(bands, pixels) without those that are 0 in a band, as the coarser bands are along the edge of a clip."""
    complete = (values != 0).all(axis=0)
    if complete.any():
        return values[:, complete]
    return values


def darkest_values(values: np.ndarray) -> np.ndarray:
    """The darkest of each of (bands, pixels), but for stray ones."""
    return np.rint(np.quantile(values, _DARKEST_SHARE, axis=1))


def offset_by_name(baseline: int | None, values: np.ndarray) -> float | None:
    """The offset of a baseline, unless the (bands, pixels) show that it has been taken off."""
    if baseline is None:
        return None
    if baseline < _FIRST_BASELINE_WITH_OFFSET or darkest_values(values).min() < _TOO_DARK_FOR_ITS_NAME:
        return 0.0
    return OFFSET


def offset_by_values(bands: Sequence[Band], values: np.ndarray) -> float | None:
    """The offset that (bands, pixels) show. None if they are only bright, as a desert is with or without it."""
    if darkest_values(values).min() < _TOO_DARK_FOR_OFFSET:
        return 0.0
    by_role = {band.role: row.astype(np.float64) for band, row in zip(bands, values, strict=True)}
    visible = [by_role[role] for role in ("blue", "green", "red") if role in by_role]
    if not visible or darkest_values(np.array(visible)).min() < _LEAST_VISIBLE_WITH_OFFSET:
        return None

    # Water and leaves are nearly black in some band, so they show what black is stored as.
    dark_cover = np.zeros(values.shape[1], bool)
    for role in ("nir", "nir2", "swir1", "swir2"):
        if role in by_role:
            limit = np.minimum(visible[0] - _WATER_VISIBLE_OVER_INFRARED, _MOST_WATER_INFRARED)
            dark_cover |= by_role[role] < limit
    if "red" in by_role and "nir" in by_role:
        limit = np.minimum(by_role["nir"] - _LEAF_NIR_OVER_RED, _MOST_LEAF_RED)
        dark_cover |= by_role["red"] < limit
    if dark_cover.mean() > _DARKEST_SHARE:
        return OFFSET
    return None


def differ_by_offset(darkest: np.ndarray, other_darkest: np.ndarray) -> bool:
    """Whether one scene's darkest values lie about 1000 from another's in every band, as no two covers do."""
    shifts = darkest - other_darkest
    return any((np.abs(shifts - shift) < _SHIFT_TOLERANCE).all() for shift in (OFFSET, -OFFSET))
