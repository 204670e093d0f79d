"""The report in a real browser, and on paper."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect
from rasterio.transform import Affine

import segment
from segment.editor.editor import Editor
from tests import scenes
from tests.answering import centres, write_answers
from tests.browsers import LAPTOP, PHONE, drawn, point_at, shares


def visit(browser, result, size=LAPTOP):
    """Open a result's report, which must ask for nothing but itself."""
    address = Path(result.outputs["report"]).absolute().as_uri()
    page = browser.open(address, size)
    assert {request for request in browser.requests if not request.startswith("data:")} <= {address}
    browser.requests.clear()
    return page


def test_swipe_opacity_and_isolating_a_class(tmp_path, scene, browser):
    result = segment.run(scene, output=tmp_path)
    page = visit(browser, result)
    swiped = shares(drawn(page), result.model)
    page.locator("#swipe").fill("0")
    whole = shares(drawn(page), result.model)
    assert 0.3 < swiped.sum() < 0.8 * whole.sum()

    page.locator("#opacity").fill("0")
    assert shares(drawn(page), result.model).sum() < 0.01

    page.locator("#swipe").fill("90")
    page.locator("#legend button").nth(1).click()
    assert shares(drawn(page), result.model) == pytest.approx([0, whole[1], 0, 0], abs=0.02)
    expect(page.get_by_role("button", name="Show all")).to_be_visible()
    assert page.locator("path.signature.dim").count() == 3
    page.keyboard.press("Escape")
    expect(page.locator("#legend [aria-pressed=true]")).to_have_count(0)


def test_zooming_the_scale_bar_and_what_is_under_the_pointer(tmp_path, scene, truth, browser):
    result = segment.run(scene, output=tmp_path)
    page = visit(browser, result)
    point_at(page, truth.shape, row=12, column=84)
    entry = result.classes[result.labels[12, 84] - 1]
    expected = [f"{entry.value} · {entry.title}", "x 500845, y 4999875", "45.15235° N, 15.01075° E"]
    assert page.locator(".readout").inner_text().splitlines() == expected

    def metres_per_screen_pixel():
        drawn(page)
        metres = float(page.locator(".scale span").inner_text().removesuffix(" m"))
        return metres / page.locator(".scale div").bounding_box()["width"]

    fitted = 960 / page.locator("canvas").bounding_box()["height"]
    assert metres_per_screen_pixel() == pytest.approx(fitted, rel=0.01)
    page.get_by_label("Zoom in").click()
    assert metres_per_screen_pixel() == pytest.approx(fitted / 2, rel=0.01)


def test_a_large_south_up_scene_is_drawn_north_up_and_said_to_be_reduced(tmp_path, chromium):
    truth = np.repeat([0, 2], 750)[:, None].repeat(1200, axis=1)  # The water is in the south.
    scene = scenes.write(tmp_path / "s.tif", scenes.paint(truth), transform=Affine(10, 0, 5e5, 0, 10, 5e6))
    result = segment.run(scene, k=2, output=tmp_path / "out")
    page = visit(chromium, result)
    north, south = np.array_split(drawn(page), 2)
    assert shares(north, result.model).argmax() == 1 and shares(south, result.model).argmax() == 0
    assert "1,200 x 1,500 pixels, reduced here to 600 x 750" in page.locator("#caption").inner_text()
    assert page.locator(".chart.index").count() == 0


def test_after_going_back_the_sliders_and_the_map_agree(tmp_path, scene, chromium):
    result = segment.run(scene, output=tmp_path)
    page = visit(chromium, result)
    page.locator("#swipe").fill("100")
    page.goto("about:blank")
    page.go_back()
    has_classes = shares(drawn(page), result.model).sum() > 0.1
    assert has_classes == (page.locator("#swipe").input_value() != "100")


def test_on_a_phone_the_legend_is_by_the_map_and_the_text_can_be_read(tmp_path, scene, chromium):
    page = visit(chromium, segment.run(scene, output=tmp_path), PHONE)
    assert page.locator("#legend li").first.bounding_box()["y"] < PHONE["height"] - 40
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    heights = [label.bounding_box()["height"] for label in page.locator(".plot span:visible").all()]
    assert len(heights) > 50 and min(heights) >= 12


