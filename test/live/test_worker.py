"""The node's worker, with messages of rosbags' types and no ROS."""

import queue
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from spac_core.io.bag import make, make_header
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import encode
from spac_core.io.transforms import TransformBuffer
from spac_core.live.health import Health
from spac_core.live.settings import NodeSettings
from spac_core.live.worker import Worker
from spac_core.pipeline import BATCH, Pipeline

BLOB = np.random.default_rng(0).random((30, 3))


def message(number, objects=1):
    points = np.concatenate([BLOB + (5 + index, 0, 0) for index in range(objects)])
    cloud = Cloud(points, {"instance": np.repeat(np.arange(objects), len(BLOB))})
    return encode(cloud, make_header(number * 10**8, "lidar"), make)


@contextmanager
def running(gate=None, **settings):
    """The worker, its health, and a queue of its results. Publishing waits for the `gate`."""
    results, health = queue.Queue(), Health(lambda _: None)

    def publish(header, result, _):
        results.put((round(header.stamp.sec * 10 + header.stamp.nanosec / 1e8), result))
        if gate:
            gate.wait(60)

    worker = Worker(NodeSettings(device="cpu", points=16, **settings), TransformBuffer(), publish, health)
    try:
        yield worker, health, results
    finally:
        worker.close()


def test_frames_that_wait_too_long_give_way_to_the_newest():
    gate = threading.Event()
    with running(gate, max_wait=0) as (worker, health, results):
        worker.receive_crops(message(1, BATCH))
        assert results.get(timeout=60)[0] == 1
        for number in (2, 3, 4):
            worker.receive_crops(message(number, BATCH))
        gate.set()
        assert results.get(timeout=60)[0] == 4
    assert [health.figures()[name] for name in ("received", "answered", "dropped")] == [4, 2, 2]


@pytest.mark.parametrize(("budget", "late"), [(0, 9), (60, 0)])
def test_the_time_budget_decides_how_many_objects_are_looked_at(budget, late):
    with running(time_budget=budget) as (worker, health, results):
        worker.receive_crops(message(1, BATCH + 9))
        results.get(timeout=60)
    assert health.figures()["objects_out_of_time"] == late


def test_a_frames_wait_comes_out_of_its_budget(monkeypatch):
    allowed, complete, gate = [], Pipeline.complete, threading.Event()
    monkeypatch.setattr(Pipeline, "complete", lambda *given: allowed.append(given[3]) or complete(*given))
    with running(gate, time_budget=30, max_wait=60) as (worker, _, results):
        worker.receive_crops(message(1))
        results.get(timeout=60)
        worker.receive_crops(message(2))
        time.sleep(0.5)
        gate.set()
        results.get(timeout=60)
    assert 19 < allowed[1] < 29.5


def test_an_internal_error_is_not_blamed_on_the_cloud(monkeypatch):
    failed = threading.Event()

    def fail(*_):
        failed.set()
        raise ValueError("shapes do not match")

    with running() as (worker, health, _):
        monkeypatch.setattr(Pipeline, "complete", fail)
        worker.receive_crops(message(1))
        assert failed.wait(60)
    assert health.problems() == ["completion failed: ValueError('shapes do not match')"]
