import numpy as np
from harness import OUTCOMES, cloud, crops_cloud, detections, header, xyz
from rclpy.serialization import serialize_message
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spac_core import Box

EXTREMES = [0.0, 1e-40, 1e-3, 1e3, 1e19, 3e38, 1e308, -1e308, np.nan, np.inf]


def extreme_cloud(rng, car):
    with np.errstate(all="ignore"):
        points = car.astype(float) * rng.choice(EXTREMES) + rng.choice([0, *EXTREMES]) * rng.integers(0, 2, car.shape)
        points = points[: rng.choice([0, 1, 2, len(car)])].astype(rng.choice(["f4", "f8"]))
        instance = rng.choice([1, 2, 2**31, -0.5, *EXTREMES], 2)[rng.integers(0, 2, len(points))]
    return cloud(points, instance=instance) if rng.random() < 0.5 else cloud(points)


def malformed_cloud(rng, car):
    message = crops_cloud([car[::2], car[1::2]])
    field, number = rng.choice(message.fields), int(rng.choice([0, 1, 3, 17, 2**16, 2**31, 2**32 - 1]))
    target, name, value = [
        *((message, name, number) for name in ("width", "height", "point_step", "row_step")),
        *((field, name, number) for name in ("offset", "count")),
        (field, "datatype", number % 256),
        (field, "name", str(rng.choice(["", "x", "intensity", "observed", "\N{AUTOMOBILE}"]))),
        (message, "fields", []),
        (message, "is_bigendian", True),
        (message, "data", message.data[: rng.integers(len(message.data))]),
        (message, "data", type(message.data)("B", rng.bytes(len(message.data)))),
        (message.header, "frame_id", str(rng.choice(["", "/", "fuzz/map", "%s%n{}", "optical" * 2000]))),
        (message.header.stamp, "sec", int(rng.choice([-(2**31), 0, 2**31 - 1]))),
        (message.header.stamp, "nanosec", 2**32 - 1),
    ][rng.integers(15)]
    setattr(target, name, value)
    return message


def extreme_detections(rng, head):
    message = detections({"a": Box.from_yaw((9, 0, 0), (4, 2, 2), 0)}, head)
    box = message.detections[0].bbox
    [box.size, box.center.position, box.center.orientation][rng.integers(3)].x = float(rng.choice(EXTREMES))
    return message


def test_a_thousand_bad_messages_cost_no_good_one(peer, node, cars):
    assert peer.set(tracking=True, track_by="ids").successful
    rng, car, before = np.random.default_rng(5), cars[-1], peer.counts()
    completed, _ = peer.listen("completed"), peer.listen("objects", Detection3DArray)
    peer.listen("markers", MarkerArray)
    crops, sweep, boxes = (
        peer.publisher("crops"),
        peer.publisher("sweep"),
        peer.publisher("detections", Detection3DArray),
    )

    for _ in range(100):
        for _ in range(10):
            bad = (extreme_cloud, malformed_cloud)[rng.integers(2)](rng, car)
            if rng.random() < 0.9:
                crops.publish(bad)
            else:
                boxes.publish(extreme_detections(rng, bad.header))
                sweep.publish(bad)
        good = cloud(car, header("good"))
        crops.publish(good)
        answer = peer.wait(lambda good=good: [answer for answer in completed if answer.header == good.header])
        assert len(xyz(answer[0])) == len(car) + 2048
        completed.clear()

    after = peer.counts(before["received"] + 1100)
    assert sum(after[key] - before[key] for key in OUTCOMES) == 1100
    assert "completion failed" not in node.log()


def test_bytes_that_are_no_message_do_not_stop_the_node(peer, cars):
    completed, crops = peer.listen("completed"), peer.publisher("crops")
    whole = serialize_message(cloud(cars[-1], header("frame")))
    crops.publish(whole[:40])
    crops.publish(whole.replace(b"frame", b"fr\xff\xfee"))
    crops.publish(whole)
    peer.wait(lambda: [answer for answer in completed if answer.header.frame_id == "frame"])