@pytest.mark.parametrize("k", [4, 20, 60])
def test_the_first_printed_page_has_the_whole_map_and_a_coloured_legend(tmp_path, chromium, k):
    result = segment.run(scenes.OLINDA, k=k, output=tmp_path)
    page = visit(chromium, result)
    page.locator("#legend button").first.click()  # What the screen shows must not matter.
    document = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
    sheet = document[0]
    assert sheet.get_size() == pytest.approx((595, 842), abs=2)

    scale = 4
    pixels = np.asarray(sheet.render(scale=scale).to_pil().convert("RGB"))
    text = sheet.get_textpage()
    for entry in result.model.classes:
        start, _ = text.search(f"{entry.value} · {entry.name[:8]}", match_whole_word=False).get_next()
        left, bottom, _, top = text.get_charbox(start, loose=True)
        row = round(scale * (sheet.get_height() - (bottom + top) / 2))
        before_name = pixels[row, round(scale * (left - 2 * (top - bottom))) : round(scale * left)]
        assert (before_name == entry.rgb).all(axis=-1).any(), entry

    found = shares(pixels, result.model)
    true = np.array([entry.pixels for entry in result.classes]) / result.labels.size
    assert found.sum() > 0.15
    assert found / found.sum() == pytest.approx(true, abs=0.004)
    if k <= 40:
        all_text = " ".join(one.get_textpage().get_text_bounded() for one in document)
        assert " ".join(map(str, range(1, k + 1))) in all_text  # the matrix's heading


def test_every_close_pair_is_listed_by_its_numbers(tmp_path, chromium):
    result = segment.run(scenes.OLINDA, k=20, output=tmp_path)
    page = visit(chromium, result)
    listed = {tuple(map(int, re.findall(r"(\d+) ·", text))) for text in page.locator("summary").all_inner_texts()}
    close = np.argwhere(np.triu(result.model.separability < 1.7, 1)) + 1
    assert len(listed) > 10
    assert listed == set(map(tuple, close.tolist()))


def test_this_map_is_the_finished_one(tmp_path, scene, chromium):
    merged = segment.run(scene).model.relabel(merge=[(1, 2)])
    page = visit(chromium, segment.apply(merged, scene, sieve=700, output=tmp_path))
    assert page.locator("#other-maps figure").count() == 4
    assert page.locator("#other-maps figure").first.locator("li").count() == 3
    this_map = page.locator("#other-maps img").first
    assert this_map.get_attribute("src") == page.locator(".on-paper img").get_attribute("src")
    assert this_map.bounding_box()["width"] > 400


def test_a_poor_fit_comes_first_and_the_evidence_is_not_taken_for_its_own(tmp_path, scene, values, chromium):
    result = segment.apply(segment.run(scene, k="2-4").model, values[::-1], output=tmp_path)
    page = visit(chromium, result)
    assert "badly" in page.locator("#alerts li").first.inner_text()
    assert page.locator("#alerts").bounding_box()["y"] < page.locator("canvas").bounding_box()["y"]
    text = page.locator("body").inner_text()
    assert text.index("says nothing of any other") < text.index("of resamples")
    assert "a wider -k may score better" in text
    assert "`" not in text


def test_a_batch_shows_its_failures_its_whole_area_and_its_tiles(tmp_path, values, chromium):
    *_, last = scenes.write_tiles(tmp_path / "in", values, 60)
    Path(last).rename(tmp_path / "in" / "<b>broken.tif").write_text("")
    batch = segment.run_batch(tmp_path / "in", tmp_path / "out", k="3-5")
    page = visit(chromium, batch)
    assert page.locator("h1").inner_text() == "A batch of 4 tiles"
    assert "1 of 4 tiles failed" in page.locator("#alerts").inner_text()
    rows = page.locator("#tiles tbody tr").all_inner_texts()
    assert "<b>broken.tif is not a raster" in rows[0]
    assert [row.split("\t")[:2] for row in rows[1:]] == [
        ["t_0_0", "36.0 ha"],
        ["t_0_60", "36.0 ha"],
        ["t_60_0", "21.6 ha"],
    ]

    found = shares(drawn(page), batch.model)
    true = np.array([entry.pixels for entry in batch.classes])
    assert found / found.sum() == pytest.approx(true / true.sum(), abs=0.02)
    assert "one example only. Tile t_0_0" in page.locator("body").inner_text()
    page.locator("#view").select_option("Tile t_60_0")
    expect(page.locator("#caption")).to_contain_text("60 x 36 pixels")


