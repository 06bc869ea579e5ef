import numpy as np
import pytest

from spac_core.io.cloud import Cloud
from spac_core.live.frame_queue import FrameQueue, Message, time_allowed
from spac_core.live.settings import NodeSettings
from spac_core.pipeline import cut_crops

SETTINGS = NodeSettings(gather_time=0.005, max_wait=0.1)


def add(queue, stamp, arrived, objects=1, ready=True):
    """`objects=None` is a sweep."""
    cloud = Cloud(np.ones((objects or 1, 3)), {"instance": np.arange(objects or 1)})
    queue.add(Message(stamp, cloud if objects is None else cut_crops(cloud), arrived))
    for frame in queue.waiting():
        if ready and frame.header == stamp:
            frame.location = "located"


def take(queue, now):
    return [message.header for _, messages in queue.take(now, SETTINGS) for message in messages]


@pytest.mark.parametrize("stamps", [[7] * 32, list(range(32))])
def test_a_burst_is_one_batch_however_late_it_is_taken(stamps):
    queue = FrameQueue()
    for index, stamp in enumerate(stamps):
        add(queue, stamp, index * 0.0005)
        assert take(queue, index * 0.0005 + 0.0001) == []
    assert queue.drop_stale(9, SETTINGS) == 0
    assert take(queue, 9) == stamps
    assert queue.waiting() == []


def test_only_a_publisher_of_bursts_is_waited_for():
    queue = FrameQueue()
    add(queue, 1, 0)
    assert [take(queue, 0), take(queue, 0.01)] == [[], [1]]
    add(queue, 2, 1)
    assert take(queue, 1) == [2]
    add(queue, 3, 2)
    add(queue, 3, 2)
    assert [take(queue, 2), take(queue, 2.01)] == [[], [3, 3]]


def test_a_steady_stream_does_not_hold_the_batch_back():
    queue = FrameQueue()
    for index in range(20):
        add(queue, index, index * 0.002)
    assert take(queue, 0.0381) == list(range(20))


def test_stale_frames_give_way_whole_and_the_newest_never_does():
    queue = FrameQueue()
    for stamp in (1, 2, 3):
        for _ in range(2):
            add(queue, stamp, stamp, objects=16)
    assert queue.drop_stale(60, SETTINGS) == 4
    assert take(queue, 60) == [3, 3]


def test_the_rest_of_a_begun_frame_is_not_dropped():
    queue = FrameQueue()
    add(queue, 1, 0.01)
    assert take(queue, 0.02) == [1]
    add(queue, 1, 0.03)
    add(queue, 2, 0.04, objects=None)
    assert queue.drop_stale(5, SETTINGS) == 0
    assert [take(queue, 5), take(queue, 5)] == [[1], [2]]


def test_a_frame_that_waits_holds_up_no_other():
    queue = FrameQueue()
    add(queue, 1, 0, objects=None, ready=False)
    add(queue, 2, 0.1, objects=None)
    assert queue.drop_stale(5, SETTINGS) == 0
    assert take(queue, 5) == [2]
    assert [frame.header for frame in queue.waiting()] == [1]


@pytest.mark.parametrize("stamp_of", [lambda index: index, lambda index: index % 50, lambda index: 0])
def test_at_ten_times_the_load_delay_is_bounded_and_all_are_accounted_for(stamp_of):
    queue, free_at, delays, dropped = FrameQueue(), 0.0, [], 0
    for tick in range(11_000):
        now = tick / 1000
        if tick % 10 == 0 and tick < 10_000:
            add(queue, stamp_of(tick // 10), now, objects=16)
        if now >= free_at:
            dropped += queue.drop_stale(now, SETTINGS)
            if batch := queue.take(now, SETTINGS):
                free_at = now + 0.08
                delays += [free_at - message.arrived for _, messages in batch for message in messages]
    assert len(delays) + dropped == 1000
    assert max(delays) < 0.3


@pytest.mark.parametrize(("waited", "allowed"), [(0, 0.09), (0.02, 0.07), (5, 0.06)])
def test_a_wait_costs_up_to_a_third_of_the_time_budget(waited, allowed):
    queue = FrameQueue()
    add(queue, "older", 10.0)
    add(queue, "newer", 10.0 + waited)
    assert time_allowed(queue.waiting(), 10.0 + waited, SETTINGS) == pytest.approx(allowed)
