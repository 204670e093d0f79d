"""The report in a real browser."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import segment
from tests import scenes

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture
def visit():
    """Open a file offline. Any script error or request for something else fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        page, problems = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.endswith("_report.html") or problems.append(request.url))

        def open_page(path):
            page.goto(Path(path).as_uri())
            page.wait_for_selector("canvas[data-ready]")
            return page

        yield open_page
        browser.close()
    assert problems == []


def shares(page, model):
    """How much of the view shows each class's colour."""
    shown = np.asarray(Image.open(io.BytesIO(page.locator(".view").first.screenshot())).convert("RGB"))
    return np.array([(shown == entry.rgb).all(axis=-1).mean() for entry in model.classes])


def test_swipe_opacity_and_isolating_a_class(tmp_path, scene, visit):
    result = segment.run(scene, output=tmp_path)
    page = visit(result.outputs["report"])
    half = shares(page, result.model).sum()
    page.locator("#swipe").fill("0")
    assert 0.3 < half < shares(page, result.model).sum()
    page.locator("#legend tbody tr").nth(1).click()
    assert (shares(page, result.model) > 0.01).tolist() == [False, True, False, False]
    page.locator("#legend tbody tr").nth(1).click()
    assert (shares(page, result.model) > 0.1).all()
    page.locator("#opacity").fill("0")
    assert shares(page, result.model).sum() < 0.01
    assert page.locator(".thumbnails img").count() == page.locator("svg polyline").count() == 4
    assert "None" in page.locator("#merges").inner_text()


def test_classes_cut_from_one_cloud_are_suggested_for_merging(tmp_path, visit):
    rows = np.indices((90, 90))[0]
    values = np.random.default_rng(0).normal(size=(6, 90, 90)) + 40 * (rows > 60)
    page = visit(segment.run(values, k=3, output=tmp_path, without="smooth").outputs["report"])
    assert page.locator("#merges code", has_text="--merge").all_inner_texts() == ["--merge 1,2"]
    assert "-k 3 --without=smooth" in page.locator("dl").inner_text()


def test_a_batch_report_shows_tiles_and_problems(tmp_path, values, visit):
    scenes.write_tiles(tmp_path / "in", values, 60)
    (tmp_path / "in" / "<b>broken.tif").write_text("")
    page = visit(segment.run_batch(tmp_path / "in", tmp_path / "out", k=4).outputs["report"])
    assert page.locator("canvas").count() == 4
    assert "<b>broken.tif is not a raster" in page.locator("body").inner_text()
