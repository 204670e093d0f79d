"""Batches: one legend, bad tiles, resuming, and Dask."""

import csv
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import rasterio
from distributed import Client

import segment
from segment.base.options import FitOptions, Options
from segment.base.workers import ONE_THREAD, no_progress
from segment.inputs.finding import find_sources
from segment.runs import progress
from segment.runs.folder import open_folder
from segment.runs.pooling import common_bands, pooled_sample
from segment.runs.schedulers import thread_tile_map
from segment.scenes.census import Validity
from tests import scenes
from tests.holding import held_run, let_go
from tests.inputs.test_products import L7, L8, landsat
from tests.scenes import read, shifted, visible, write


@pytest.fixture
def tiles(tmp_path):
    with rasterio.open(scenes.OLINDA) as dataset:
        values = dataset.read()
    scenes.write_tiles(tmp_path / "tiles", values, 120)
    return values


def labels_in(folder):
    return {path.name: read(path).tobytes() for path in Path(folder).glob("*_labels.tif")}


def test_the_mosaic_equals_the_uncut_scene_but_for_tile_edges(command, tiles):
    ran = command("tiles", "--json")
    assert ran.status == 0 and [result["status"] for result in ran.objects] == ["done"] * 9
    whole, mosaic = segment.apply("outputs/batch_model.json", tiles).labels, read("outputs/batch_labels.vrt")
    inner = ~np.isin(np.indices(whole.shape) % 120, (0, 119)).any(axis=0)
    assert np.array_equal(mosaic[inner], whole[inner])
    with open("outputs/batch_classes.csv", newline="") as table:
        rows = list(csv.DictReader(table))
    assert sum(int(row["pixels"]) for row in rows if row["value"] == "2") == np.count_nonzero(mosaic == 2)
    assert {"batch_report.html", "t_0_0_overlay.png"} <= set(visible("outputs"))
    with rasterio.open("outputs/batch_labels.vrt") as dataset:
        assert (dataset.transform, dataset.crs) == (scenes.UTM["transform"], scenes.UTM["crs"])


