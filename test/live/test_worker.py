import queue
import threading
import time

import numpy as np

from spac_core import Refusal
from spac_core.io.bag import make, make_header
from spac_core.io.bag.transforms import TransformBuffer
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import encode
from spac_core.live.health import Health
from spac_core.live.settings import NodeSettings
from spac_core.live.worker import Worker

BUDGET = 0.5


def frame_of(objects, second):
    points = np.random.default_rng(0).uniform((8, -1, -1), (12, 1, 0.5), (objects * 50, 3))
    cloud = Cloud(points, {"instance": np.arange(objects, dtype=np.int32).repeat(50)})
    return encode(cloud, make_header(second * 10**9, "lidar"), make)


def test_the_wait_in_the_queue_comes_out_of_the_time_budget():
    answers, resume, health = queue.Queue(), threading.Event(), Health(print)

    def publish(header, answer, _):
        answers.put(answer.refusals()[Refusal.OVERLOAD])
        resume.wait()

    settings = NodeSettings(device="cpu", time_budget=BUDGET, tracking=False)
    worker = Worker(settings, TransformBuffer(), publish, health)
    try:
        worker.receive_crops(frame_of(1, second=1))
        assert answers.get(timeout=60) == 0
        worker.receive_crops(frame_of(50, second=2))
        time.sleep(BUDGET)
        resume.set()
        assert answers.get(timeout=60) == 50 - 32
    finally:
        resume.set()
        worker.close()
    assert health.figures()["objects_out_of_time"] == 50 - 32
