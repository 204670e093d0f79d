"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
from itertools import product
from pathlib import Path

import pyogrio
import pytest
import typer

import segment
from segment.cli.commands import app
from tests import scenes

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def samples(command, tmp_path):
    (tmp_path / "sample_scenes").symlink_to(scenes.SAMPLES)


def test_the_tutorial(command):
    for block in blocks("docs/getting-started.md", "sh"):
        assert command(*shlex.split(block.replace("\\\n", ""))[1:]).status == 0
    assert segment.Model.load("outputs/first/sentinel2_l1c_bands_model.json").k == 6
    names = [entry.name for entry in segment.Model.load("outputs/taught/sentinel2_l1c_bands_model.json").classes]
    labels = scenes.read("outputs/taught/sentinel2_l1c_bands_labels.tif")
    assert [names[labels[place] - 1] for place in ((60, 470), (290, 110), (130, 310))] == ["Water", "Forest", "Crops"]
    areas = pyogrio.raw.read("outputs/taught/sentinel2_l1c_bands_polygons.gpkg")[3][2]
    assert areas.sum() == pytest.approx(3600) and areas.min() > 0.199
    statement = Path("outputs/taught/sentinel2_l1c_bands_accuracy.md").read_text("utf-8")
    quoted = re.search(r"(?m)^> (.*)", (ROOT / "docs/getting-started.md").read_text("utf-8"))[1]
    assert quoted in statement


def test_the_python_page():
    names = {}
    exec(blocks("docs/python.md", "python")[0], names)
    assert names["final"].classes[0].name == "Sea" and Path(names["final"].outputs["confidence"]).exists()


def test_the_reference_has_each_flag_with_its_commands():
    commands = typer.main.get_group(app).commands
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    groups = {"all": set(commands)}
    for group, members in re.findall(r"\*(\w+)\* are ([^.]+)\.", page):
        groups[group.lower()] = set(re.split(r",\s|\sand\s", members))

    documented = set()
    for flags, names in re.findall(r"(?m)^\| (`-.*?) \| (.*?) \|", page):
        for flag, name in product(re.findall(r"`(-[\w-]+)", flags), names.split(", ")):
            documented |= {(command, flag) for command in groups.get(name, {name})}
    declared = set()
    for name, command in commands.items():
        flags = [flag for option in command.params for flag in option.opts + option.secondary_opts]
        declared |= {(name, flag) for flag in flags if flag.startswith("-")}
        assert name == "fit" or f"`segment {name} " in page
    assert documented == declared


def test_links():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor and target.exists() else ()
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
