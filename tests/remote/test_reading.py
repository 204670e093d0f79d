"""A remote file reads as it does on disk, and a failure is called what it is."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil

import segment
from segment.raster import jpeg2000
from segment.raster.access import Handles, environment, open_dataset, reading_run
from segment.raster.buckets import setting
from tests.scenes import write
from tests.serving import vrt_over


@pytest.fixture
def masked(tmp_path, values):
    """A scene whose left half is hidden by a .msk file."""
    path = write(tmp_path / "a.tif", values)
    valid = np.ones(values.shape[1:], bool)
    valid[:, : valid.shape[1] // 2] = False
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(valid)
    return valid


@pytest.mark.parametrize("query", ["", "?sv=1&sig=a/b"])
def test_a_mask_beside_a_remote_file_is_used(server, masked, query):
    labels = segment.run(f"{server.url}/a.tif{query}", k=3).labels
    assert np.array_equal(labels > 0, masked)


def test_the_users_setting_turns_sidecars_off(server, masked, monkeypatch):
    monkeypatch.setenv("GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR")
    assert segment.run(f"{server.url}/a.tif", k=3).labels.all()
    assert {path for _, path, _ in server.requests} == {"/a.tif"}


@pytest.mark.parametrize("query", ["", "?sig=x"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b.png", {"driver": "PNG"}),
        ("b.bil", {"driver": "EHdr"}),
        ("b.tif", {"driver": "GTiff", "profile": "baseline", "tfw": "yes"}),
    ],
)
def test_a_remote_file_is_placed_by_its_sidecars(server, tmp_path, name, options, query):
    write(tmp_path / "a.tif", np.arange(64, dtype="uint8").reshape(1, 8, 8))
    rasterio.shutil.copy("a.tif", name, **options)
    if "tfw" in options:
        Path("b.tif.aux.xml").unlink()
    with open_dataset(f"{server.url}/{name}{query}") as served, rasterio.open("a.tif") as local:
        assert served.transform == local.transform
        assert np.array_equal(served.read(), local.read())


def test_looking_for_sidecars_takes_few_requests(server, tmp_path, values):
    write(tmp_path / "a.tif", values)
    segment.run(f"{server.url}/a.tif", k=3, output="out", labels_only=True)
    others = [path for _, path, _ in server.requests if path != "/a.tif"]
    assert sorted(others) == ["/a.tfw", "/a.tif.aux.xml", "/a.tif.msk"]


@pytest.mark.parametrize("through_vrt", [False, True])
@pytest.mark.parametrize("fails_from", [0, 10_000])
@pytest.mark.parametrize(("status", "word"), [(401, "expired"), (403, "expired"), (404, "not found"), (503, "later")])
def test_a_refusal_is_not_called_damage(server, tmp_path, values, status, word, fails_from, through_vrt):
    write(tmp_path / "a.tif", values)
    scene = f"{server.url}/a.tif?sig=ab/SECRET"
    if through_vrt:
        scene = vrt_over(scene, like="a.tif")
    server.refuse = lambda method, start: status if start >= fails_from else None
    with pytest.raises(segment.InputError, match=f"HTTP {status}.*{word}") as raised:
        segment.run(scene, k=3)
    assert "damaged" not in str(raised.value)
    assert "SECRET" not in str(raised.value)


def test_a_url_that_is_signed_for_get_alone_is_read(server, tmp_path, values):
    write(tmp_path / "a.tif", values)
    server.refuse = lambda method, start: 403 if method == "HEAD" else None
    assert segment.run(f"{server.url}/a.tif?token=x", k=3).labels.all()


def test_the_users_gdal_settings_win_and_are_left_as_they_were():
    with rasterio.Env(GDAL_HTTP_TIMEOUT="7", GDAL_NUM_THREADS="3"):
        with environment():
            assert setting("GDAL_HTTP_TIMEOUT") == "7"
            assert setting("GDAL_NUM_THREADS") == "3"
        assert setting("GDAL_HTTP_TIMEOUT") == "7"
        assert setting("AWS_NO_SIGN_REQUEST") == ""


def test_a_missing_driver_names_its_package(tmp_path, values):
    write(tmp_path / "a.jp2", values, driver="JP2OpenJPEG")
    settings = os.environ | {"GDAL_SKIP": "JP2OpenJPEG", "PYTHONPATH": str(Path(segment.__file__).parents[1])}
    ran = subprocess.run([sys.executable, "-m", "segment", "a.jp2"], env=settings, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "libgdal-jp2openjpeg" in ran.stderr


@pytest.mark.parametrize("block", [64, 1024])
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_a_truncated_jp2_fails_on_any_threads(tmp_path, values, monkeypatch, block, kept):
    monkeypatch.setenv("GDAL_NUM_THREADS", "4")
    path = write(tmp_path / "a.jp2", values, driver="JP2OpenJPEG", blockxsize=block, blockysize=block, quality=100)
    assert jpeg2000.is_whole(path)
    os.truncate(path, int(os.path.getsize(path) * kept))
    with pytest.raises(segment.InputError, match="truncated"), Handles().borrow(path) as dataset:
        dataset.read()


def test_only_a_lone_reader_decodes_a_jp2_on_the_threads_of_the_run(tmp_path, values):
    path = write(tmp_path / "a.jp2", values, driver="JP2OpenJPEG")
    handles = Handles()
    with reading_run(threads=3), handles.borrow(path):
        assert setting("GDAL_NUM_THREADS") == "3"
        with handles.borrow(path):
            assert setting("GDAL_NUM_THREADS") == "1"
