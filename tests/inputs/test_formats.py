"""The same pixels give the same map from every container."""

import http.server
import logging
import re
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray

import segment
from tests import scenes
from tests.scenes import ari, write


@pytest.fixture
def expected(values):
    return segment.run(values, k=4).labels


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.tif", {"interleave": "band", "tiled": True, "blockxsize": 16, "blockysize": 16, "endianness": "big"}),
        ("a.img", {"driver": "HFA"}),
        ("a.bil", {"driver": "ENVI", "interleave": "bil"}),
        ("a.jp2", {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}),
    ],
)
def test_formats(tmp_path, values, expected, name, options):
    assert np.array_equal(segment.run(write(tmp_path / name, values, **options), k=4).labels, expected)


def test_envi_by_its_header_with_wavelengths_and_bad_bands(tmp_path, values):
    write(tmp_path / "cube.img", values, driver="ENVI")
    (tmp_path / "cube.img.aux.xml").unlink(missing_ok=True)
    with (tmp_path / "cube.hdr").open("a") as header:
        header.write("wavelength units = Micrometers\nwavelength = {0.48, 1.4, 0.66, 0.85}\nbbl = {1, 0, 1, 1}\n")
    bands = segment.run(tmp_path / "cube.hdr", k=4).model.band_set.bands
    assert [(band.position, band.role) for band in bands] == [(1, "blue"), (3, "red"), (4, "nir")]


def test_a_zipped_raster(tmp_path, scene, expected):
    with zipfile.ZipFile(tmp_path / "my download.zip", "w") as archive:
        archive.write(scene, "inner/scene.tif")
        archive.writestr("__MACOSX/inner/._scene.tif", "junk")
    result = segment.run(tmp_path / "my download.zip", k=4, output=tmp_path / "out", labels_only=True)
    assert result.outputs["labels"].endswith("my download_labels.tif")
    assert np.array_equal(result.labels, expected)


def test_netcdf_variables_are_bands(tmp_path, scene, expected):
    rasterio.shutil.copy(scene, tmp_path / "a.nc", driver="netCDF", format="NC4")
    assert np.array_equal(segment.run(tmp_path / "a.nc", k=4).labels, expected)


def test_a_vrt_of_mixed_types(tmp_path, values, truth):
    write(tmp_path / "a.tif", (values[2] // 20).astype("uint8"))
    write(tmp_path / "b.tif", values[3].astype("float32") * 100)
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{at}"><SimpleSource><SourceFilename relativeToVRT="1">{name}'
        "</SourceFilename></SimpleSource></VRTRasterBand>"
        for at, kind, name in ((1, "Byte", "a.tif"), (2, "Float32", "b.tif"))
    )
    (tmp_path / "m.vrt").write_text(f'<VRTDataset rasterXSize="120" rasterYSize="96">{bands}</VRTDataset>')
    assert ari(segment.run(tmp_path / "m.vrt", k=4).labels, truth) == 1


def test_a_png_keeps_its_world_file_and_gains_no_crs(tmp_path, values):
    write(tmp_path / "a.png", (values[:3] // 10).astype("uint8"), driver="PNG", worldfile=True, crs=None)
    (tmp_path / "a.png.aux.xml").unlink(missing_ok=True)
    result = segment.run(tmp_path / "a.png", k=4, output=tmp_path / "out", labels_only=True)
    with rasterio.open(result.outputs["labels"]) as labels:
        assert (labels.transform, labels.crs) == (scenes.UTM["transform"], None)
    assert result.classes[0].area_ha is None


def test_a_palette_is_clustered_by_its_colours(tmp_path, truth):
    path = write(
        tmp_path / "a.tif", (np.random.default_rng(0).integers(0, 10, truth.shape) * 4 + truth).astype("uint8")
    )
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(
            1, {index: (*(scenes.SPECTRA[index % 4, 1:4] // 25 + index // 4), 255) for index in range(40)}
        )
    assert ari(segment.run(path, k=4).labels, truth) == 1


def test_complex_values_are_clustered_by_magnitude(tmp_path, values, truth):
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(truth.shape))
    assert ari(segment.run(write(tmp_path / "a.tif", (values[3] * phases).astype("complex64")), k=4).labels, truth) == 1


def test_many_bands_are_cut_to_a_few_features(truth):
    spectra = np.array([np.interp(np.linspace(0, 5, 150), range(6), spectrum) for spectrum in scenes.SPECTRA])
    result = segment.run(scenes.paint(truth, 150, spectra=spectra))
    assert len(result.model.recipe.spectral.matrix) <= 6
    assert (result.k, ari(result.labels, truth)) == (4, 1)


def test_a_masked_array(values, truth):
    labels = segment.run(np.ma.masked_array(values, np.broadcast_to(truth == 2, values.shape)), k=3).labels
    assert np.array_equal(labels == 0, truth == 2)


@pytest.mark.parametrize("order", [("band", "y", "x"), ("y", "x", "band")])
def test_a_data_array_gives_labels_on_its_coordinates(scene, expected, order):
    with rioxarray.open_rasterio(scene) as data:
        result = segment.run(data.transpose(*order), k=4)
        assert result.labels.x.equals(data.x) and result.labels.y.equals(data.y)
        assert result.labels.rio.crs == data.rio.crs
    assert np.array_equal(result.labels, expected)
    assert sum(entry.area_ha for entry in result.classes) == pytest.approx(96 * 120 / 100)


def test_an_array_with_its_bands_last_is_refused(values):
    with pytest.raises(segment.InputError, match="moveaxis"):
        segment.run(np.moveaxis(values, 0, -1))


@pytest.fixture
def server(tmp_path):
    """Serves ranges of files on loopback to those who bring the token, and counts the bytes."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, query = self.path[1:].partition("?")
            if "s3cret" not in query or not (tmp_path / name).is_file():
                return self.send_error(403)
            data = (tmp_path / name).read_bytes()
            wanted = re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            body = data[int(wanted[1]) : int(wanted[2]) + 1] if wanted else data
            self.send_response(206 if wanted else 200)
            if wanted:
                self.send_header("Content-Range", f"bytes {wanted[1]}-{int(wanted[1]) + len(body) - 1}/{len(data)}")
            self.send_header("Accept-Ranges", "bytes")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                served.sent += len(body)
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.sent, served.url = 0, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()


def test_a_cog_by_url_reads_only_what_it_needs_and_leaks_no_token(tmp_path, server, command, caplog):
    path = write(tmp_path / "cog.tif", scenes.paint(scenes.patches(2048, 2048)), driver="COG", blocksize=256)
    mask = write(tmp_path / "mask.tif", np.ones((100, 100), "uint8"), transform=scenes.shifted(300, 300))
    caplog.set_level(logging.INFO)
    good = command(f"{server.url}/cog.tif?token=s3cret", "--mask", mask, "-k", 4, "--json")
    bad = command(f"{server.url.replace('//', '//me:s3cret@')}/gone.tif?sig=s3cret", "--json")
    assert good.status == 0
    assert np.count_nonzero(scenes.read("outputs/cog_labels.tif")) == 100 * 100
    assert server.sent < Path(path).stat().st_size / 10
    bad.refused("gone.tif", "cannot be opened")
    assert "s3cret" not in good.out + good.err + bad.out + bad.err + caplog.text
    assert not any(b"s3cret" in file.read_bytes() for file in Path("outputs").rglob("*") if file.is_file())
