"""Each block is decoded once, whatever the windows, and a plain VRT reads as GDAL reads it."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st

import segment
from segment.base import kept_blocks, spill
from segment.base.kept_blocks import Blocks, KeptBlocks
from segment.base.window import Window
from segment.raster import reading
from segment.raster.access import Handles
from segment.raster.header import read_header
from segment.raster.pasted import PastedStore
from tests import scenes

EXTENT = Window(0, 50, 0, 70)
IMAGE = np.arange(2 * EXTENT.size).reshape(2, *EXTENT.shape)
SHAPES = st.tuples(st.integers(3, 40), st.integers(3, 40))


def read_in_windows(kept, block_shape, window_shape, decoded, are_slow=False, map=map):
    """Read the image through kept blocks, and count in `decoded` how often each pixel is decoded."""
    blocks = Blocks(EXTENT, block_shape, are_slow=are_slow, are_fetched=False, hold_all_bands=True)
    result = np.zeros_like(IMAGE)
    windows = []

    def decode(window, out):
        windows.append(window)
        out[:] = IMAGE[window.within(EXTENT)]

    def read(window):
        kept.read("bands", blocks, window, result[window.within(EXTENT)], decode)

    list(map(read, EXTENT.cut(*window_shape)))
    for window in windows:
        decoded[window.within(EXTENT)] += 1
    return result


@settings(max_examples=60)
@given(block_shape=SHAPES, window_shape=SHAPES, memory=st.sampled_from([0, 20_000, 2**26]), threads=st.integers(1, 4))
def test_a_pass_decodes_each_pixel_once(block_shape, window_shape, memory, threads):
    decoded = np.zeros(EXTENT.shape, int)
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(threads) as pool:
        patch.setattr(kept_blocks, "_WANTED_BYTES", memory)
        with closing(KeptBlocks()) as kept:
            assert np.array_equal(read_in_windows(kept, block_shape, window_shape, decoded, map=pool.map), IMAGE)
    assert (decoded == 1).all()


@pytest.mark.parametrize(("for_later_passes", "times"), [(True, 1), (False, 2)])
def test_slow_blocks_are_kept_for_a_second_pass_if_there_is_to_be_one(monkeypatch, for_later_passes, times):
    monkeypatch.setattr(kept_blocks, "_WANTED_BYTES", 0)
    decoded = np.zeros(EXTENT.shape, int)
    with closing(KeptBlocks(for_later_passes)) as kept:
        for _ in range(2):
            assert np.array_equal(read_in_windows(kept, (10, 10), (10, 20), decoded, are_slow=True), IMAGE)
    assert (decoded == times).all()


@pytest.mark.parametrize("trouble", ["no room", "no folder"])
def test_without_a_temporary_file_blocks_are_decoded_again(monkeypatch, tmp_path, trouble):
    monkeypatch.setattr(kept_blocks, "_WANTED_BYTES", 0)
    if trouble == "no room":
        monkeypatch.setattr(spill, "_SHARE_OF_FREE_SPACE", 0)
    else:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    decoded = np.zeros(EXTENT.shape, int)
    with closing(KeptBlocks()) as kept:
        assert np.array_equal(read_in_windows(kept, (20, 20), (10, 10), decoded), IMAGE)
    assert decoded.max() == 4


def test_a_run_decodes_each_block_of_unaligned_jp2_bands_once(tmp_path, monkeypatch):
    values = scenes.paint(scenes.patches(700, 900, side=100), 3)
    coding = {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
    for name, band, step, side in zip(("B02", "B03", "B11"), values, (1, 1, 2), (512, 512, 320), strict=True):
        placed = {"transform": scenes.shifted(size=10 * step)}
        scenes.write(
            tmp_path / f"{name}.jp2", band[::step, ::step], blockxsize=side, blockysize=side, **coding, **placed
        )
        scenes.write(tmp_path.with_name(f"{tmp_path.name}_tiff") / f"{name}.tif", band[::step, ::step], **placed)
    expected = segment.run(tmp_path.with_name(f"{tmp_path.name}_tiff"), k=4).labels

    decoded = Counter()
    read_dataset = reading._read_dataset

    def counting(dataset, bands, window, out):
        decoded.update((dataset.name, block) for block in window.snap(*dataset.block_shapes[0]).cut(64, 64))
        read_dataset(dataset, bands, window, out)

    monkeypatch.setattr(reading, "_read_dataset", counting)
    assert np.array_equal(segment.run(tmp_path, k=4).labels, expected)
    assert set(decoded.values()) == {1}


def vrt_of(folder, dtype, nodata, corners, extra="", own_nodata=True, part_dtype=None):
    """A VRT of 60 by 80 pixels, over parts with holes of nodata at these corners. Its bands are theirs, swapped."""
    rng = np.random.default_rng(0)
    for number in range(len(corners)):
        values = rng.integers(1, 200, (2, 40, 50)).astype(part_dtype or dtype)
        values[rng.random(values.shape) < 0.3] = nodata
        scenes.write(folder / f"{number}.tif", values, tiled=True, blockxsize=16, blockysize=16, compress="deflate")
    bands = ""
    for band in (1, 2):
        sources = "".join(
            f'<ComplexSource><SourceFilename relativeToVRT="1">{number}.tif</SourceFilename>'
            f'<SourceBand>{3 - band}</SourceBand><SrcRect xOff="2" yOff="0" xSize="50" ySize="40"/>'
            f'<DstRect xOff="{left}" yOff="{top}" xSize="50" ySize="40"/><NODATA>{nodata}</NODATA>{extra}'
            "</ComplexSource>"
            for number, (top, left) in enumerate(corners)
        )
        declared = f"<NoDataValue>{nodata}</NoDataValue>" if own_nodata else ""
        name = rasterio.dtypes._gdal_typename(dtype)
        bands += f'<VRTRasterBand dataType="{name}" band="{band}">{declared}{sources}</VRTRasterBand>'
    path = folder / "mosaic.vrt"
    path.write_text(f'<VRTDataset rasterXSize="80" rasterYSize="60">{bands}</VRTDataset>')
    return str(path)


def store_that_reads_as_gdal(path):
    with closing(Handles()) as handles, rasterio.open(path) as dataset:
        bands = [band.stored for band in read_header(path, handles).bands]
        whole = bands[0].grid.window
        values = np.empty((2, *whole.shape), bands[0].dtype)
        for window in whole.cut(25, 33):
            bands[0].store.read(bands, window, values[window.within(whole)])
            np.testing.assert_array_equal(values[window.within(whole)], dataset.read(window=window.ranges))
        return bands[0].store


@settings(max_examples=25)
@given(
    kind=st.sampled_from(
        [("uint8", 0), ("uint16", 65535), ("int16", -9999), ("float32", np.nan), ("float32", -3.4e38)]
    ),
    corners=st.lists(st.tuples(st.integers(-30, 70), st.integers(-30, 90)), min_size=1, max_size=4),
    own_nodata=st.booleans(),
)
def test_a_plain_vrt_is_pasted_as_gdal_pastes_it(tmp_path_factory, kind, corners, own_nodata):
    path = vrt_of(tmp_path_factory.mktemp("vrt"), *kind, corners, own_nodata=own_nodata)
    assert isinstance(store_that_reads_as_gdal(path), PastedStore)


@pytest.mark.parametrize(
    "more",
    [
        {"extra": "<ScaleRatio>2</ScaleRatio>"},
        {"extra": "<LUT>0:0,200:100</LUT>"},
        {"corners": [(0, 0), (10.5, 20.25)]},
        {"part_dtype": "uint16", "nodata": 1000, "own_nodata": False},
    ],
)
def test_a_vrt_that_does_more_reads_as_gdal_reads_it(tmp_path, more):
    store_that_reads_as_gdal(vrt_of(tmp_path, **{"dtype": "uint8", "nodata": 0, "corners": [(0, 0), (9, 20)]} | more))


def test_a_missing_part_of_a_vrt_is_named(tmp_path):
    path = vrt_of(tmp_path, "uint8", 0, [(0, 0), (20, 30)])
    (tmp_path / "1.tif").unlink()
    with pytest.raises(segment.InputError, match=r"1\.tif does not exist"):
        segment.run(path, k=2)
