import numpy as np
from harness import BEST_EFFORT, LATCHED, OUTCOMES, cloud, crops_cloud, detections, header, xyz
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray


def test_a_missing_publisher_is_named_until_it_comes(peer):
    status = peer.status("no publisher")
    assert status.level != status.OK
    assert "/spac/crops" in status.message
    assert {"device": "cpu"}.items() <= {pair.key: pair.value for pair in status.values}.items()
    peer.publisher("crops")
    peer.wait(lambda: "no publisher" not in peer.status().message)


def test_publishers_and_subscribers_that_cannot_connect_are_named(peer):
    assert peer.set(reliability="reliable").successful
    peer.publisher("crops", qos=BEST_EFFORT, wait=False)
    peer.listen("completed", PointCloud2, LATCHED, wait=False)
    name = peer.node.get_name()
    peer.status(f"incompatible QoS: {name} publishes /spac/crops best-effort")
    peer.status(f"incompatible QoS: {name} wants /spac/completed")


def test_a_publisher_of_the_wrong_type_is_named(peer):
    peer.publisher("detections", String, wait=False)
    assert "std_msgs/msg/String" in peer.status("wrong type").message


def test_stamps_that_never_pair_are_measured(peer, cars):
    assert peer.set(cut_sweeps_by="detections", detections_timeout=0.1).successful
    sweep = peer.publisher("sweep")
    peer.status("nothing publishes /spac/detections")
    peer.publisher("detections", Detection3DArray).publish(detections({}, header(seconds=70.25)))
    peer.settle()
    sweep.publish(cloud(cars[0], header(seconds=70)))
    assert "0.250 s" in peer.status("stamps do not pair up").message


def test_a_map_cloud_without_tf_is_refused_by_name(peer, cars):
    before, completed = peer.counts(), peer.listen("completed")
    publisher = peer.publisher("crops")
    publisher.publish(cloud(cars[0], header("lost/map")))
    assert "'lost/map'" in peer.status("missing transform").message
    assert peer.set(sensor_frame="absent").successful
    publisher.publish(cloud(cars[0], header("lost/map")))
    peer.status("from 'absent' to 'lost/map'")
    assert peer.counts()["refused"] == before["refused"] + 2
    assert not completed


def test_malformed_clouds_are_counted_but_logged_once_and_the_next_is_served(peer, node, cars):
    before, completed, publisher = peer.counts(), peer.listen("completed"), peer.publisher("crops")
    broken = cloud(cars[-1])
    broken.width += 1
    for message in [broken] * 50 + [cloud(cars[0] * 1000)]:
        publisher.publish(message)
    peer.wait(lambda: completed)
    assert "millimetres" in peer.status("implausible crop").message
    assert peer.counts()["refused"] == before["refused"] + 50
    assert 1 <= node.log().count("malformed cloud") < 10


def test_without_time_the_nearest_are_completed_and_the_rest_pass_through(peer, cars):
    assert peer.set(time_budget=0.0).successful
    near, *_, far = sorted(cars, key=lambda car: np.linalg.norm(car, axis=1).min())
    before, completed = peer.counts(), peer.listen("completed")
    peer.publisher("crops").publish(crops_cloud([far] * 8 + [near] * 32))
    peer.wait(lambda: completed)
    assert [len(xyz(completed[0], number)) for number in range(40)] == [len(far)] * 8 + [len(near) + 2048] * 32
    peer.status("the farthest 8")
    assert peer.counts()["objects_out_of_time"] == before["objects_out_of_time"] + 8


def test_under_overload_frames_are_dropped_whole_and_all_are_counted(peer, cars):
    assert peer.set(max_wait=0.0).successful
    before, completed, publisher = peer.counts(), peer.listen("completed"), peer.publisher("crops")
    for message in [crops_cloud([cars[-1]] * 32) for _ in range(60)]:
        publisher.publish(message)
    peer.status("overload")
    after = peer.counts(before["received"] + 60)
    answered, dropped, refused = (after[key] - before[key] for key in OUTCOMES)
    peer.wait(lambda: len(completed) == answered)
    assert (answered + dropped, refused) == (60, 0)
    assert {answer.width for answer in completed} == {32 * (len(cars[-1]) + 2048)}
