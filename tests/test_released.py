"""What earlier releases stored opens whole. tests/released/README.md describes the files."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

import segment
from segment.base.options import FinishOptions, FitOptions, ReadOptions
from segment.changes.change_map import ChangeSummary
from segment.runs import identity
from tests.scenes import OLINDA, RELEASED, read

MODELS = RELEASED / "models_1"
RUNS = RELEASED / "progress_1"
RUNS_2 = RELEASED / "progress_2"
MODEL_DIGEST_2 = "57a47b1fed2afd5d4c52d232bc373457"
COMMANDS = {
    "fitted": ("tiles", "-k", "3-4"),
    "applied": ("apply", "given.json", "tiles", "--sieve", 4),
    "single": ("tiles/t00.tif", "-k", 3),
}
# Where and when the tiles were when the runs were made.
FIRST_FOLDER = "/data/released"
FIRST_TIME = 1_700_000_000 * 10**9


def picture(path):
    return np.asarray(Image.open(path))


@pytest.mark.parametrize("name", ["gak", "gaps", "fuzzy", "average", "paper", "edited"])
def test_a_model_of_format_1_gives_the_labels_it_gave(name, tmp_path):
    model = segment.Model.load(MODELS / f"{name}.json")
    labels = segment.apply(model, OLINDA).labels
    # Another processor may round a pixel on a boundary the other way.
    assert np.mean(labels == picture(MODELS / f"{name}.png")) > 0.9999

    model.save(tmp_path / "again.json")
    assert np.array_equal(segment.apply(tmp_path / "again.json", OLINDA).labels, labels)


def test_an_edited_model_of_format_1_keeps_its_edits_and_its_sweep():
    model = segment.Model.load(MODELS / "edited.json")
    assert (model.classes[0].name, model.classes[0].color) == ("Mar & <baía>", "#000080")
    assert model.classes[1].clusters == (1, 3)
    assert model.classes[3].color == "#ff0000"
    assert len(model.band_names) == 5
    assert segment.apply(model, OLINDA, k=6).labels.max() == 6


@pytest.mark.parametrize("name", ["plain", "fine", "speckled", "rare"])
def test_a_model_of_format_2_gives_the_labels_it_gave(name):
    folder = RELEASED / "models_2"
    labels = segment.apply(folder / f"{name}.json", folder / f"{name}.tif").labels
    assert np.mean(labels == picture(folder / f"{name}.png")) > 0.999


@pytest.mark.parametrize("name", ["fine", "taught", "split"])
def test_a_model_of_format_3_gives_the_labels_it_gave(name):
    folder = RELEASED / "models_3"
    labels = segment.apply(folder / f"{name}.json", folder / f"{name}.tif").labels
    assert np.mean(labels == picture(folder / f"{name}.png")) > 0.999


def test_a_model_of_dates_and_layers_of_format_3_gives_the_labels_it_gave():
    folder = RELEASED / "models_3"
    dates = sorted(folder.glob("field_*.tif"))
    labels = segment.apply(folder / "series.json", dates, stack=True, layer=folder / "height.tif").labels
    assert np.mean(labels == picture(folder / "series.png")) > 0.999


def test_a_taught_model_of_format_3_keeps_its_lesson():
    lesson = segment.Model.load(RELEASED / "models_3/taught.json").lesson
    assert [(entry.name, entry.answers) for entry in lesson.classes] == [("Land", 10), ("Mar & <baía>", 2)]


def test_the_summary_of_a_comparison_opens():
    summary = msgspec.json.decode((RELEASED / "change_summary.json").read_bytes(), type=ChangeSummary)
    assert summary.shift == (0, 1)
    assert sum(step.pixels for step in summary.transitions) == sum(kind.pixels for kind in summary.kinds) == 122_496


def digest(*facts):
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def input_digests(root, run):
    """Each digest that depends on where the tiles lie, worked out as the run's release did."""
    digests = [digest([f"{root}/tiles"])]
    for tile in sorted((RUNS / "tiles").iterdir()):
        path = f"{root}/tiles/{tile.name}"
        facts = [[(path, tile.stat().st_size, FIRST_TIME)]]
        fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()
        digests.append(digest(path))
        if run == "single":
            digests.append(fingerprint)
        elif run == "second":
            digests.append(digest(fingerprint, MODEL_DIGEST_2))
        else:
            model_text = (RUNS / run / "batch_model.json").read_text("utf-8")
            digests.append(digest(fingerprint, digest(model_text)))
    return digests


