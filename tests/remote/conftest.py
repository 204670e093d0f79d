import os

import pytest

from tests.serving import serving


@pytest.fixture(autouse=True)
def bare_settings(tmp_path, monkeypatch):
    """Start in an empty folder, with none of the developer's credentials."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GS_", "GOOGLE_", "AZURE_", "CPL_", "GDAL_HTTP")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.01")
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "10")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as served:
        yield served
