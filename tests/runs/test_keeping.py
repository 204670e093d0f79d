"""No run destroys a file that it did not write or that was changed, and no folder mixes two maps."""

import json
from pathlib import Path

import pytest

from segment.inputs.source import Source
from tests import scenes
from tests.scenes import read, shifted, visible, write

QUICK = ("-k", 4, "--labels-only")


def kept():
    """The content of each file that was set aside, by its name."""
    return {path.name: path.read_bytes() for path in Path("outputs/kept").glob("*/[!.]*")}


def rename_first_class(path, name):
    model = json.loads(Path(path).read_text())
    model["classes"][0]["name"] = name
    Path(path).write_text(json.dumps(model))


@pytest.fixture
def tiles(command, values):
    return [write(f"tiles/t{at}.tif", values, transform=shifted(96 * at)) for at in range(3)]


def test_overwrite_deletes_only_its_own_unchanged_files(command, scene):
    command(scene, "-k", 4).succeeded()
    command(scene, "-k", 3, "--overwrite").succeeded()
    assert "kept" not in visible("outputs")

    rename_first_class("outputs/scene_model.json", "My lake")
    Path("outputs/scene_labels.qml").write_text("my style")
    Path("outputs/scene_classes.csv").write_text("my sums")
    ran = command(scene, *QUICK, "--overwrite").succeeded()
    assert sorted(kept()) == ["scene_classes.csv", "scene_labels.qml", "scene_model.json"]
    assert b"My lake" in kept()["scene_model.json"]
    assert "Set aside in outputs/kept/" in ran.err


def test_overwrite_keeps_a_strangers_file(command, scene):
    Path("outputs").mkdir()
    Path("outputs/scene_labels.tif").write_text("mine")
    command(scene, *QUICK, "--overwrite").succeeded()
    assert kept() == {"scene_labels.tif": b"mine"}


def test_overwrite_keeps_a_batchs_edited_model(command, tiles):
    command("tiles", *QUICK).succeeded()
    rename_first_class("outputs/batch_model.json", "My lake")
    command("tiles", *QUICK, "--sieve", 5, "--overwrite").succeeded()
    assert list(kept()) == ["batch_model.json"]


def test_relabel_keeps_the_model_that_it_replaces(command, scene):
    command(scene, *QUICK, "-o", "first").succeeded()
    for name in ("1=Sea", "2=Wood"):
        command("relabel", "first/scene_model.json", "--name", name, "--overwrite").succeeded()
    assert b"Sea" in kept()["scene_model.json"]


def test_adding_a_tile_leaves_the_style_and_keeps_the_edited_table(command, tiles, values):
    command("tiles", "-k", 4).succeeded()
    Path("outputs/batch_labels.qml").write_text("my style")
    Path("outputs/batch_classes.csv").write_text("my sums")
    write("tiles/t3.tif", values, transform=shifted(96 * 3))
    command("tiles", "-k", 4).succeeded()
    assert Path("outputs/batch_labels.qml").read_text() == "my style"
    assert kept() == {"batch_classes.csv": b"my sums"}


@pytest.mark.parametrize("words", [("tiles/t0.tif",), ("tiles", "--per-scene")])
def test_the_same_command_draws_the_map_again_by_an_edited_model(command, tiles, words):
    command(*words, *QUICK).succeeded()
    command("relabel", "outputs/t0_model.json", "--merge", "2,3,4", "--overwrite").succeeded()
    edited = Path("outputs/t0_model.json").read_bytes()
    result = command(*words, *QUICK, "--json").succeeded().objects[0]
    assert result["k"] == len(result["classes"]) == read("outputs/t0_labels.tif").max() == 2
    assert Path("outputs/t0_model.json").read_bytes() == edited

    stamp = Path("outputs/t0_labels.tif").stat().st_mtime_ns
    command(*words, *QUICK).succeeded()
    assert Path("outputs/t0_labels.tif").stat().st_mtime_ns == stamp
    Path("outputs/t0_labels.tif").unlink()
    command(*words, *QUICK).succeeded()
    assert read("outputs/t0_labels.tif").max() == 2


def test_per_scene_does_not_replace_the_maps_of_other_scenes_with_the_same_names(command, tiles, values):
    command("tiles", "--per-scene", *QUICK).succeeded()
    for at in range(2):
        write(f"later/t{at}.tif", values[:, :50])
    command("later", "--per-scene", *QUICK).refused("another scene of that name")
    write("tiles/t0.tif", values[:, :50])
    command("tiles", "--per-scene", *QUICK).succeeded()
    assert read("outputs/t0_labels.tif").shape == (50, 120)


def test_a_new_model_leaves_no_tile_of_the_old_one(command, tiles):
    command("tiles", *QUICK).succeeded()
    command(*tiles[:2], "-k", 3, "--labels-only", "--overwrite").succeeded()
    assert "t2_labels.tif" in kept()
    assert "t2_labels.tif" not in visible("outputs")


def test_a_tile_that_now_fails_leaves_no_stale_map(command, tiles):
    command("tiles", *QUICK).succeeded()
    Path(tiles[1]).write_text("damaged")
    assert command("tiles", *QUICK).status == 1
    assert "t1_labels.tif" in kept()
    assert "t1_labels.tif" not in visible("outputs")


def test_a_single_map_over_a_tile_takes_the_mosaic_away(command, tiles):
    command("tiles", *QUICK).succeeded()
    command(tiles[0], "-k", 3, "--labels-only", "--overwrite").succeeded()
    assert "batch_labels.vrt" in kept()
    assert "batch_labels.vrt" not in visible("outputs")


@pytest.mark.parametrize("given", ["tiles/t0.tif", "tiles"])
def test_input_that_cannot_be_told_unchanged_is_mapped_again(command, tiles, truth, monkeypatch, given):
    monkeypatch.setattr(Source, "fingerprint", lambda source: None)
    command(given, *QUICK).succeeded()
    write(tiles[0], scenes.paint(truth[::-1]))
    command(given, *QUICK).succeeded()
    assert scenes.ari(read("outputs/t0_labels.tif"), truth[::-1]) == 1
