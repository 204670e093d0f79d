"""Arrays are read the right way round, and DataArrays lie where their coordinates say."""

import numpy as np
import pytest
import rioxarray
import xarray
from affine import Affine

import segment
from tests import scenes
from tests.inputs.reading import opened, read_whole, source_of
from tests.scenes import write


def cube(bands, rows, columns):
    """Part of a real scene, with as many bands as a spectrometer's."""
    with rioxarray.open_rasterio(scenes.OLINDA) as data:
        real = data[:, :rows, :columns].astype("float32").assign_coords(band=np.linspace(0, 1, 6))
        smooth = real.interp(band=np.linspace(0, 1, bands)).values
    return smooth + np.random.default_rng(0).normal(0, 0.3, smooth.shape)


@pytest.fixture
def data(tmp_path, values):
    with rioxarray.open_rasterio(write(tmp_path / "a.tif", values, ["blue", "green", "red", "nir"])) as data:
        return data.load()


SHAPES = [(3, 40, 50), (6, 12, 300), (6, 300, 8), (30, 300, 300), (200, 145, 145), (204, 83, 86), (200, 300, 30)]


@pytest.mark.parametrize("shape", [*SHAPES, (64, 64, 64), (100, 100, 30), (40, 300, 12)])
def test_only_an_array_with_its_bands_first_is_read(shape):
    values = cube(*shape)
    assert source_of(values).name == "array"
    for sideways in (np.moveaxis(values, 0, -1), xarray.DataArray(np.moveaxis(values, 0, -1))):
        with pytest.raises(segment.InputError, match="moveaxis"):
            source_of(sideways)


@pytest.mark.parametrize("dims", [("row", "col", "z"), ("i", "j", "wavelength"), ("Y", "X", "z")])
def test_the_names_of_dimensions_tell_the_bands(values, dims):
    given = xarray.DataArray(np.moveaxis(values, 0, -1), dims=dims)
    assert np.array_equal(read_whole(given).values, values)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:, ::2, 1::3],
        lambda data: data[:, ::-1],
        lambda data: data[:, 70:10:-2, ::-1],
        lambda data: data[:, 5:6, 7:],
        lambda data: data.transpose("x", "band", "y")[10:],
        lambda data: data.coarsen(x=2, y=2).mean(),
        lambda data: data.assign_coords(x=data.x * 1.005),
    ],
)
def test_each_pixel_lies_at_its_coordinates(data, change):
    changed = change(data)
    with opened(changed) as scene:
        grid = scene.info.grid
    for at in (0, -1):
        centre = (range(grid.width)[at] + 0.5, range(grid.height)[at] + 0.5)
        assert grid.affine @ centre == pytest.approx((changed.x.values[at], changed.y.values[at]), abs=1e-3)
    labels = source_of(changed).like(np.ones(grid.window.shape, "uint8"), "labels")
    assert labels.rio.transform().almost_equals(grid.affine)


def test_a_slice_of_a_rotated_grid_keeps_its_place(tmp_path, values):
    rotated = scenes.UTM["transform"] @ Affine.rotation(30)
    path = write(tmp_path / "a.tif", values, transform=rotated)
    with rioxarray.open_rasterio(path) as data, opened(data[:, 10:, 20:]) as scene:
        assert scene.info.grid.affine.almost_equals(rotated @ Affine.translation(20, 10))


def test_uneven_coordinates_give_no_areas(data):
    gapped = data.isel(x=[*range(30), *range(90, 120)])
    assert segment.run(gapped, k=4).classes[0].area_ha is None


def test_picked_bands_keep_their_own_names(data):
    with opened(data.isel(band=[3, 2, 1, 0])) as scene:
        assert [band.name for band in scene.info.band_set.bands] == ["nir", "red", "green", "blue"]


def test_a_data_arrays_fingerprint_follows_its_crs_nodata_and_place(data):
    versions = [data, data.rio.write_crs(32634), data.rio.write_nodata(7), data.assign_coords(x=data.x + 1)]
    assert len({source_of(version).fingerprint() for version in versions}) == len(versions)
    assert source_of(data.copy()).fingerprint() == source_of(data).fingerprint()
