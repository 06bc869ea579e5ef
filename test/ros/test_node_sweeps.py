import array

import numpy as np
import pytest
from harness import OUTCOMES, cloud, detections, header, transforms, xyz
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import read_points
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from spac_core import Box


def vehicles(objects):
    """The id and ground position of each."""
    found = [item for item in objects.detections if item.results[0].hypothesis.class_id == "vehicle"]
    return [(item.id, np.array([item.bbox.center.position.x, item.bbox.center.position.y])) for item in found]


def test_a_bare_sweep_gives_its_vehicles(peer, street):
    completed, objects, sent = peer.listen("completed"), peer.listen("objects", Detection3DArray), cloud(street.sweep)
    peer.publisher("sweep").publish(sent)
    peer.wait(lambda: completed and objects)
    assert completed[0].header == sent.header
    assert len(xyz(completed[0])) > 2048
    found = np.array([place for _, place in vehicles(objects[0])])
    assert np.linalg.norm(found - street.clearest.centre[:2], axis=1).min() < 0.5


@pytest.mark.parametrize("first", ["sweep", "detections"])
def test_a_sloppy_backward_box_in_another_frame_gives_the_true_one_under_its_id(peer, street, first):
    assert peer.set(detections_timeout=10.0, tf_timeout=10.0).successful
    true, head, objects = street.clearest, header("roof_lidar"), peer.listen("objects", Detection3DArray)
    mount = np.eye(4)
    mount[:3, 3] = (20, 0, 2)
    sloppy = Box.from_yaw(true.centre + np.array([0.3, -0.3, 0]), true.size * 1.3, true.yaw + np.pi + 0.2)
    boxes = detections({"track 7": sloppy.transformed(mount)}, head, "detector")
    sends = [(peer.publisher("sweep"), cloud(street.sweep, head)), (peer.publisher("detections", type(boxes)), boxes)]
    peer.publisher("/tf", TFMessage).publish(transforms(head.stamp, ("detector", "roof_lidar", mount)))
    for publisher, message in sends if first == "sweep" else reversed(sends):
        publisher.publish(message)
        peer.spin(0.1)
    peer.wait(lambda: objects)
    assert objects[0].header == head
    assert len(objects[0].detections) == 1
    assert np.linalg.norm(dict(vehicles(objects[0]))["track 7"] - true.centre[:2]) < 0.4


def test_no_detections_give_an_empty_answer(peer, street):
    assert peer.set(cut_sweeps_by="detections", detections_timeout=10.0).successful
    head, completed = header(), peer.listen("completed")
    peer.publisher("detections", Detection3DArray).publish(detections({}, head))
    peer.publisher("sweep").publish(cloud(street.sweep, head))
    assert peer.wait(lambda: completed)[0].width == 0


def test_large_reliable_sweeps_all_arrive_and_are_answered_or_dropped(peer, street):
    assert peer.set(max_wait=0.0).successful
    before, completed, publisher = peer.counts(), peer.listen("completed"), peer.publisher("sweep")
    sent = [cloud(np.resize(street.sweep, (120_000, 3))) for _ in range(20)]
    for message in sent:
        publisher.publish(message)
    after = peer.counts(before["received"] + 20)
    answered, dropped, refused = (after[key] - before[key] for key in OUTCOMES)
    peer.wait(lambda: len(completed) == answered)
    assert (answered + dropped, refused) == (20, 0)
    assert completed[-1].header == sent[-1].header


def ouster(points):
    """As its driver lays them out: 64 rows of 48 bytes a point, with padding, and (0, 0, 0) for a missing return."""
    layout = {"x": (0, 7), "y": (4, 7), "z": (8, 7), "intensity": (16, 7), "t": (20, 6)}
    layout |= {"reflectivity": (24, 4), "ring": (26, 4), "ambient": (28, 4), "range": (32, 6)}
    width = len(points) // 64
    records = np.random.default_rng(0).integers(64, size=(64 * width, 48), dtype=np.uint8)
    records[:, :12] = np.ascontiguousarray(points[: len(records)], np.float32).view(np.uint8)
    records[::10, :12] = 0
    fields = [PointField(name=name, offset=at, datatype=kind, count=1) for name, (at, kind) in layout.items()]
    shape = {"height": 64, "width": width, "point_step": 48, "row_step": 48 * width}
    return PointCloud2(header=header(), fields=fields, data=array.array("B", records.tobytes()), **shape), records


def test_a_detector_a_planner_and_a_tracker_each_get_their_topic(peer, street):
    assert peer.set(classes=["vehicle"], max_range=40, body_box=[-1, -1, -2, 1, 1, 0]).successful
    assert "no class 'car'" in peer.set(classes=["car"]).reason
    heard = [peer.listen(topic, wait=False) for topic in ("scene", "obstacles", "tracks")]
    objects, (sent, records) = peer.listen("objects", Detection3DArray), ouster(street.sweep)
    peer.publisher("sweep").publish(sent)
    peer.wait(lambda: all(heard) and objects)
    (scene,), (obstacles,), (tracks,) = heard
    assert scene.header == obstacles.header == tracks.header == sent.header

    assert scene.fields[: len(sent.fields)] == sent.fields
    back = np.frombuffer(scene.data, np.uint8).reshape(scene.width, scene.point_step)
    assert back[: len(records), :48].tobytes() == records.tobytes()
    made = read_points(scene)[len(records) :]
    assert (len(made), set(made["label"]), made["observed"].any()) == (2048 * len(vehicles(objects[0])), {1}, False)

    assert np.linalg.norm(xyz(obstacles)[:, :2] - street.clearest.centre[:2], axis=1).min() < 0.03
    assert np.linalg.norm(xyz(obstacles), axis=1).max() < 40.001
    for row, item in zip(read_points(tracks), objects[0].detections, strict=True):
        covariance = np.reshape(item.results[0].pose.covariance, (6, 6))
        assert (row["x"], row["length"]) == pytest.approx((item.bbox.center.position.x, item.bbox.size.x))
        variances = [row[f"sigma_{axis}"] ** 2 for axis in ("along", "across", "up")]
        assert np.linalg.eigvalsh(covariance[:3, :3]) == pytest.approx(sorted(variances), rel=1e-3)
