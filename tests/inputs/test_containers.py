"""Rasters that are folders, pairs of files, tables or variables."""

import json
import shutil
import struct

import numpy as np
import pytest
import rasterio
import xarray

import segment
from segment.base.options import ReadOptions
from segment.inputs.finding import find_sources
from tests import scenes
from tests.inputs.reading import opened, read_whole, source_of
from tests.scenes import shifted, write

NAMES = ["B2", "B3", "B4", "B11"]
X = 500_005.0 + 10 * np.arange(120)
Y = 4_999_995.0 - 10 * np.arange(96)


def source_names(given):
    return [source.name for source in find_sources(given, ReadOptions(), output=None)]


def grid_of(given):
    with opened(given) as scene:
        return scene.info.grid


@pytest.fixture
def dataset(values):
    variables = {name: (("y", "x"), band.astype("int16")) for name, band in zip(NAMES, values, strict=True)}
    return xarray.Dataset(variables, {"y": Y, "x": X})


def write_zarr(folder, dataset):
    """A store of format 2, as xarray lays it out, without compression."""
    folder.mkdir(parents=True)
    (folder / ".zgroup").write_text('{"zarr_format": 2}')
    for name, array in dataset.variables.items():
        header = {"zarr_format": 2, "shape": array.shape, "chunks": array.shape, "dtype": array.dtype.str, "order": "C"}
        header |= dict.fromkeys(("compressor", "filters", "fill_value"))
        (folder / name).mkdir()
        (folder / name / ".zarray").write_text(json.dumps(header))
        (folder / name / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": array.dims}))
        (folder / name / (".".join("0" * array.ndim) or "0")).write_bytes(array.values.tobytes())
    return folder


def write_netcdf(path, dataset):
    dataset.to_netcdf(path, engine="scipy")
    return path


def test_a_zarr_store_is_a_scene_zipped_or_not(tmp_path, dataset, values):
    store = write_zarr(tmp_path / "in" / "scene.zarr", dataset.assign_coords(spatial_ref=0))
    inside = shutil.make_archive(tmp_path / "a" / "scene", "zip", store.parent)
    itself = shutil.make_archive(tmp_path / "b" / "scene.zarr", "zip", store)
    for given in (store, f"{store}/", store.parent, inside, itself):
        assert source_of(given).name == "scene"
        assert np.array_equal(read_whole(given).values, values)
        assert grid_of(given).transform == scenes.UTM["transform"]


def test_a_folder_of_zarr_stores_is_a_batch(tmp_path, dataset):
    for name in ("a.zarr", "b"):
        write_zarr(tmp_path / name, dataset)
    assert source_names(tmp_path) == source_names(tmp_path / "*") == ["a", "b"]


def test_a_zarr_store_of_format_3_that_gdal_wrote(tmp_path, values):
    write(tmp_path / "a.zarr", values, driver="Zarr", format="ZARR_V3")
    assert np.array_equal(read_whole(tmp_path / "a.zarr").values, values)


def test_a_zarr_store_with_its_bands_last_is_refused(tmp_path, dataset):
    cube = dataset.to_dataarray().drop_vars("variable").transpose("y", "x", "variable").to_dataset(name="cube")
    with pytest.raises(segment.InputError, match="first dimension"):
        read_whole(write_zarr(tmp_path / "a.zarr", cube))


def test_saga_grids(tmp_path, values):
    for name, band in zip(NAMES, values, strict=True):
        write(tmp_path / f"{name}.sdat", band, driver="SAGA")
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        assert np.array_equal(read_whole(given).values, values)
    assert np.array_equal(read_whole(tmp_path / "B3.sgrd").values[0], values[1])


def write_snap(folder, name, values):
    data = folder / f"{name}.data"
    for band, numbers in zip(("Sigma0_VH", "Sigma0_VV", "view_zenith_mean", "quality_dark"), values, strict=True):
        write(data / f"{band}.img", numbers, driver="ENVI")
    write(data / "tie_point_grids" / "slant_range_time.img", values[0, :5, :5], driver="ENVI")
    (folder / f"{name}.dim").write_text("<Dimap_Document/>")


def test_snap_products(tmp_path, values):
    for name in ("may", "june"):
        write_snap(tmp_path, name, values)
    assert source_of(tmp_path / "may.dim").name == "may"
    for given in ("may.dim", "may.data"):
        assert np.array_equal(read_whole(tmp_path / given).values, values[:2])
    for given in (tmp_path, sorted(tmp_path.iterdir()), tmp_path / "*.dim"):
        assert source_names(given) == ["june.data", "may.data"]
    shutil.rmtree(tmp_path / "may.data")
    with pytest.raises(segment.InputError, match=r"no may\.data folder"):
        source_of(tmp_path / "may.dim")


@pytest.mark.parametrize("name", ["a", "a.envi", "a.rfl", "a.2020.DAT"])
def test_envi_data_may_have_any_suffix(tmp_path, values, name):
    write(tmp_path / name, values, driver="ENVI")
    (header,) = tmp_path.glob("*.hdr")
    header.with_suffix(".roi").write_text("regions")
    for given in (header, tmp_path, tmp_path / "*.hdr"):
        assert np.array_equal(read_whole(given).values, values)


def test_geopackages_give_their_rasters(tmp_path, values):
    picture = (values[:3] // 20).astype("uint8")
    write(tmp_path / "one.gpkg", picture, driver="GPKG", tile_format="PNG")
    for at, table in enumerate(("north", "south")):
        options = {"raster_table": table, "append_subdataset": "YES", "tile_format": "PNG"}
        write(tmp_path / "two.gpkg", picture, driver="GPKG", transform=shifted(96 * at), **options)
    segment.run(values, k=4, output=tmp_path / "shapes", labels_only=True, polygons=True)
    shutil.move(tmp_path / "shapes" / "array_polygons.gpkg", tmp_path / "fields.gpkg")
    sources = find_sources(tmp_path, ReadOptions(), output=None)
    assert [source.name for source in sources] == ["one.gpkg", "two_north", "two_south"]
    assert grid_of(sources[2].paths[0]).transform == shifted(96)


def write_esri_grid(folder, band, top):
    """An ArcInfo binary grid of floats in one block."""
    height, width = band.shape
    folder.mkdir()
    header = bytearray(308)
    header[:8] = b"GRID1.2\0"
    struct.pack_into(">2i", header, 16, 2, 0)
    struct.pack_into(">2d", header, 256, 10, 10)
    struct.pack_into(">5i", header, 288, 1, 1, width, 1, height)
    (folder / "hdr.adf").write_bytes(header)
    (folder / "dblbnd.adf").write_bytes(struct.pack(">4d", 0, top - 10 * height, 10 * width, top))
    (folder / "sta.adf").write_bytes(struct.pack(">4d", band.min(), band.max(), band.mean(), band.std()))
    words = 2 * band.size  # of 16 bits
    start = bytearray(100)
    start[:6] = b"\x00\x00\x27\x0a\xff\xff"
    struct.pack_into(">i", start, 24, 54)
    (folder / "w001001x.adf").write_bytes(start + struct.pack(">2i", 50, words))
    (folder / "w001001.adf").write_bytes(start + struct.pack(">H", words) + band.astype(">f4").tobytes())


def test_esri_grids(tmp_path, values):
    write_esri_grid(tmp_path / "north", values[0], top=2000)
    write_esri_grid(tmp_path / "south", values[1], top=1000)
    assert source_names(tmp_path) == ["north", "south"]
    for given in (tmp_path / "south", sorted((tmp_path / "south").iterdir())):
        assert np.array_equal(read_whole(given).values[0], values[1])


@pytest.mark.parametrize("dims", [("y", "x"), ("x", "y")])
@pytest.mark.parametrize("y_step", [1, -1])
@pytest.mark.parametrize("writer", [write_netcdf, write_zarr])
def test_plain_coordinates_place_each_pixel(tmp_path, dataset, values, dims, y_step, writer):
    stored = dataset.isel(y=slice(None, None, y_step)).transpose(*dims)
    path = writer(tmp_path / "a.nc", stored)
    for resolution in (None, 20):
        with opened(path, ReadOptions(resolution=resolution)) as scene:
            grid = scene.info.grid
            band = scene.read(grid.window).values[0]
        assert grid.bounds == (500_000, 4_999_040, 501_200, 5_000_000)
        north_up = band if grid.affine.e < 0 else band[::-1]
        side = 96 // grid.height
        expected = values[0].reshape(grid.height, side, grid.width, side).mean(axis=(1, 3))
        assert north_up == pytest.approx(expected, abs=0.5)


def test_netcdf_without_coordinates_is_not_turned_over(tmp_path, dataset, values):
    counted = dataset.assign_coords(y=np.arange(96.0), x=np.arange(120.0))
    for name, stored in (("bare.nc", dataset.drop_vars(["x", "y"])), ("counted.nc", counted)):
        path = write_netcdf(tmp_path / name, stored)
        assert np.array_equal(read_whole(path).values, values)
        assert grid_of(path).transform is None


@pytest.mark.parametrize("rows", [slice(20, None), slice(None, None, -1), slice(80, 10, -2)])
def test_netcdf_coordinates_overrule_a_stale_transform(tmp_path, dataset, values, rows):
    import rioxarray  # noqa: F401  (It adds the `rio` accessor.)

    placed = dataset.rio.write_crs(32633).rio.write_transform()
    path = write_netcdf(tmp_path / "a.nc", placed.isel(x=slice(10, None), y=rows))
    grid = grid_of(path)
    centres = np.indices((grid.width, grid.height)) + 0.5
    columns, whole_rows = np.floor(~shifted(0, 0) @ grid.transform @ tuple(centres)).astype(int)
    assert np.array_equal(read_whole(path).values, values[:, whole_rows.T, columns.T])
    assert set(whole_rows[0]) == set(range(96)[rows])
    assert grid.crs == "EPSG:32633"


@pytest.mark.parametrize(("y", "x", "crs"), [("lat", "lon", "EPSG:4326"), ("y", "x", None), ("rlat", "rlon", None)])
def test_only_latitude_and_longitude_imply_a_crs(tmp_path, dataset, y, x, crs):
    in_degrees = dataset.assign_coords(y=50 - np.arange(96) / 100, x=10 + np.arange(120) / 100)
    assert grid_of(write_netcdf(tmp_path / "a.nc", in_degrees.rename(y=y, x=x))).crs == crs


def test_netcdf_variables_by_gdals_names(tmp_path, dataset, values):
    path = write_netcdf(tmp_path / "10:30.nc", dataset)
    variables = [f'NETCDF:"{path}":{name}' for name in NAMES]
    assert source_of(variables[0]).name == "10_30_B2"
    for given in (path, variables):
        assert np.array_equal(read_whole(given).values, values)


def test_wavelengths_in_the_imagery_domain(scene):
    with rasterio.open(scene, "r+") as file:
        for index, micrometres in enumerate((0.85, 0.66, 0.56, 0.48), 1):
            file.update_tags(index, ns="IMAGERY", CENTRAL_WAVELENGTH_UM=micrometres)
    with opened(scene) as opened_scene:
        assert [band.role for band in opened_scene.info.band_set.bands] == ["nir", "red", "green", "blue"]


def test_nodata_values_mask_one_colour(tmp_path, values, truth):
    values[:, truth == 1] = [[1], [2], [3], [4]]
    with rasterio.open(write(tmp_path / "a.tif", values), "r+") as file:
        file.update_tags(NODATA_VALUES="1 2 3 4")
    assert np.array_equal(read_whole(tmp_path / "a.tif").valid, truth != 1)
