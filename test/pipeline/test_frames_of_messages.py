import numpy as np
import pytest

from spac_core import Box, Completer, Refusal
from spac_core.common.parts import NO_PART
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.pipeline import BATCH, Pipeline, complete_frame, cut_crops, cut_sweep
from spac_core.simulate.drive import simulate_drive


@pytest.fixture(scope="module")
def frame():
    pytest.importorskip("open3d")
    return next(simulate_drive(1))


def test_each_instance_gets_what_the_completer_gives_and_keeps_its_intensity(completer, frame):
    crops = frame.crops
    (answer,) = complete_frame(completer, [cut_crops(crops)])
    cloud = answer.cloud()
    assert list(cloud.fields) == ["instance", "observed", "confidence", "intensity"]
    assert not cloud.fields["observed"].all()
    for instance in np.unique(crops.fields["instance"]):
        given, back = crops.fields["instance"] == instance, cloud.fields["instance"] == instance
        (expected,) = completer.complete([crops.points[given]])
        # Rounding may send a point that is cleared towards another of two equally near returns.
        assert (np.abs(cloud.points[back] - expected.points).max(axis=1) > 5e-3).sum() <= 2
        np.testing.assert_array_equal(
            cloud.fields["intensity"][back][expected.observed], crops.fields["intensity"][given]
        )


def test_each_message_gets_its_own_answer(completer, frame):
    car = frame.crops.points[cut_crops(frame.crops).crops[0].rows]
    origin = np.array([456000.0, 5428000.0, 100.0])
    scans = [cut_crops(Cloud(car[:0])), cut_crops(Cloud(car * 1000)), cut_crops(Cloud(car + origin), origin)]
    empty, millimetres, mapped = complete_frame(completer, scans)
    assert (len(empty.cloud()), empty.detections()) == (0, [])
    assert "millimetres" in millimetres.faults()[0]
    np.testing.assert_array_equal(mapped.cloud().points[: len(car)], car + origin)
    assert set(mapped.cloud().fields["instance"]) == {0}


def test_out_of_time_the_furthest_are_passed_through(completer):
    blob = np.random.default_rng(0).random((30, 3))
    distances = np.random.default_rng(1).permutation(BATCH + 8) + 5
    answers = Pipeline(completer).complete([cut_crops(Cloud(blob + np.array([x, 0, 0]))) for x in distances], seconds=0)
    assert [Refusal.OVERLOAD in answer.refusals() for answer in answers] == list(distances >= BATCH + 5)
    assert all(len(answer.cloud()) >= 30 for answer in answers)


def test_detections_give_ids_and_are_not_lost(completer, frame):
    unseen = Detection(Box(np.array([200.0, 0, 0]), np.ones(3)), "bicycle", 0.4, "far")
    (answer,) = complete_frame(completer, [cut_sweep(completer, frame.sweep, detections=[None, unseen, *frame.labels])])
    assert [item.id for item in answer.detections()] == ["far", *(label.id for label in frame.labels)]
    assert (answer.detections()[0].label, answer.objects[0].instance) == ("cyclist", 1)


def test_instances_must_be_whole_and_few():
    points = np.ones((6000, 3))
    for instances, cause in ((np.full(6000, 0.5), "whole number"), (np.arange(6000), "at most 5000")):
        with pytest.raises(ValueError, match=cause):
            cut_crops(Cloud(points, {"instance": instances}))


def test_large_instances_come_back_as_they_were(completer):
    instances = np.array([0, 2**32 - 1], np.uint32)
    (answer,) = complete_frame(completer, [cut_crops(Cloud(np.ones((2, 3)), {"id": instances}), instance_field="id")])
    np.testing.assert_array_equal(answer.cloud().fields["instance"], instances, strict=True)


def test_passed_through_objects_have_no_part_but_the_field_stays(frame):
    parts = Completer.load("parts", "cpu")
    (answer,) = complete_frame(parts, [cut_crops(frame.crops)])
    cloud, completed = answer.cloud(), [item.instance for item in answer.completed()]
    has_part = np.isin(cloud.fields["instance"], completed)
    assert {2, 3} <= set(cloud.fields["part"][has_part]) <= {0, 1, 2, 3}
    assert (cloud.fields["part"][~has_part] == NO_PART).all()
    (sparse,) = complete_frame(parts, [cut_crops(Cloud(np.ones((1, 3))))])
    assert sparse.cloud().fields["part"].tolist() == [NO_PART]


def test_a_named_field_is_found_in_any_letter_case_or_is_an_error():
    cloud = Cloud(np.ones((4, 3)), {"clusterid": np.array([0, 0, 1, 1])})
    assert len(cut_crops(cloud, instance_field="ClusterID").crops) == 2
    with pytest.raises(ValueError, match="no field 'label'; the cloud has: x, y, z, clusterid"):
        cut_crops(cloud, instance_field="label")


def test_the_street_of_a_segmented_sweep_is_passed_through_and_is_no_object(completer, frame):
    instances = np.concatenate([np.zeros(len(frame.sweep), np.int32), frame.crops.fields["instance"] + 1])
    cloud = Cloud(np.concatenate([frame.sweep.points, frame.crops.points]), {"instance": instances})
    (answer,) = complete_frame(completer, [cut_crops(cloud)])
    assert answer.faults() == []
    assert {int(item.id) for item in answer.detections()} == set(instances) - {0}
    back = answer.cloud()
    np.testing.assert_array_equal(back.points[back.fields["instance"] == 0], frame.sweep.points)


def test_a_bare_sweeps_result_holds_each_return_above_the_ground_once(completer, frame):
    scene = completer.complete_sweep(frame.sweep.points)
    (answer,) = complete_frame(completer, [cut_sweep(completer, frame.sweep)])
    cloud = answer.cloud()
    seen, raised = cloud.points[cloud.fields["observed"] == 1], frame.sweep.points[~scene.ground]
    np.testing.assert_array_equal(np.sort(seen, axis=0), np.sort(raised, axis=0))
    assert set(cloud.fields["instance"]) == set(range(-1, len(scene.objects)))
    for crop, result in zip(answer.objects, scene.objects, strict=True):
        np.testing.assert_allclose(crop.completion.points, result.points, atol=2e-3)