def run_printed_commands(command, report, monkeypatch):
    """Run each command of a report, and return their words. An editor is closed as soon as it has opened."""
    monkeypatch.setattr(Editor, "wait", lambda editor: None)
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    scripts = re.findall(r'(?s)<pre class="command">(.*?)</pre>', Path(report).read_text("utf-8"))
    lines = [shlex.split(line) for script in scripts for line in html.unescape(script).splitlines()]
    for program, *words in lines:
        assert program == "segment"
        command(*words).succeeded()
    return lines


@pytest.fixture
def awkward_scene(command, truth):
    """A path and a mask that need quoting. Two of its covers are much alike, so that a merge is suggested."""
    scenes.write("my mask.tif", (np.indices(truth.shape)[0] > 10).astype("uint8"))
    return scenes.write("it's $HOME/a scene.tif", scenes.paint(truth % 2))


def test_every_command_of_a_report_runs(command, awkward_scene, monkeypatch):
    options = ("-k", "3-5", "--mask", "my mask.tif", "--bands", "1-3", "--sieve", 4, "-o", "my maps")
    outputs = command(awkward_scene, *options, "--json").succeeded().objects[0]["outputs"]
    lines = run_printed_commands(command, outputs["report"], monkeypatch)
    assert {"-k", "--merge", "--name", "edit", "check-points"} <= {word for line in lines for word in line}
    labels = scenes.read(outputs["labels"])
    assert np.array_equal(scenes.read("my maps/again/a scene_labels.tif"), labels)
    assert np.array_equal(scenes.read("my maps/named/a scene_labels.tif"), labels)


def test_commands_after_another_k_in_the_models_own_folder_are_for_that_k(command, scene, monkeypatch):
    command(scene, "--labels-only").succeeded()
    command("apply", "outputs/scene_model.json", scene, "-k", 2, "--overwrite").succeeded()
    run_printed_commands(command, "outputs/scene_report.html", monkeypatch)
    assert segment.Model.load("outputs/named/scene_model.json").k == 2


def test_every_command_after_teaching_runs(command, scene, truth, monkeypatch):
    result = segment.teach(segment.run(scene).model, scene, write_answers("a.csv", centres(truth)), output="taught")
    run_printed_commands(command, result.outputs["report"], monkeypatch)
    assert np.array_equal(scenes.read("taught/again/scene_labels.tif"), result.labels)


@pytest.mark.parametrize(("flags", "report"), [((), "batch"), (("--per-scene",), "t_0_0")])
def test_every_command_of_a_batchs_report_runs(command, values, monkeypatch, flags, report):
    scenes.write_tiles(Path("tiles"), values[:, :60], 60)
    command("tiles", "-k", "3-4", *flags).succeeded()
    assert len(run_printed_commands(command, f"outputs/{report}_report.html", monkeypatch)) >= 6


def test_a_scene_in_memory_gets_only_commands_that_need_none(command, values, monkeypatch):
    result = segment.run(values, k=3, without="smooth", output="outputs")
    lines = run_printed_commands(command, result.outputs["report"], monkeypatch)
    assert {line[1] for line in lines} == {"relabel", "check-points"}
    assert "-k 3 --without=smooth" in Path(result.outputs["report"]).read_text("utf-8")


def test_long_titles_of_the_map_figure_stay_over_their_own_panel(tmp_path, truth):
    tall = scenes.paint(np.tile(truth, (4, 1)), bands=3)
    names = [f"{'W' * 30}{band}" for band in range(3)]
    result = segment.run(scenes.write(tmp_path / "s.tif", tall, names), k=2, output=tmp_path / "out")
    picture = np.asarray(Image.open(result.outputs["map"]).convert("L"))
    middle = picture.shape[1] // 2
    assert (picture[70:95, middle - 10 : middle + 10] == 255).all()
    assert (picture[70:95, middle - 100 : middle] < 255).any()
