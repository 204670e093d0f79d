"""The cache of compiled kernels, in new processes: with this numba, with changed ones, and with nowhere to write."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import pytest

import segment
from segment.kernels.cache import NEWEST_CHECKED_NUMBA

SCRIPT = """
import json, logging, sys
import numba
import numpy as np
from numba.core import caching, event, runtime
{before}
from segment.kernels import kernel

logging.basicConfig(level=logging.INFO, format="%(message)s")

@kernel()
def doubled(value):
    return 2 * value

@kernel()
def total(values):
    return doubled(values[1] + values[2] + values[3])

{after}
with event.install_recorder("numba:compile") as recorder:
    result = total(np.arange(4.0))
loaded_compiler = "numba.np.linalg" in sys.modules
print(json.dumps([result, bool(recorder.buffer), loaded_compiler]))
"""

# Each leaves numba working, but takes away or alters something that the quick way of loading uses.
CHANGES = {
    "no runtime": """
import numba.core.cpu
del runtime.rtsys
""",
    "no private loader": """
load = caching.Cache._load_overload
del caching.Cache._load_overload
caching.Cache.load_overload = lambda self, sig, context: context.refresh() or load(self, sig, context)
""",
    "other arguments": """
load = caching.Cache._load_overload
caching.Cache._load_overload = lambda self, sig, context, extra: load(self, sig, context)
caching.Cache.load_overload = lambda self, sig, context: context.refresh() or load(self, sig, context)
""",
    "no cache attribute": """
import inspect, re, textwrap
from numba.core import dispatcher
for name in ("__init__", "enable_caching", "compile"):
    source = textwrap.dedent(inspect.getsource(getattr(dispatcher.Dispatcher, name)))
    scope = {}
    exec(re.sub(r"self._cache\\b", "self._store", source), vars(dispatcher), scope)
    setattr(dispatcher.Dispatcher, name, scope[name])
""",
    "newer version": """
numba.version_info = numba.version_info._replace(short=(99, 0))
""",
}


class Run(NamedTuple):
    compiled: bool
    loaded_compiler: bool
    messages: list[str]


@pytest.fixture
def run(tmp_path):
    """Run two kernels in a new process, with every place that numba may cache in under `tmp_path`."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(segment.__file__).parent.parent),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": str(tmp_path / "home"),
    }

    def run(before="", after=""):
        script = tmp_path / "script.py"
        if not script.exists():  # Writing it again would make the cache stale.
            script.write_text(SCRIPT.format(before=before, after=after))
        process = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        result, compiled, loaded_compiler = json.loads(process.stdout)
        assert result == 12
        return Run(compiled, loaded_compiler, process.stderr.splitlines())

    return run


def test_the_first_run_says_once_that_it_compiles_and_the_second_compiles_nothing(run):
    first = run()
    assert first.compiled
    assert first.messages == ["Compiling the kernels once; later runs start at once."]
    second = run()
    assert not second.compiled
    assert second.messages == []


def test_a_checked_numba_loads_kernels_without_its_compiler(run):
    assert run().loaded_compiler
    assert run().loaded_compiler == (numba.version_info.short > NEWEST_CHECKED_NUMBA)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_numba_still_caches_in_its_own_way(run, change):
    assert run(before=change).compiled
    second = run(before=change)
    assert not second.compiled
    assert second.loaded_compiler


def test_with_nowhere_to_write_every_run_compiles_and_says_why(run, tmp_path):
    # A file in a folder's place stops even a user whom permissions do not.
    for folder in ("cache", "home", "__pycache__"):
        (tmp_path / folder).touch()
    for found in (run(), run()):
        assert found.compiled
        assert len(found.messages) == 1
        assert "NUMBA_CACHE_DIR" in found.messages[0]


def test_a_cache_folder_that_stops_being_writable_costs_only_time(run):
    block_the_folder = """
import os, shutil
shutil.rmtree(os.environ["NUMBA_CACHE_DIR"])
open(os.environ["NUMBA_CACHE_DIR"], "w").close()
"""
    assert run(after=block_the_folder).compiled


def test_importing_kernels_adds_no_listener_to_numba(run):
    before = "listeners = []\nregister = event.register\nevent.register = lambda *given: listeners.append(given)"
    after = "event.register = register\nassert not listeners, listeners"
    assert run(before, after).compiled
