"""The command as an analyst or a script meets it."""

import csv
import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import segment
from tests import scenes
from tests.holding import held_run
from tests.scenes import visible, write

SEGMENT = [sys.executable, "-m", "segment"]


def test_the_main_job_on_a_real_scene(command):
    ran = command(scenes.OLINDA, "--index", "SYM", "--json")
    (result,) = ran.objects
    curve = result["scores"]["sym"]
    assert (ran.status, result["status"], result["index"], result["algorithm"]) == (0, "done", "sym", "gak")
    assert result["k"] == int(max(curve, key=curve.get)) == len(result["classes"])
    assert set(result["scores"]) >= {"sym", "ps", "i", "fvq"} and list(curve) == [str(k) for k in range(2, 13)]
    labels = scenes.read(result["outputs"]["labels"])
    assert np.bincount(labels.ravel()).tolist() == [0] + [entry["pixels"] for entry in result["classes"]]
    kinds = "classes.csv indices.png labels.tif labels.tif.aux.xml map.png model.json overlay.pgw overlay.png"
    assert visible("outputs") == [
        f"olinda_landsat7_{kind}" for kind in f"{kinds} overlay.png.aux.xml report.html".split()
    ]
    with open(result["outputs"]["classes"], newline="") as table:
        assert [int(row["pixels"]) for row in csv.DictReader(table)] == np.bincount(labels.ravel())[1:].tolist()


def test_the_terminal_shows_k_its_runners_up_and_the_files(command, scene):
    out = command(scene).out
    assert all(words in out for words in ("Sym chose K = 4", "Runners-up: K = ", "Class 3", "outputs/scene_map.png"))
    assert "end of the range" not in out
    assert "end of the range" in command(scene, "-k", "2-4", "-o", "other").out


def test_quiet_and_labels_only(command, scene):
    ran = command(scene, "-q", "--labels-only")
    assert (ran.status, ran.out, ran.err) == (0, "", "")
    assert visible("outputs") == ["scene_labels.tif", "scene_labels.tif.aux.xml", "scene_model.json"]
    assert visible("input") == ["scene.tif"]


@pytest.mark.parametrize("index", ["ps", "i", "fvq", "xb", "hcvi"])
def test_each_index_chooses_its_own_optimum(command, index):
    (result,) = command(scenes.OLINDA, "--index", index, "--labels-only", "--json").objects
    curve = {int(k): score for k, score in result["scores"][index].items() if score is not None}
    assert result["k"] == (max if index == "i" else min)(curve, key=curve.get)


@pytest.mark.parametrize(
    "words", [("--algorithm", name) for name in ("gaps", "fuzzy", "average", "auto")] + [("--paper",)]
)
def test_each_algorithm_maps_and_its_saved_model_repeats_the_map(command, scene, truth, words):
    assert command(scene, *words, "-k", "3-5", "--labels-only").status == 0
    assert (
        command("apply", "outputs/scene_model.json", scene, "-o", "again", "--labels-only", "--confidence").status == 0
    )
    labels = scenes.read("outputs/scene_labels.tif")
    assert scenes.ari(labels, truth) > 0.99
    assert np.array_equal(scenes.read("again/scene_labels.tif"), labels)


@pytest.mark.parametrize(
    "words",
    [
        ("--index", "dunn"),
        ("-k", "1"),
        ("-k", "9-3"),
        ("-k", "256"),
        ("--sample", "few"),
        ("--seed", "-1"),
        ("--threads", "0"),
        ("--nodata", "zero"),
        ("--resolution", "0"),
        ("--co", "COMPRESS=JPEG"),
        ("--co", "COMPRES=LZW"),
        ("--scheduler", "cluster"),
        ("--colour",),
    ],
)
def test_bad_usage(command, scene, words):
    command(scene, *words).refused(words[0], status=2)
    assert not Path("outputs").exists()


