"""Reads from a server overlap, within bounds, and give way when it is busy."""

import os
import threading
import time

import numpy as np
import pytest

import segment
from segment.base.waiting import MOST_WAITING, waiting_map
from tests import scenes


class Crowd:
    """Holds each request for pixels a moment, and refuses those that come while it has no room."""

    def __init__(self, room=1000, status=429):
        self.room = room
        self.status = status
        self.present = self.most = self.refused = 0
        self.lock = threading.Lock()

    def __call__(self, method, start):
        if not start:
            return None
        with self.lock:
            if self.present >= self.room:
                self.refused += 1
                return self.status
            self.present += 1
            self.most = max(self.most, self.present)
        time.sleep(0.05)
        with self.lock:
            self.present -= 1
        return None


@pytest.fixture
def large(tmp_path):
    """A scene of 40 blocks, with its labels."""
    values = scenes.paint(scenes.patches(1024, 10240, side=200), 2) // 20
    path = scenes.write(tmp_path / "a.tif", values.astype("uint8"), tiled=True, blockxsize=512, blockysize=512)
    return segment.run(path, k=4).labels


def test_many_blocks_are_fetched_at_once_and_each_of_them_once(server, large):
    server.refuse = crowd = Crowd()
    assert np.array_equal(segment.run(f"{server.url}/a.tif", k=4, threads=2).labels, large)
    assert 2 < crowd.most <= MOST_WAITING
    assert server.sent["a.tif"] < 1.1 * os.path.getsize("a.tif")


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_gets_fewer_requests_at_once(server, large, status):
    server.refuse = crowd = Crowd(room=2, status=status)
    assert np.array_equal(segment.run(f"{server.url}/a.tif", k=4, threads=2).labels, large)
    assert 0 < crowd.refused <= 6 * MOST_WAITING  # Without giving way, about 150 are refused.


def test_small_tiles_are_fetched_many_at_once(server, tmp_path):
    paths = scenes.write_tiles(tmp_path, scenes.paint(scenes.patches(300, 400)), 100)
    local = segment.run_batch(paths, k=4, output="local", labels_only=True, threads=1)
    server.refuse = crowd = Crowd()
    urls = [f"{server.url}/{os.path.basename(path)}" for path in paths]
    remote = segment.run_batch(urls, k=4, output="remote", labels_only=True, threads=1)
    assert [entry.pixels for entry in remote.classes] == [entry.pixels for entry in local.classes]
    assert 2 < crowd.most <= MOST_WAITING


def test_waiting_work_may_wait_for_more_of_its_kind():
    def row(number):
        return list(waiting_map(lambda other: number * other, range(40)))

    assert np.array_equal(list(waiting_map(row, range(40))), np.outer(range(40), range(40)))


def test_reading_ahead_keeps_few_items_in_hand():
    begun = []
    results = waiting_map(begun.append, range(1000), at_once=4)
    next(results)
    results.close()
    assert len(begun) <= 4
