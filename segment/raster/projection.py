"""Points from one CRS to another, and what PROJ shows of a CRS's ellipsoid and of its edge."""

import json
import math
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.warp import transform

from segment.raster.access import GDAL_ERRORS, environment

TURN = 360.0
HALF_TURN = 180.0
POLE = 90.0
HAIR = 1e-8  # in degrees; enough to be on one side of a meridian

_LEAST_GAP = 1000  # in map units, between the two sides of a meridian along which a projection is cut
_DATUM_KEYS = ("datum", "datum_ensemble")
_GEOCENTRIC_AXES = [
    {"name": axis, "abbreviation": axis, "direction": f"geocentric{axis}", "unit": "metre"} for axis in "XYZ"
]
_GEOGRAPHIC_AXES = [
    {"name": "Longitude", "abbreviation": "lon", "direction": "east", "unit": "degree"},
    {"name": "Latitude", "abbreviation": "lat", "direction": "north", "unit": "degree"},
]


def moved(points: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    """(points, 2 or 3) in another CRS, with NaN for each point that has no place there."""
    result = np.full(points.shape, np.nan)
    known = np.isfinite(points).all(axis=1)
    if known.any():
        with environment():
            result[known] = _moved_or_infinite(points[known], source, target)
    result[~np.isfinite(result).all(axis=1)] = np.nan
    return result


def _moved_or_infinite(points: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    try:
        return np.column_stack(transform(source, target, *points.T))
    except GDAL_ERRORS:
        if len(points) == 1:
            return np.full(points.shape, np.inf)
    # One point fails a whole call. After a few such failures GDAL gives infinity instead, which ends the halving.
    halves = [_moved_or_infinite(half, source, target) for half in np.array_split(points, 2)]
    return np.concatenate(halves)


def is_on_a_globe(crs: CRS) -> bool:
    """Whether a CRS's coordinates are places on a planet, unlike those of a building site."""
    return bool(crs.is_geographic or crs.is_projected)


def geocentric(crs: CRS) -> CRS:
    """X, Y and Z in metres from the centre of a CRS's own ellipsoid."""
    return CRS.from_wkt(_on_same_datum(crs.wkt, cartesian=True))


def geographic(crs: CRS) -> CRS:
    """Longitude and latitude in degrees on a CRS's own ellipsoid."""
    return CRS.from_wkt(_on_same_datum(crs.wkt, cartesian=False))


@lru_cache(maxsize=256)
def _on_same_datum(wkt: str, cartesian: bool) -> str:
    """It gives text, because threads cannot share a CRS."""
    kind = "GeographicCRS"
    system = {"subtype": "ellipsoidal", "axis": _GEOGRAPHIC_AXES}
    if cartesian:
        kind = "GeodeticCRS"
        system = {"subtype": "Cartesian", "axis": _GEOCENTRIC_AXES}
    with environment():
        datum = _datum(CRS.from_wkt(wkt).to_dict(projjson=True))
        description = {"type": kind, "name": "unknown", "coordinate_system": system, **datum}
        return str(CRS.from_user_input(json.dumps(description)).to_wkt(version="WKT2_2019"))


def _datum(description: dict[str, Any]) -> dict[str, Any]:
    """The entry for the horizontal datum, out of the PROJJSON of a CRS that may be built on others."""
    if "components" in description:
        return _datum(description["components"][0])
    if inner := description.get("source_crs") or description.get("base_crs"):
        return _datum(inner)
    return {key: description[key] for key in _DATUM_KEYS if key in description}


def full_turn(crs: CRS) -> float:
    """360 degrees in the units of a geographic CRS."""
    _, radians_per_unit = crs.units_factor
    return round(math.tau / radians_per_unit, 6)


def cut_meridian(crs: CRS) -> float | None:
    """The longitude along which a projection tears the globe, as Mercator does at 180 degrees, or which it hides.

    None if the projection is whole there.
    """
    meridian = _far_meridian(crs)
    if (np.abs(_gaps_across(meridian, crs)) < _LEAST_GAP).all():
        return None
    return meridian


def world_width(crs: CRS) -> float | None:
    """The step in x that leads to the same place again, in degrees or a cylindrical projection. None in others."""
    if crs.is_geographic:
        return full_turn(crs)
    if not crs.is_projected:
        return None
    low, high = _gaps_across(_far_meridian(crs), crs)
    if low > _LEAST_GAP and math.isclose(low, high):
        return float(low) * TURN / (TURN - 2 * HAIR)
    return None


def _far_meridian(crs: CRS) -> float:
    return float(crs.to_dict().get("lon_0", 0)) + HALF_TURN


def _gaps_across(meridian: float, crs: CRS) -> np.ndarray:
    """How far x jumps back on crossing a meridian eastwards, at a low latitude and at a high one."""
    latitudes = np.array([10.0, 50.0])
    points = np.column_stack([np.repeat([meridian - HAIR, meridian + HAIR], 2), np.tile(latitudes, 2)])
    x = moved(points, geographic(crs), crs)[:, 0]
    return np.asarray(x[:2] - x[2:])