def test_bad_input_gets_one_line_and_leaves_nothing(command, scene, values):
    whole = Path(write("whole.tif", scenes.paint(scenes.patches(1200, 1200)), compress="deflate")).read_bytes()
    Path("cut.tif").write_bytes(whole[: len(whole) * 3 // 4])
    for name, driver in (("cut.png", "PNG"), ("cut.jpg", "JPEG"), ("cut.bsq", "ENVI")):
        os.truncate(write(name, (values[:3] // 10).astype("uint8"), driver=driver), os.path.getsize(name) // 2)
    Path("text.tif").write_text("no raster")
    Path("old.hdf").write_bytes(b"\x0e\x03\x13\x01" + bytes(100))
    Path("broken.zip").write_bytes(b"PK")
    Path("empty").mkdir()
    write("far/B02.tif", values[0])
    write("far/B03.tif", values[1], transform=scenes.shifted(5000))
    Path("huge.vrt").write_text(
        '<VRTDataset rasterXSize="2000000000" rasterYSize="2000000000">'
        '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    cases = [
        (["missing.tif"], "does not exist"),
        *(([name], "truncated") for name in ("cut.tif", "cut.png", "cut.jpg", "cut.bsq")),
        (["text.tif"], "not a raster"),
        (["old.hdf"], "HDF4"),
        (["broken.zip"], "not a readable archive"),
        (["empty"], "no rasters"),
        (["far"], "do not overlap"),
        (["huge.vrt"], "limit"),
        ([write("void.tif", values * 0, nodata=0)], "no valid pixel"),
        ([scene, "-b", "5"], "no band 5. Pick from 1-4"),
        ([scene, "-b", "nir"], "no band called nir"),
        ([scene, "--mask", "far/B03.tif"], "does not overlap"),
        ([scene, "--mask", write("none.tif", values[0] * 0)], "inside the mask"),
        (["whole.tif", "--algorithm", "average", "--sample", "all"], "10,000"),
        ([scene, "-o", "text.tif/out"], "cannot be written"),
    ]
    for words, message in cases:
        command(*words).refused(message)
        assert not Path("outputs").exists()
    assert command("missing.tif", "--json").objects[0]["status"] == "failed"


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("outputs").glob("[!.]*")}


def test_running_again(command, scene, values):
    first, before = command(scene, "-k", 4, "--json"), stamps()
    assert command(scene, "-k", 4, "--json", "--threads", 1).objects == first.objects
    command(scene, "-k", 3).refused("other settings", "--overwrite")
    assert stamps() == before
    Path("outputs/scene_map.png").unlink()
    assert command(scene, "-k", 4).status == 0
    assert [name for name, stamp in stamps().items() if stamp != before[name]] == ["scene_map.png"]
    write(scene, values[::-1])
    command(scene, "-k", 4).refused("other input", "--overwrite")


def test_a_strangers_file_is_never_replaced(command, scene):
    Path("outputs").mkdir()
    Path("outputs/scene_classes.csv").write_text("mine")
    command(scene).refused("scene_classes.csv exists")
    assert Path("outputs/scene_classes.csv").read_text() == "mine"
    assert os.listdir("outputs") == ["scene_classes.csv"]


def test_overwrite_leaves_nothing_that_describes_the_old_pixels(command, scene):
    command(scene, "-k", 4, "--confidence").succeeded()
    for name in ("scene_labels.tif.ovr", "scene_labels.tif.msk", "scene_labels.qml"):
        Path("outputs", name).write_text("stale")
    assert command(scene, "-k", 3, "--overwrite", "--labels-only").status == 0
    assert visible("outputs") == ["kept", "scene_labels.tif", "scene_labels.tif.aux.xml", "scene_model.json"]
    assert scenes.read("outputs/scene_labels.tif").max() == 3


@pytest.mark.parametrize("limit", [30_000, 300_000])
def test_a_full_disk_keeps_the_old_outputs_whole(command, limit):
    command(scenes.OLINDA, "-k", 3).succeeded()
    before = stamps()
    ran = subprocess.run(
        [*SEGMENT, scenes.OLINDA, "-k", "12", "--overwrite", "-q"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1), ran.stderr
    assert "cannot be written" in ran.stderr
    assert stamps() == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_output_and_blocks_nothing(command, how):
    with held_run(scenes.SENTINEL2, "-q", at="Labelling") as process:
        assert list(Path("outputs").rglob("*_labels.tif"))  # The labels are being written.
        process.send_signal(how)
        process.wait(60)
        assert process.stderr.read() == ""
    assert process.returncode == (-signal.SIGKILL if how == signal.SIGKILL else 130)
    assert visible("outputs") == []
    assert command(scenes.SENTINEL2, "-k", 3, "--labels-only").status == 0
    assert not list(Path("outputs").rglob("staging-*/"))


def test_help_and_the_main_job_import_only_what_they_use(tmp_path, scene):
    def imported(*words):
        code = (
            "import sys; from segment.cli.dispatch import run_command; run_command(sys.argv[1:]); print(*sys.modules)"
        )
        return subprocess.check_output([sys.executable, "-c", code, *words], text=True, cwd=tmp_path).split()

    shown = imported("--help")
    assert "--index" in shown and not {"numpy", "rasterio", "numba"} & set(shown)
    assert not {"sklearn", "matplotlib", "scipy.spatial", "distributed"} & set(imported(scene, "--labels-only"))


def test_json_holds_no_nan(command):
    write("tiny.tif", np.array([[1, 2], [7, 8]], "float32"))
    assert json.loads(command("tiny.tif", "--json").out, parse_constant=pytest.fail)["status"] == "done"


def test_no_arguments_show_the_help_with_every_command(command):
    ran = command()
    assert ran.status == 2
    for usage in ("segment apply MODEL SCENE", "segment relabel MODEL", "segment assess LABELS REFERENCE"):
        assert usage in ran.out
    assert command("apply", "--help").succeeded().out.startswith("Usage: segment apply")
    assert command("--version").succeeded().out == f"segment {segment.__version__}\n"


def test_a_terminal_gets_a_progress_bar(scene):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([*SEGMENT, scene, "--labels-only", "-o", f"{scene}.out"], stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux reports the closing of the other end as an error.
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert process.wait() == 0
    assert b"Labelling" in shown and b"100%" in shown


@pytest.mark.parametrize("debug", ["", "1"])
def test_native_messages_are_muted_unless_asked_for_but_a_crash_is_not(debug):
    code = (
        "import os, signal; from segment.cli import process; process.mute_native_libraries();"
        "os.write(2, b'from a library'); os.kill(os.getpid(), signal.SIGSEGV)"
    )
    environment = os.environ | {"SEGMENT_DEBUG": debug}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "Segmentation fault" in ran.stderr
    assert ("from a library" in ran.stderr) == bool(debug)
