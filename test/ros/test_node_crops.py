import numpy as np
import pytest
from harness import BEST_EFFORT, cloud, crops_cloud, header, xyz
from scipy.spatial import KDTree
from sensor_msgs_py.point_cloud2 import read_points
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from spac_core import Box
from spac_core.io.detections import decode_vector

MILLIMETRES = 2e-3


@pytest.mark.parametrize("qos", [256, BEST_EFFORT], ids=["reliable", "best_effort"])
def test_a_crop_comes_back_as_the_completer_gives_it(peer, cars, completer, qos):
    completed, objects = peer.listen("completed"), peer.listen("objects", Detection3DArray)
    car = cars[-1]
    intensity = np.arange(len(car), dtype=np.float32)
    sent = cloud(car, header("any_frame"), intensity=intensity)
    peer.publisher("crops", qos=qos).publish(sent)
    peer.wait(lambda: completed and objects)

    (expected,), records = completer.complete([car]), read_points(completed[0])
    assert completed[0].header == objects[0].header == sent.header
    assert np.array_equal(xyz(completed[0])[: len(car)], car)
    np.testing.assert_allclose(xyz(completed[0]), expected.points, atol=MILLIMETRES)
    np.testing.assert_allclose(records["confidence"], expected.point_confidence, atol=0.01)
    assert np.array_equal(records["observed"], expected.observed)
    assert np.array_equal(records["intensity"][: len(car)], intensity)
    assert not records["instance"].any()
    (found,) = objects[0].detections
    centre, size = found.bbox.center.position, found.bbox.size
    assert found.results[0].hypothesis.class_id == "vehicle"
    assert [centre.x, centre.y, centre.z] == pytest.approx(expected.box.centre, abs=MILLIMETRES)
    assert [size.x, size.y, size.z] == pytest.approx(expected.box.size, abs=MILLIMETRES)


def test_a_field_tells_objects_apart_and_parameters_act_at_once(peer, cars, completer):
    assert peer.set(instance_field="cluster", points=300).successful
    completed = peer.listen("completed")
    peer.publisher("crops").publish(crops_cloud(cars, field="cluster"))
    peer.wait(lambda: completed)
    for number, expected in enumerate(completer.complete(cars, points=300)):
        np.testing.assert_allclose(xyz(completed[0], number), expected.points, atol=MILLIMETRES)


def test_none_of_a_burst_is_lost_and_its_markers_add_up(peer, cars, completer):
    assert peer.set(max_wait=0.1).successful
    completed, markers = peer.listen("completed"), peer.listen("markers", MarkerArray)
    crops, publisher, head = [cars[number % len(cars)] for number in range(32)], peer.publisher("crops"), header()
    for message in [cloud(crop, head) for crop in crops]:
        publisher.publish(message)
    peer.wait(lambda: len(completed) == len(markers) == 32)

    for answer, expected in zip(completed, completer.complete(crops), strict=True):
        np.testing.assert_allclose(xyz(answer), expected.points, atol=MILLIMETRES)
    drawn = [marker for array in markers for marker in array.markers]
    assert [index for index, marker in enumerate(drawn) if marker.action == Marker.DELETEALL] == [0]
    assert [marker.id for marker in drawn if marker.type == Marker.CUBE] == list(range(32))


def test_the_nearest_objects_are_meshed_on_request(peer, cars, completer):
    assert peer.set(mesh_objects=1).successful
    meshes = peer.listen("meshes", MarkerArray)
    peer.publisher("crops").publish(crops_cloud(cars))
    clearing, mesh = peer.wait(lambda: meshes)[0].markers
    assert (clearing.action, mesh.type, len(mesh.points) % 3) == (Marker.DELETEALL, Marker.TRIANGLE_LIST, 0)
    nearest = min(completer.complete(cars), key=lambda result: np.linalg.norm(result.box.centre))
    place = Box.from_quaternion(decode_vector(mesh.pose.position), np.ones(3), decode_vector(mesh.pose.orientation))
    vertices = place.from_local(np.array([decode_vector(point) for point in mesh.points]))
    assert KDTree(nearest.points).query(vertices)[0].max() < 0.01
    assert np.median(KDTree(vertices).query(nearest.points)[0]) < 0.2


def test_the_interface_is_part_of_the_crop(peer, cars):
    interface = peer.listen("interface")
    peer.publisher("crops").publish(cloud(cars[0]))
    peer.wait(lambda: interface)
    assert set() < set(map(tuple, xyz(interface[0]))) < set(map(tuple, cars[0]))


def test_odd_crops_come_back_and_one_bad_object_costs_only_itself(peer, cars):
    car, completed, publisher = cars[0], peer.listen("completed"), peer.publisher("crops")
    line = np.linspace((5, 0, 0), (9, 0, 0), 500_000, dtype=np.float32)
    odd = [car[:0], car[:1], car[[0] * 50], line]
    holes = np.float32([[np.nan, 0, 0], [1, np.inf, 1]])
    for message in [*map(cloud, odd), crops_cloud([car * 1000, np.concatenate([holes, car])])]:
        publisher.publish(message)
    peer.wait(lambda: len(completed) == 5)
    assert completed[0].width == 0
    assert all(np.array_equal(xyz(answer)[: len(crop)], crop) for answer, crop in zip(completed, odd, strict=False))
    assert np.array_equal(xyz(completed[4], 0), car * 1000)
    assert len(xyz(completed[4], 1)) == len(car) + 2048
