"""Workers that die, come late or differ, on clusters on loopback."""

import logging
import os
import platform
import threading
from functools import partial
from pathlib import Path

import pytest
from distributed import LocalCluster

from segment.base.options import Options, RunOptions
from segment.errors import InputError
from segment.inputs.source import Source
from segment.runs import dask_cluster
from segment.runs.tiles import Failure
from tests import tasks

SOURCES = [Source.of_files("tile", ["absent.tif"])]


@pytest.fixture
def start(monkeypatch):
    """Start a cluster whose workers can import the tasks."""
    monkeypatch.setenv("PYTHONPATH", str(Path(tasks.__file__).parents[1]), prepend=os.pathsep)
    return partial(
        LocalCluster,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 0},
        silence_logs=logging.CRITICAL,
    )


def open_map(cluster, staging):
    return dask_cluster.open_dask_map(SOURCES, Options(run=RunOptions(scheduler=cluster.scheduler_address)), staging)


def test_a_fatal_tile_fails_alone(start, tmp_path):
    with start(n_workers=1) as cluster, open_map(cluster, tmp_path) as tile_map:
        in_fours = dask_cluster.DaskMap(tile_map.cluster, chunk_size=4)
        outcomes = list(in_fours(partial(tasks.die_at, 5), range(10)))
    assert isinstance(outcomes.pop(5), Failure)
    assert outcomes == [0, 1, 2, 3, 4, 6, 7, 8, 9]


@pytest.mark.parametrize("kind", [PermissionError, TimeoutError])
def test_a_tasks_own_error_is_raised_as_it_is(start, tmp_path, kind):
    with start(n_workers=1) as cluster, open_map(cluster, tmp_path) as tile_map, pytest.raises(kind, match="of a task"):
        list(tile_map(partial(tasks.fail_with, kind), range(2)))


def test_the_first_worker_is_waited_for_with_a_note(start, tmp_path, monkeypatch, caplog):
    class StartOnNote(logging.Handler):
        def emit(self, record):
            threading.Thread(target=cluster.scale, args=[1]).start()

    monkeypatch.setattr(dask_cluster, "_WAIT_SECONDS", 2)
    monkeypatch.setattr(logging.getLogger("segment"), "handlers", [StartOnNote()])
    caplog.set_level(logging.INFO, "segment")
    with start(n_workers=0) as cluster, open_map(cluster, tmp_path) as tile_map:
        assert list(tile_map(partial(tasks.die_at, None), range(2))) == [0, 1]
    assert "Waiting" in caplog.text


def test_a_later_worker_adds_to_the_tiles_in_flight(start, tmp_path):
    items = iter(range(100))
    with start(n_workers=1) as cluster, open_map(cluster, tmp_path) as tile_map:
        outcomes = tile_map(partial(tasks.die_at, None), items)
        next(outcomes)
        cluster.scale(2)
        cluster.wait_for_workers(2)
        next(outcomes)
        sent = next(items)
    assert sent > 2 + 2 * dask_cluster._TASKS_PER_THREAD


def test_a_later_worker_is_checked(start, tmp_path, monkeypatch):
    with start(n_workers=1) as cluster, open_map(cluster, tmp_path) as tile_map:
        monkeypatch.setattr("segment.__version__", "99")
        assert list(tile_map(partial(tasks.die_at, None), [0])) == [0]
        cluster.scale(2)
        cluster.wait_for_workers(2)
        with pytest.raises(InputError, match="does not have segment 99"):
            list(tile_map(partial(tasks.die_at, None), [0]))


def test_a_worker_on_another_python_is_refused(start, tmp_path, monkeypatch):
    with start(n_workers=1) as cluster:
        monkeypatch.setattr(platform, "_sys_version", lambda: ("CPython", "3.99.0"))
        with pytest.raises(InputError, match=r"runs Python .* on 3\.99"), open_map(cluster, tmp_path):
            pass


def test_a_scheduler_that_goes_away_is_reported(start, tmp_path):
    with start(n_workers=1) as cluster, open_map(cluster, tmp_path) as tile_map:
        outcomes = tile_map(partial(tasks.die_at, None), range(100))
        next(outcomes)
        cluster.close()
        with pytest.raises(InputError, match="went away"):
            list(outcomes)
