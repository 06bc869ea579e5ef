import numpy as np
import pytest
from harness import OUTCOMES, cloud, detections, header, transforms, xyz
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
