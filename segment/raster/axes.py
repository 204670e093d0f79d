"""From the coordinates of pixel centres along rows and columns to a transform."""

from typing import NamedTuple

import numpy as np
from affine import Affine
from rasterio.crs import CRS

ROW_NAMES = ("y", "lat", "latitude", "northing")  # of the dimension that runs down a map
COLUMN_NAMES = ("x", "lon", "longitude", "easting")
LATITUDE_NAMES = ("lat", "latitude")

_MOST_UNEVEN = 0.25  # of a pixel
_SAME_PLACE = 0.01  # of a pixel
_POLE = 90
_FULL_TURN = 360


class Axis(NamedTuple):
    """Where the pixels of a row or a column lie."""

    edge: float  # the outer side of the first one
    step: float

    def centres(self, count: int) -> np.ndarray:
        """The coordinates of the first pixels."""
        return self.edge + self.step * (np.arange(count) + 0.5)

    def fits(self, centres: np.ndarray, tolerance: float = _SAME_PLACE) -> bool:
        """Whether pixels lie at these coordinates, to a share of a pixel or as nearly as their type can say."""
        rounding = float(np.spacing(np.abs(centres).max()))
        errors = np.abs(centres - self.centres(len(centres)))
        return bool(errors.max() <= abs(self.step) * tolerance + rounding)


def axis_through(centres: np.ndarray, known_step: float) -> Axis | None:
    """The axis of evenly spaced coordinates, or None if they are uneven. It has `known_step` if that fits them."""
    first = float(centres[0])
    known = Axis(first - known_step / 2, known_step)
    if known.fits(centres):
        return known
    step = (float(centres[-1]) - first) / max(len(centres) - 1, 1)
    measured = Axis(first - step / 2, step)
    if step and measured.fits(centres, _MOST_UNEVEN):
        return measured
    return None


def transform_of(columns: Axis, rows: Axis) -> Affine:
    """The transform of a grid that is not rotated."""
    return Affine(columns.step, 0, columns.edge, 0, rows.step, rows.edge)


def degrees_crs() -> CRS:
    """The CRS of latitudes and longitudes that name none. CF leaves it open, and other readers take WGS 84."""
    return CRS.from_epsg(4326)


def could_be_degrees(transform: Affine, height: int, width: int) -> bool:
    """Whether the centres of a grid's pixels are all in the range of longitudes and latitudes."""
    corners = (transform @ (0.5, 0.5), transform @ (width - 0.5, height - 0.5))
    return all(abs(x) <= _FULL_TURN and round(abs(y), 3) <= _POLE for x, y in corners)
