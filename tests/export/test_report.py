"""The report in a real browser."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import segment
from tests import scenes


@pytest.fixture
def chromium():
    """The path of the browser. A developer may do without one, but CI must not pass without these tests."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    if "CI" in os.environ:
        pytest.fail("Chromium is not on PATH, and CI must test the report in a browser.")
    pytest.skip("Chromium is not on PATH")


@pytest.fixture
def visit(chromium):
    """Open a file offline. Any script error or request for something else fails the test."""
    errors = []
    requested = []
    opened = []

    def open_page(path):
        address = Path(path).as_uri()
        opened.append(address)
        page.goto(address)
        page.wait_for_selector("canvas[data-ready]")
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        yield open_page
        browser.close()
    assert errors == []
    assert requested == opened


def shares(page, model):
    """How much of the view shows each class's colour."""
    screenshot = page.locator(".view").first.screenshot()
    shown = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"))
    found = []
    for colour in model.palette[1:, :3]:
        matching = (shown == colour).all(axis=-1)
        found.append(matching.mean())
    return np.array(found)


def test_swipe_opacity_and_isolating_a_class(tmp_path, scene, visit):
    result = segment.run(scene, output=tmp_path)
    page = visit(result.outputs["report"])
    assert page.locator(".thumbnails img").count() == 4
    assert page.locator("svg polyline").count() == 4
    assert "None" in page.locator("#merges").inner_text()

    part = shares(page, result.model).sum()
    page.locator("#swipe").fill("0")
    assert 0.3 < part < shares(page, result.model).sum()

    second_class = page.locator("#legend tbody tr").nth(1)
    second_class.click()
    visible = shares(page, result.model) > 0.01
    assert visible.tolist() == [False, True, False, False]
    assert second_class.locator("button").get_attribute("aria-pressed") == "true"
    assert page.locator("svg .dim").count() == 3
    second_class.click()
    assert (shares(page, result.model) > 0.1).all()

    page.locator("#opacity").fill("0")
    assert shares(page, result.model).sum() < 0.01


def test_classes_cut_from_one_cloud_are_suggested_for_merging(tmp_path, visit):
    values = np.random.default_rng(0).normal(size=(6, 90, 90))
    values[:, 61:] += 40
    result = segment.run(values, k=3, output=tmp_path, without="smooth")
    page = visit(result.outputs["report"])
    assert page.locator("#merges code", has_text="--merge").all_inner_texts() == ["--merge 1,2"]
    assert "-k 3 --without=smooth" in page.locator("dl").inner_text()


def test_options_are_spelled_as_flags_even_after_a_run_from_python(tmp_path, scene, visit):
    result = segment.run(scene, k="2-4", output=tmp_path)
    text = visit(result.outputs["report"]).locator("body").inner_text()
    assert "a wider -k may score better" in text
    assert "`" not in text


def test_a_batch_report_shows_tiles_and_problems(tmp_path, values, visit):
    scenes.write_tiles(tmp_path / "in", values, 60)
    (tmp_path / "in" / "<b>broken.tif").write_text("")
    batch = segment.run_batch(tmp_path / "in", tmp_path / "out", k=4)
    page = visit(batch.outputs["report"])
    assert page.locator("canvas").count() == 4
    assert "<b>broken.tif is not a raster" in page.locator("body").inner_text()
