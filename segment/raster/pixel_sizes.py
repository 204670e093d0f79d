"""One size for all the pixels of a grid: that of its middle pixel, in step with the areas that are reported."""

import math

from segment.base.options import SQUARE_METRES_PER_HECTARE
from segment.base.window import Window
from segment.raster.grid import Grid
from segment.raster.ground import PixelAreas, pixel_metres


def pixel_square_metres(grid: Grid) -> float | None:
    """The area of the middle pixel, or None if that is not on the ground."""
    areas = PixelAreas.of(grid)
    if areas is None:
        return None
    middle = Window(0, 1, 0, 1).moved(grid.height // 2, grid.width // 2)
    _, hectares = next(areas.strips(middle))
    return float(hectares[0]) * SQUARE_METRES_PER_HECTARE or None


def pixel_sides(grid: Grid) -> tuple[float, float] | None:
    """A width and a height in metres that have the middle pixel's proportions and its area, or None likewise."""
    area = pixel_square_metres(grid)
    sides = pixel_metres(grid)
    if area is None or sides is None:
        return None
    width, height = sides
    factor = math.sqrt(area / (width * height))
    return width * factor, height * factor
