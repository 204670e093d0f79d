"""Measures of the shapes of polygons."""

import math

import numpy as np
import shapely


def shape_measures(polygons: np.ndarray) -> dict[str, np.ndarray]:
    """The measures that have no unit, by name. The polygons' two coordinates must be in one unit of length."""
    areas = shapely.area(polygons)
    hulls = shapely.convex_hull(polygons)
    rectangles = shapely.oriented_envelope(hulls)
    corners = shapely.get_coordinates(rectangles).reshape(len(polygons), -1, 2)
    sides = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2)
    return {
        "compactness": 4 * math.pi * areas / shapely.length(polygons) ** 2,
        "elongation": sides.max(axis=1) / sides.min(axis=1),
        "rectangularity": np.minimum(areas / sides.prod(axis=1), 1),
        "solidity": np.minimum(areas / shapely.area(hulls), 1),
    }
