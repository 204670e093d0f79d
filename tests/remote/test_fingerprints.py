"""A fingerprint changes with whatever a dataset is read from, and is None where nothing tells."""

import gzip
import hashlib
import os
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil

import segment
from segment.inputs.fingerprints import fingerprint
from tests.scenes import write
from tests.serving import vrt_over

TINY = np.ones((1, 8, 8), "uint8")


def vrt_text(*sources, relative=1):
    names = [f'<SourceFilename relativeToVRT="{relative}">{source}</SourceFilename>' for source in sources]
    band = "".join(f"<SimpleSource>{name}</SimpleSource>" for name in names)
    return f'<VRTDataset rasterXSize="8" rasterYSize="8"><VRTRasterBand>{band}</VRTRasterBand></VRTDataset>'


def touch(path):
    status = os.stat(path)
    os.utime(path, (status.st_atime, status.st_mtime + 60))


def assert_follows(path, changed):
    before = fingerprint([path])
    assert before is not None
    assert fingerprint([path]) == before
    touch(changed)
    assert fingerprint([path]) not in (before, None)


@pytest.fixture
def files(tmp_path):
    write(tmp_path / "a b.tif", TINY)
    write(tmp_path / "a.tif", TINY)
    rasterio.shutil.copy("a.tif", "a.nc", driver="netCDF")
    rasterio.shutil.copy("a.tif", "a.gpkg", driver="GPKG")
    rasterio.shutil.copy("a.tif", "a.zarr", driver="Zarr")
    rasterio.shutil.copy("a.tif", "grid.sdat", driver="SAGA")
    rasterio.shutil.copy("a.tif", "raw.ers", driver="ERS")
    rasterio.shutil.copy("a.tif", "envi.img", driver="ENVI")
    Path("a.tif.gz").write_bytes(gzip.compress(Path("a.tif").read_bytes()))
    Path("one.vrt").write_text(vrt_text("a.tif"))
    Path("deep").mkdir()
    Path("deep/two.vrt").write_text(vrt_text("../one.vrt"))
    Path("three.vrt").write_text(vrt_text("deep/two.vrt"))
    Path("cycle.vrt").write_text(vrt_text("./cycle.vrt", "deep/../cycle.vrt", "a.tif"))
    Path("deep/cube.vrt").write_text(vrt_text('NETCDF:"../a.nc":Band1'))
    Path("envi.vrt").write_text(vrt_text("envi.img"))
    with zipfile.ZipFile("a.zip", "w") as zipped:
        zipped.write("a.tif")
        zipped.writestr("out.vrt", vrt_text(tmp_path / "a b.tif"))
    with tarfile.open("a.tar", "w") as tarred:
        tarred.add("a.zip")
    Path("snap.data").mkdir()
    for name in ("area.shp", "area.dbf", "area.shx", "area.prj", "snap.dim", "snap.data/B1.img"):
        Path(name).write_text("x")


@pytest.mark.parametrize(
    ("path", "changed"),
    [
        ("three.vrt", "a.tif"),
        ("three.vrt", "one.vrt"),
        ("cycle.vrt", "a.tif"),
        ("deep/cube.vrt", "a.nc"),
        ("envi.vrt", "envi.hdr"),
        (vrt_text("three.vrt", relative=0), "a.tif"),
        ("vrt://three.vrt?bands=1", "a.tif"),
        ("file://HERE/a.tif", "a.tif"),
        ("file://HERE/a%20b.tif", "a b.tif"),
        ("zip://HERE/a.zip!a.tif", "a.zip"),
        ("/vsizip/a.zip/a.tif", "a.zip"),
        ("/vsizip/{HERE/a.zip}/out.vrt", "a b.tif"),
        ("/vsigzip/a.tif.gz", "a.tif.gz"),
        ("/vsizip//vsitar/HERE/a.tar/a.zip/a.tif", "a.tar"),
        ("/vsizip/{/vsitar/{a.tar}/a.zip}/a.tif", "a.tar"),
        ('NETCDF:"a.nc":Band1', "a.nc"),
        ("NETCDF:HERE/a.nc:Band1", "a.nc"),
        ('HDF5:"a.nc"://Band1', "a.nc"),
        ("HDF5:a.nc://Band1", "a.nc"),
        ("GPKG:a.gpkg:a", "a.gpkg"),
        ("GTIFF_DIR:1:a.tif", "a.tif"),
        ("a.zarr", "a.zarr/a/0.0"),
        ('ZARR:"a.zarr":/a', "a.zarr/a/0.0"),
        ("grid.sdat", "grid.sgrd"),
        ("raw.ers", "raw"),
        ("snap.dim", "snap.data/B1.img"),
        ("area.shp", "area.dbf"),
        ("area.shp", "area.shx"),
        ("area.shp", "area.prj"),
        ("URL/a.tif", "a.tif"),
        ("URL/three.vrt", "a.tif"),
        ("URL/cycle.vrt", "a.tif"),
        ("URL/envi.img", "envi.hdr"),
        ("URL/area.shp?sig=x", "area.dbf"),
        ("/vsizip//vsicurl/URL/a.zip/a.tif", "a.zip"),
        ("zip+URL/a.zip!a.tif", "a.zip"),
        ("/vsicurl?url=URL/a.tif", "a.tif"),
        (vrt_text("/vsicurl/URL/a.tif", relative=0), "a.tif"),
    ],
)
def test_it_follows_the_file_behind_a_path(files, server, tmp_path, path, changed):
    assert_follows(path.replace("HERE", str(tmp_path)).replace("URL", server.url), changed)


