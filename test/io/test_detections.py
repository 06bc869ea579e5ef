import numpy as np
import pytest

from spac_core import Box
from spac_core.io.bag import make, make_header
from spac_core.io.detections import Detection, decode_detections, encode_detections, known_label

CAR = Detection(Box.from_yaw((1, 2, 3), (4, 2, 1.5), 0.7), "car", 0.5, "seven")


def message():
    return encode_detections([CAR], make_header(5, "lidar"), make)


def test_a_detection_survives_the_trip():
    (found,) = decode_detections(message())
    assert (found.label, found.score, found.id) == ("car", 0.5, "seven")
    np.testing.assert_allclose(found.box.corners(), CAR.box.corners())


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308])
@pytest.mark.parametrize("part", ["position", "orientation"])
def test_an_unusable_box_keeps_its_place_as_none(part, value):
    broken = message()
    getattr(broken.detections[0].bbox.center, part).x = value
    assert decode_detections(broken) == [None]


def test_an_unset_orientation_is_upright():
    unset = message()
    unset.detections[0].bbox.center.orientation = make("geometry_msgs/msg/Quaternion")
    assert decode_detections(unset)[0].box.yaw == 0


def test_data_sets_classes_are_known():
    names = ["Van", "vehicle.truck", "human.pedestrian.adult", "Cyclist", "Misc", "7"]
    assert list(map(known_label, names)) == ["vehicle", "large_vehicle", "pedestrian", "cyclist", "unknown", "unknown"]
