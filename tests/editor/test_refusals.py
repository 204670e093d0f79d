"""The editor lets nobody else in."""

from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

import segment
from tests.editor.client import Client, fetch

RENAME = {"kind": "rename", "revision": 0, "value": 1, "name": "Taken"}


@pytest.fixture
def editor(model, scene):
    with segment.edit(model, scene, browser=False) as editor:
        yield editor


def test_it_listens_on_loopback_only_and_stops(editor):
    def addresses():
        sockets = psutil.Process().net_connections()
        return [
            one.laddr.ip for one in sockets if one.status == "LISTEN" and one.laddr.port == urlsplit(editor.url).port
        ]

    assert addresses() == ["127.0.0.1"]
    editor.close()
    assert addresses() == []


def test_every_path_needs_the_token(editor):
    address = urlsplit(editor.url)
    for start in ("/", "/wrong/", "/%C3%A9/", address.path[:-2] + "/"):
        for path in ("", "state", "static/editor.js", "labels?top=0&bottom=1&left=0&right=1&step=1"):
            assert fetch(f"http://{address.netloc}{start}{path}")[0] == 403
        assert fetch(f"http://{address.netloc}{start}act", RENAME)[0] == 403
    assert Client(editor.url).state["revision"] == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(editor, headers):
    assert fetch(editor.url + "state", **headers)[0] == 403
    assert fetch(editor.url + "act", RENAME, **headers)[0] == 403
    assert fetch(editor.url + "act", RENAME)[0] == 200


def test_it_serves_only_its_assets_and_its_scene(editor):
    Path("private.js").write_text("private")
    for path in (
        "private.js",
        "static/private.js",
        "static/../server.py",
        "static/..%2Fserver.py",
        "static/editor.html",
    ):
        assert fetch(editor.url + path)[0] == 404
    for query in ("bottom=97&step=1", "bottom=9&step=3", "bottom=0&step=1", "bottom=9&step=1&red=4", "bottom=x&step=1"):
        assert fetch(f"{editor.url}picture?top=0&left=0&right=9&{query}")[0] == 400
    assert fetch(editor.url + "act", RENAME | {"name": "x" * 10**5})[0] == 413


def test_a_page_of_another_origin_can_neither_read_nor_edit(editor, browser, tmp_path):
    page = browser.open(editor.url)
    (tmp_path / "other.html").write_text("<p>Another page</p>")
    page.goto((tmp_path / "other.html").as_uri())
    script = """([url, body]) => Promise.allSettled([
        fetch(url + "act", {method: "POST", mode: "no-cors", body: JSON.stringify(body)}),
        fetch(url + "state").then((response) => response.text()),
    ]).then((outcomes) => outcomes[1].status)"""
    assert page.evaluate(script, [editor.url, RENAME]) == "rejected"
    assert Client(editor.url).state["revision"] == 0
    page.close()
    browser.errors.clear()  # Firefox reports each refusal, some of them late.
