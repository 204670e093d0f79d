"""Outlines that are traced strip by strip, against GDAL's of the whole raster."""

import os

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.errors import RasterioIOError
from rasterio.features import shapes

from segment.raster import polygons
from tests import scenes


def described(value, polygon):
    """All that must be the same: the rings, where the outer one starts, and which way each runs."""
    return int(value), polygon.normalize().wkt, polygon.exterior.wkt, [ring.is_ccw for ring in polygon.interiors]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 50), st.integers(1, 50)),
    strip_pixels=st.sampled_from([1, 150, 10_000]),
    background=st.sampled_from([0, 1]),
)
def test_the_outlines_are_gdals(tmp_path_factory, seed, shape, strip_pixels, background):
    """Noise near its percolation threshold is full of holes, and of corners that touch."""
    noise = np.random.default_rng(seed).choice(4, shape, p=[0.1, 0.1, 0.62, 0.18]).astype("uint8")
    path = scenes.write(tmp_path_factory.mktemp("traced") / "labels.tif", noise)
    traced = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(polygons, "_STRIP_PIXELS", strip_pixels)
        for values, corners, *starts in polygons.trace(path, background):
            found = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners.T.astype(float, order="C"), starts)
            assert shapely.is_valid(found).all()
            traced += map(described, values, found)
    expected = [described(value, shapely.geometry.shape(ring)) for ring, value in shapes(noise, noise > background)]
    assert sorted(traced) == sorted(expected)


def test_a_patch_is_let_go_before_later_blocks_are_read(tmp_path):
    objects = np.ones((1536, 512), "uint32")
    objects[10:20, 10:20] = 2
    path = scenes.write(tmp_path / "objects.tif", objects, tiled=True, blockxsize=512, blockysize=512)
    os.truncate(path, os.path.getsize(path) // 2)
    traced = polygons.trace(path)
    assert next(traced).values.tolist() == [2]
    with pytest.raises(RasterioIOError):
        next(traced)
