"""What Python users hold: xarray Datasets and open rasterio datasets."""

import threading
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT

import segment
from segment.base.options import ReadOptions
from segment.raster.access import Handles
from tests import scenes
from tests.inputs.reading import opened, read_whole, source_of
from tests.scenes import write

NAMES = ["blue", "green", "red", "nir"]


@pytest.fixture
def expected(scene):
    return segment.run(scene, k=4).labels


@pytest.fixture
def data(scene):
    with rioxarray.open_rasterio(scene) as data:
        return data.load().assign_coords(band=NAMES)


@pytest.fixture
def dataset(data):
    return data.to_dataset("band")


def test_a_dataset_gives_named_bands_and_labels_on_its_coordinates(dataset, expected):
    dataset["SCL"] = dataset.red % 3 + 4
    dataset["sun_by_row"] = ("y", np.arange(96))
    dataset["green"] = dataset.green.transpose("x", "y")
    result = segment.run(dataset.expand_dims(time=[np.datetime64("2020-06-01")]), k=4, confidence=True)
    assert result.model.band_names == NAMES
    assert np.array_equal(result.labels, expected)
    for raster in (result.labels, result.confidence):
        assert raster.dims == ("y", "x")
        assert raster.x.equals(dataset.x.assign_coords(time=raster.time))
        assert raster.rio.crs == "EPSG:32633"
    assert sum(entry.area_ha for entry in result.classes) == pytest.approx(96 * 120 / 100)


def test_each_variable_has_its_own_nodata_and_scaling(dataset):
    dataset["red"] = dataset.red.astype("int16").assign_attrs(nodata=-1, scale_factor=0.5, add_offset=3)
    dataset["nir"] = dataset.nir.assign_attrs(_FillValue=9)
    dataset.red[0] = -1
    dataset.nir[1] = 9
    dataset.blue[2] = 9
    with opened(dataset) as scene:
        assert scene.info.scales.tolist() == [1, 1, 0.5, 1]
        assert scene.info.offsets.tolist() == [0, 0, 3, 0]
        valid = scene.read(scene.info.extent).valid
    assert not valid[:2].any()
    assert valid[2:].all()


def test_a_dataset_keeps_a_crs_that_is_a_variable_or_an_attribute(dataset):
    as_variable = dataset.reset_coords("spatial_ref")
    as_attribute = dataset.drop_vars("spatial_ref").assign_attrs(crs="EPSG:32633")
    for given in (as_variable, as_attribute):
        with opened(given) as scene:
            assert scene.info.grid.crs == "EPSG:32633"
            assert scene.info.grid.transform == scenes.UTM["transform"]


def test_a_dataset_needs_no_coordinates_or_usual_dimensions(values, expected):
    bare = xarray.Dataset({name: (("row", "column"), band) for name, band in zip(NAMES, values, strict=True)})
    labels = segment.run(bare, k=4).labels
    assert labels.dims == ("row", "column")
    assert np.array_equal(labels, expected)


def test_a_strided_dataset_has_larger_pixels(dataset):
    with opened(dataset.isel(x=slice(0, None, 2), y=slice(0, None, 3))) as scene:
        assert scene.info.grid.pixel_size == (20, 30)


def test_a_data_array_of_one_date_is_squeezed(data, expected):
    result = segment.run(data.expand_dims(time=1), k=4)
    assert result.model.band_names == NAMES
    assert np.array_equal(result.labels, expected)


def test_xarray_objects_that_are_no_scene_are_refused(data, dataset):
    refusals = [
        (dataset.expand_dims(depth=2), r"blue has 2 steps along depth.*isel\(depth=0\)"),
        (dataset.assign(notes=dataset.red.astype(str)), "notes holds no numbers"),
        (dataset.isel(x=0), "no variable with rows and columns"),
        (data.expand_dims(depth=2), r"shape \(2, 4, 96, 120\)"),
    ]
    for given, words in refusals:
        with pytest.raises(segment.InputError, match=words):
            segment.run(given)


def test_a_datasets_fingerprint_follows_its_values_names_and_place(dataset):
    changed = dataset.copy(deep=True)
    changed.red.values[40, 40] += 1
    versions = [dataset, changed, dataset.rename(red="swir"), dataset.rio.write_crs("EPSG:32634")]
    assert len({source_of(version).fingerprint() for version in versions}) == len(versions)
    assert source_of(dataset.copy(deep=True)).fingerprint() == source_of(dataset).fingerprint()


def test_an_open_file_maps_as_its_path_does_and_stays_open(tmp_path, scene, values, expected):
    with rasterio.open(scene) as dataset:
        result = segment.run(dataset, k=4, threads=3, labels_only=True, output=tmp_path / "out")
        assert np.array_equal(dataset.read(), values)
    assert Path(result.outputs["labels"]).name == "scene_labels.tif"
    assert np.array_equal(result.labels, expected)


def test_a_memory_file_is_read_with_what_is_not_yet_saved(values):
    profile = {"driver": "GTiff", "count": 4, "height": 96, "width": 120, "dtype": "uint16"} | scenes.UTM
    with MemoryFile() as file, file.open(**profile) as dataset:
        dataset.write(values)
        assert source_of(dataset).name == "dataset"
        assert np.array_equal(read_whole(dataset).values, values)
        before = source_of(dataset).fingerprint()
        assert source_of(dataset).fingerprint() == before
        dataset.write(values[0], 4)
        assert source_of(dataset).fingerprint() != before


def test_a_warped_vrt_gives_the_pixels_of_its_handle(scene):
    with rasterio.open(scene) as dataset, WarpedVRT(dataset, crs="EPSG:3035", nodata=0) as warped:
        pixels = read_whole(warped)
        assert np.array_equal(pixels.values, warped.read())
        assert np.array_equal(pixels.valid, warped.dataset_mask() > 0)
        assert source_of(warped).name == "scene"
        assert source_of(warped).fingerprint() != source_of(dataset).fingerprint()
        coarse = read_whole(warped, ReadOptions(resolution=2 * warped.res[0]))
        assert coarse.valid.sum() == pytest.approx(pixels.valid.sum() / 4, rel=0.1)
        assert not warped.closed


def test_a_dataset_that_cannot_be_read_is_refused(tmp_path, scene):
    with rasterio.open(scene) as closed:
        profile = closed.profile
    with rasterio.open(tmp_path / "new.tif", "w", **profile) as written:
        for dataset in (closed, written):
            with pytest.raises(segment.InputError, match="not open for reading"):
                segment.run(dataset)


def test_an_open_dataset_is_lent_to_one_thread_at_a_time(tmp_path, values):
    order = []
    started = threading.Event()

    def borrow_too():
        others = Handles()
        path = others.adopt(dataset)
        started.set()
        with others.borrow(path):
            order.append("second")

    with rasterio.open(write(tmp_path / "a.tif", values)) as dataset:
        handles = Handles()
        thread = threading.Thread(target=borrow_too)
        with handles.borrow(handles.adopt(dataset)):
            thread.start()
            started.wait()
            thread.join(timeout=0.2)  # its chance to get in first
            order.append("first")
        thread.join()
    assert order == ["first", "second"]
