"""Real browsers, and what their pages show."""

import base64
import io
import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
# Neither browser may look up a name, so nothing leaves this machine.
LAUNCH_OPTIONS = {
    "chromium": {"args": ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]},
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"network.dns.disabled": True}},
}
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 720}


class Browser:
    """Opens pages, and notes their script errors and all that they ask for."""

    def __init__(self, browser):
        self._browser = browser
        self.errors = []
        self.requests = []

    def open(self, address, size=LAPTOP):
        page = self._browser.new_page(viewport=size)
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)
        settle(page)
        return page


@contextmanager
def launched(name):
    """A developer may do without a browser, but CI must not pass without Chromium."""
    path = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if path is None and name == "chromium" and "CI" in os.environ:
        pytest.fail("Chromium is not on PATH, and CI must test the pages in a browser.")
    if path is None:
        pytest.skip(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        program = getattr(playwright, name).launch(executable_path=path, **LAUNCH_OPTIONS[name])
        browser = Browser(program)
        yield browser
        program.close()
    assert browser.errors == [], browser.errors


def settle(page):
    """Wait until the map has all that it asked for, and has drawn it."""
    page.wait_for_selector(".viewer[aria-busy=false]")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def drawn(page):
    """The (rows, columns, 3) pixels of the map."""
    settle(page)
    _, _, encoded = page.evaluate("document.querySelector('canvas').toDataURL()").partition(",")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))


def shares(pixels, model):
    """How much of a picture has each class's colour."""
    return np.array([(pixels == color).all(axis=-1).mean() for color in model.palette[1:, :3]])


def point_at(page, shape, row, column):
    """Move the mouse to a pixel of a scene of this shape, which is shown whole."""
    box = page.locator("canvas").bounding_box()
    height, width = shape
    zoom = min(box["width"] / width, box["height"] / height)
    x = box["x"] + box["width"] / 2 + (column + 0.5 - width / 2) * zoom
    y = box["y"] + box["height"] / 2 + (row + 0.5 - height / 2) * zoom
    page.mouse.move(round(x), round(y))
