"""The editor in real browsers."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import segment
from tests import scenes
from tests.answering import NAMES, mapped_names
from tests.browsers import PHONE, drawn, point_at, shares
from tests.editor.client import Client

HOSTILE = "<img src=x onerror=boom()>"


@contextmanager
def server(model, scene):
    """The command in a process of its own, which is killed after the block."""
    words = [sys.executable, "-m", "segment", "edit", model, scene, "--no-browser", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def name_fields(page):
    return page.locator("#classes [type=text]")


def wait_for_revision(page, revision):
    page.wait_for_selector(f".viewer[aria-busy=false][data-revision='{revision}']")


def answer_by_keyboard(page, truth):
    """Say what is in the ring."""
    page.wait_for_selector("#asking:not([inert])")
    name = NAMES[truth[Client(page.url).question()]]
    choices = page.locator("#choices .name").all_inner_texts()
    if name in choices:
        page.keyboard.press(str(choices.index(name) + 1))
    else:
        page.keyboard.press("n")
        expect(page.get_by_label("Another class")).to_be_focused()
        page.keyboard.type(name)
        page.keyboard.press("Enter")


def test_from_opening_to_a_saved_map_through_a_kill(model, scene, truth, browser):
    opened = Path(model).read_bytes()
    with server(model, scene) as url:
        page = browser.open(url)
        name_fields(page).first.fill("Water")
        page.keyboard.press("Enter")
        wait_for_revision(page, 1)
        page.keyboard.press("t")
        page.keyboard.press("a")
        for count in range(1, 9):
            answer_by_keyboard(page, truth)
            expect(page.locator("#answer-count")).to_contain_text(str(count))
        assert all(request.startswith((url, "data:")) for request in browser.requests)
    expect(page.locator("#failure")).to_contain_text("Your edits are stored")

    with server(model, scene) as new_url:
        assert new_url.split("/")[-2] != url.split("/")[-2]
        page = browser.open(new_url)
        page.get_by_role("tab", name="Teach").click()
        expect(page.locator("#answer-count")).to_have_text("8 answers")
        expect(page.locator("#accuracy")).to_contain_text("estimated accuracy")
        page.keyboard.press("Control+s")
        page.get_by_label("Polygons").check()
        page.locator("#write").click()
        expect(page.locator("#saved")).to_contain_text("scene_polygons.gpkg", timeout=60_000)

    result = segment.apply("outputs/edited/scene_model.json", scene)
    assert np.array_equal(scenes.read("outputs/edited/scene_labels.tif"), result.labels)
    assert np.mean(mapped_names(result) == NAMES[truth]) > 0.98
    assert Path(model).read_bytes() == opened


def test_the_legend_redraws_the_map_and_a_second_tab_follows(model, scene, browser):
    with segment.edit(model, scene, browser=False) as editor:
        second = browser.open(editor.url)
        page = browser.open(editor.url)
        before = shares(drawn(page), editor.model)

        for at in (0, 1):
            page.locator("#classes [type=checkbox]").nth(at).check()
        page.get_by_role("button", name="Merge").click()
        wait_for_revision(page, 1)
        page.locator("#classes [type=color]").first.fill("#ff00ff")
        wait_for_revision(page, 2)
        assert editor.model.classes[0].color == "#ff00ff"
        assert abs(shares(drawn(page), editor.model)[0] - before[:2].sum()) < 0.01

        name_fields(page).first.fill(HOSTILE)
        page.keyboard.press("Enter")
        wait_for_revision(page, 3)
        page.keyboard.press("Enter")  # The focus has gone on to the button that isolates the class.
        expect(page.locator(".alone span")).to_have_text(f"Only {HOSTILE}")
        assert shares(drawn(page), editor.model)[1:].sum() == 0

        page.keyboard.press("Control+z")
        wait_for_revision(page, 4)
        page.keyboard.press("Control+Shift+z")
        wait_for_revision(page, 5)
        page.locator("#classes [type=checkbox]").first.check()
        page.get_by_role("button", name="Split").click()
        expect(name_fields(page)).to_have_count(4, timeout=30_000)
        page.reload()
        expect(name_fields(page).first).to_have_value(f"{HOSTILE} 1")
        second.bring_to_front()
        expect(name_fields(second).first).to_have_value(f"{HOSTILE} 1")
        second.locator("#k").select_option("2")
        expect(name_fields(second)).to_have_count(2)
        expect(second.locator("#message")).to_contain_text(HOSTILE)
        assert second.locator("img").count() == 0


def test_clicking_places_teaches_on_a_phone_and_an_answer_can_be_taken_back(model, scene, truth, chromium):
    with segment.edit(model, scene, browser=False) as editor:
        page = chromium.open(editor.url, PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        page.get_by_role("tab", name="Teach").click()

        def click(row, column):
            point_at(page, truth.shape, row, column)
            page.mouse.down()
            page.mouse.up()

        for revision, (column, name) in enumerate([(36, "Forest"), (60, "Soil")], 1):
            click(12, column)
            page.get_by_label("Another class").fill(name)
            page.keyboard.press("Enter")
            wait_for_revision(page, revision)
        answers = [(answer["row"], answer["column"], answer["name"]) for answer in Client(editor.url).state["answers"]]
        assert answers == [(12, 36, "Forest"), (12, 60, "Soil")]
        assert editor.model.lesson

        click(13, 60)
        expect(page.locator("#prompt")).to_contain_text("You said Soil")
        page.get_by_role("button", name="Remove answer").click()
        wait_for_revision(page, 3)
        assert editor.model.lesson is None


def test_zooming_in_brings_single_pixels_and_other_bands(command, chromium):
    truth = scenes.patches(1500, 2100, side=300)
    truth[751, 1051] = 0  # The view of the whole scene passes it by.
    scene = scenes.write("large.tif", scenes.paint(truth), ("blue", "green", "red", "nir"))
    with segment.edit(segment.run(scene, k=4).model, scene, browser=False) as editor:
        Client(editor.url).wait_until_ready()
        page = chromium.open(editor.url)
        page.locator("canvas").focus()
        for _ in range(8):
            page.keyboard.press("+")
        pixels = drawn(page)
        assert round(shares(pixels, editor.model)[0] * pixels[..., 0].size) == 48 * 48

        page.locator("#opacity").fill("0")
        natural = drawn(page)
        page.locator("#composite").select_option(label="Colour infrared")
        assert np.array_equal(drawn(page)[200:400, 200:400, 1:], natural[200:400, 200:400, :2])
