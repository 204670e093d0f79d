"""Sources that are told their facts, and what a batch needs of any source."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pytest

import segment
from segment.base.options import ReadOptions
from segment.inputs.assets import Asset
from segment.inputs.finding import find_sources
from segment.inputs.quality import Codes, Quality
from segment.inputs.sensors import LANDSAT_OLI
from segment.inputs.source import Source
from segment.scenes.opening import open_scene
from tests import scenes
from tests.inputs.reading import opened, source_of
from tests.inputs.test_products import L8, landsat
from tests.scenes import write

LANDSAT_QA = Quality(nodata=Codes(bits=(0,)), clouds=Codes(bits=(1, 2, 3, 4)))


def scaled_pixels(scene):
    pixels = scene.read(scene.info.extent)
    values = pixels.values * scene.info.scales[:, None, None] + scene.info.offsets[:, None, None]
    return replace(pixels, values=values)


@pytest.fixture
def product(tmp_path, truth):
    return landsat(tmp_path / "product", truth)


@pytest.fixture
def told(tmp_path, product):
    """The product as files whose names say nothing, or the wrong thing."""
    assets = []
    for number in range(2, 8):
        path = write(tmp_path / f"mask_{9 - number}.tif", scenes.read(product / f"{L8}_SR_B{number}.TIF"))
        assets.append(Asset(path, name=f"B{number}", scale=2.75e-5, offset=-0.2, nodata=0))
    path = write(tmp_path / "red.tif", scenes.read(product / f"{L8}_QA_PIXEL.TIF"))
    assets.insert(2, Asset(path, quality=LANDSAT_QA))
    return Source("told", tuple(assets), sensor=LANDSAT_OLI, units="reflectance")


def test_assets_with_facts_read_as_the_product_does(product, told):
    sent = pickle.loads(pickle.dumps(told))
    with opened(product) as guessed, open_scene(sent, ReadOptions()) as scene:
        assert scene.info.band_set == guessed.info.band_set
        expected = scaled_pixels(guessed)
        pixels = scaled_pixels(scene)
    assert np.array_equal(pixels.values, expected.values)
    assert pixels.values[:, 12:24, :24].mean(axis=(1, 2)) == pytest.approx(scenes.SPECTRA[0] / 10_000, abs=5e-4)
    assert not pixels.valid[:12].any()
    assert pixels.valid[12:].all()
    assert pixels.cloudy == 8 * 120


def test_assets_with_facts_map_as_the_product_does(product, told, monkeypatch):
    expected = segment.run(product, k=4)
    monkeypatch.setattr("segment.runs.start.find_sources", lambda *arguments: [told])
    result = segment.run("told", k=4)
    assert np.array_equal(result.labels, expected.labels)
    assert result.classes == expected.classes


def test_given_facts_replace_the_files_own(tmp_path, values):
    values[0, :5] = 7
    first = write(tmp_path / "a.tif", values[0], ["red"], nodata=values[0, 50, 50])
    second = write(tmp_path / "b.tif", values[1], ["nir"])
    assets = (Asset(second), Asset(first, name="narrow", role="nir", wavelength=660, nodata=7))
    with open_scene(Source("told", assets), ReadOptions()) as scene:
        assert [band.role for band in scene.info.band_set.bands] == [None, "nir"]
        assert scene.info.band_set.bands[1].wavelength == 660
        assert np.array_equal(scene.read(scene.info.extent).valid, values[0] != 7)


def test_a_fingerprint_follows_the_facts(told):
    rescaled = (replace(told.assets[0], scale=1.0), *told.assets[1:])
    assert pickle.loads(pickle.dumps(told)).fingerprint() == told.fingerprint()
    assert replace(told, assets=rescaled).fingerprint() != told.fingerprint()


def test_listing_a_product_does_not_open_its_archive(tmp_path):
    archive = tmp_path / f"{L8}.tar.gz"
    archive.write_bytes(b"cut short")
    source = source_of(archive)
    assert source.files_on_disk() == [str(archive)]
    assert source.size() == len(b"cut short")
    with pytest.raises(segment.InputError, match="not a readable archive"):
        segment.run(archive)


def test_a_source_can_be_sent_to_another_folder(scene, monkeypatch):
    monkeypatch.chdir(os.path.dirname(scene))
    assert source_of("scene.tif").absolute().paths == [scene]


@pytest.mark.parametrize("scene", [None, 7, b"a.tif", {"red": "a.tif"}, [], [np.ones((3, 3))], [[1, 2], [3, 4]]])
def test_what_is_no_scene_is_refused(scene):
    with pytest.raises(segment.InputError, match="Give"):
        find_sources(scene, ReadOptions(), output=None)


def test_paths_may_come_from_a_generator(tmp_path, values):
    scenes.write_tiles(tmp_path, values, side=60)
    sources = find_sources(tmp_path.glob("*.tif"), ReadOptions(), output=None)
    assert sorted(source.name for source in sources) == ["t_0_0", "t_0_60", "t_60_0", "t_60_60"]