@pytest.fixture
def released_runs(command, tmp_path):
    """The released folders, as if they had been made here."""
    shutil.copytree(RUNS, tmp_path, dirs_exist_ok=True)
    shutil.copytree(RUNS_2, tmp_path, dirs_exist_ok=True)
    for tile in Path("tiles").iterdir():
        os.utime(tile, ns=(FIRST_TIME, FIRST_TIME))
    for run in (*COMMANDS, "second"):
        script = Path(f"{run}.sql").read_text()
        pairs = zip(input_digests(FIRST_FOLDER, run), input_digests(tmp_path.resolve(), run), strict=True)
        for there, here in pairs:
            script = script.replace(there, here)
        Path(run, ".segment").mkdir()
        with closing(sqlite3.connect(f"{run}/.segment/progress.sqlite")) as progress:
            progress.executescript(script)


def stamps(run):
    return {path.name: path.stat().st_mtime_ns for path in Path(run).glob("[!.]*")}


@pytest.mark.parametrize("run", ["fitted", "applied"])
def test_a_half_finished_batch_of_format_1_resumes_with_its_own_model(command, released_runs, run):
    before = stamps(run)
    ran = command(*COMMANDS[run], "--labels-only", "-o", run)
    assert "4 done (2 of them earlier)" in ran.out
    assert before.items() <= stamps(run).items()
    assert np.array_equal(read(f"{run}/batch_labels.vrt"), picture(f"{run}_finished.png"))


def test_a_half_finished_batch_of_format_2_resumes(command, released_runs):
    before = stamps("second")
    ran = command(*COMMANDS["fitted"], "--labels-only", "-o", "second")
    assert "4 done (2 of them earlier)" in ran.out
    assert before.items() <= stamps("second").items()
    assert np.array_equal(read("second/batch_labels.vrt"), picture("second_finished.png"))


@pytest.mark.parametrize("run", COMMANDS)
def test_a_run_of_format_1_is_not_taken_for_one_with_other_options(command, released_runs, run):
    before = stamps(run)
    command(*COMMANDS[run], "--labels-only", "--nodata", 7, "-o", run).refused("other settings")
    assert stamps(run) == before


def test_a_map_of_an_earlier_method_is_made_again_and_kept(command, released_runs):
    old_labels = Path("single/t00_labels.tif").read_bytes()
    ran = command(*COMMANDS["single"], "--labels-only", "-o", "single").succeeded()
    assert "Already done" not in ran.out
    assert [path.read_bytes() for path in Path("single/kept").glob("*/t00_labels.tif")] == [old_labels]
    assert "Already done" in command(*COMMANDS["single"], "--labels-only", "-o", "single").out


def test_a_scene_of_format_1_whose_model_was_edited_is_drawn_by_that(command, released_runs):
    model = Path("single/t00_model.json")
    edited = model.read_text().replace("Water 1 (suggested)", "Lagoon", 1)
    model.write_text(edited)
    command(*COMMANDS["single"], "--labels-only", "-o", "single").succeeded()
    assert model.read_text() == edited
    assert "Lagoon" in Path("single/t00_labels.tif.aux.xml").read_text()


def test_a_batch_of_an_earlier_method_says_so(command, released_runs):
    assert "its own model" in command(*COMMANDS["fitted"], "--labels-only", "-o", "fitted").succeeded().err


@pytest.mark.parametrize("scene", [OLINDA, RUNS / "tiles/t00.tif"])
def test_a_model_is_the_same_work_once_it_has_been_saved(scene, tmp_path):
    model = segment.run(scene, k=3).model
    model.save(tmp_path / "model.json")
    assert identity.model_digest(segment.Model.load(tmp_path / "model.json")) == identity.model_digest(model)


def test_a_new_default_or_another_map_needs_a_new_method_number():
    """If this fails because the method changed on purpose, raise `identity.METHOD` and put the new values here."""
    result = segment.run(OLINDA)
    assert identity.METHOD == 4
    assert [entry.pixels for entry in result.classes] == pytest.approx([20_420, 43_789, 58_639], abs=20)
    defaults = vars(ReadOptions()) | vars(FitOptions()) | vars(FinishOptions())
    switched_on = {name: value for name, value in defaults.items() if value}
    assert switched_on == {"index": "sym", "algorithm": "gak", "k": (2, 12)}
