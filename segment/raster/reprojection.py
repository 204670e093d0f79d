"""Bring polygons, lines and points from their own CRS into that of a grid.

A polygon is first cut down to the grid's surroundings, in its own CRS, where its edges are straight. What is left gets
enough vertices to bend, and goes by way of degrees, where the ends of the map are easy to find.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from rasterio.crs import CRS

from segment.raster.grid import Bounds, Grid
from segment.raster.projection import (
    HAIR,
    HALF_TURN,
    POLE,
    TURN,
    cut_meridian,
    geographic,
    is_on_a_globe,
    moved,
    world_width,
)
from segment.raster.surroundings import surroundings

# An edge that spans most of the globe, in a polygon far less tall, is one that steps over 180 degrees.
_LEAST_LEAP = 300
_MOST_HEIGHT_OF_LEAPING = 40
_CUT_STEP = 0.25  # in degrees, along the edge of a map
_HALVINGS = 12
_TURNS = np.arange(-2, 3)  # of the globe, by which two longitudes of one place may differ
# Round a pole, the two sides of 180 degrees meet on a line of pixel centres, which rounding could leave out of both.
_NUDGE = (1e-6, 3e-6)


class Parts(NamedTuple):
    """Single points, lines and polygons."""

    geometries: np.ndarray
    features: np.ndarray  # the number, from 0, of the feature that each is part of

    @classmethod
    def of(cls, geometries: np.ndarray, features: np.ndarray) -> "Parts":
        """Take apart multiple geometries and collections, and leave out what is missing or empty."""
        while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
            geometries, owners = shapely.get_parts(geometries, return_index=True)
            features = features[owners]
        present = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        return cls(geometries[present], features[present])

    @classmethod
    def joined(cls, groups: Sequence["Parts"]) -> "Parts":
        """The parts of all groups, in the order of their features."""
        geometries = np.concatenate([np.empty(0, object), *(group.geometries for group in groups)])
        features = np.concatenate([np.empty(0, int), *(group.features for group in groups)])
        return cls(geometries, features).take(features.argsort(kind="stable"))

    def take(self, chosen: np.ndarray) -> "Parts":
        """Some of the parts, by their numbers or by a boolean for each."""
        return Parts(self.geometries[chosen], self.features[chosen])

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Parts":
        """The parts with a function applied to all their (vertices, 2)."""
        return Parts(shapely.transform(self.geometries, function), self.features)

    def shifted(self, x: float) -> "Parts":
        """The parts moved east."""
        if not x:
            return self
        return self.mapped(lambda points: np.add(points, (x, 0)))

    def near(self, box: Bounds) -> "Parts":
        """The parts whose own box meets this one."""
        bounds = shapely.bounds(self.geometries)
        meets = (bounds[:, :2] <= box[2:]) & (bounds[:, 2:] >= box[:2])
        return self.take(meets.all(axis=1))

    def clipped(self, box: Bounds) -> "Parts":
        """What lies in a box of each line and polygon."""
        near = self.near(box)
        frame = shapely.box(*box)
        crossing = ~shapely.covers(frame, shapely.envelope(near.geometries))
        geometries = near.geometries.copy()
        geometries[crossing] = shapely.intersection(shapely.make_valid(geometries[crossing]), frame)
        pieces = Parts.of(geometries, np.arange(len(geometries)))
        # A polygon that only touches the box leaves a line or a point.
        own_dimensions = shapely.get_dimensions(near.geometries)[pieces.features]
        pieces = pieces.take(shapely.get_dimensions(pieces.geometries) == own_dimensions)
        return Parts(pieces.geometries, near.features[pieces.features])


def on_grid(parts: Parts, crs: CRS, grid: Grid) -> Parts:
    """Parts in the CRS of a grid. Lines and polygons far from it are left out. A point with no place there is NaN."""
    assert grid.crs is not None
    are_points = shapely.get_dimensions(parts.geometries) == 0
    points = parts.take(are_points).mapped(lambda own: points_on_grid(own, crs, grid))
    outlines = parts.take(~are_points)
    if crs.is_geographic:
        outlines = _across_180_degrees(outlines)
    if crs != grid.crs:
        outlines = _reprojected(outlines, crs, grid)
    return Parts.joined([points, *_at_each_turn(outlines, grid)])


def points_on_grid(points: np.ndarray, crs: CRS, grid: Grid) -> np.ndarray:
    """(points, 2) in the CRS of a grid, at the turn of the globe that is nearest to it. NaN if they have no place."""
    assert grid.crs is not None
    placed = points.copy()
    if not points.size:
        return placed
    if crs != grid.crs:
        placed = moved(points, crs, grid.crs)
    if period := world_width(grid.crs):
        west, _, east, _ = grid.bounds
        turns = np.round((placed[:, 0] - (west + east) / 2) / period)
        placed[:, 0] -= turns * period
    return placed


def _at_each_turn(parts: Parts, grid: Grid) -> list[Parts]:
    """The parts that meet a grid, including those that do so a whole turn of the globe away."""
    assert grid.crs is not None
    period = world_width(grid.crs)
    if not period:
        return [parts.near(grid.bounds)]
    west, south, east, north = grid.bounds
    shifts = period * _TURNS
    return [parts.near((west - shift, south, east - shift, north)).shifted(shift) for shift in shifts]


def _across_180_degrees(parts: Parts) -> Parts:
    """Make whole the polygons in degrees whose longitudes leap from one end of the map to the other."""
    west, south, east, north = shapely.bounds(parts.geometries).T
    suspect = (east - west > _LEAST_LEAP) & (north - south < _MOST_HEIGHT_OF_LEAPING)
    geometries = parts.geometries.copy()
    for at in np.flatnonzero(suspect):
        outline = shapely.get_coordinates(shapely.get_exterior_ring(geometries[at]))
        steps = np.abs(np.diff(outline[:, 0]))
        if steps.size and _LEAST_LEAP < steps.max() < TURN - HAIR:  # A whole turn is the side of a belt.
            geometries[at] = _unwrapped(geometries[at])
    return Parts.of(geometries, parts.features)


def _reprojected(parts: Parts, crs: CRS, grid: Grid) -> Parts:
    """The lines and polygons around a grid, in its CRS."""
    target = grid.crs
    assert target is not None
    if not parts.geometries.size or not is_on_a_globe(target):
        return Parts.joined([])
    around = surroundings(grid, crs)
    degrees = geographic(target)
    pieces = max(around.pieces, surroundings(grid, degrees).pieces)
    near = Parts.joined([_densified(parts.clipped(box), box, pieces) for box in around.boxes])
    if not near.geometries.size:
        return near

    middle = np.array([grid.affine @ (grid.width / 2, grid.height / 2)])
    refuge = moved(middle, target, crs)
    if target.is_geographic:
        return _without_leaps(_projected(near, crs, target, refuge))
    in_degrees = _without_leaps(_projected(near, crs, degrees, refuge))
    return _from_degrees(in_degrees, target, refuge=moved(middle, target, degrees))


def _from_degrees(parts: Parts, target: CRS, refuge: np.ndarray) -> Parts:
    """Project parts whose longitudes may run past 180 degrees."""
    meridian = cut_meridian(target)
    if meridian is not None:
        parts = _cut_along(parts, meridian)
        refuge = refuge.copy()
        refuge[:, 0] = meridian - (meridian - refuge[:, 0]) % TURN
    projected = _projected(parts, geographic(target), target, refuge)
    return projected.mapped(lambda points: np.add(points, _NUDGE))


def _densified(parts: Parts, box: Bounds, pieces: int) -> Parts:
    """The parts with their edges cut so that this many pieces span a box, in each direction."""
    west, south, east, north = box
    size = np.array([east - west, north - south])
    in_square = parts.mapped(lambda points: points / size)
    dense = Parts(shapely.segmentize(in_square.geometries, 1 / pieces), parts.features)
    return dense.mapped(lambda points: points * size)


def _projected(parts: Parts, source: CRS, target: CRS, refuge: np.ndarray) -> Parts:
    """Parts in another CRS. A vertex beyond its horizon is drawn in towards `refuge`, until it has a place."""

    def project(points: np.ndarray) -> np.ndarray:
        placed = moved(points, source, target)
        lost = np.flatnonzero(np.isnan(placed[:, 0]))
        if lost.size:
            placed[lost] = _at_horizon(points[lost], refuge, source, target)
        return np.nan_to_num(placed)

    return parts.mapped(project)


def _at_horizon(beyond: np.ndarray, refuge: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    """On the way from `refuge` to each point, the last place that the target CRS shows."""
    way = beyond - refuge
    reached = np.repeat(refuge, len(beyond), axis=0)
    for halving in range(1, _HALVINGS + 1):
        further = reached + way / 2**halving
        shown = ~np.isnan(moved(further, source, target)[:, 0])
        reached[shown] = further[shown]
    return moved(reached, source, target)


def _without_leaps(parts: Parts) -> Parts:
    """Make whole the polygons in degrees, with short edges, whose longitudes PROJ has wrapped round."""
    west, _, east, _ = shapely.bounds(parts.geometries).T
    are_polygons = shapely.get_type_id(parts.geometries) == shapely.GeometryType.POLYGON
    geometries = parts.geometries.copy()
    for at in np.flatnonzero(are_polygons & (east - west > HALF_TURN)):
        geometries[at] = _unwrapped(geometries[at])
    return Parts.of(geometries, parts.features)


def _unwrapped(polygon: shapely.Polygon) -> shapely.Geometry:
    """A polygon in degrees whose edges each take the short way round, running past 180 degrees if need be."""
    whole = _unwrapped_ring(polygon.exterior)
    for ring in polygon.interiors:
        hole = _unwrapped_ring(ring)
        for shift in TURN * _TURNS:
            whole = whole.difference(shapely.transform(hole, lambda points, x=shift: np.add(points, (x, 0))))
    return whole


def _unwrapped_ring(ring: shapely.LinearRing) -> shapely.Geometry:
    points = shapely.get_coordinates(ring)
    points[:, 0] = np.unwrap(points[:, 0], period=TURN)
    first = points[0, 0]
    last = points[-1, 0]
    if abs(last - first) > HALF_TURN:  # It goes round a pole.
        pole = math.copysign(POLE, points[:, 1].mean())
        points = np.vstack([points, (last, pole), (first, pole)])
    else:
        points[-1] = points[0]
    return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)


def _cut_along(parts: Parts, meridian: float) -> Parts:
    """Parts in degrees, cut so that each piece lies on one side of a meridian."""
    sides = []
    for east in meridian + TURN * _TURNS:
        side = parts.clipped((east - TURN + HAIR, -POLE, east - HAIR, POLE))
        sides.append(side.shifted(meridian - east))
    cut = Parts.joined(sides)
    return Parts(shapely.segmentize(cut.geometries, _CUT_STEP), cut.features)
