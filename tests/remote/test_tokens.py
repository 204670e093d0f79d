"""No token reaches an output, whatever it holds and wherever in a URL it stands."""

import logging
from pathlib import Path
from urllib.parse import quote

import pytest

from segment.base.urls import redact, redact_text
from tests.scenes import write

URLS = [
    "https://host/a.tif?sig=SECRET",
    "https://host/a.tif?SECRET",
    "https://host/a.tif?name*=UTF-8''a.tif&sig=SECRET",
    'https://host/a.tif?a="b c"&sig=x y/SECRET',
    "https://host/a.tif?mail=a@b&sig=SECRET",
    "https://host/a.tif#access_token=SECRET",
    "https://host/a.tif;jsessionid=SECRET",
    "https://host/token=SECRET/a.tif",
    "https://host/a.tif%3Fsig%3DSECRET",
    "https://SECRET@host/a.tif",
    "https://me:it's a@SECRET@host/a.tif",
    "https://me:a/b?SECRET@host/a.tif?sig=SECRET",
]


@pytest.mark.parametrize("url", URLS)
def test_only_the_address_is_left(url):
    assert redact(url) == "https://host/a.tif"
    assert redact(f"/vsicurl?cookie=SECRET&url={quote(url, safe='')}&header.A=SECRET") == "/vsicurl/https://host/a.tif"
    assert redact(f'NETCDF:"{url}":red') == 'NETCDF:"https://host/a.tif":red'
    assert redact(f"/vsizip/{{/vsicurl/{url}}}/b.tif") == "/vsizip/{/vsicurl/https://host/a.tif}/b.tif"
    assert "SECRET" not in redact(str(Path(url)))


@pytest.mark.parametrize("url", URLS)
def test_a_message_loses_the_token_too(url):
    assert "SECRET" not in redact_text(f"Cannot open '{url}' today")
    assert "SECRET" not in redact_text(f"{url.rpartition('/')[2]}, band 1: it failed", url)


@pytest.mark.parametrize(
    "path", ["a #1;b=c.tif", "me@work/why?.tif", "s3://b/year=2024/a.tif", "https://host:80/a@2x.png", "C:\\a@b.tif"]
)
def test_a_path_without_a_token_stays(path):
    assert redact(path) == path


@pytest.mark.parametrize("role", ["scene", "line", "mask"])
@pytest.mark.parametrize("fails_from", [None, 0, 10_000])
@pytest.mark.parametrize("query", ["a='b' \"c\"&sig=SECRET", "sig=ab/SECRET%2B"])
def test_a_run_shows_no_token(server, command, tmp_path, values, caplog, role, fails_from, query):
    write(tmp_path / "a.tif", values)
    write(tmp_path / "b.tif", values)
    write(tmp_path / "mask.tif", values[:1].astype("float64"))
    url = f"http://me:SECRET@{server.host}/NAME.tif?{query}"
    Path("list.txt").write_text(f"{url.replace('NAME', 'a')}\nb.tif\n")
    words = {
        "scene": [url.replace("NAME", "a")],
        "line": ["list.txt", "--no-stack"],
        "mask": ["a.tif", "--mask", url.replace("NAME", "mask")],
    }
    if fails_from is not None:
        server.refuse = lambda method, start: 403 if start >= fails_from else None
    caplog.set_level(logging.DEBUG, "rasterio")

    ran = command(*words[role], "-k", 3, "--json")
    assert ran.status == (0 if fails_from is None else 1), ran.err
    assert "SECRET" not in ran.out + ran.err + caplog.text
    for file in Path("outputs").rglob("*"):
        assert "SECRET" not in file.name
        assert file.is_dir() or b"SECRET" not in file.read_bytes()
