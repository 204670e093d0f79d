"""Polygons that are drawn a window at a time, against GDAL's drawing of them whole."""

import numpy as np
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.features import rasterize

from segment.raster.grid import Grid
from segment.raster.rings import Burner, Rings


@settings(max_examples=30)
@given(seed=st.integers(0, 999), side=st.integers(7, 60), angle=st.sampled_from([0, 30]))
def test_windows_add_up_to_the_whole(seed, side, angle):
    """The rings wander in and out of the grid, and cross themselves."""
    rng = np.random.default_rng(seed)
    grid = Grid(90, 110, Affine.rotation(angle) @ Affine.scale(1, -1))

    def ring(step):
        return grid.coordinates(*(rng.uniform(0, 100, (2, 1)) + rng.normal(0, step, (2, 150)).cumsum(axis=1)))

    polygons = np.array([shapely.Polygon(ring(9), [ring(1), ring(2)]) for _ in range(3)])
    numbers = np.array([1, 300, 70_000])
    burner = Burner(polygons, numbers)
    drawn = np.zeros(grid.window.shape, np.uint32)
    for window in grid.window.cut(side, side):
        drawn[window.within(grid.window)] = burner.burn(grid, window)
    expected = rasterize(zip(polygons, numbers, strict=True), drawn.shape, transform=grid.affine, dtype="uint32")
    assert np.array_equal(drawn, expected)


def test_a_box_keeps_few_of_a_long_outlines_vertices():
    circle = shapely.Point(0, 0).buffer(100, quad_segs=10_000)
    assert len(Rings.of(np.array([circle])).near((-5, -5, 5, 5)).vertices) < 20
