"""Masks and references: a second raster or a set of shapes, brought onto a scene's grid."""

import numpy as np

from segment.base.urls import redact
from segment.errors import EmptySceneError, InputError
from segment.raster.overlaid import Overlaid
from segment.raster.shapes import Shapes, is_vector
from segment.scenes.assets import Area, Scene
from segment.scenes.scene import LATTICE


def open_area(path: str, scene: Scene) -> Area:
    """The pixels inside the polygons of a file, or where a raster is neither 0 nor nodata."""
    if is_vector(path):
        shapes = Shapes.read(path, scene.grid)
        if not (shapes.dimensions == 2).all():
            raise InputError(f"{redact(path)} holds points or lines, which enclose nothing. Give polygons as the mask.")
        extent, inside = shapes.extent, lambda window: shapes.burn(window) > 0
    else:
        raster = Overlaid.open(path, scene.grid, scene.handles)
        extent, inside = raster.extent, lambda window: np.nan_to_num(raster.read(window)) != 0
    if not extent.size:
        raise EmptySceneError(f"The mask {redact(path)} does not overlap {scene.name}. Check its place and its CRS.")
    return Area(extent.snap(*LATTICE).clip(scene.grid.window), inside)