@pytest.mark.parametrize("small_tiles", [3, 300])
def test_the_sample_is_pooled_by_valid_area(tmp_path, small_tiles):
    """Water fills a large tile; soil fills small ones, each half nodata, with a ninth of its area in all."""
    write(tmp_path / "in" / "large.tif", scenes.paint(np.zeros((540, 500), int)))
    for at in range(small_tiles):
        soil = scenes.paint(np.full((20, 3000 // small_tiles), 2), seed=at)
        soil[:, :10] = 0
        write(tmp_path / "in" / f"small{at}.tif", soil, nodata=0, transform=shifted(1000 + 20 * at))
    options = Options(fit=FitOptions(sample=5000))
    sources = find_sources(tmp_path / "in", options.read, output=None)
    map_tiles = thread_tile_map(len(sources), ONE_THREAD)
    bands = common_bands(sources, options, map_tiles)
    sample = pooled_sample(sources, bands, options, Validity(), map_tiles, no_progress).sample
    assert np.mean(sample.pixels[2] > 1000) == pytest.approx(0.1, abs=0.02)


def test_globs_and_lists_as_people_save_them(command, tiles):
    command("tiles", "-k", 4, "--labels-only").succeeded()
    Path("lists").mkdir()
    lines = ["# my tiles", "", *(f' "..\\tiles\\{name}" ' for name in visible("tiles"))]
    Path("lists/tiles.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
    for at, given in enumerate(("tiles/*.tif", "lists/tiles.txt")):
        assert command(given, "-k", 4, "--labels-only", "-o", f"out{at}").status == 0
        assert labels_in(f"out{at}") == labels_in("outputs")


def test_bad_tiles_are_reported_and_the_rest_go_on(command, tiles):
    Path("tiles/a_corrupt.tif").write_bytes(Path("tiles/t_0_0.tif").read_bytes()[:9000])
    write("tiles/b_empty.tif", tiles * 0, nodata=0)
    write("tiles/c_three_bands.tif", tiles[:3])
    write("tiles/d_fractions.tif", tiles / 255)
    ran = command("tiles", "-k", 4, "--json", "--labels-only")
    assert ran.status == 1
    assert [result["status"] for result in ran.objects] == ["failed", "skipped", "failed", "failed"] + ["done"] * 9
    for name in ("a_corrupt", "c_three_bands", "d_fractions"):
        Path(f"tiles/{name}.tif").unlink()
    assert command("tiles", "-k", 4, "--labels-only").status == 0


def test_a_rerun_does_only_what_changed_with_the_same_model(command, tiles):
    def stamps():
        outputs = [path for path in Path("tiles/out").iterdir() if path.suffix in (".tif", ".vrt", ".json")]
        return {path.name: path.stat().st_mtime_ns for path in outputs}

    words = ("tiles", "-k", 4, "-o", "tiles/out", "--labels-only")
    command(*words).succeeded()
    before = stamps()
    assert "9 done (9 of them earlier)" in command(*words).out
    assert stamps() == before
    write("tiles/t_0_0.tif", tiles[:, 100:220, 100:220])
    write("tiles/t_new.tif", tiles[:, :50, :50], transform=shifted(-50))
    Path("tiles/out/t_120_0_labels.tif").unlink()
    assert command(*words).status == 0
    changed = {name for name, stamp in stamps().items() if stamp != before.get(name)}
    adjoining = {"t_0_120_labels.tif", "t_120_120_labels.tif"}
    assert changed == {"t_0_0_labels.tif", "t_new_labels.tif", "t_120_0_labels.tif", "batch_labels.vrt", *adjoining}
    command(*words, "--seed", 1).refused("--overwrite")
    other = [write(f"other/{name}.tif", tiles) for name in "ab"]
    command(*other, *words[1:]).refused("other tiles")


def test_editing_the_batchs_model_labels_every_tile_again(command, tiles):
    command("tiles", "-k", 3, "--labels-only").succeeded()
    model = Path("outputs/batch_model.json")
    model.write_text(model.read_text().replace('"Class 1"', '"Sea"', 1))
    assert "9 done (0 of them earlier)" in command("tiles", "-k", 3, "--labels-only").succeeded().out
    assert "Sea" in Path("outputs/t_0_0_labels.tif.aux.xml").read_text()


def test_overlap_gives_no_totals(tmp_path, values):
    paths = [write(tmp_path / f"{at}.tif", values, transform=shifted(rows)) for at, rows in enumerate((0, 96, 150))]
    apart = segment.run_batch(paths[:2], tmp_path / "apart", k=4, labels_only=True)
    assert sum(entry.area_ha for entry in apart.classes) == pytest.approx(2 * 96 * 120 / 100)
    overlapping = segment.run_batch(paths, tmp_path / "overlapping", k=4, labels_only=True)
    assert overlapping.classes == () and any("overlap" in note for note in overlapping.notes)


def test_each_crs_gets_a_mosaic_and_equal_names_stay_apart(command, values):
    write("in/west/tile.tif", values)
    write("in/east/tile.tif", values, crs="EPSG:32634")
    assert command("in", "-k", 4, "--labels-only").status == 0
    expected = {
        "batch_labels_EPSG32633.vrt",
        "batch_labels_EPSG32634.vrt",
        "east_tile_labels.tif",
        "west_tile_labels.tif",
    }
    assert expected <= set(visible("outputs"))


def test_two_products_in_one_folder_are_two_tiles(command, tmp_path, truth):
    landsat(tmp_path / "in", truth)
    landsat(tmp_path / "in", truth, L7)
    assert command("in", "-k", 4).status == 0
    assert np.array_equal(read(f"outputs/{L7}_labels.tif"), read(f"outputs/{L8}_labels.tif"))


def test_per_scene_fits_each_tile_alone(command, truth):
    for classes in (3, 4):
        write(f"in/{classes}.tif", scenes.paint(truth % classes))
    assert [result["k"] for result in command("in", "--per-scene", "--json").objects] == [3, 4]
    assert "3_model.json" in visible("outputs") and "batch_model.json" not in visible("outputs")


def test_per_scene_shows_the_k_of_each_tile_whatever_its_name(command, values):
    for name in ("first_batch", "second"):
        write(f"in/{name}.tif", values)
    assert "first_batch.tif: K = 4" in command("in", "--per-scene", "--labels-only").succeeded().out


def test_apply_flags_the_tiles_that_fit_badly(command, scene, values):
    command(scene, "-k", 4, "--labels-only").succeeded()
    write("in/like.tif", values)
    write("in/unlike.tif", values + np.uint16(4000), transform=shifted(96))
    ran = command("apply", "outputs/scene_model.json", "in", "-o", "applied", "--json")
    assert [result["poor_fit"] for result in ran.objects] == [False, True]
    assert ran.status == 0 and "fits unlike badly" in ran.err


def test_a_batch_spares_a_single_run_and_the_model_it_was_given(command, tiles):
    command("tiles/t_0_0.tif", "-k", 3).succeeded()
    command("tiles", "-k", 3).refused("t_0_0_labels.tif exists")
    assert command("apply", "outputs/t_0_0_model.json", "tiles", "--overwrite").status == 0
    assert "t_0_0_model.json" in visible("outputs") and "t_0_0_map.png" not in visible("outputs")


def test_two_runs_cannot_write_the_same_outputs(command, tiles):
    with open_folder("outputs", "t_0_0", overwrite=False):
        command("tiles").refused("Another run")
        command("tiles/t_0_0.tif").refused("Another run")
        assert command("tiles/t_0_120.tif", "-k", 3, "--labels-only").status == 0
    assert "t_0_120_labels.tif" in visible("outputs")


def test_progress_from_a_newer_release_is_refused(command, tiles):
    command("tiles", "-k", 3, "--labels-only").succeeded()
    with closing(sqlite3.connect("outputs/.segment/progress.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {progress.VERSION + 1}")
    command("tiles", "-k", 3, "--labels-only").refused("newer release")


@pytest.fixture(scope="module")
def calm_run(tmp_path_factory):
    """A folder with 64 tiles, and in "calm" their outputs from a run that nothing disturbed."""
    folder = tmp_path_factory.mktemp("many")
    with rasterio.open(scenes.OLINDA) as dataset:
        scenes.write_tiles(folder / "tiles", dataset.read(), 44)
    segment.run_batch(folder / "tiles", folder / "calm", k=5)
    return folder


@pytest.fixture
def many_tiles(command, calm_run):
    for name in ("tiles", "calm"):
        Path(name).symlink_to(calm_run / name)
    return labels_in("calm")


def test_kills_at_random_moments_change_nothing(command, many_tiles):
    chance = random.Random(0)
    for activity, done in (("Sampling", 9), ("Searching", 1), *(("Labelling tiles", n) for n in (1, 20, 40, 64))):
        with held_run("tiles", "-k", 5, "-q", at=activity, done=done) as process:
            let_go(process)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
    assert command("tiles", "-k", 5).status == 0
    assert labels_in("outputs") == many_tiles
    assert visible("outputs") == visible("calm")
    assert Path("outputs/batch_classes.csv").read_text() == Path("calm/batch_classes.csv").read_text()


def test_a_local_cluster_stays_on_loopback_and_gives_the_same_labels(many_tiles):
    with held_run("tiles", "-k", 5, "-q", "--scheduler", "local", "--threads", 2, at="Labelling tiles") as process:
        parent = psutil.Process(process.pid)
        sockets = [socket for member in (parent, *parent.children()) for socket in member.net_connections()]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        let_go(process)
        assert process.wait(120) == 0
    assert labels_in("outputs") == many_tiles


def test_a_worker_with_another_release_is_refused_before_any_work(command, tiles, monkeypatch):
    monkeypatch.setattr(segment, "__version__", "99")
    command("tiles", "--scheduler", "local", "--threads", 1).refused("Dask worker", "segment 99")
    assert not Path("outputs").exists()


def test_killing_a_worker_loses_nothing(many_tiles, tmp_path):
    def dask(*words):
        words = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--scheduler-file", tmp_path / "s.json"]
        return subprocess.Popen(
            [*words, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"], cwd=os.sep, stderr=subprocess.DEVNULL
        )

    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2))]
    try:
        with Client(scheduler_file=tmp_path / "s.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        with held_run("tiles", "-k", 5, "-q", "--scheduler", address, at="Labelling tiles") as run:
            processes[1].kill()
            let_go(run)
            assert run.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert labels_in("outputs") == many_tiles
