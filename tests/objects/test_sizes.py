"""Sizes in pixels and on the ground."""

import numpy as np
import pytest
from rasterio.transform import from_origin

import segment
from segment.base.options import Area
from segment.base.parsing import parse_options
from tests import scenes


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        (4, 4),
        ("4", 4),
        ("4 px", 4),
        ("0.5ha", Area(5000)),
        (".07 HA", Area(700)),
        ("20 m2", Area(20)),
        ("20m\N{SUPERSCRIPT TWO}", Area(20)),
    ],
)
def test_sizes_are_read_as_people_type_them(typed, size):
    assert parse_options({"sieve": typed}).changed() == {"sieve": size}
    assert parse_options({"objects": typed}).changed() == {"objects": size}
    assert parse_options({"objects": str(size)}).finish.objects == size


@pytest.mark.parametrize("flag", ["--sieve", "--objects"])
@pytest.mark.parametrize("typed", ["2.5", "-1", "0ha", "20m", "ha", "0,5ha", "1e999ha", "1000001"])
def test_a_bad_size_is_refused_before_the_scene_is_read(command, flag, typed):
    command("missing.tif", f"{flag}={typed}").refused(flag, "0.5ha", status=2)


@pytest.mark.parametrize(
    ("placement", "area"),
    [
        (scenes.UTM, "0.07ha"),
        ({"crs": "EPSG:2263", "transform": from_origin(1_000_000, 200_000, 10, 10)}, "62m2"),  # feet
        ({"crs": "EPSG:4326", "transform": from_origin(10, 60, 1e-4, 1e-4)}, "410m2"),
        ({"crs": "EPSG:3857", "transform": from_origin(0, 8_400_000, 20, 20)}, "660m2"),  # at 60 degrees north
    ],
)
def test_an_area_is_measured_on_the_ground(tmp_path, truth, placement, area):
    path = scenes.write(tmp_path / "scene.tif", scenes.paint(truth), **placement)
    model = segment.run(path, k=4).model
    assert "of 7 pixels" in " ".join(segment.apply(model, path, objects=area).notes)


def test_a_sieve_by_area_is_that_of_as_many_pixels():
    model = segment.run(scenes.OLINDA, k=5).model
    by_area = segment.apply(model, scenes.OLINDA, sieve="1ha").labels  # A pixel is 28.5 m a side.
    assert np.array_equal(by_area, segment.apply(model, scenes.OLINDA, sieve=13).labels)
    assert not np.array_equal(by_area, segment.apply(model, scenes.OLINDA, sieve=12).labels)


@pytest.mark.parametrize("flag", ["--sieve", "--objects"])
def test_an_area_that_does_not_suit_the_scene_is_refused(command, scene, values, flag):
    command(scene, "-k", 4, flag, "20000ha").refused(flag, "2,000,000 pixels", "limit")
    unplaced = scenes.write("unplaced.tif", values, crs=None, transform=None)
    command(unplaced, "-k", 4, flag, "20m2").refused(flag, "no ground units", "pixels")


@pytest.mark.parametrize("option", ["sieve", "objects"])
@pytest.mark.parametrize(("start", "tile_count"), [(segment.run, 1), (segment.run_batch, 3)])
def test_an_area_without_ground_units_is_refused_before_any_work(tmp_path, values, option, start, tile_count):
    for number in range(tile_count):
        scenes.write(tmp_path / "tiles" / f"tile{number}.tif", values, crs=None, transform=None)
    steps = []
    with pytest.raises(segment.InputError, match="no ground units"):
        start(tmp_path / "tiles", output=tmp_path / "out", progress=lambda *step: steps.append(step), **{option: "1ha"})
    assert steps == []
    assert not (tmp_path / "out").exists()


def test_a_tile_without_ground_units_fails_alone(tmp_path, values):
    scenes.write(tmp_path / "tiles" / "lost.tif", values, crs=None, transform=None)
    scenes.write(tmp_path / "tiles" / "placed.tif", values)
    result = segment.run_batch(tmp_path / "tiles", tmp_path / "out", k=4, sieve="0.1ha")
    assert result.counts == {"done": 1, "failed": 1}
