from dataclasses import replace

import numpy as np
import pytest

from spac_core import Tracker
from spac_core.io.cloud import Cloud
from spac_core.pipeline import FrameContext, Pipeline, complete_frame, cut_crops, cut_sweep
from spac_core.pipeline.processing import MAX_STREAMS
from spac_core.simulate.drive import PERIOD, simulate_drive


@pytest.fixture(scope="module")
def drive():
    pytest.importorskip("open3d")
    return list(simulate_drive(3))


def at(scan, number, stream="lidar", pose=None):
    return replace(scan, moment=FrameContext(stream, number * PERIOD, pose))


def generated(answer):
    return np.concatenate([item.completion.points for item in answer.objects])


def test_frames_get_what_a_tracker_gives_with_the_sensors_pose(completer, drive):
    pipeline, tracker = Pipeline(completer), Tracker(completer)
    for number, frame in enumerate(drive):
        scan, pose = cut_crops(frame.crops), frame.pose @ frame.mount
        (answer,) = pipeline.complete([at(scan, number, pose=pose)])
        crops = [frame.crops.points[crop.rows] for crop in scan.crops]
        expected = tracker.update(crops, number * PERIOD, sensor_pose=pose)
        np.testing.assert_array_equal(generated(answer), np.concatenate([result.points for result in expected]))
    assert not np.array_equal(generated(answer), generated(complete_frame(completer, [scan])[0]))


def test_a_bare_sweeps_vehicles_keep_their_ids(completer, drive):
    pipeline, ids = Pipeline(completer), []
    for number, frame in enumerate(drive):
        (answer,) = pipeline.complete([at(cut_sweep(frame.sweep), number, pose=frame.pose @ frame.mount)])
        found = [item.detection for item in answer.completed()]
        assert len({item.id for item in found}) == len(found)
        ids.append({t.id: f.id for t in frame.labels for f in found if t.box.contains(f.box.centre[None])[0]})
    assert len(ids[0].items() & ids[-1].items()) >= 4


def test_streams_are_tracked_apart_and_only_so_many_are_kept(completer, drive):
    scan = cut_crops(Cloud(drive[0].crops.points[max((c.rows for c in cut_crops(drive[0].crops).crops), key=len)]))
    pipeline = Pipeline(completer)
    first = generated(pipeline.complete([at(scan, 0)])[0])
    for stream in [*range(MAX_STREAMS), "lidar"]:
        np.testing.assert_array_equal(generated(pipeline.complete([at(scan, 1, stream)])[0]), first)


@pytest.mark.parametrize(("by", "trusted"), [("auto", [None, "7"]), ("ids", ["7", "7"]), ("position", [None, None])])
def test_only_ids_that_name_a_track_reach_the_tracker(drive, by, trusted):
    frame, points = drive[0], np.ones((1, 3))
    named = [cut_crops(Cloud(points, {"instance": np.array([7])}))]
    named.append(cut_sweep(frame.sweep, detections=[replace(frame.labels[0], id="7")]))
    nameless = [cut_crops(Cloud(points)), cut_sweep(frame.sweep, detections=[replace(frame.labels[0], id="")])]
    assert [scan.crops[0].track_id(by) for scan in named] == trusted
    assert {crop.track_id(by) for scan in [*nameless, cut_sweep(frame.sweep)] for crop in scan.crops} == {None}


def test_the_seats_of_a_bus_are_not_pedestrians(completer):
    pytest.importorskip("open3d")
    frame = next(simulate_drive(1))
    (answer,) = complete_frame(completer, [cut_sweep(frame.sweep)])
    bus = next(label.box for label in frame.labels if label.label == "large_vehicle")
    within = [item.completion for item in answer.objects if bus.contains(item.completion.box.centre[None])[0]]
    assert len(within) > 3
    assert [result.label for result in within if not result.refusal] == ["large_vehicle"]


@pytest.mark.parametrize(("lift", "labels"), [(0.0, ["vehicle"]), (0.8, [])])
def test_what_would_hover_above_a_sweeps_ground_is_passed_through(completer, drive, lift, labels):
    label = min(
        (k for k in drive[0].labels if k.label == "vehicle"), key=lambda k: abs(np.hypot(*k.box.centre[:2]) - 10)
    )
    car = drive[0].crops.points[drive[0].crops.fields["instance"] == int(label.id)]
    ground = np.random.default_rng(0).uniform(-25, 25, (60_000, 3)) * (1, 1, 0)
    ground[:, 2] = label.box.centre[2] - label.box.size[2] / 2 - lift
    (answer,) = complete_frame(completer, [cut_sweep(Cloud(np.vstack([car, ground])))])
    assert [item.completion.label for item in answer.completed()] == labels
