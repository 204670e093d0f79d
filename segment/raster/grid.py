"""Where pixels lie on the ground, and how much ground each covers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from segment.base.window import Window

_RADIUS, _ECCENTRICITY = 6378137.0, 0.0818191908426215  # WGS 84


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine | None = None
    crs: CRS | None = None
    gcps: tuple[Any, Any] = field(default=((), None), compare=False)  # points and their CRS
    rpcs: Any = field(default=None, compare=False)

    @classmethod
    def of(cls, dataset: Any) -> "Grid":
        transform = (
            None if dataset.transform == Affine.identity() or dataset.transform.is_degenerate else dataset.transform
        )
        return cls(dataset.height, dataset.width, transform, dataset.crs or None, dataset.gcps, dataset.rpcs)

    @property
    def window(self) -> Window:
        return Window(0, self.height, 0, self.width)

    @property
    def affine(self) -> Affine:
        """Pixel to map coordinates, which are pixels again on a grid without a transform."""
        return self.transform or Affine.identity()

    @property
    def pixel_size(self) -> tuple[float, float]:
        """Width and height, in the units of the CRS."""
        return math.hypot(self.affine.a, self.affine.d), math.hypot(self.affine.b, self.affine.e)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        xs, ys = zip(*(self.affine @ (x, y) for x in (0, self.width) for y in (0, self.height)), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def profile(self) -> dict[str, Any]:
        """The keywords that give a new dataset this grid."""
        profile = {"height": self.height, "width": self.width, "crs": self.crs, "rpcs": self.rpcs}
        if self.transform:  # A GeoTIFF holds a transform or control points, not both.
            return profile | {"transform": self.transform}
        points, crs = self.gcps
        return profile | ({"gcps": points, "crs": crs or CRS()} if points else {})

    def scaled(self, height: int, width: int, across: float, down: float) -> "Grid":
        """A grid from the same corner whose pixels are `across` by `down` of these."""
        return replace(self, height=height, width=width, transform=self.affine @ Affine.scale(across, down), rpcs=None)

    def part(self, window: Window) -> "Grid":
        return Grid(*window.shape, self.affine @ Affine.translation(window.left, window.top), self.crs)

    def covering(self, bounds: tuple[float, float, float, float]) -> Window:
        """The pixels that a box in map coordinates touches."""
        columns, rows = zip(*(~self.affine @ (x, y) for x in bounds[::2] for y in bounds[1::2]), strict=True)
        box = Window(math.floor(min(rows)), math.floor(max(rows)) + 1, math.floor(min(columns)), int(max(columns)) + 1)
        return box.clip(self.window)

    @property
    def measurable(self) -> bool:
        return bool(self.transform and self.crs and (self.crs.is_geographic or self.crs.is_projected))

    def equal_area(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map coordinates as metres in a plane that keeps areas."""
        assert self.crs is not None
        factor = self.crs.units_factor[1]
        if self.crs.is_geographic:
            longitude, sine = x * factor, np.sin(np.clip(y * factor, -np.pi / 2, np.pi / 2))
        elif _is_web_mercator(self.crs):
            longitude, sine = x / _RADIUS, np.tanh(y / _RADIUS)
        else:
            return x * factor, y * factor
        e = _ECCENTRICITY
        authalic = (1 - e**2) * (sine / (1 - (e * sine) ** 2) + np.arctanh(e * sine) / e)
        return _RADIUS * longitude, _RADIUS * authalic / 2

    def row_hectares(self) -> np.ndarray | None:
        """The area of one pixel in each row, or None where the grid has no ground units."""
        if not self.measurable:
            return None
        rows, middle = np.arange(self.height), np.full(self.height, self.width // 2)
        corners = [(middle + right, rows + down) for right, down in ((0, 0), (1, 0), (0, 1))]
        (x, y), (x1, y1), (x2, y2) = (self.equal_area(*(self.affine @ corner)) for corner in corners)
        return np.abs((x1 - x) * (y2 - y) - (x2 - x) * (y1 - y)) / 10_000

    def pixel_metres(self) -> tuple[float, float] | None:
        """The ground width and height of the middle pixel."""
        if (hectares := self.row_hectares()) is None:
            return None
        assert self.crs is not None
        across, down = self.pixel_size
        if self.crs.is_geographic:
            across *= math.cos((self.affine @ (self.width / 2, self.height / 2))[1] * self.crs.units_factor[1])
        factor = math.sqrt(hectares[self.height // 2] * 10_000 / abs(across * down))
        return across * factor, down * factor


def _is_web_mercator(crs: CRS) -> bool:
    wkt = crs.wkt.lower()
    return any(name in wkt for name in ("pseudo-mercator", "pseudo mercator", "auxiliary_sphere", "nadgrids=@null"))


def overlaps(bounds: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each box of (boxes, 4), from west to east: the later boxes it meets, and shared over joint area."""
    order = np.argsort(bounds[:, 0], kind="stable")
    boxes = bounds[order]
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for at, end in enumerate(np.searchsorted(boxes[:, 0].copy(), boxes[:, 2])):
        later = boxes[at + 1 : end]
        sides = np.minimum(later[:, 2:], boxes[at, 2:]) - np.maximum(later[:, :2], boxes[at, :2])
        shared = sides.clip(0).prod(axis=1)
        ratio = shared / (areas[at] + areas[at + 1 : end] - shared)
        met = ratio > 1e-7  # Neighbours that only touch share a rounding error.
        yield int(order[at]), order[at + 1 : end][met], ratio[met]
