import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from segment.cli.dispatch import run_command
from tests import browsers, scenes

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def succeeded(self):
        assert self.status == 0, self.err
        return self

    def refused(self, *words, status=1):
        lines = [line for line in self.err.splitlines() if not line.startswith(("Compiling", "Reading"))]
        assert self.status == status, self.err
        assert len(lines) == 1, self.err
        assert all(word in lines[0] for word in words), self.err


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capfd.readouterr()
        status = run_command([str(word) for word in words])
        return Ran(status, *capfd.readouterr())

    return run


@pytest.fixture
def truth():
    return scenes.patches()


@pytest.fixture
def values(truth):
    return scenes.paint(truth)


@pytest.fixture
def scene(tmp_path, values):
    return scenes.write(tmp_path / "input" / "scene.tif", values)


@pytest.fixture
def chromium():
    """Opens pages in Chromium."""
    with browsers.launched("chromium") as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """Opens pages in each browser that is installed."""
    with browsers.launched(request.param) as browser:
        yield browser
