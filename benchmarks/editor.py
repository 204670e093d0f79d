"""How quickly the editor answers, in Chromium: python benchmarks/editor.py FOLDER [SCENE]

The scene is the tile, which is written into FOLDER on first use. Each time runs from a key or a click until the page
has drawn the result.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import psutil
import scenes
import timing
from markdown import print_table
from playwright.sync_api import sync_playwright

import segment

ANSWERS = 30
LAPTOP = {"width": 1366, "height": 768}
DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
HAS_PIXELS = """() => {
    const canvas = document.querySelector("canvas");
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
}"""


class Trial:
    """One page, and the seconds that each kind of step took on it."""

    def __init__(self, page):
        self.page = page
        self.seconds = defaultdict(list)

    def revision(self):
        return int(self.page.locator(".viewer").get_attribute("data-revision"))

    def wait_for(self, selector):
        self.page.wait_for_function("(selector) => document.querySelector(selector)", arg=selector)
        self.page.evaluate(DRAWN)

    def view(self, title, key):
        start = time.perf_counter()
        self.page.locator("canvas").press(key)
        self.wait_for(".viewer[aria-busy=false]")
        self.seconds[title].append(time.perf_counter() - start)

    def edit(self, title, key):
        self.wait_for(".viewer[aria-busy=false]")
        redrawn = f".viewer[data-revision='{self.revision() + 1}']"
        start = time.perf_counter()
        self.page.keyboard.press(key)
        self.wait_for(redrawn)
        self.seconds[title].append(time.perf_counter() - start)

    def tour(self, title):
        """Zoom from the whole scene to single pixels, and pan at each level."""
        for _ in range(6):
            self.view(title, "+")
            self.page.evaluate("""() => {
                const press = () => new KeyboardEvent("keydown", {key: "ArrowRight"});
                for (let times = 0; times < 3; times++) document.querySelector("canvas").dispatchEvent(press());
            }""")
            self.view(title, "ArrowDown")
        self.view(title, "0")

    def merge_and_undo(self):
        for at in (0, 1):
            self.page.locator("#classes [type=checkbox]").nth(at).check()
        self.page.locator("#merge").focus()
        self.edit("A merge", "Enter")
        self.edit("An undo", "Control+z")

    def teach(self, labels):
        """Answer by another map's classes."""
        page = self.page
        page.keyboard.press("t")
        page.keyboard.press("a")
        for _ in range(ANSWERS):
            self.wait_for("#asking:not([inert])")
            place = page.request.get(page.url + "question").json()["question"]
            page.wait_for_timeout(400)  # the flight
            page.get_by_label("Another class").fill(f"Cover {labels[place['row'], place['column']]}")
            self.edit("An answer", "Enter")
        page.keyboard.press("Escape")
        page.keyboard.press("l")


def watch_memory(process, peaks):
    while process.poll() is None:
        peaks.append(psutil.Process(process.pid).memory_info().rss / 2**20)
        time.sleep(0.02)


def wait_until_idle(process):
    while psutil.Process(process.pid).cpu_percent(interval=0.5) > 20:
        pass


def measure(scene, scratch):
    fitted = segment.run(scene, k="5-8", labels_only=True, output=scratch / "fitted")
    labels = fitted.labels
    command = [timing.SEGMENT, "edit", fitted.outputs["model"], scene, "--no-browser", "--json", "-q"]
    memory = []
    with sync_playwright() as playwright:
        trial = Trial(playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=LAPTOP))
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE) as process:
            threading.Thread(target=watch_memory, args=(process, memory), daemon=True).start()
            try:
                trial.page.goto(json.loads(process.stdout.readline())["url"])
                trial.page.wait_for_function(HAS_PIXELS, polling=50)
                trial.seconds["The first picture"].append(time.perf_counter() - start)
                trial.wait_for("body:has(#activity[hidden]) .viewer[aria-busy=false]")
                trial.seconds["The whole picture"].append(time.perf_counter() - start)
                trial.tour("A new view, while teaching is prepared")
                wait_until_idle(process)
                trial.seconds["Ready to teach from afar"].append(time.perf_counter() - start)

                trial.tour("A new view")
                trial.merge_and_undo()
                trial.teach(labels)
                trial.view("A new view, taught", "0")
                trial.tour("A new view, taught")
                for _ in range(4):
                    trial.merge_and_undo()
                    trial.view("A new view, taught", "+")
                peak = max(memory)
            finally:
                process.terminate()

    rows = []
    for title, seconds in trial.seconds.items():
        rows.append([title, str(len(seconds)), f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}"])
    print_table(f"{scene.name}, in {peak:.0f} MiB", ["Step", "Times", "Median, s", "Worst, s"], rows)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    given = [Path(path).resolve() for path in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        measure(given[1] if given[1:] else scenes.standard(given[0])["tile"], Path(folder))