def test_it_tells_two_views_of_one_file_apart(files):
    views = ['NETCDF:"a.nc":red', 'NETCDF:"a.nc":nir', "vrt://a.tif?bands=1", "vrt://a.tif?bands=1,1"]
    assert len({fingerprint([view]) for view in views}) == len(views)


def test_plain_files_keep_the_digests_that_progress_files_hold(files, tmp_path):
    def digest(*names):
        stamps = [(os.path.realpath(name), os.stat(name).st_size, os.stat(name).st_mtime_ns) for name in names]
        return hashlib.sha256(repr([stamps]).encode()).hexdigest()

    assert fingerprint(["a.tif"]) == digest("a.tif")
    assert fingerprint(["one.vrt"]) == digest("one.vrt", "one.vrt", "a.tif")
    assert fingerprint(["envi.vrt"]) == digest("envi.vrt", "envi.hdr", "envi.vrt", "envi.img")
    assert fingerprint([f"/vsizip/{{{tmp_path}/a.zip}}/a.tif"]) == digest("a.zip")


def test_it_follows_an_edit_of_an_open_geopackage_but_not_its_opening(files):
    with closing(sqlite3.connect("a.gpkg")) as database:
        database.execute("PRAGMA journal_mode=WAL")
        closed = fingerprint(["a.gpkg"])
        database.execute("SELECT * FROM a").fetchall()
        assert fingerprint(["a.gpkg"]) == closed
        database.execute("DELETE FROM a")
        database.commit()
        assert fingerprint(["a.gpkg"]) != closed


def test_a_time_of_change_will_do_for_an_etag(files, server):
    server.tells = "Last-Modified"
    assert_follows(f"{server.url}/a.tif", "a.tif")


def test_a_url_that_is_signed_for_get_alone_is_followed(files, server):
    server.refuse = lambda method, start: 403 if method == "HEAD" else None
    assert_follows(f"{server.url}/a.tif?token=x", "a.tif")


def test_it_is_none_where_nothing_tells(files, server):
    assert fingerprint(["a.tif", "/vsimem/a.tif"]) is None
    assert fingerprint([f"{server.url}/gone.tif"]) is None
    assert fingerprint([f"{server.url}/a.zarr"]) is None
    server.tells = None
    assert fingerprint([f"{server.url}/a.tif"]) is None


@pytest.mark.parametrize("name", ["scene", "site", "key", "start", "sr", "se", "policy", "author", "x-amz-meta"])
def test_urls_that_ask_for_different_things_differ(files, server, name):
    assert fingerprint([f"{server.url}/a.tif?{name}=1"]) != fingerprint([f"{server.url}/a.tif?{name}=2"])


@pytest.mark.parametrize(
    "query",
    [
        "token=N",
        "st=N&se=N&sp=r&sv=N&sr=c&skoid=N&skt=N&ske=N&sig=N",
        "X-Amz-Credential=N&X-Amz-Date=N&X-Amz-Expires=N&X-Amz-Security-Token=N&X-Amz-Signature=N",
        "X-Goog-Credential=N&X-Goog-Date=N&X-Goog-Signature=N",
        "Expires=N&Key-Pair-Id=N&Signature=N",
    ],
)
def test_a_renewed_token_changes_nothing(files, server, query):
    first, second = (fingerprint([f"{server.url}/a.tif?scene=1&{query.replace('N', new)}"]) for new in "12")
    assert first is not None
    assert first == second


@pytest.mark.parametrize("tells", ["ETag", None])
@pytest.mark.parametrize("through_vrt", [False, True])
def test_a_second_run_in_one_process_reads_the_new_file(server, tmp_path, values, tells, through_vrt):
    server.tells = tells
    write(tmp_path / "a.tif", values)
    scene = f"{server.url}/a.tif"
    if through_vrt:
        scene = vrt_over(scene, like="a.tif")
    first = segment.run(scene, k=3).labels
    write(tmp_path / "a.tif", values[:, ::-1])
    second = segment.run(scene, k=3).labels
    assert not np.array_equal(first, second)
    assert np.array_equal(second, segment.run("a.tif", k=3).labels)
